// The arithmetic of power iteration, whichever kernel gathers for it.
#ifndef HL_GRAPH_PULL_HPP
#define HL_GRAPH_PULL_HPP

#include "core/builtin.hpp"
#include "graph/rank_args.h"

namespace hiplet {

// What a sweep adds up over the vertices, in fixed point.
struct Tally {
    u64 change, dangling;

    // The rank is by definition the stored share times the ways out, so its rounding counts once.
    HIPLET_FN void count(double old_share, double share, double ways, bool dangles) {
        change += u64(i64(fabs(share - old_share) * ways * HL_UNIT));
        if (dangles) dangling += u64(i64(share * HL_UNIT));
    }
};

HIPLET_FN double ways_out(const hl_graph &g, i64 v) {
    return g.in.chances ? 1 : greater(g.out_degrees[v], 1);
}

template <class T> HIPLET_FN T first_share(const hl_pull_args &a, i64 v, Tally &tally) {
    const T share = T((a.initial ? a.initial[v] : a.even) / ways_out(a.graph, v));
    if (!a.graph.out_degrees[v]) tally.dangling += u64(share * HL_UNIT);
    return share;
}

// What reaches a vertex along no arc: by restarts, and as its part of what dangling vertices hold.
struct Jumps {
    double restarting, escape;
};

HIPLET_FN Jumps jumps_to(const hl_pull_args &a, u32 v) {
    return {(1 - a.damping) * (a.restart ? a.restart[v] : a.even), a.escape ? a.escape[v] : a.even};
}

HIPLET_FN double rank_from(const hl_pull_args &a, double arriving, double escaping, Jumps jumps) {
    return fma(a.damping, arriving, fma(escaping, jumps.escape, jumps.restarting));
}

// A sweep shrinks the L1 error by the damping d, so what is left is d / (1 - d) times its change.
HIPLET_FN void conclude(const hl_pull_args &a, Tally all, hl_pull_state &state) {
    state.bound = double(all.change) * (a.damping / (1 - a.damping) / HL_UNIT) + a.rounding;
    state.dangling = double(all.dangling) / HL_UNIT;
    state.done = ++state.sweeps == a.most_sweeps || state.bound <= a.tolerance;
}

} // namespace hiplet

#endif
