// What the two kernels of pull share.
#ifndef HL_GRAPH_PULL_HPP
#define HL_GRAPH_PULL_HPP

#include "graph/sweep.hpp"

namespace hiplet {

// What a rank is divided by to give its share.
HIPLET_FN double divisor_of(const hl_graph &g, i64 v) {
    return g.in.probabilities ? 1 : greater(g.out_degrees[v], 1);
}

template <class T> HIPLET_FN T first_share(const hl_pull_args &a, i64 v, hl_sweep_sums &sums) {
    const T share = T(initial_rank(a.surfer, v) / divisor_of(a.graph, v));
    if (!a.graph.out_degrees[v]) sums.dangling += u64(share * HL_UNIT);
    return share;
}

HIPLET_FN void end_sweep(const hl_pull_args &a, hl_sweep_sums all, hl_pull_state &state) {
    state.bound = hl_error_bound(all, a.surfer.damping, a.rounding);
    state.dangling = double(all.dangling) / HL_UNIT;
    state.done = ++state.sweeps == a.most_sweeps || state.bound <= a.tolerance;
}

} // namespace hiplet

#endif
