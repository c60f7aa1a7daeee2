// Sorts 64-bit keys with 32-bit indices.
#include "primitives/sort_kernels.hpp"

HL_SORT_KERNELS(hiplet::u64, hiplet::u32)
