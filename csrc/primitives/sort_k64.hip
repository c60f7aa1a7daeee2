// Sorts 64-bit keys.
#include "primitives/sort_kernels.hpp"

HL_SORT_KERNELS(hiplet::u64, hiplet::NoIndex)
