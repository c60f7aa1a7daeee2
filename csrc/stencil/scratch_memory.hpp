// A tile and its halo in a CPU core's own memory: where its cells are, and which of them a level
// needs.
#ifndef HL_STENCIL_SCRATCH_MEMORY_HPP
#define HL_STENCIL_SCRATCH_MEMORY_HPP

#include "stencil/faces.hpp"

namespace hiplet::stencil {

template <class Index> struct Box {
    using Place = Triple<Index>;
    Place from, to;

    // Calls visit(place, most), which deals with 1 to `most` cells of a row and says how many.
    template <class Visit> HIPLET_FN void each_run(Visit visit) const {
        for (Index z = from[0]; z < to[0]; z++)
            for (Index y = from[1]; y < to[1]; y++)
                for (Index x = from[2]; x < to[2];) x += visit(Place{{z, y, x}}, int(to[2] - x));
    }

    HIPLET_FN bool holds(Place at) const {
        return at[0] >= from[0] && at[0] < to[0] && at[1] >= from[1] && at[1] < to[1] &&
               at[2] >= from[2] && at[2] < to[2];
    }
};

template <class Plan> struct ScratchMemory {
    using F = Fields<Plan>;
    using Index = IndexOf<Plan>;
    using Place = PlaceOf<Plan>;
    using Region = Box<Index>;
    template <int C> using Type = typename F::template Type<C>;

    // A row of the tile starts a line: the fewest cells that fill whole cache lines in every field.
    static constexpr int line = Plan::line_cells, row = Plan::row_cells, plane = Plan::plane_cells;

    const F &fields;
    char *memory;
    Place first;
    int step;

    // A component's value before a sub-step. Each has two copies, and changes over when assigned.
    template <int C, int Stage> HIPLET_FN Type<C> *cell(Place at) const {
        constexpr int each_step = F::assignments(C), so_far = F::assignments(C, Stage);
        constexpr i64 start = Plan::scratch_start(C);
        const int copy = (step * each_step + so_far) & 1;
        return reinterpret_cast<Type<C> *>(memory + start) + copy * Plan::copy_cells +
               Plan::first_cell + (at[0] - first[0]) * plane + (at[1] - first[1]) * row +
               (at[2] - first[2]);
    }

    HIPLET_FN Region own() const {
        Region region = {first, first};
        HL_FOR (axis, 0, 3)
            region.to[axis] = lesser(first[axis] + Plan::cells(axis), fields.extent(axis));
        return region;
    }

    // The cells that the steps left need, less the sub-steps before `Stage` of this one. Past a
    // face, only wrapped ones exist.
    template <int Stage> HIPLET_FN Region needed() const {
        Region region = own();
        HL_EACH(axis, 3, {
            constexpr int down = F::reach(false, axis), done_down = F::reach(false, axis, 0, Stage);
            constexpr int up = F::reach(true, axis), done_up = F::reach(true, axis, 0, Stage);
            region.from[axis] -= (fields.a.steps - step) * down - done_down;
            region.to[axis] += (fields.a.steps - step) * up - done_up;
        });
        return existing(region);
    }

    // The cells of a component that a sub-step reads, ghosts included.
    template <int C, int Stage> HIPLET_FN Region read_by() const {
        Region region = needed<Stage + 1>();
        HL_EACH(axis, 3, {
            constexpr int below = Plan::reach(Stage, C).below[axis],
                          above = Plan::reach(Stage, C).above[axis];
            region.from[axis] -= below;
            region.to[axis] += above;
        });
        return region;
    }

    template <int C> HIPLET_FN void load() const {
        constexpr hl_component about = Plan::component(C);
        if constexpr (!about.is_scratch)
            existing(read_by<C, 0>()).each_run([&](Place at, int most) {
                const Place source = {
                    {fields.in_box(0, at[0]), fields.in_box(1, at[1]), fields.in_box(2, at[2])}};
                const Type<C> *from = fields.template input<C>() + fields.template index<C>(source);
                if (about.lacks >> HL_LANES & 1) return fill(cell<C, 0>(at), *from, most);
                const int count = int(lesser(fields.extent(2) - source[2], most));
                prefetch_next_row(from, count);
                return copy(cell<C, 0>(at), from, count);
            });
    }

    template <int C> HIPLET_FN void store() const {
        if (fields.template is_wanted<C>())
            own().each_run([&](Place at, int most) {
                Type<C> *to = fields.template output<C>() + fields.template index<C>(at);
                prefetch_next_row(to, most);
                return copy(to, cell<C, 0>(at), most);
            });
    }

    // Gives the cells that a sub-step reads past the faces the values that they stand for.
    template <int C, int Stage> HIPLET_FN void fill_ghosts() const {
        Region rest = read_by<C, Stage>();
        HL_EACH(axis, 3, {
            constexpr hl_reach r = Plan::reach(Stage, C);
            if constexpr (has_ghosts(axis) && r.below[axis] + r.above[axis]) {
                Region low = rest, high = rest;
                rest.from[axis] = low.to[axis] = greater(rest.from[axis], -fields.origin(axis));
                rest.to[axis] = high.from[axis] =
                    lesser(rest.to[axis], fields.shape(axis) - fields.origin(axis));
                this->template fill_ghosts<C, Stage>(low);
                this->template fill_ghosts<C, Stage>(high);
            }
        });
    }

    // Where some face of an axis wraps and some doesn't, real cells lie past the images, and leave
    // no room for ghosts. So a read across such a face is redirected.
    HIPLET_FN static constexpr bool has_ghosts(int axis) {
        return F::exists(axis) && !Plan::wraps(axis, 0) && !Plan::wraps(axis, 1);
    }
    HIPLET_FN static constexpr bool redirects(int axis) { return Plan::is_mixed(axis); }

  private:
    HIPLET_FN Region existing(Region region) const {
        HL_FOR (axis, 0, 3) {
            if (!Plan::wraps(axis, 0))
                region.from[axis] = greater(region.from[axis], -fields.origin(axis));
            if (!Plan::wraps(axis, 1))
                region.to[axis] = lesser(region.to[axis], fields.shape(axis) - fields.origin(axis));
        }
        return region;
    }

    template <int C, int Stage> HIPLET_FN void fill_ghosts(Region ghosts) const {
        if (ghosts.from[2] >= ghosts.to[2]) return;
        ghosts.each_run([&](Place at, int most) {
            Crossing<Plan, C> crossing;
            Place image = at;
            HL_EACH(axis, 3, {
                if constexpr (has_ghosts(axis)) {
                    const Span grid =
                        Span::around(fields.origin(axis) + at[axis], fields.shape(axis));
                    image[axis] += crossing.template cross<axis>(grid, 0);
                    if (axis == HL_LANES) most = grid.holds(0) ? lesser(most, grid.high) : 1;
                }
            });
            Type<C> *to = cell<C, Stage>(at);
            const Type<C> *from = cell<C, Stage>(image);
            HIPLET_INDEPENDENT
            for (int x = 0; x < most; x++) to[x] = crossing.correct(fields, from[x]);
            return most;
        });
    }

    // A tile's rows are too short for a CPU's own prefetcher to get going.
    template <class T> HIPLET_FN void prefetch_next_row(const T *run, int count) const {
        if constexpr (Plan::ndim > 1)
            for (int i = 0; i < count; i += 64 / sizeof(T))
                native::prefetch(run + fields.extent(2) + i);
    }

    template <class T> HIPLET_FN static int fill(T *to, T value, int count) {
        for (int i = 0; i < count; i++) to[i] = value;
        return count;
    }

    template <class T>
    HIPLET_FN static int copy(T *__restrict__ to, const T *__restrict__ from, int count) {
        for (int i = 0; i < count; i++) to[i] = from[i];
        return count;
    }
};

} // namespace hiplet::stencil

#endif
