// The scalar unit's integer instructions.
#include "isa/opcodes.hpp"

namespace amdsim {
namespace {

// Saves EXEC, and replaces it by a function of the source and itself.
template <class T, class F> void save_exec(Wave &wave, const Instruction &instruction) {
    const Operand exec{.kind = Operand::SCALAR, .index = EXEC};
    const T before = read_scalar<T>(wave, exec);
    const T after = F()(read_scalar<T>(wave, instruction.operands[1]), before);
    write_scalar(wave, exec, after);
    write_scalar(wave, instruction.operands[0], before);
    wave.scc = after != 0;
}

template <class T, class F> void define_logic(Opcodes table, const std::string &name, F f) {
    table.scalar_tested("s_" + name + "_*", f);
    table.add("s_" + name + "_saveexec_*", save_exec<T, F>);
}

template <class T, bool wanted> void test_bit(Wave &wave, const Instruction &instruction) {
    const T value = read_scalar<T>(wave, instruction.operands[0]);
    wave.scc = (shift_right(value, read_scalar<u32>(wave, instruction.operands[1])) & 1) == wanted;
}

template <class T> void define_bitwise(Opcodes table) {
    table.scalar("s_mov_*", [](T a) { return a; });
    table.scalar("s_cselect_*", [](bool &scc, T a, T b) { return scc ? a : b; });
    table.scalar(
        "s_cmov_*", [](bool &scc, T a, T old) { return scc ? a : old; }, Form::ACCUMULATES);

    table.scalar_tested("s_not_*", [](T a) { return ~a; });
    define_logic<T>(table, "and", [](T a, T b) { return a & b; });
    define_logic<T>(table, "or", [](T a, T b) { return a | b; });
    define_logic<T>(table, "xor", [](T a, T b) { return a ^ b; });
    define_logic<T>(table, "nand", [](T a, T b) { return ~(a & b); });
    define_logic<T>(table, "nor", [](T a, T b) { return ~(a | b); });
    define_logic<T>(table, "xnor", [](T a, T b) { return ~(a ^ b); });
    for (const char *name : {"andn2", "and_not1"})
        define_logic<T>(table, name, [](T a, T b) { return a & ~b; });
    for (const char *name : {"orn2", "or_not1"})
        define_logic<T>(table, name, [](T a, T b) { return a | ~b; });

    table.scalar_tested("s_lshl_*", [](T a, u32 count) { return shift_left(a, count); });
    table.scalar_tested("s_lshr_*", [](T a, u32 count) { return shift_right(a, count); });
    table.scalar("s_bfm_*", [](u32 width, u32 offset) { return bit_mask<T>(width, offset); });
    table.scalar("s_brev_*", [](T a) { return reverse_bits(a); });
    table.scalar_tested("s_bcnt0_i32_*", [](T a) { return std::popcount(T(~a)); });
    table.scalar_tested("s_bcnt1_i32_*", [](T a) { return std::popcount(a); });
    table.scalar("s_ff1_i32_* s_ctz_i32_*", [](T a) { return trailing_zeros(a); });

    const auto clear_bit = [](u32 bit, T old) { return old & ~shift_left(T(1), bit); };
    const auto set_bit = [](u32 bit, T old) { return old | shift_left(T(1), bit); };
    table.scalar("s_bitset0_*", clear_bit, Form::ACCUMULATES);
    table.scalar("s_bitset1_*", set_bit, Form::ACCUMULATES);
    table.add("s_bitcmp0_*", test_bit<T, false>);
    table.add("s_bitcmp1_*", test_bit<T, true>);
}

// The second source has the field's offset in its low half, and its width in the high one.
template <class T>
constexpr auto extract = [](T a, u32 field) { return bit_field(a, field, field >> 16 & 127); };

// SCC is the carry or the borrow of an unsigned sum, and the overflow of a signed one.
template <class T> T add(bool &scc, T a, T b) { return scc = __builtin_add_overflow(a, b, &a), a; }
template <class T> T sub(bool &scc, T a, T b) { return scc = __builtin_sub_overflow(a, b, &a), a; }
u32 with_carry(bool &scc, u64 wide) { return scc = wide >> 32, u32(wide); }

template <int count>
constexpr auto shift_add =
    [](bool &scc, u32 a, u32 b) { return with_carry(scc, (u64(a) << count) + b); };

void define_arithmetic(Opcodes table) {
    table.scalar("s_add_u32 s_add_co_u32", [](bool &scc, u32 a, u32 b) { return add(scc, a, b); });
    table.scalar("s_add_i32 s_add_co_i32", [](bool &scc, i32 a, i32 b) { return add(scc, a, b); });
    table.scalar("s_sub_u32 s_sub_co_u32", [](bool &scc, u32 a, u32 b) { return sub(scc, a, b); });
    table.scalar("s_sub_i32 s_sub_co_i32", [](bool &scc, i32 a, i32 b) { return sub(scc, a, b); });
    table.scalar("s_addc_u32 s_add_co_ci_u32",
                 [](bool &scc, u32 a, u32 b) { return with_carry(scc, u64(a) + b + scc); });
    table.scalar("s_subb_u32 s_sub_co_ci_u32",
                 [](bool &scc, u32 a, u32 b) { return with_carry(scc, u64(a) - b - scc); });
    table.scalar("s_lshl1_add_u32", shift_add<1>);
    table.scalar("s_lshl2_add_u32", shift_add<2>);
    table.scalar("s_lshl3_add_u32", shift_add<3>);
    table.scalar("s_lshl4_add_u32", shift_add<4>);
    table.scalar("s_add_nc_u64", [](u64 a, u64 b) { return a + b; });
    table.scalar("s_sub_nc_u64", [](u64 a, u64 b) { return a - b; });

    table.scalar("s_mul_i32", [](u32 a, u32 b) { return a * b; });
    table.scalar("s_mul_u64", [](u64 a, u64 b) { return a * b; });
    table.scalar("s_mul_hi_u32", [](u32 a, u32 b) { return u32(u64(a) * b >> 32); });
    table.scalar("s_mul_hi_i32", [](i32 a, i32 b) { return i32(i64(a) * b >> 32); });

    table.scalar("s_min_i32", [](bool &scc, i32 a, i32 b) { return (scc = a < b) ? a : b; });
    table.scalar("s_min_u32", [](bool &scc, u32 a, u32 b) { return (scc = a < b) ? a : b; });
    table.scalar("s_max_i32", [](bool &scc, i32 a, i32 b) { return (scc = a >= b) ? a : b; });
    table.scalar("s_max_u32", [](bool &scc, u32 a, u32 b) { return (scc = a >= b) ? a : b; });
    table.scalar_tested("s_abs_i32", [](i32 a) { return a < 0 ? -u32(a) : u32(a); });
    table.scalar_tested("s_absdiff_i32",
                        [](u32 a, u32 b) { return i32(a - b) < 0 ? b - a : a - b; });

    // These have a constant of 16 bits in the instruction.
    const auto add_constant = [](bool &scc, i16 k, i32 old) { return add<i32>(scc, old, k); };
    const auto move_if = [](bool &scc, i16 k, i32 old) { return scc ? k : old; };
    table.scalar("s_movk_i32", [](i16 k) { return i32(k); });
    table.scalar("s_cmovk_i32", move_if, Form::ACCUMULATES);
    table.scalar("s_addk_i32 s_addk_co_i32", add_constant, Form::ACCUMULATES);
    table.scalar(
        "s_mulk_i32", [](i16 k, u32 old) { return old * k; }, Form::ACCUMULATES);
}

void define_fields(Opcodes table) {
    table.scalar_tested("s_ashr_i32", [](i32 a, u32 count) { return shift_right(a, count); });
    table.scalar_tested("s_ashr_i64", [](i64 a, u32 count) { return shift_right(a, count); });
    table.scalar_tested("s_bfe_u32", extract<u32>);
    table.scalar_tested("s_bfe_i32", extract<i32>);
    table.scalar_tested("s_bfe_u64", extract<u64>);
    table.scalar_tested("s_bfe_i64", extract<i64>);
    table.scalar("s_sext_i32_i8", [](u32 a) { return i32(i8(a)); });
    table.scalar("s_sext_i32_i16", [](i16 a) { return i32(a); });

    table.scalar("s_flbit_i32_b32 s_clz_i32_u32", [](u32 a) { return leading_zeros(a); });
    table.scalar("s_flbit_i32_b64 s_clz_i32_u64", [](u64 a) { return leading_zeros(a); });
    table.scalar("s_flbit_i32 s_cls_i32", [](i32 a) { return leading_signs(a); });
    table.scalar("s_flbit_i32_i64 s_cls_i32_i64", [](i64 a) { return leading_signs(a); });

    table.scalar("s_pack_ll_b32_b16", [](u32 a, u32 b) { return pack(a, b); });
    table.scalar("s_pack_lh_b32_b16", [](u32 a, u32 b) { return pack(a, b >> 16); });
    table.scalar("s_pack_hl_b32_b16", [](u32 a, u32 b) { return pack(a >> 16, b); });
    table.scalar("s_pack_hh_b32_b16", [](u32 a, u32 b) { return pack(a >> 16, b >> 16); });
}

} // namespace

void define_scalar(Opcodes table) {
    define_bitwise<u32>(table.suffixed("b32"));
    define_bitwise<u64>(table.suffixed("b64"));
    define_arithmetic(table);
    define_fields(table);
}

} // namespace amdsim
