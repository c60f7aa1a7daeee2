// A tile and its halo in a block's own memory: where its cells are, and which of them a level
// needs.
#ifndef HL_STENCIL_SCRATCH_HPP
#define HL_STENCIL_SCRATCH_HPP

#include "stencil/rule.hpp"

namespace hiplet::stencil {

struct Region {
    Place from, to;

    HIPLET_FN bool holds(Place at) const {
        return at[0] >= from[0] && at[0] < to[0] && at[1] >= from[1] && at[1] < to[1] &&
               at[2] >= from[2] && at[2] < to[2];
    }

    // Calls visit(place, most), which deals with 1 to `most` cells of a row and says how many.
    template <class Visit> HIPLET_FN void each_run(Visit visit) const {
        if constexpr (serial) {
            for (i64 z = from[0]; z < to[0]; z++)
                for (i64 y = from[1]; y < to[1]; y++)
                    for (i64 x = from[2]; x < to[2];) x += visit(Place{{z, y, x}}, int(to[2] - x));
        } else {
            const int planes = int(to[0] - from[0]), rows = int(to[1] - from[1]),
                      cells = int(to[2] - from[2]);
            for (int i : block_range(planes * rows * cells))
                visit(Place{{from[0] + i / cells / rows, from[1] + i / cells % rows,
                             from[2] + i % cells}},
                      1);
        }
    }
};

template <class Plan> struct Scratch {
    using R = Rules<Plan>;
    template <int F> using Type = typename R::template Type<F>;

    // A row of the tile starts a line: the fewest cells that fill whole cache lines in every field.
    static constexpr int line = Plan::line_cells;
    static constexpr int left = divide_up(R::reach(false, 2), line) * line;
    static constexpr int row = left + Plan::width + divide_up(R::reach(true, 2), line) * line;
    static constexpr int plane = (R::reach(false, 1) + Plan::rows + R::reach(true, 1)) * row;
    static constexpr i64 volume =
        i64(R::reach(false, 0) + Plan::planes + R::reach(true, 0)) * plane;

    const hl_step_args &a;
    char *memory;
    Place first;
    int step;

    HIPLET_FN static constexpr bool wraps(int axis, int side) {
        return Plan::boundary(axis, side) == HL_WRAP;
    }

    // A field's value before a sub-step. Each field has two copies, and changes over when assigned.
    template <int F, int Stage> HIPLET_FN Type<F> *cell(Place at) const {
        constexpr int each_step = R::assignments(F), so_far = R::assignments(F, Stage);
        const int copy = (step * each_step + so_far) & 1;
        constexpr int middle = R::reach(false, 0) * plane + R::reach(false, 1) * row + left;
        i64 offset = 0;
        HL_EACH(f, F, offset += 2 * divide_up(volume * i64(sizeof(Type<f>)), 64) * 64;);
        return reinterpret_cast<Type<F> *>(memory + offset) + copy * volume + middle +
               (at[0] - first[0]) * plane + (at[1] - first[1]) * row + (at[2] - first[2]);
    }

    // The cells that the steps left need, less the sub-steps before `Stage` of this one. Past a
    // face, only wrapped ones exist.
    template <int Stage> HIPLET_FN Region needed() const {
        Region region = own();
        HL_EACH(axis, 3, this->template widen<Stage, axis>(region.from[axis], region.to[axis]););
        return region;
    }

    HIPLET_FN Region own() const {
        return {first,
                {{lesser(first[0] + Plan::planes, a.extent[0]),
                  lesser(first[1] + Plan::rows, a.extent[1]),
                  lesser(first[2] + Plan::width, a.extent[2])}}};
    }

    template <int F> HIPLET_FN void load() const {
        needed<0>().each_run([&](Place at, int most) {
            const Place source = {{modulo(at[0], a.extent[0]), modulo(at[1], a.extent[1]),
                                   modulo(at[2], a.extent[2])}};
            const Type<F> *from = R::template input<F>(a) + flat(a.extent, source);
            const int count = int(lesser(a.extent[2] - source[2], most));
            prefetch_next_row(from, count);
            return copy(cell<F, 0>(at), from, count);
        });
    }

    template <int F> HIPLET_FN void store() const {
        own().each_run([&](Place at, int most) {
            Type<F> *to = R::template output<F>(a) + flat(a.extent, at);
            prefetch_next_row(to, most);
            return copy(to, cell<F, 0>(at), most);
        });
    }

    // Gives the cells that a sub-step reads past one face the values that they stand for. Those in
    // a corner come right when the last of its axes is done.
    template <int F, int Stage, int Axis, int Side> HIPLET_FN void fill_ghosts() const {
        constexpr hl_reach r = Plan::reach(Stage, F);
        constexpr int mode = Plan::boundary(Axis, Side);
        if constexpr ((Side ? r.above : r.below)[Axis] > 0) {
            Region ghosts = needed<Stage + 1>();
            HL_EACH(axis, 3, constexpr int below = r.below[axis], above = r.above[axis];
                    ghosts.from[axis] -= below; ghosts.to[axis] += above;);
            (Side ? ghosts.from : ghosts.to)[Axis] = (Side ? a.shape[Axis] : 0) - a.origin[Axis];
            if (ghosts.from[Axis] >= ghosts.to[Axis]) return;
            ghosts.each_run([&](Place at, int most) {
                Type<F> *const to = cell<F, Stage>(at);
                const int count = Axis == HL_LANES ? 1 : most;
                if constexpr (mode == HL_CONSTANT) {
                    for (int i = 0; i < count; i++) to[i] = R::template halo<F>(a);
                    return count;
                }
                at[Axis] = fold(mode, a.origin[Axis] + at[Axis], a.shape[Axis]) - a.origin[Axis];
                return copy(to, cell<F, Stage>(at), count);
            });
        }
    }

  private:
    template <int Stage, int Axis> HIPLET_FN void widen(i64 &from, i64 &to) const {
        constexpr int down = R::reach(false, Axis, 0, Plan::stages),
                      done_down = R::reach(false, Axis, 0, Stage);
        constexpr int up = R::reach(true, Axis, 0, Plan::stages),
                      done_up = R::reach(true, Axis, 0, Stage);
        from -= (a.tile_steps - step) * down - done_down;
        to += (a.tile_steps - step) * up - done_up;
        if (!wraps(Axis, 0)) from = greater(from, -a.origin[Axis]);
        if (!wraps(Axis, 1)) to = lesser(to, a.shape[Axis] - a.origin[Axis]);
    }

    // A tile's rows are too short for a CPU's own prefetcher to get going.
    template <class T> HIPLET_FN void prefetch_next_row(const T *run, int count) const {
        if constexpr (serial && Plan::planes > 1)
            for (int i = 0; i < count; i += 64 / sizeof(T)) native::prefetch(run + a.extent[2] + i);
    }

    template <class T>
    HIPLET_FN static int copy(T *__restrict__ to, const T *__restrict__ from, int count) {
        for (int i = 0; i < count; i++) to[i] = from[i];
        return count;
    }
};

} // namespace hiplet::stencil

#endif
