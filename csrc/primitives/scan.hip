// Exclusive prefix sums. A block takes a tile.
#include "core/builtin.hpp"
#include "primitives/scan_args.h"

using namespace hiplet;

HIPLET_FN u64 &value_at(const hl_scan_args &a, i64 i) {
    return a.rows == 1 ? a.values[i] : a.values[i % a.rows * a.pitch + i / a.rows];
}

HL_KERNEL(sum_tiles, hl_scan_args, HL_BLOCK, 1) {
    const i64 first = i64(blockIdx.x) * HL_SCAN_TILE;
    u64 sum = 0;
    for (i64 i : block_range(lesser(a.count - first, HL_SCAN_TILE))) sum += value_at(a, first + i);
    sum = block_reduce(sum);
    if (threadIdx.x == 0) a.tile_sums[blockIdx.x] = sum;
}

HL_KERNEL(scan_tiles, hl_scan_args, HL_BLOCK, 1) {
    const i64 first = i64(blockIdx.x) * HL_SCAN_TILE, last = lesser(first + HL_SCAN_TILE, a.count);
    u64 before = a.tile_sums ? a.tile_sums[blockIdx.x] : 0;
    for (i64 i = first + threadIdx.x; i - threadIdx.x < last; i += blockDim.x) {
        const Prefix<u64> prefix = block_scan(i < last ? value_at(a, i) : 0);
        if (i < last) value_at(a, i) = before + prefix.before;
        before += prefix.total;
    }
    if (a.total && threadIdx.x == 0) *a.total = before;
}
