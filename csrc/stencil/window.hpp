// The planes of one component that one sub-step of a marching block reads, around a thread's cells.
// Every index into them is constant, so the compiler keeps only the elements that the rule reads.
#ifndef HL_STENCIL_WINDOW_HPP
#define HL_STENCIL_WINDOW_HPP

#include "stencil/block.hpp"

namespace hiplet::stencil {

template <class Plan, int Stage, int C> class Window {
    using F = Fields<Plan>;
    using Value = typename F::template Value<C>;
    static constexpr int rows = Plan::cells(HL_ROWS), width = Plan::cells(HL_LANES);

  public:
    // The planes that the rule reads, and those that are kept, counted from the one being updated.
    static constexpr int reads_below = Plan::reach(Stage, C).below[HL_PLANES],
                         reads_above = Plan::reach(Stage, C).above[HL_PLANES];
    static constexpr int above = Plan::stage_reach(Stage, true, HL_PLANES),
                         below = greater(reads_below, Plan::is_leader(C) ? above : 0);

    // A later level's planes come in at `entry`, some turns after the level before finished them.
    static constexpr int delay = Plan::delay(Stage * Plan::components + C), entry = above - delay;

    // Threads exchange the highest plane in which they read each other's cells. They remember what
    // they got for as long as the lower planes need it.
    static constexpr int exchanged = Plan::reach(Stage, C).sideways,
                         lowest = -Plan::reach(Stage, C).sideways_below;

    HIPLET_FN Window() {
        HL_FOR (z, -below, above + 1)
            HL_OWN_CELLS (unused, y, x) own(z).at[0][y][x] = 0;
        HL_FOR (z, lowest, exchanged) each_neighbour([&](int y, int x) { neighbour(z, y, x) = 0; });
    }

    HIPLET_FN Own<Plan, C> &own(int z) { return planes[below + z]; }

    // Moves on by a plane. The new one comes in at `newest`.
    HIPLET_FN void slide(const Own<Plan, C> &plane, int newest) {
        HL_FOR (z, -below, above + 1)
            HL_OWN_CELLS (unused, y, x)
                if (z <= newest)
                    own(z).at[0][y][x] =
                        (z < newest ? own(lesser(z + 1, above)) : plane).at[0][y][x];
    }

    template <class B> HIPLET_FN Value read(const B &block, int round, int z, int y, int x) {
        if constexpr (B::shares(Stage, C))
            if (!B::is_own({{0, y, x}})) {
                if constexpr (!Plan::shuffles)
                    if (z == exchanged) return block.template shared<Stage, C>(round, {{0, y, x}});
                return neighbour(z, y, x);
            }
        return own(z).at[0][y][x];
    }

    // A block of one wave needs no shared memory to exchange.
    HIPLET_FN void shuffle() {
        each_neighbour([&](int y, int x) {
            const int across = floor_divide(x, width);
            neighbour(exchanged, y, x) =
                Lanes::all().shuffle(own(exchanged).at[0][y][x - across * width], lane() + across);
        });
    }

    // After a plane's update.
    template <class B> HIPLET_FN void slide_neighbours(const B &block, int round) {
        HL_FOR (z, lowest, exchanged)
            each_neighbour(
                [&](int y, int x) { neighbour(z, y, x) = read(block, round, z + 1, y, x); });
    }

    // Makes the plane that has just come in a ghost, if it is past a face. `grid` is counted from
    // the plane being updated. A fold at the low face has to wait for the planes that it copies.
    HIPLET_FN void fill_incoming_ghost(const F &fields, Span grid) {
        if (reads_below + reads_above == 0 || grid.holds(entry)) return;
        if (entry < grid.low ? is_constant(0) : is_constant(1)) {
            Crossing<Plan, C> crossing;
            crossing.template cross<HL_PLANES>(grid, entry);
            copy(fields, entry, entry, crossing);
        }
        if constexpr (!is_constant(1))
            HL_FOR (past, 0, reads_above) {
                Crossing<Plan, C> crossing;
                const int image =
                    crossing.template cross<HL_PLANES, 1>({0, entry - past}, entry, 0);
                if (grid.high == entry - past) copy(fields, entry, image, crossing);
            }
    }

    // When the plane being updated is the grid's first.
    template <class B> HIPLET_FN void fold_low_ghosts(const B &block, int round) {
        if constexpr (!is_constant(0))
            HL_FOR (z, -reads_below, 0) {
                Crossing<Plan, C> crossing;
                const int image = crossing.template cross<HL_PLANES, 0>({0, 1}, z, 0);
                copy(block.fields, z, image, crossing);
                if (z >= lowest)
                    each_neighbour([&](int y, int x) {
                        neighbour(z, y, x) =
                            crossing.correct(block.fields, read(block, round, image, y, x));
                    });
            }
    }

  private:
    static constexpr int top = Plan::reach(Stage, C).below[HL_ROWS],
                         bottom = Plan::reach(Stage, C).above[HL_ROWS];
    static constexpr int left = Plan::reach(Stage, C).below[HL_LANES],
                         right = Plan::reach(Stage, C).above[HL_LANES];
    static constexpr int remembered = exchanged - lowest + Plan::shuffles;

    Own<Plan, C> planes[below + 1 + above];
    Value neighbours[greater(remembered, 1)][remembered ? top + rows + bottom : 1]
                    [remembered ? left + width + right : 1];

    HIPLET_FN static constexpr bool is_constant(int side) {
        constexpr int low = Plan::component(C).boundary[HL_PLANES][0],
                      high = Plan::component(C).boundary[HL_PLANES][1];
        return (side ? high : low) == HL_CONSTANT;
    }

    HIPLET_FN Value &neighbour(int z, int y, int x) {
        return neighbours[z - lowest][top + y][left + x];
    }

    template <class Visit> HIPLET_FN static void each_neighbour(Visit visit) {
        HL_FOR (y, -top, rows + bottom)
            HL_FOR (x, -left, width + right)
                if (u32(y) >= rows || u32(x) >= width) visit(y, x);
    }

    HIPLET_FN void copy(const F &fields, int to, int from, Crossing<Plan, C> crossing) {
        HL_OWN_CELLS (unused, y, x)
            own(to).at[0][y][x] = crossing.correct(fields, own(from).at[0][y][x]);
    }
};

} // namespace hiplet::stencil

#endif
