// The chips that can be interpreted.
#pragma once

namespace amdsim {

struct Chip {
    const char *name;
    const char *features; // as HIP appends them to the name
    int generation;
    int wave_size;
    int l2_bytes;
    int vgprs_per_simd; // in each lane
};

// What the chips have in common. HIP calls a compute unit of CDNA, or a workgroup processor of
// RDNA, a multiprocessor.
constexpr int LDS_BYTES = 64 << 10, MAX_BLOCK_THREADS = 1024;
constexpr int SIMDS_PER_PROCESSOR = 4, THREADS_PER_PROCESSOR = 2048;

// Far smaller than any chip, so that grids that are sized to fill it stay quick.
constexpr int PROCESSORS = 2, MAX_BLOCKS_PER_PROCESSOR = 2;

// The one that AMDSIM_CHIP names.
const Chip &chip();

} // namespace amdsim
