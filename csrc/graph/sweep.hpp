// The arithmetic of power iteration, whichever kernel gathers for it.
#ifndef HL_GRAPH_SWEEP_HPP
#define HL_GRAPH_SWEEP_HPP

#include "core/builtin.hpp"
#include "graph/iterates_args.h"

namespace hiplet {

HIPLET_FN u64 to_fixed(double mass) { return u64(i64(mass * HL_UNIT)); }

HIPLET_FN double from_fixed(u64 mass) { return double(mass) / HL_UNIT; }

// What a rank is divided by to give its share.
HIPLET_FN double divisor_of(u32 out_degree) { return greater(out_degree, 1); }
HIPLET_FN double divisor_of(double out_weight) { return out_weight == 0 ? 1 : out_weight; }

// A rank is by definition its stored share times its divisor, so its rounding counts once.
HIPLET_FN void count_update(hl_sweep_sums &sums, double old_share, double share, double divisor,
                            bool dangles) {
    sums.change += to_fixed(fabs(share - old_share) * divisor);
    if (dangles) sums.dangling += to_fixed(share);
}

HIPLET_FN double first_rank(const hl_surfer &surfer, i64 v) {
    return surfer.initial ? surfer.initial[v] : surfer.even;
}

template <class T>
HIPLET_FN T first_share(const hl_surfer &surfer, i64 v, double out_weight, hl_sweep_sums &sums) {
    const T share = T(first_rank(surfer, v) / divisor_of(out_weight));
    if (out_weight == 0) sums.dangling += to_fixed(share);
    return share;
}

// What reaches a vertex along no arc: by restarts, and as its part of what dangling vertices hold.
struct Teleport {
    double restarting, dangling_part;
};

// Sweeps keep the `total` of the ranks, and lead to that multiple of the true ones.
HIPLET_FN Teleport teleport_to(const hl_surfer &surfer, u32 v, double total) {
    return {(1 - surfer.damping) * total * (surfer.restart ? surfer.restart[v] : surfer.even),
            surfer.dangling_to ? surfer.dangling_to[v] : surfer.even};
}

// `dangling_mass` is damped already.
HIPLET_FN double rank_from(const hl_surfer &surfer, double arriving, double dangling_mass,
                           Teleport teleport) {
    return fma(surfer.damping, arriving,
               fma(dangling_mass, teleport.dangling_part, teleport.restarting));
}

HIPLET_FN void end_sweep(const hl_stopping &stopping, hl_sweep_sums all, double total,
                         hl_pull_state &state) {
    state.bound = hl_error_bound(all, stopping.damping, 0) / total + stopping.rounding;
    state.dangling = from_fixed(all.dangling);
    const double change = double(all.change);
    state.promised = state.sweeps ? lesser(state.promised * stopping.damping, change) : change;
    state.done = ++state.sweeps == stopping.most_sweeps || state.bound <= stopping.tolerance ||
                 (stopping.most_lag != 0 && change > stopping.most_lag * state.promised);
}

} // namespace hiplet

#endif
