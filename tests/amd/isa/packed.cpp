// Packed maths, which works on both halves of its operands, and mixed precision.
#include "isa/ieee.hpp"
#include "isa/opcodes.hpp"

#include <algorithm>

namespace amdsim {
namespace {

// One half of a packed source: half a register of halves, or one of a pair of singles.
template <class T> Operand half_of(Operand operand, bool high) {
    if (operand.kind == Operand::REAL) // it lies in the low half; to 16-bit integers it is a single
        operand = {.kind = Operand::INTEGER,
                   .value = is_float<T> ? to_bits(Float<T>(from_bits<f64>(operand.value)))
                                        : to_bits(f32(from_bits<f64>(operand.value)))};
    if (sizeof(T) == 2)
        operand.width = 16, operand.shift = high ? 16 : 0;
    else if (operand.kind == Operand::VECTOR || operand.kind == Operand::SCALAR)
        operand.index += high;
    else if (high)
        operand.value >>= 32;
    return operand;
}

// `selected` and `negated` have a bit for each source.
template <class T, class F>
void compute_half(const Wave &wave, const Instruction &instruction, u8 selected, u8 negated,
                  Word<T> *results) {
    alignas(64) Word<T> sources[3][MAX_LANES];
    constexpr bool binary = std::is_invocable_v<F, T, T>;
    for (int n = 0; n < (binary ? 2 : 3); n++) {
        Operand half = half_of<T>(instruction.operands[n + 1], selected >> n & 1);
        half.negate = negated >> n & 1;
        gather<T>(wave, instruction, half, sources[n]);
    }
    each_lane(wave, [&](size_t lane) {
        const auto source = [&](int n) { return from_bits<T>(sources[n][lane]); };
        if constexpr (binary)
            results[lane] = to_bits(T(F()(source(0), source(1))));
        else
            results[lane] = to_bits(T(F()(source(0), source(1), source(2))));
    });
    if constexpr (is_float<T>)
        for (int lane = 0; instruction.clamp && lane < wave.size; lane++)
            results[lane] = to_bits(clamped(from_bits<T>(results[lane])));
}

template <class T, class F> void packed(Wave &wave, const Instruction &instruction) {
    alignas(64) u32 low[MAX_LANES], high[MAX_LANES];
    compute_half<T, F>(wave, instruction, instruction.op_sel, instruction.neg_lo, low);
    compute_half<T, F>(wave, instruction, instruction.op_sel_hi, instruction.neg_hi, high);
    write_result(wave, instruction, [&](size_t lane) {
        if constexpr (sizeof(T) == 2)
            return pack(low[lane], high[lane]);
        else
            return join(low[lane], high[lane]);
    });
}

template <class T, class F> void define(Opcodes table, std::string_view names, F) {
    table.add(names, packed<T, F>, Form::PACKED);
}

// The result has a half of each source, and op_sel alone picks both.
void move_pair(Wave &wave, const Instruction &instruction) {
    alignas(64) u32 halves[2][MAX_LANES];
    for (int n = 0; n < 2; n++) {
        const Operand half = half_of<u32>(instruction.operands[n + 1], instruction.op_sel >> n & 1);
        gather<u32>(wave, instruction, half, halves[n]);
    }
    write_result(wave, instruction,
                 [&](size_t lane) { return join(halves[0][lane], halves[1][lane]); });
}

// A fused multiply-add of singles. A source is a half if op_sel_hi says so, and op_sel says which.
template <class Result, int result_shift> void mixed(Wave &wave, const Instruction &instruction) {
    alignas(64) u32 sources[3][MAX_LANES];
    for (int n = 0; n < 3; n++) {
        Operand operand = instruction.operands[n + 1];
        if (instruction.op_sel_hi >> n & 1) {
            operand.width = 16, operand.shift = instruction.op_sel >> n & 1 ? 16 : 0;
            gather<f16>(wave, instruction, operand, sources[n]);
            for (u32 &bits : std::span(sources[n], wave.size))
                bits = to_bits(f32(from_bits<f16>(bits)));
        } else {
            gather<f32>(wave, instruction, operand, sources[n]);
        }
    }
    Instruction writer{
        .clamp = instruction.clamp, .keeps_rest = true, .operands = instruction.operands};
    writer.operands[0].shift = result_shift;
    write_result(wave, writer, [&](size_t lane) {
        const auto source = [&](int n) { return from_bits<f32>(sources[n][lane]); };
        return Result(fused(source(0), source(1), source(2)));
    });
}

template <class T> void define_floats(Opcodes table) {
    define<T>(table, "v_pk_add_*", [](T a, T b) { return a + b; });
    define<T>(table, "v_pk_mul_*", [](T a, T b) { return a * b; });
    define<T>(table, "v_pk_fma_*", [](T a, T b, T c) { return fused(a, b, c); });
}

template <class T> void define_integers(Opcodes table) {
    define<T>(table, "v_pk_add_*", [](T a, T b) { return a + b; });
    define<T>(table, "v_pk_sub_*", [](T a, T b) { return a - b; });
    define<T>(table, "v_pk_mad_*", [](T a, T b, T c) { return u32(a) * b + c; });
    define<T>(table, "v_pk_min_*", [](T a, T b) { return std::min(a, b); });
    define<T>(table, "v_pk_max_*", [](T a, T b) { return std::max(a, b); });
}

} // namespace

void define_packed(Opcodes table) {
    define_floats<f16>(table.suffixed("f16"));
    define_floats<f32>(table.suffixed("f32"));
    define<f16>(table, "v_pk_min_f16", [](f16 a, f16 b) { return min_ieee(a, b); });
    define<f16>(table, "v_pk_max_f16", [](f16 a, f16 b) { return max_ieee(a, b); });
    define<f16>(table, "v_pk_min_num_f16", [](f16 a, f16 b) { return min_number(a, b); });
    define<f16>(table, "v_pk_max_num_f16", [](f16 a, f16 b) { return max_number(a, b); });

    define_integers<u16>(table.suffixed("u16"));
    define_integers<i16>(table.suffixed("i16"));
    define<u16>(table, "v_pk_mul_lo_u16", [](u16 a, u16 b) { return u32(a) * b; });
    define<u16>(table, "v_pk_lshlrev_b16", [](u16 n, u16 a) { return shift_left(a, n); });
    define<u16>(table, "v_pk_lshrrev_b16", [](u16 n, u16 a) { return shift_right(a, n); });
    define<i16>(table, "v_pk_ashrrev_i16", [](i16 n, i16 a) { return shift_right(a, n); });

    table.add("v_pk_mov_b32", move_pair, Form::PACKED);
    table.add("v_fma_mix_f32", mixed<f32, 0>, Form::MIXED);
    table.add("v_fma_mixlo_f16", mixed<f16, 0>, Form::MIXED);
    table.add("v_fma_mixhi_f16", mixed<f16, 16>, Form::MIXED);
}

} // namespace amdsim
