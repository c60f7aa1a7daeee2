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

HIPLET_FN void advance(const hl_iterates &ring) {
    ring.state->newest = (ring.state->newest + 1) % ring.slots;
}

// For the last thread of a sweep that has written its result over the oldest iterate.
HIPLET_FN void end_sweep(const hl_iterates &ring) {
    hl_iterates_state &state = *ring.state;
    const hl_sweep_sums all = collect(ring);
    for (int i = 1; i < HL_WINDOW; i++) state.changes[i - 1] = state.changes[i];
    state.changes[HL_WINDOW - 1] = from_fixed(all.change);
    end_sweep(ring.stopping, all, state.total, state.pull);
    advance(ring);
}

template <class T> HIPLET_FN void start(const hl_iterates &ring, const hl_surfer &surfer) {
    T *shares = iterate_at<T>(ring);
    hl_sweep_sums sums = {};
    for (i64 v : grid_range(ring.vertices))
        shares[v] = first_share<T>(surfer, v, out_weight(ring, v), sums);
    report(ring, sums);
    if (is_last_thread(ring)) ring.state->pull.dangling = from_fixed(collect(ring).dangling);
}

template <class T> HIPLET_FN T newest_rank(const hl_iterates &ring, i64 v) {
    return T(iterate_at<T>(ring)[v] * divisor_of(out_weight(ring, v)) / ring.state->total);
}

} // namespace hiplet

#endif
