#include "isa/operands.hpp"

#include "isa/ieee.hpp"

#include <algorithm>

namespace amdsim {
namespace {

bool has_source(const Wave &wave, const Dpp &dpp, int lane) {
    const int source = dpp.source[lane];
    return source >= 0 && (dpp.fetch_inactive || has_lane(wave.exec(), source));
}

template <class W> void permute(const Wave &wave, const Dpp &dpp, W *lanes) {
    W before[MAX_LANES];
    std::copy_n(lanes, wave.size, before);
    for (int lane = 0; lane < wave.size; lane++)
        lanes[lane] = has_source(wave, dpp, lane) ? before[dpp.source[lane]] : 0;
}

void select_part(const Wave &wave, const Operand &operand, u32 *lanes) {
    const int below = 32 - operand.width, above = below - operand.shift;
    if (operand.sign_extend)
        each_lane(wave, [&](size_t lane) { lanes[lane] = i32(lanes[lane] << above) >> below; });
    else
        each_lane(wave, [&](size_t lane) { lanes[lane] = lanes[lane] << above >> below; });
}

template <class Value> void merge(Wave &wave, int index, u64 written, Value value) {
    u32 *const target = wave.vgpr[index];
    if (std::popcount(written) == wave.size)
        return each_lane(wave, [&](size_t lane) { target[lane] = value(lane); });
    const LaneBits chosen(wave, written);
    each_lane(wave,
              [&](size_t lane) { target[lane] ^= (target[lane] ^ value(lane)) & -chosen[lane]; });
}

} // namespace

u64 written_lanes(const Wave &wave, const Instruction &instruction) {
    const Dpp &dpp = instruction.dpp;
    if (!dpp.used) return wave.exec();
    u64 lanes = wave.exec() & dpp.enabled;
    for (int lane = 0; lane < wave.size && !dpp.zero_if_absent; lane++)
        if (!has_source(wave, dpp, lane)) lanes &= ~(1ull << lane);
    return lanes;
}

template <class T>
void gather(const Wave &wave, const Instruction &instruction, const Operand &operand,
            Word<T> *lanes) {
    const u32 *const low = wave.vgpr[operand.index], *const high = low + MAX_LANES;
    if (operand.kind != Operand::VECTOR) {
        const bool whole_word = operand.width && operand.kind != Operand::REAL;
        const Word<T> bits =
            whole_word ? read_scalar<u32>(wave, operand) : to_bits(read_scalar<T>(wave, operand));
        each_lane(wave, [&](size_t lane) { lanes[lane] = bits; });
    } else if constexpr (sizeof(T) == 8) {
        each_lane(wave, [&](size_t lane) { lanes[lane] = join(low[lane], high[lane]); });
    } else {
        each_lane(wave, [&](size_t lane) { lanes[lane] = low[lane]; });
    }

    if (operand.permuted) permute(wave, instruction.dpp, lanes);
    if constexpr (sizeof(T) <= 4)
        if (operand.width) select_part(wave, operand, lanes);
    constexpr Word<T> sign = Word<T>(1) << (bits_in<T> - 1);
    if (operand.absolute) each_lane(wave, [&](size_t lane) { lanes[lane] &= ~sign; });
    if (operand.negate) each_lane(wave, [&](size_t lane) { lanes[lane] ^= sign; });
}

template <class T> void write_vector(Wave &wave, const Instruction &instruction, Word<T> *lanes) {
    if constexpr (is_float<T>)
        if (instruction.clamp)
            each_lane(wave, [&](size_t lane) {
                lanes[lane] = to_bits(clamped(from_bits<T>(lanes[lane])));
            });

    const Operand &result = instruction.operands[0];
    if (result.kind != Operand::VECTOR) // v_s_rcp_f32 and its kin, whose sources are uniform
        return write_scalar(wave, result, lanes[0]);

    const u64 written = written_lanes(wave, instruction);
    if constexpr (sizeof(T) == 8) {
        merge(wave, result.index, written, [&](size_t lane) { return u32(lanes[lane]); });
        merge(wave, result.index + 1, written, [&](size_t lane) { return u32(lanes[lane] >> 32); });
    } else if (result.width || sizeof(T) == 2) {
        const u32 *const old = wave.vgpr[result.index], shift = result.shift;
        const u32 part = bit_mask<u32>(result.width ? result.width : 16, shift);
        const u32 kept = instruction.keeps_rest ? ~part : 0;
        merge(wave, result.index, written,
              [&](size_t lane) { return (old[lane] & kept) | (lanes[lane] << shift & part); });
    } else {
        merge(wave, result.index, written, [&](size_t lane) { return lanes[lane]; });
    }
}

#define INSTANTIATE(T) \
    template void gather<T>(const Wave &, const Instruction &, const Operand &, Word<T> *); \
    template void write_vector<T>(Wave &, const Instruction &, Word<T> *)

INSTANTIATE(u16);
INSTANTIATE(u32);
INSTANTIATE(u64);
INSTANTIATE(i16);
INSTANTIATE(i32);
INSTANTIATE(i64);
INSTANTIATE(f16);
INSTANTIATE(f32);
INSTANTIATE(f64);

} // namespace amdsim
