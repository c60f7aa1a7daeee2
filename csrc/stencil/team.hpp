// The threads that carry one strip: a wave, or in three dimensions a block. Each has `rows` rows
// of `width` cells in a plane, and they lie `lanes` across and `thread_rows` down.
#ifndef HL_STENCIL_TEAM_HPP
#define HL_STENCIL_TEAM_HPP

#include "stencil/rule.hpp"

namespace hiplet::stencil {

template <class Plan> struct Team {
    using R = Rules<Plan>;
    static constexpr bool is_block = Plan::ndim == 3;
    static constexpr int lanes = is_block ? int(HL_BAND_LANES) : wave_size,
                         thread_rows = Plan::thread_rows;
    static constexpr int in_block = is_block ? 1 : HL_STRIP_BLOCK / wave_size;
    static constexpr int height = thread_rows * Plan::rows, breadth = lanes * Plan::width;

    // Each level leaves a wider rim of the team's cells invalid. Whole threads' worth is given up
    // at the sides, so that loads and stores stay aligned.
    static constexpr int top = R::reach(false, HL_ROWS),
                         useful_height = height - top - R::reach(true, HL_ROWS);
    static constexpr int left = divide_up(R::reach(false, HL_LANES), Plan::width) * Plan::width;
    static constexpr int useful_breadth =
        breadth - left - divide_up(R::reach(true, HL_LANES), Plan::width) * Plan::width;

    // The shuffle tells the compiler that a wave agrees on it, and on all that follows from it.
    HIPLET_FN static u32 number() {
        return is_block ? 0 : Lanes::all().shuffle(threadIdx.x / lanes, 0);
    }
    HIPLET_FN static int first_row() { return is_block ? threadIdx.x / lanes * Plan::rows : 0; }
    HIPLET_FN static int first_cell() { return threadIdx.x % lanes * Plan::width; }

    template <int F> using Row = Pack<typename R::template Type<F>, Plan::width>;

    // A field's plane in shared memory: a row of this thread, or of one `across`
    // from it. Levels alternate between two tiles, so that each needs only one barrier. The
    // margins are for the rim to read.
    template <int F> HIPLET_FN static Row<F> &shared_tile(int level, int row, int across) {
        constexpr int margin = Plan::radius * (lanes + 1), size = height * lanes;
        __shared__ Row<F> shared_tiles[margin + size + margin + size + margin];
        return shared_tiles[margin + level % 2 * (size + margin) + (first_row() + row) * lanes +
                            threadIdx.x % lanes + across];
    }
};

} // namespace hiplet::stencil

#endif
