// All that an instruction can read or change.
#pragma once

#include "isa/bits.hpp"

#include <span>
#include <vector>

namespace amdsim {

class MemoryView;

constexpr int MAX_LANES = 64;

// Where the registers with names lie in the two files.
enum { FLAT_SCRATCH = 102, VCC = 106, TTMP = 108, M0 = 124, EXEC = 126, SGPRS = 128 };
enum { FIRST_AGPR = 256, VGPRS = 512 };

// The upper halves of the flat addresses that mean LDS and scratch. No host address has them.
constexpr u32 LDS_APERTURE = 0x10000, SCRATCH_APERTURE = 0x20000;

// The last word of the buffer descriptor through which gfx90a reaches scratch.
constexpr u32 SCRATCH_DESCRIPTOR = 0x5c7a7c40;

// Tells a launch that has hung from one that is busy, with no clock. Waves spend its patience, and
// whatever another wave could be waiting for restores it.
class Watchdog {
  public:
    void progress() { spent = 0; }
    void ran(int instructions) { spent += instructions; }
    void polled() { spent += POLL; }
    bool expired() const { return spent > PATIENCE; }

  private:
    // A sleep, or an atomic that changes nothing, is far stronger evidence than arithmetic is.
    static constexpr u64 PATIENCE = 1 << 28, POLL = 1 << 10;
    u64 spent = 0;
};

struct Wave {
    enum State { RUNNING, ASLEEP, AT_BARRIER, ENDED };

    alignas(64) u32 vgpr[VGPRS][MAX_LANES];
    u32 sgpr[SGPRS];
    bool scc;
    bool indexing; // between s_set_gpr_idx_on and s_set_gpr_idx_off
    u64 pc;        // the address of the next instruction
    State state;
    int size; // 32 or 64

    std::vector<char> scratch; // `scratch_bytes` for each lane in turn
    u32 scratch_bytes;
    std::span<char> lds;
    MemoryView *memory;
    Watchdog *watchdog;

    u64 sgpr_pair(int first) const { return join(sgpr[first], sgpr[first + 1]); }
    u64 vgpr_pair(int first, int lane) const {
        return join(vgpr[first][lane], vgpr[first + 1][lane]);
    }

    // A mask has a bit for each lane, so at a wave of 32 it leaves the next register alone.
    u64 mask(int first) const { return size == 64 ? sgpr_pair(first) : sgpr[first]; }
    void set_mask(int first, u64 lanes) {
        sgpr[first] = u32(lanes);
        if (size == 64) sgpr[first + 1] = u32(lanes >> 32);
    }
    u64 exec() const { return mask(EXEC); }
};

inline bool has_lane(u64 mask, int lane) { return mask >> lane & 1; }

// Active or not. The calls must be independent, since they are vectorised.
template <class Body> [[gnu::always_inline]] inline void each_lane(const Wave &wave, Body body) {
    const size_t lanes = wave.size;
    for (size_t first = 0; first < lanes; first += 32) {
#pragma GCC ivdep
        for (size_t offset = 0; offset < 32; offset++) body(first + offset);
    }
}

template <class Body> [[gnu::always_inline]] inline void each_active(const Wave &wave, Body body) {
    for (u64 left = wave.exec(); left; left &= left - 1) body(std::countr_zero(left));
}

} // namespace amdsim
