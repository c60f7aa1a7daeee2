// One sub-step of a rule with many reads. A block copies its tile, and the cells round it, to
// shared memory, where rows are aligned whatever their length in the grid. A thread then reads a
// whole pack of neighbours at a time, and uses each for several of its cells.
//
// Ghosts get their values as they are copied, so the rule's own code knows nothing of boundaries.
#ifndef HL_STENCIL_STAGED_HPP
#define HL_STENCIL_STAGED_HPP

#include "stencil/faces.hpp"
#include "stencil/own.hpp"
#include "stencil/rule.hpp"

namespace hiplet::stencil {

// What a block keeps of one component that is read in other cells.
template <class Plan, int Stage, int C> class SharedTile {
    using F = Fields<Plan>;
    using Value = typename F::template Value<C>;
    static constexpr int pack = Plan::shared_pack;

    HIPLET_FN static constexpr int margin(int axis, bool above) {
        const hl_reach r = Plan::reach(Stage, C);
        return round_up(above ? r.above[axis] : r.below[axis], axis == HL_LANES ? pack : 1);
    }
    HIPLET_FN static constexpr int length(int axis) {
        return margin(axis, false) + Plan::threads(axis) * Plan::cells(axis) + margin(axis, true);
    }
    HIPLET_FN static constexpr int turns(int axis) {
        return divide_up(length(axis), Plan::threads(axis));
    }
    HIPLET_FN static constexpr int distance(Offset cell) {
        return (cell[0] * length(1) + cell[1]) * length(2) + cell[2];
    }
    HIPLET_FN static Value *cells() {
        constexpr int start = Plan::shared_start(Stage * Plan::components + C);
        return reinterpret_cast<Value *>(dynamic_shared<char>() + start);
    }

    // Along one axis, where the cells that a thread copies come from.
    template <int Axis> struct Images {
        int offsets[turns(Axis)];
        Crossing<Plan, C> crossings[turns(Axis)];

        HIPLET_FN Images(const F &fields, int corner, int thread) {
            const int extent = fields.extent(Axis);
            HL_FOR (i, 0, turns(Axis)) {
                const int at = lesser(thread + i * Plan::threads(Axis), length(Axis) - 1);
                int image = crossings[i].template cross<Axis>({0, extent},
                                                              corner - margin(Axis, false) + at);
                if (Plan::wraps(Axis, 0) && image < 0) image += extent;
                if (Plan::wraps(Axis, 1) && image >= extent) image -= extent;
                offsets[i] = clamp(image, 0, extent - 1) * fields.template stride<C>(Axis);
            }
        }
    };

    // Calls visit(turn, at) for each cell that a thread copies. `at` counts from its first.
    template <class Visit> HIPLET_FN static void each_turn(Offset thread, Visit visit) {
        HL_REPEAT (z, turns(0))
            HL_REPEAT (y, turns(1))
                HL_REPEAT (x, turns(2)) {
                    const Offset turn = {{z, y, x}};
                    Offset at;
                    bool is_in_tile = true;
                    HL_FOR (axis, 0, 3) {
                        at[axis] = turn[axis] * Plan::threads(axis);
                        is_in_tile &= at[axis] + Plan::threads(axis) <= length(axis) ||
                                      thread[axis] < length(axis) - at[axis];
                    }
                    if (is_in_tile) visit(turn, at);
                }
    }

    Value loaded[turns(0)][turns(1)][turns(2)];

  public:
    static constexpr bool exists = F::looks_around(Stage, C);

    HIPLET_FN void load_inside(const F &fields, Offset corner, Offset thread) {
        HL_FOR (axis, 0, 3) corner[axis] += thread[axis] - margin(axis, false);
        const auto *first = fields.template input<C>() + fields.template index<C>(corner);
        each_turn(thread, [&](Offset turn, Offset at) HL_INLINE {
            loaded[turn[0]][turn[1]][turn[2]] = first[fields.template index<C>(at)];
        });
    }

    // Threads past the tile's end load its last cells again, which costs less than a branch.
    HIPLET_FN void load_near_faces(const F &fields, Offset corner, Offset thread) {
        const Images<0> planes(fields, corner[0], thread[0]);
        const Images<1> rows(fields, corner[1], thread[1]);
        const Images<2> lanes(fields, corner[2], thread[2]);
        each_turn({}, [&](Offset turn, Offset) HL_INLINE {
            const int z = turn[0], y = turn[1], x = turn[2];
            const auto *image = native::offset_by(
                fields.template input<C>(), planes.offsets[z] + rows.offsets[y] + lanes.offsets[x]);
            loaded[z][y][x] = planes.crossings[z]
                                  .then(rows.crossings[y])
                                  .then(lanes.crossings[x])
                                  .correct(fields, *image);
        });
    }

    HIPLET_FN void share(Offset thread) const {
        each_turn(thread, [&](Offset turn, Offset at) HL_INLINE {
            (cells() + native::kept(distance(thread)))[distance(at)] =
                loaded[turn[0]][turn[1]][turn[2]];
        });
    }

    // A cell at `offset` from `first`, which is a thread's first in the tile.
    HIPLET_FN static Value read(Offset first, Offset offset) {
        const auto *own = reinterpret_cast<const Pack<Value, pack> *>(
            cells() + distance({{margin(0, false), margin(1, false), margin(2, false)}}) +
            native::kept(distance(first)));
        return own[distance({{offset[0], offset[1], 0}}) / pack + floor_divide(offset[2], pack)]
            .at[offset[2] & (pack - 1)];
    }
};

template <class Plan, int Stage> class Staged {
    using F = Fields<Plan>;
    template <int C> using Tile = SharedTile<Plan, Stage, C>;
    template <int C> using OwnCells = Own<Plan, C>;
    static constexpr int vector = Plan::vector;

  public:
    HIPLET_FN Staged(const F &fields, Offset corner) : fields(fields), corner(corner) {
        Digits digits = {threadIdx.x};
        HL_FOR (i, 0, 3) {
            const int axis = 2 - i;
            thread[axis] = Plan::threads(axis) > 1 ? int(digits.next(Plan::threads(axis))) : 0;
            first[axis] = thread[axis] * Plan::cells(axis);
        }
    }

    HIPLET_FN void run() {
        Tuple<Tile, Plan::components> tiles;
        HL_EACH(c, Plan::components, {
            if constexpr (!Tile<c>::exists) this->template load<c>();
        });
        if (is_inside())
            HL_EACH(c, Plan::components, {
                if constexpr (Tile<c>::exists) get<c>(tiles).load_inside(fields, corner, thread);
            });
        else
            HL_EACH(c, Plan::components, {
                if constexpr (Tile<c>::exists)
                    get<c>(tiles).load_near_faces(fields, corner, thread);
            });
        HL_EACH(c, Plan::components, {
            if constexpr (Tile<c>::exists) get<c>(tiles).share(thread);
        });
        __syncthreads();
        if (!is_real(0, 0, 0)) return;

        HL_OWN_CELLS (z, y, x) {
            const auto read = [&](auto component, Offset d) HL_INLINE {
                constexpr int c = decltype(component)::value;
                if constexpr (Tile<c>::exists)
                    return Tile<c>::read(first, {{z + d[0], y + d[1], x + d[2]}});
                else
                    return get<c>(cells).at[z][y][x];
            };
            const auto next = update<Stage>(fields, 0, position(z, y, x), is_real(z, y, x), read);
            HL_EACH(c, Plan::components, get<c>(cells).at[z][y][x] = Plan::template of<c>(next););
        }
        HL_EACH(c, Plan::components, {
            if constexpr (Plan::reach(Stage, c).assigned) this->template store<c>();
        });
    }

  private:
    const F &fields;
    const Offset corner;
    Offset thread, first; // its number along each axis, and its first cell in the tile
    Tuple<OwnCells, Plan::components> cells;

    HIPLET_FN Offset position(int z, int y, int x) const {
        return {{corner[0] + first[0] + z, corner[1] + first[1] + y, corner[2] + first[2] + x}};
    }
    HIPLET_FN bool is_inside() const {
        bool all = true;
        HL_FOR (axis, 0, 3) {
            const int unit = axis == HL_LANES ? Plan::shared_pack : 1;
            all &= corner[axis] >= round_up(Plan::stage_reach(Stage, false, axis), unit) &&
                   corner[axis] + Plan::threads(axis) * Plan::cells(axis) +
                           round_up(Plan::stage_reach(Stage, true, axis), unit) <=
                       fields.extent(axis);
        }
        return all;
    }
    HIPLET_FN bool is_real(int z, int y, int x) const {
        const Offset at = position(z, y, x);
        return at[0] < fields.extent(0) && at[1] < fields.extent(1) && at[2] < fields.extent(2);
    }

    // A scratch field that no later sub-step reads has no memory.
    template <int C> HIPLET_FN void load() {
        const bool has_values =
            !Plan::component(C).is_scratch || (F::assignments(C, Stage) && fields.a.in[C]);
        const auto *own = fields.template input<C>() + fields.template index<C>(position(0, 0, 0));
        HL_OWN_CELLS (z, y, x)
            get<C>(cells).at[z][y][x] =
                has_values && is_real(z, y, x) ? own[fields.template index<C>({{z, y, x}})] : 0;
    }

    template <int C> HIPLET_FN void store() const {
        if (!fields.template is_wanted<C>()) return;
        auto *own = fields.template output<C>() + fields.template index<C>(position(0, 0, 0));
        HL_OWN_CELLS (z, y, x)
            if (x % vector == 0 && is_real(z, y, x))
                F::template store<C>(own + fields.template index<C>({{z, y, x}}),
                                     &get<C>(cells).at[z][y][x]);
    }
};

template <class Plan, int Stage> HIPLET_FN void staged(const Arguments<Plan> &a) {
    Digits digits = {a.first_block + blockIdx.x};
    Offset corner = {};
    HL_FOR (i, 0, 3) {
        const int axis = 2 - i, size = Plan::threads(axis) * Plan::cells(axis);
        const u32 tiles = Plan::fixed_extent(axis) ? divide_up(Plan::fixed_extent(axis), size)
                                                   : a.whole.blocks[axis];
        corner[axis] = int(digits.next(tiles)) * size;
    }
    Fields<Plan> fields = {a, Plan::is_batch ? digits.rest : 0};
    fields.begin();
    Staged<Plan, Stage>(fields, corner).run();
}

} // namespace hiplet::stencil

#endif
