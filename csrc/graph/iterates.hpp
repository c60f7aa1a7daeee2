// A kernel's side of a ring of iterates.
#ifndef HL_GRAPH_ITERATES_HPP
#define HL_GRAPH_ITERATES_HPP

#include "graph/sweep.hpp"

namespace hiplet {

// The newest iterate, or the one so many slots on. One slot on lies the oldest.
template <class T> HIPLET_FN T *iterate_at(const hl_iterates &ring, u32 ahead = 0) {
    const u32 slot = ring.state->newest + ahead;
    return static_cast<T *>(ring.shares) +
           (slot < ring.slots ? slot : slot - ring.slots) * ring.stride;
}

HIPLET_FN double out_weight(const hl_iterates &ring, i64 v) {
    return ring.out_weights ? ring.out_weights[v] : ring.out_degrees[v];
}

HIPLET_FN void report(const hl_iterates &ring, hl_sweep_sums own) {
    grid_sum(&ring.state->pull.change, own.change);
    grid_sum(&ring.state->pull.next_dangling, own.dangling);
}

// What all the blocks reported. Leaves zeros for the next kernel.
HIPLET_FN hl_sweep_sums collect(const hl_iterates &ring) {
    hl_pull_state &pull = ring.state->pull;
    return {atomicExch(&pull.change, 0ull), atomicExch(&pull.next_dangling, 0ull)};
}

// True in one thread of the grid, which then sees what all have reported.
HIPLET_FN bool is_last_thread(const hl_iterates &ring) {
    return is_last_block(&ring.state->pull.arrivals) && threadIdx.x == 0;
}

// The first vertex that has no share of its own.
HIPLET_FN i64 lump_of(const hl_iterates &ring) { return ring.vertices - (ring.lumped != 0); }

// For the last thread: the lump's rank is `base` plus what the blocks have summed for it.
template <class T> HIPLET_FN T lump_share(const hl_iterates &ring, double base) {
    return T(greater(base + double(i64(atomicExch(&ring.state->to_lump, 0ull))) / HL_UNIT, 0));
}

HIPLET_FN void advance(const hl_iterates &ring) {
    ring.state->newest = (ring.state->newest + 1) % ring.slots;
}

// For the last thread of a sweep that has written its result over the oldest iterate.
HIPLET_FN void end_sweep(const hl_iterates &ring, hl_sweep_sums all) {
    hl_iterates_state &state = *ring.state;
    for (int i = 1; i < HL_WINDOW; i++) state.changes[i - 1] = state.changes[i];
    state.changes[HL_WINDOW - 1] = from_fixed(all.change);
    end_sweep(ring.stopping, all, state.total, state.pull);
    advance(ring);
}

template <class T> HIPLET_FN void start(const hl_iterates &ring, const hl_surfer &surfer) {
    T *shares = iterate_at<T>(ring);
    hl_sweep_sums sums = {};
    u64 to_lump = 0;
    for (i64 v : grid_range(ring.vertices + ring.lumped))
        if (v < lump_of(ring))
            shares[v] = first_share<T>(surfer, v, out_weight(ring, v), sums);
        else
            to_lump += to_fixed(first_rank(surfer, v));
    report(ring, sums);
    grid_sum(&ring.state->to_lump, to_lump);
    if (!is_last_thread(ring)) return;
    ring.state->pull.dangling = from_fixed(collect(ring).dangling);
    if (ring.lumped) ring.state->pull.dangling += shares[lump_of(ring)] = lump_share<T>(ring, 0);
}

template <class T> HIPLET_FN T newest_rank(const hl_iterates &ring, i64 v) {
    return T(iterate_at<T>(ring)[v] * divisor_of(out_weight(ring, v)) / ring.state->total);
}

} // namespace hiplet

#endif
