// Groups queries by the region of the keys in which they fall, and puts their places back in order.
#include "cdf/grouping_args.h"
#include "cdf/model.hpp"

using namespace hiplet;

// Pairs of neighbours, from all over the queries.
HL_KERNEL(sample_queries, hl_grouping_args, HL_BLOCK, 1) {
    with_kind(a.queries, [&](auto read) {
        for (i64 i : grid_range(a.samples))
            a.grouped[i] = bit_cast<u64>(read(scramble(i / 2) % (a.queries.count - 1) + i % 2));
    });
}

// A tile's queries in one region get neighbouring ranks, so they are later moved as a run.
HL_KERNEL(rank_in_regions, hl_grouping_args, HL_MODEL_BLOCK, 2) {
    constexpr int threads = threads_of(HL_MODEL_BLOCK), tile = 8 * HL_MODEL_BLOCK;
    HL_SHARED u32 counts[HL_REGIONS];
    HL_SHARED u64 earlier[HL_REGIONS];
    for (int region : block_range(+HL_REGIONS)) counts[region] = 0;
    __syncthreads();
    with_model(a.model, a.model_fits, [&](const Model &model) {
        for (i64 from = i64(blockIdx.x) * tile; from < a.queries.count;
             from += i64(gridDim.x) * tile) {
            const auto each_own = [&](auto visit) {
                each_slot<tile / threads, threads>(int(lesser(a.queries.count - from, tile)),
                                                   visit);
            };
            u32 own[tile / threads];
            with_kind(a.queries, [&](auto read) {
                decltype(read(0)) queries[tile / threads];
                each_own([&](int k, int i) { queries[k] = read(from + i); });
                each_own([&](int k, int) { own[k] = u32(model.slot(queries[k], HL_REGIONS)); });
            });
            each_own([&](int k, int) { own[k] += block_add(&counts[own[k]], 1) * HL_REGIONS; });
            __syncthreads();
            for (int region : block_range(+HL_REGIONS)) {
                if (counts[region])
                    earlier[region] = atomicAdd(&a.starts[region], u64(counts[region]));
                counts[region] = 0;
            }
            __syncthreads();
            each_own([&](int k, int i) {
                a.out[from + i] = i64(earlier[own[k] % HL_REGIONS] * HL_REGIONS + own[k]);
            });
        }
    });
}

HIPLET_FN u64 &grouped_at(const hl_grouping_args &a, i64 i) {
    const u64 ranked = a.out[i];
    return a.grouped[a.starts[ranked % HL_REGIONS] + ranked / HL_REGIONS];
}

HL_KERNEL(group_queries, hl_grouping_args, HL_BLOCK, 1) {
    with_kind(a.queries, [&](auto read) {
        for (i64 i : grid_range(a.queries.count)) grouped_at(a, i) = bit_cast<u64>(read(i));
    });
}

HL_KERNEL(ungroup_places, hl_grouping_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.queries.count)) a.out[i] = i64(grouped_at(a, i));
}
