// A sweep of power iteration in two halves: what one part's arcs carry, and then, from what all
// the parts' did, every vertex's new rank.
#include "graph/iterates.hpp"
#include "graph/part_args.h"

using namespace hiplet;

template <class T> HIPLET_FN double carried(const hl_sweeper_args &a, const T *shares, i64 arc) {
    const double share = shares[u32(a.arcs.keys[arc])];
    return a.arcs.weights ? share * a.arcs.weights[arc] : share;
}

// A run is the arcs to one target that a wave holds. Its last lane ends up with their sum.
template <class T>
HIPLET_FN void carry_in_waves(const hl_sweeper_args &a, const T *shares, u64 *flows,
                              i64 first_target) {
    static_assert(wave_size <= HL_RUN_ARCS, "the error bound counts on this");
    for (i64 arc : grid_range(whole_waves(a.arcs.count))) {
        const bool real = arc < a.arcs.count;
        const u32 target = real ? u32(a.arcs.keys[arc] >> 32) : ~0u;
        double sum = real ? carried(a, shares, arc) : 0;
        HIPLET_UNROLL
        for (int step = 1; step < wave_size; step *= 2) {
            const double earlier = Lanes::all().shuffle(sum, lane() - step);
            if (Lanes::all().shuffle(target, lane() - step) == target && lane() >= step)
                sum += earlier;
        }
        const bool ends = Lanes::all().shuffle(target, lane() + 1) != target;
        if (real && (ends || lane() == wave_size - 1))
            atomicAdd(flows + (target - first_target), to_fixed(sum));
    }
}

// Only a block's first and last targets can be another's too.
template <class T>
HIPLET_FN void carry_serially(const hl_sweeper_args &a, const T *shares, u64 *flows,
                              i64 first_target) {
    const Range<i64> own = grid_range(a.arcs.count);
    const auto target_of = [&](i64 arc) { return i64(a.arcs.keys[arc] >> 32); };
    for (i64 arc = own.first; arc < own.last;) {
        const i64 target = target_of(arc), last = lesser(arc + HL_RUN_ARCS, own.last);
        double sum = 0;
        for (; arc < last && target_of(arc) == target; arc++) sum += carried(a, shares, arc);
        if (target == target_of(own.first) || target == target_of(own.last - 1))
            atomicAdd(flows + (target - first_target), to_fixed(sum));
        else
            flows[target - first_target] += to_fixed(sum);
    }
}

template <class T> HIPLET_FN void carry(const hl_sweeper_args &a) {
    if constexpr (serial)
        carry_serially(a, iterate_at<T>(a.iterates), a.flows, a.bounds[a.part]);
    else
        carry_in_waves(a, iterate_at<T>(a.iterates), a.flows, a.bounds[a.part]);
}

HL_KERNEL(carry, hl_sweeper_args, HL_BLOCK, 1) { a.single ? carry<float>(a) : carry<double>(a); }

// Neighbouring parts overlap by one vertex, so part p's flow to v lies at v + p.
HIPLET_FN double arriving(const hl_sweeper_args &a, i64 v) {
    u64 sum = 0;
    for (int part = first_where(0, a.parts, [&](int p) { return a.bounds[p + 1] >= v; });
         part < a.parts && a.bounds[part] <= v; part++)
        sum += a.flows[v + part];
    return double(i64(sum)) / HL_UNIT;
}

template <class T> HIPLET_FN void update(const hl_sweeper_args &a) {
    const hl_iterates &ring = a.iterates;
    const T *from = iterate_at<T>(ring);
    T *to = iterate_at<T>(ring, 1);
    const double dangling_mass = a.surfer.damping * ring.state->pull.dangling,
                 total = ring.state->total;
    hl_sweep_sums sums = {};
    for (i64 v : grid_range(ring.vertices)) {
        const double divisor = divisor_of(a.out_weights[v]);
        const Teleport teleport = teleport_to(a.surfer, u32(v), total);
        to[v] = T(rank_from(a.surfer, arriving(a, v), dangling_mass, teleport) / divisor);
        count_update(sums, from[v], to[v], divisor, a.out_weights[v] == 0);
    }
    report(ring, sums);
    if (is_last_thread(ring)) end_sweep(ring, collect(ring));
}

HL_KERNEL(update, hl_sweeper_args, HL_BLOCK, 1) { a.single ? update<float>(a) : update<double>(a); }

HL_KERNEL(start, hl_sweeper_args, HL_BLOCK, 1) {
    a.single ? start<float>(a.iterates, a.surfer) : start<double>(a.iterates, a.surfer);
}

HL_KERNEL(prepare_vertices, hl_sweeper_args, HL_BLOCK, 1) {
    for (i64 v : grid_range(a.arcs.vertices)) {
        double total = 0;
        for (int limb = a.arcs.weights ? HL_LIMBS : 1; limb--;)
            total = (total + double(a.totals[limb * a.arcs.vertices + v])) / (1 << HL_LIMB_BITS);
        a.out_weights[v] = total;
        a.numbers[v] = u32(v);
    }
}

HL_KERNEL(write_ranks, hl_sweeper_args, HL_BLOCK, 1) {
    for (i64 v : grid_range(a.arcs.vertices))
        if (a.single)
            static_cast<float *>(a.ranks)[v] = newest_rank<float>(a.iterates, v);
        else
            static_cast<double *>(a.ranks)[v] = newest_rank<double>(a.iterates, v);
}
