// Reading an instruction's sources and writing its results, with their modifiers.
#pragma once

#include "isa/instruction.hpp"

namespace amdsim {

// An operand that is the same in every lane. What a constant means depends on T.
template <class T> T read_scalar(const Wave &wave, const Operand &operand) {
    u64 bits = operand.value;
    if (operand.kind == Operand::SCALAR) {
        bits = sizeof(T) == 8 ? wave.sgpr_pair(operand.index) : wave.sgpr[operand.index];
    } else if (operand.kind == Operand::REAL) {
        bits = to_bits(Float<T>(from_bits<f64>(bits)));
    } else if (operand.kind == Operand::LITERAL) {
        if (std::is_same_v<T, f64>) bits <<= 32;
        if (std::is_same_v<T, i64>) bits = i32(bits);
    }
    return from_bits<T>(bits);
}

template <class T> void write_scalar(Wave &wave, const Operand &operand, T value) {
    if (operand.kind == Operand::NONE) return;
    wave.sgpr[operand.index] = u32(to_bits(value));
    if constexpr (sizeof(T) == 8) wave.sgpr[operand.index + 1] = u32(to_bits(value) >> 32);
}

inline u64 read_mask(const Wave &wave, const Operand &operand) {
    return wave.size == 64 ? read_scalar<u64>(wave, operand) : read_scalar<u32>(wave, operand);
}

inline void write_mask(Wave &wave, const Operand &operand, u64 lanes) {
    if (operand.kind != Operand::NONE) wave.set_mask(operand.index, lanes);
}

// Those that are active, and that DPP has not disabled.
u64 written_lanes(const Wave &, const Instruction &);

// These are compiled once, in operands.cpp, for each type that an instruction can name.
template <class T> void gather(const Wave &, const Instruction &, const Operand &, Word<T> *lanes);
template <class T> void write_vector(Wave &, const Instruction &, Word<T> *lanes);

// An operand's value in each lane. It may refer to the register, so write only after reading.
template <class T> class Source {
  public:
    Source(const Wave &wave, const Instruction &instruction, int position) {
        const Operand &operand = instruction.operands[position];
        if constexpr (sizeof(T) <= 4) {
            lanes = wave.vgpr[operand.index];
            if (operand.plain) return;
        }
        gather<T>(wave, instruction, operand, copy);
        lanes = copy;
    }
    Source(const Source &) = delete;

    T operator[](size_t lane) const { return from_bits<T>(lanes[lane]); }

  private:
    const Word<T> *lanes;
    alignas(64) Word<T> copy[MAX_LANES];
};

// Gives each lane of the first operand `value(lane)`.
template <class Value>
[[gnu::always_inline]] inline void write_result(Wave &wave, const Instruction &instruction,
                                                Value value) {
    using T = decltype(value(0));
    alignas(64) Word<T> lanes[MAX_LANES];
    each_lane(wave, [&](size_t lane) { lanes[lane] = to_bits(value(lane)); });
    write_vector<T>(wave, instruction, lanes);
}

// The written lanes for which `holds(lane)`.
template <class Predicate>
[[gnu::always_inline]] inline u64 ballot(const Wave &wave, const Instruction &instruction,
                                         Predicate holds) {
    u32 halves[2] = {};
    for (int half = 0; half < wave.size / 32; half++) {
        u32 votes = 0;
        for (u32 bit = 0; bit < 32; bit++) votes |= u32(holds(size_t(32) * half + bit)) << bit;
        halves[half] = votes;
    }
    return join(halves[0], halves[1]) & written_lanes(wave, instruction);
}

// A mask as a 0 or a 1 in each lane, which vectorises better than its bits do.
class LaneBits {
  public:
    LaneBits(const Wave &wave, u64 mask) {
        for (int first = 0; first < wave.size; first += 32)
            for (u32 bit = 0; bit < 32; bit++) lanes[first + bit] = u32(mask >> first) >> bit & 1;
    }

    u32 operator[](size_t lane) const { return lanes[lane]; }

  private:
    alignas(64) u32 lanes[MAX_LANES];
};

} // namespace amdsim
