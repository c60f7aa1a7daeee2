// The vector unit's integer and bitwise instructions.
#include "isa/opcodes.hpp"

#include <algorithm>
#include <limits>

namespace amdsim {
namespace {

constexpr auto sum = [](auto a, auto b, auto carry) { return a + b + carry; };
constexpr auto difference = [](auto a, auto b, auto borrow) { return a - b - borrow; };
constexpr auto reverse_difference = [](auto a, auto b, auto borrow) { return b - a - borrow; };

// It wraps round, or with `clamp` saturates.
template <class T, auto combine> void add(Wave &wave, const Instruction &instruction) {
    using Limits = std::numeric_limits<T>;
    const Source<T> a(wave, instruction, 1), b(wave, instruction, 2);
    if (!instruction.clamp)
        return write_result(wave, instruction,
                            [&](size_t lane) { return T(combine(u32(a[lane]), b[lane], 0)); });
    write_result(wave, instruction, [&](size_t lane) {
        return T(std::clamp<i64>(combine(i64(a[lane]), b[lane], 0), Limits::min(), Limits::max()));
    });
}

// Without a carry in, the fifth operand is absent and reads as zero.
template <auto combine> void add_with_carry(Wave &wave, const Instruction &instruction) {
    const Source<u32> a(wave, instruction, 2), b(wave, instruction, 3);
    const LaneBits carry(wave, read_mask(wave, instruction.operands[4]));
    const auto wide = [&](size_t lane) { return combine(u64(a[lane]), b[lane], carry[lane]); };
    const u64 carries =
        ballot(wave, instruction, [&](size_t lane) { return wide(lane) >> 32 & 1; });
    write_result(wave, instruction, [&](size_t lane) { return u32(wide(lane)); });
    write_mask(wave, instruction.operands[1], carries);
}

// The mask gets bit 64 of the exact result.
template <class Narrow, class Wide> void multiply_add(Wave &wave, const Instruction &instruction) {
    const Source<Narrow> a(wave, instruction, 2), b(wave, instruction, 3);
    const Source<Wide> c(wave, instruction, 4);
    const auto product = [&](size_t lane) { return u64(Wide(a[lane]) * b[lane]); };
    const auto total = [&](size_t lane) { return product(lane) + u64(c[lane]); };
    const u64 carries = ballot(wave, instruction, [&](size_t lane) {
        const bool signs_differ = std::is_signed_v<Wide> && (product(lane) ^ c[lane]) >> 63;
        return (total(lane) < product(lane)) != signs_differ;
    });
    write_result(wave, instruction, total);
    write_mask(wave, instruction.operands[1], carries);
}

template <class T> void select(Wave &wave, const Instruction &instruction) {
    const Source<T> a(wave, instruction, 1), b(wave, instruction, 2);
    const LaneBits second(wave, read_mask(wave, instruction.operands[3]));
    write_result(wave, instruction,
                 [&](size_t lane) { return T(a[lane] ^ ((a[lane] ^ b[lane]) & -second[lane])); });
}

// A selector picks one of the eight bytes, or the sign of one of the four halves, or 0, or 255.
u32 permute_bytes(u32 high, u32 low, u32 selectors) {
    const u64 bytes = join(low, high);
    u32 result = 0;
    for (int place = 0; place < 32; place += 8) {
        const u32 selector = selectors >> place & 255;
        const u8 byte = selector < 8    ? bytes >> 8 * selector
                        : selector < 12 ? -(bytes >> (16 * (selector - 8) + 15) & 1)
                                        : -(selector > 12);
        result |= u32(byte) << place;
    }
    return result;
}

// M0 is added to the number of the source's register, or of the result's.
template <int position> void move_relative(Wave &wave, const Instruction &instruction) {
    Instruction moved = instruction;
    moved.operands[position].index = u8(moved.operands[position].index + wave.sgpr[M0]);
    const Source<u32> source(wave, moved, 1);
    write_result(wave, moved, [&](size_t lane) { return source[lane]; });
}

void swap(Wave &wave, const Instruction &instruction) {
    u32 *a = wave.vgpr[instruction.operands[0].index],
        *b = wave.vgpr[instruction.operands[1].index];
    each_active(wave, [&](int lane) { std::swap(a[lane], b[lane]); });
}

template <class T> void define_bitwise(Opcodes table) {
    table.vector("v_mov_*", [](T a) { return a; });
    table.vector("v_not_*", [](T a) { return T(~a); });
    table.vector("v_and_*", [](T a, T b) { return T(a & b); });
    table.vector("v_or_*", [](T a, T b) { return T(a | b); });
    table.vector("v_xor_*", [](T a, T b) { return T(a ^ b); });
    table.vector("v_lshlrev_*", [](T count, T a) { return shift_left(a, count); });
    table.vector("v_lshrrev_*", [](T count, T a) { return shift_right(a, count); });
    table.add("v_cndmask_*", select<T>, Form::SELECT);
}

template <class T> void define_arithmetic(Opcodes table) {
    using std::min, std::max;
    table.add("v_add_* v_add_nc_*", add<T, sum>, Form::SATURATING);
    table.add("v_sub_* v_sub_nc_*", add<T, difference>, Form::SATURATING);
    table.add("v_subrev_* v_subrev_nc_*", add<T, reverse_difference>, Form::SATURATING);
    table.vector("v_min_*", [](T a, T b) { return min(a, b); });
    table.vector("v_max_*", [](T a, T b) { return max(a, b); });
    table.vector("v_min3_*", [](T a, T b, T c) { return min(min(a, b), c); });
    table.vector("v_max3_*", [](T a, T b, T c) { return max(max(a, b), c); });
    table.vector("v_med3_*", [](T a, T b, T c) { return max(min(a, b), min(max(a, b), c)); });
    table.vector("v_minmax_*", [](T a, T b, T c) { return max(min(a, b), c); });
    table.vector("v_maxmin_*", [](T a, T b, T c) { return min(max(a, b), c); });
}

template <class T> auto product24(T a, T b) {
    using Wide = std::conditional_t<std::is_signed_v<T>, i64, u64>;
    return Wide(bit_field(a, 0, 24)) * bit_field(b, 0, 24);
}

template <class Byte>
constexpr auto dot_of_bytes = [](u32 a, u32 b, u32 total) {
    for (int place = 0; place < 32; place += 8) total += Byte(a >> place) * Byte(b >> place);
    return total;
};

template <class Half, class T>
constexpr auto pack_saturated = [](T a, T b) {
    constexpr T least = std::numeric_limits<Half>::min(), most = std::numeric_limits<Half>::max();
    return pack(std::clamp(a, least, most), std::clamp(b, least, most));
};

void define_products(Opcodes table) {
    table.vector("v_mul_lo_u32", [](u32 a, u32 b) { return a * b; });
    table.vector("v_mul_hi_u32", [](u32 a, u32 b) { return u32(u64(a) * b >> 32); });
    table.vector("v_mul_hi_i32", [](i32 a, i32 b) { return i32(i64(a) * b >> 32); });
    table.add("v_mad_u64_u32 v_mad_co_u64_u32", multiply_add<u32, u64>, Form::CARRY_OUT);
    table.add("v_mad_i64_i32 v_mad_co_i64_i32", multiply_add<i32, i64>, Form::CARRY_OUT);

    table.vector("v_mul_u32_u24", [](u32 a, u32 b) { return u32(product24(a, b)); });
    table.vector("v_mul_i32_i24", [](i32 a, i32 b) { return u32(product24(a, b)); });
    table.vector("v_mul_hi_u32_u24", [](u32 a, u32 b) { return u32(product24(a, b) >> 32); });
    table.vector("v_mul_hi_i32_i24", [](i32 a, i32 b) { return u32(product24(a, b) >> 32); });
    table.vector("v_mad_u32_u24", [](u32 a, u32 b, u32 c) { return u32(product24(a, b)) + c; });
    table.vector("v_mad_i32_i24", [](i32 a, i32 b, u32 c) { return u32(product24(a, b)) + c; });

    table.vector("v_mul_lo_u16", [](u16 a, u16 b) { return u16(u32(a) * b); });
    table.vector("v_mad_u16 v_mad_i16 v_mad_legacy_u16 v_mad_legacy_i16",
                 [](u16 a, u16 b, u16 c) { return u16(u32(a) * b + c); });
    table.vector("v_mad_u32_u16", [](u16 a, u16 b, u32 c) { return u32(a) * b + c; });
    table.vector("v_mad_i32_i16", [](i16 a, i16 b, u32 c) { return a * b + c; });
    table.vector("v_dot4_u32_u8", dot_of_bytes<u8>);
    table.vector("v_dot4_i32_i8", dot_of_bytes<i8>);
    table.vector("v_dot4c_i32_i8", dot_of_bytes<i8>, Form::ACCUMULATES);
}

void define_sums(Opcodes table) {
    table.add("v_add_co_u32 v_addc_co_u32 v_add_co_ci_u32", add_with_carry<sum>, Form::CARRY_OUT);
    table.add("v_sub_co_u32 v_subb_co_u32 v_sub_co_ci_u32", add_with_carry<difference>,
              Form::CARRY_OUT);
    table.add("v_subrev_co_u32 v_subbrev_co_u32 v_subrev_co_ci_u32",
              add_with_carry<reverse_difference>, Form::CARRY_OUT);
    table.vector("v_add3_u32", [](u32 a, u32 b, u32 c) { return a + b + c; });
    table.vector("v_xad_u32", [](u32 a, u32 b, u32 c) { return (a ^ b) + c; });
    table.vector("v_sad_u32", [](u32 a, u32 b, u32 c) { return (a > b ? a - b : b - a) + c; });
    table.vector("v_add_lshl_u32", [](u32 a, u32 b, u32 n) { return shift_left(a + b, n); });
    table.vector("v_lshl_add_u32", [](u32 a, u32 n, u32 c) { return shift_left(a, n) + c; });
    table.vector("v_lshl_add_u64", [](u64 a, u32 n, u64 c) { return (a << u64(n & 7)) + c; });
}

void define_fields(Opcodes table) {
    table.vector("v_xnor_b32", [](u32 a, u32 b) { return ~(a ^ b); });
    table.vector("v_or3_b32", [](u32 a, u32 b, u32 c) { return a | b | c; });
    table.vector("v_xor3_b32", [](u32 a, u32 b, u32 c) { return a ^ b ^ c; });
    table.vector("v_and_or_b32", [](u32 a, u32 b, u32 c) { return (a & b) | c; });
    table.vector("v_lshl_or_b32", [](u32 a, u32 n, u32 c) { return shift_left(a, n) | c; });

    table.vector("v_ashrrev_i16", [](u16 count, i16 a) { return shift_right(a, count); });
    table.vector("v_ashrrev_i32", [](u32 count, i32 a) { return shift_right(a, count); });
    table.vector("v_ashrrev_i64", [](u32 count, i64 a) { return shift_right(a, count); });
    table.vector("v_lshlrev_b64", [](u32 count, u64 a) { return shift_left(a, count); });
    table.vector("v_lshrrev_b64", [](u32 count, u64 a) { return shift_right(a, count); });

    table.vector("v_bfe_u32",
                 [](u32 a, u32 at, u32 width) { return bit_field(a, at, width % 32); });
    table.vector("v_bfe_i32",
                 [](i32 a, u32 at, u32 width) { return bit_field(a, at, width % 32); });
    table.vector("v_bfm_b32", [](u32 width, u32 at) { return bit_mask<u32>(width, at); });
    table.vector("v_bfi_b32", [](u32 mask, u32 a, u32 b) { return (mask & a) | (~mask & b); });
    table.vector("v_alignbit_b32", [](u32 a, u32 b, u32 n) { return u32(join(b, a) >> n % 32); });
    table.vector("v_alignbyte_b32",
                 [](u32 a, u32 b, u32 n) { return u32(join(b, a) >> n % 4 * 8); });
    table.vector("v_perm_b32", [](u32 a, u32 b, u32 c) { return permute_bytes(a, b, c); });
    table.vector("v_cvt_u32_u16", [](u16 a) { return u32(a); });
    table.vector("v_cvt_i32_i16", [](i16 a) { return i32(a); });
    table.vector("v_cvt_pk_u16_u32", pack_saturated<u16, u32>);
    table.vector("v_cvt_pk_i16_i32", pack_saturated<i16, i32>);

    table.vector("v_bfrev_b32", [](u32 a) { return reverse_bits(a); });
    table.vector("v_bcnt_u32_b32", [](u32 a, u32 b) { return std::popcount(a) + b; });
    table.vector("v_ffbh_u32 v_clz_i32_u32", [](u32 a) { return leading_zeros(a); });
    table.vector("v_ffbh_i32 v_cls_i32", [](i32 a) { return leading_signs(a); });
    table.vector("v_ffbl_b32 v_ctz_i32_b32", [](u32 a) { return trailing_zeros(a); });
}

} // namespace

void define_integer(Opcodes table) {
    table.vector("v_mov_b64", [](u64 a) { return a; });
    table.vector("v_accvgpr_read_b32 v_accvgpr_write_b32 v_accvgpr_mov_b32",
                 [](u32 a) { return a; });
    table.add("v_movreld_b32", move_relative<0>);
    table.add("v_movrels_b32", move_relative<1>);
    table.add("v_swap_b32", swap);

    define_bitwise<u16>(table.suffixed("b16"));
    define_bitwise<u32>(table.suffixed("b32"));
    define_arithmetic<u16>(table.suffixed("u16"));
    define_arithmetic<i16>(table.suffixed("i16"));
    define_arithmetic<u32>(table.suffixed("u32"));
    define_arithmetic<i32>(table.suffixed("i32"));
    define_products(table);
    define_sums(table);
    define_fields(table);
}

} // namespace amdsim
