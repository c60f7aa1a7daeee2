// Sorts 32-bit keys with 64-bit indices.
#include "primitives/sort_kernels.hpp"

HL_SORT_KERNELS(hiplet::u32, hiplet::u64)
