// Sorts 32-bit keys.
#include "primitives/sort_kernels.hpp"

HL_SORT_KERNELS(hiplet::u32, hiplet::NoIndex)
