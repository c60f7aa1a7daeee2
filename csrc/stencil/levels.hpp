// How far the levels of a marching block reach. A level is one sub-step of one step.
#ifndef HL_STENCIL_LEVELS_HPP
#define HL_STENCIL_LEVELS_HPP

#include "stencil/block.hpp"

namespace hiplet::stencil {

template <class Plan> struct Levels {
    HIPLET_FN static constexpr int sum(bool above, int axis, int stages) {
        int all = 0;
        for (int stage = 0; stage < stages; stage++)
            all += Plan::level_reach(stage * 6 + above * 3 + axis);
        return all;
    }

    // How far the levels up to and including one reach. Steps are numbers that unrolling makes
    // constant, not template arguments, which would have the compiler instantiate the rule for
    // each.
    template <bool Above, int Axis, int Stage = Plan::stages - 1>
    HIPLET_FN static constexpr int reach(int step = Plan::steps - 1) {
        constexpr int each_step = sum(Above, Axis, Plan::stages),
                      so_far = sum(Above, Axis, Stage + 1);
        constexpr int spared = Axis == HL_PLANES || Plan::is_framed ? sum(Above, Axis, 1) : 0;
        return step * each_step + so_far - spared;
    }

    // Whole vectors are given up at the sides, so that loads and stores stay aligned.
    template <bool Above, int Axis>
    static constexpr int rim = round_up(reach<Above, Axis>(), Axis == HL_LANES ? Plan::vector : 1);
    template <int Axis>
    static constexpr int kept = Block<Plan>::size(Axis) - rim<false, Axis> - rim<true, Axis>;

    // The first level begins this far before the planes that the block produces, and ends `lag`
    // after.
    static constexpr int lead = reach<false, HL_PLANES>() + Plan::remembered_planes,
                         lag = reach<true, HL_PLANES>();
};

} // namespace hiplet::stencil

#endif
