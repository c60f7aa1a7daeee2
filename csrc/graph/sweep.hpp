// The arithmetic of power iteration, whichever kernel gathers for it.
#ifndef HL_GRAPH_SWEEP_HPP
#define HL_GRAPH_SWEEP_HPP

#include "core/builtin.hpp"
#include "graph/rank_args.h"

namespace hiplet {

HIPLET_FN u64 to_fixed(double mass) { return u64(i64(mass * HL_UNIT)); }

// A rank is by definition its stored share times its divisor, so its rounding counts once.
HIPLET_FN void count_update(hl_sweep_sums &sums, double old_share, double share, double divisor,
                            bool dangles) {
    sums.change += to_fixed(fabs(share - old_share) * divisor);
    if (dangles) sums.dangling += to_fixed(share);
}

HIPLET_FN double initial_rank(const hl_surfer &surfer, i64 v) {
    return surfer.initial ? surfer.initial[v] : surfer.even;
}

// What reaches a vertex along no arc: by restarts, and as its part of what dangling vertices hold.
struct Teleport {
    double restarting, dangling_part;
};

HIPLET_FN Teleport teleport_to(const hl_surfer &surfer, u32 v) {
    return {(1 - surfer.damping) * (surfer.restart ? surfer.restart[v] : surfer.even),
            surfer.dangling_to ? surfer.dangling_to[v] : surfer.even};
}

// `dangling_mass` is damped already.
HIPLET_FN double rank_from(const hl_surfer &surfer, double arriving, double dangling_mass,
                           Teleport teleport) {
    return fma(surfer.damping, arriving,
               fma(dangling_mass, teleport.dangling_part, teleport.restarting));
}

} // namespace hiplet

#endif
