// Many steps on a tile that a block keeps in its registers. Each sub-step leaves a wider rim of the
// tile invalid, and tiles overlap by those rims, so blocks never wait for each other.
//
// Nothing here has to be primed or drained, which suits grids that are too small to fill a GPU.
// The steps are a loop, so one short kernel serves any number of them.
#ifndef HL_STENCIL_TILE_HPP
#define HL_STENCIL_TILE_HPP

#include "stencil/block.hpp"
#include "stencil/rule.hpp"

namespace hiplet::stencil {

template <class Plan> class Tile {
    using F = Fields<Plan>;
    using Index = IndexOf<Plan>;
    using Place = PlaceOf<Plan>;
    using B = Block<Plan>;
    static constexpr int vector = Plan::vector;

  public:
    // Whole vectors are given up at the sides, so that loads and stores stay aligned.
    HIPLET_FN static int rim(const hl_step_args &a, bool above, int axis) {
        return round_up(a.steps * (above ? step_reach<true>(axis) : step_reach<false>(axis)),
                        axis == HL_LANES ? vector : 1);
    }

    HIPLET_FN Tile(F &fields, Place corner) : fields(fields), block(fields, corner) {
        clear_shared_memory<Plan>();
        HL_FOR (axis, 0, 3)
            HL_FOR (i, 0, Plan::cells(axis))
                if (axis != HL_LANES || i % vector == 0) in_box[axis][i] = block.in_box(axis, i);
    }

    HIPLET_FN void run() {
        fields.begin();
        HL_EACH(c, Plan::components, this->template load<c>(););
        const bool has_points = Plan::has_points && block.has_points();
        __syncthreads();
        HIPLET_ROLLED
        for (int step = 0; step < fields.a.steps; step++) {
            HL_EACH(stage, Plan::stages, this->template advance<stage>(step););
            if (has_points)
                block.apply_points(cells, 0, step, [&](Offset cell) { return keeps(cell); });
        }
        HL_EACH(c, Plan::components, {
            if constexpr (F::assignments(c) > 0) this->template store<c>();
        });
    }

  private:
    static constexpr int longest = greater(greater(Plan::cells(0), Plan::cells(1)), Plan::cells(2));

    F &fields;
    const B block;
    Index in_box[3][longest];
    typename B::Cells cells;

    template <bool Above, int Stages = Plan::stages> HIPLET_FN static int step_reach(int axis) {
        constexpr int planes = F::reach(Above, HL_PLANES, 0, Stages),
                      rows = F::reach(Above, HL_ROWS, 0, Stages),
                      lanes = F::reach(Above, HL_LANES, 0, Stages);
        return axis == HL_PLANES ? planes : axis == HL_ROWS ? rows : lanes;
    }

    template <int C> HIPLET_FN Index index(int z, int y, int x) const {
        return fields.template index<C>({{in_box[0][z], in_box[1][y], in_box[2][x]}});
    }

    template <int C> HIPLET_FN void load() {
        HL_OWN_CELLS (z, y, x) {
            if (x % vector) continue;
            const auto packed = F::template load<C>(fields.template input<C>() + index<C>(z, y, x));
            HL_FOR (i, 0, vector) get<C>(cells).at[z][y][x + i] = packed.at[i];
        }
    }

    HIPLET_FN bool keeps(Offset cell) const {
        bool all = true;
        HL_FOR (axis, 0, 3)
            all &= block.keeps(axis, cell[axis], rim(fields.a, false, axis),
                               rim(fields.a, true, axis));
        return all;
    }

    template <int C> HIPLET_FN void store() const {
        if (!fields.template is_wanted<C>()) return;
        HL_OWN_CELLS (z, y, x)
            if (x % vector == 0 && keeps({{z, y, x}}))
                F::template store<C>(fields.template output<C>() + index<C>(z, y, x),
                                     &get<C>(cells).at[z][y][x]);
    }

    template <int Stage> HIPLET_FN void advance(int step) {
        block.template exchange<Stage>(
            step, [&](auto component, int) HL_INLINE -> auto & {
                return get<decltype(component)::value>(cells);
            });

        Offset below, above; // the rim that this sub-step leaves invalid
        HL_FOR (axis, 0, 3) {
            below[axis] = step * step_reach<false>(axis) + step_reach<false, Stage + 1>(axis);
            above[axis] = step * step_reach<true>(axis) + step_reach<true, Stage + 1>(axis);
        }

        const typename B::Cells before = cells;
        HL_OWN_CELLS (z, y, x) {
            const auto read = [&](auto component, Offset d) HL_INLINE {
                constexpr int c = decltype(component)::value;
                const Offset cell = {{z + d[0], y + d[1], x + d[2]}};
                if constexpr (B::shares(Stage, c))
                    if (!B::is_own(cell)) return block.template shared<Stage, c>(step, cell);
                return get<c>(before).at[cell[0]][cell[1]][cell[2]];
            };
            const bool counts = block.is_within(0, z, below[0], above[0]) &&
                                block.is_within(1, y, below[1], above[1]) &&
                                block.is_within(2, x, below[2], above[2]);
            const Place position = {
                {block.in_grid(0, z), block.in_grid(1, y), block.in_grid(2, x)}};
            const auto next = update<Stage>(fields, step, position, counts, read);
            HL_EACH(c, Plan::components, {
                if constexpr (Plan::reach(Stage, c).assigned)
                    get<c>(cells).at[z][y][x] = Plan::template of<c>(next);
            });
        }
    }
};

template <class Plan> HIPLET_FN void tile(const Arguments<Plan> &a) {
    Digits digits = {a.first_block + blockIdx.x};
    PlaceOf<Plan> corner = {};
    HL_FOR (i, 0, 3) {
        const int axis = 2 - i, below = Tile<Plan>::rim(a, false, axis);
        const int kept = Block<Plan>::size(axis) - below - Tile<Plan>::rim(a, true, axis);
        if (Fields<Plan>::exists(axis))
            corner[axis] = IndexOf<Plan>(digits.next(a.whole.blocks[axis])) * kept - below;
    }
    Fields<Plan> fields = {a, Plan::is_batch ? digits.rest : 0};
    Tile<Plan>(fields, corner).run();
}

} // namespace hiplet::stencil

#endif
