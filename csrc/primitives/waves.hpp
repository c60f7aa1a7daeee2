// For kernels whose waves work alone.
#ifndef HL_PRIMITIVES_WAVES_HPP
#define HL_PRIMITIVES_WAVES_HPP

#include "core/builtin.hpp"

namespace hiplet {

// The shuffle shows the compiler that all lanes agree, so it needn't allow for them to part.
HIPLET_FN int wave_in_block() { return Lanes::all().shuffle(int(threadIdx.x / wave_size), 0); }

// This wave's share of 0 .. n - 1.
HIPLET_FN Range<i64> each_wave(i64 n) {
    if (serial) return grid_range(n);
    const i64 waves = blockDim.x / wave_size;
    return {blockIdx.x * waves + wave_in_block(), n, gridDim.x * waves};
}

} // namespace hiplet

#endif
