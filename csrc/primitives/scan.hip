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

// Each wave has a part of the tile, so that all loads are in flight before the first barrier.
HL_KERNEL(scan_tiles, hl_scan_args, HL_BLOCK, 1) {
    constexpr int per_thread = HL_SCAN_TILE / threads_of(HL_BLOCK);
    const Lanes all = Lanes::all();
    const i64 first = i64(blockIdx.x) * HL_SCAN_TILE + (threadIdx.x - lane()) * per_thread + lane();
    const int left = int(lesser(a.count - first, HL_SCAN_TILE));
    const int slots = serial ? left : per_thread;
    u64 own[per_thread], in_wave = 0, earlier = 0;
    HIPLET_UNROLL
    for (int k = 0; k < slots; k++)
        own[k] = k * wave_size < left ? value_at(a, first + k * wave_size) : 0;
    if (a.sums_are_scanned) {
        earlier = a.tile_sums[blockIdx.x];
    } else if (blockIdx.x) {
        for (u32 tile : block_range(u32(blockIdx.x))) earlier += a.tile_sums[tile];
        earlier = block_reduce(earlier);
    }
    HIPLET_UNROLL
    for (int k = 0; k < slots; k++) {
        const u64 through = in_wave + wave_scan(own[k]);
        own[k] = through - own[k];
        in_wave = all.shuffle(through, wave_size - 1);
    }
    const Prefix<u64> waves = block_scan(lane() == wave_size - 1 ? in_wave : 0);
    HIPLET_UNROLL
    for (int k = 0; k < slots; k++)
        if (k * wave_size < left)
            value_at(a, first + k * wave_size) = earlier + waves.before + own[k];
    if (a.total && blockIdx.x == gridDim.x - 1 && threadIdx.x == 0)
        *a.total = earlier + waves.total;
}
