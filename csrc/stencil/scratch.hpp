// The CPU's kernel: many steps on a tile and its halo, in scratch memory that stays in a core's
// cache. A wavefront goes down the tile in sweeps of a few planes. Each level follows the last at
// the distance that its rule reaches, and covers a little less.
#ifndef HL_STENCIL_SCRATCH_HPP
#define HL_STENCIL_SCRATCH_HPP

#include "stencil/points.hpp"
#include "stencil/scratch_row.hpp"

namespace hiplet::stencil {

// One sub-step of a sweep.
template <class Plan, int Stage> class Level {
    using F = Fields<Plan>;
    using Index = IndexOf<Plan>;
    using Place = PlaceOf<Plan>;
    using Memory = ScratchMemory<Plan>;

  public:
    HIPLET_FN static void run(Memory &tile) {
        tile.front -= Plan::lag(Stage);
        if (Stage == 0 && tile.step == 0) HL_EACH(c, Plan::components, tile.template load<c>(););
        const auto updated = tile.template needed<Stage + 1>();
        HL_EACH(c, Plan::components, tile.template fill_ghosts<c, Stage>(updated););
        Level(tile).update(tile.in_sweep(updated));
        if constexpr (Plan::has_points && Stage + 1 == Plan::stages) {
            tile.front -= below; // a source must not change a cell that this level has yet to read
            Level(tile).apply_points();
        }
    }

  private:
    static constexpr int band_rows = 4;
    static constexpr int below = Plan::stage_reach(Stage, false, HL_PLANES),
                         above = Plan::stage_reach(Stage, true, HL_PLANES);
    const F &fields;
    const Memory tile;

    HIPLET_FN explicit Level(Memory tile) : fields(tile.fields), tile(tile) {}

    HIPLET_FN Place position_of(Place at) const {
        return {{fields.in_grid(0, at[0]), fields.in_grid(1, at[1]), fields.in_grid(2, at[2])}};
    }

    // A band of a few rows goes through all of the sweep's planes while their neighbours are near.
    HIPLET_FN void update(const typename Memory::Region &all) const {
        for (auto band = all; band.from[1] < all.to[1]; band.from[1] = band.to[1]) {
            band.to[1] = lesser(band.from[1] + band_rows, all.to[1]);
            for (Index z = all.from[0]; z < all.to[0]; z++) {
                int planes[below + 1 + above];
                HL_FOR (d, -below, above + 1)
                    planes[below + d] = tile.plane_start(z + d) - tile.plane_start(z);
                band.each_run_in(z, [&](Place at, int most)
                                        HL_INLINE { return update_run(at, most, planes + below); });
            }
        }
    }

    HIPLET_FN int update_run(Place at, int most, const int *planes) const {
        const Place position = position_of(at);
        const Row<Plan, Stage> row(tile, at, position, planes);
        const int count = clear_run<HL_LANES>(position[2], most);
        if constexpr (Memory::redirects(0) || Memory::redirects(1) || Memory::redirects(2))
            if (!count || !clear_run<HL_PLANES>(position[0], 1) ||
                !clear_run<HL_ROWS>(position[1], 1)) {
                row.template update_cell<true>(fields, 0);
                return 1;
            }
        if (count >= row.block) {
            row.update_blocks(fields, int(-at[2] & (Memory::line - 1)), count);
        } else {
            HIPLET_ROLLED
            for (int x = 0; x < count; x++) row.template update_cell<false>(fields, x);
        }
        return count;
    }

    // How many of `most` cells from `position` on need no read redirected, and cross at most two
    // seams. With tapes they cross none, so that their entries lie side by side.
    template <int Axis> HIPLET_FN int clear_run(Index position, int most) const {
        constexpr int down = Plan::stage_reach(Stage, false, Axis),
                      up = Plan::stage_reach(Stage, true, Axis);
        const Index left = fields.shape(Axis) - position;
        if (Memory::redirects(Axis)) return position < down ? 0 : int(clamp(left - up, 0, most));
        if (Plan::uses_tapes) return int(lesser(left, most));
        return Plan::wraps(Axis, 0) ? int(lesser(left + 2 * fields.shape(Axis), most)) : most;
    }

    HIPLET_FN void apply_points() const {
        const Points<Plan> points = {fields};
        tile.in_sweep(tile.template needed<Stage + 1>()).each_run([&](Place at, int count) {
            points.each_in_row(position_of(at), count, [&](const hl_point &point, int x) {
                const Place cell = {{at[0], at[1], at[2] + x}};
                points.with_component(point, [&](auto component) {
                    constexpr int c = decltype(component)::value;
                    auto &value = tile.template ring<c, Stage + 1>()[tile.offset_of(cell)];
                    value = points.template apply<c>(
                        point, tile.step, value, tile.own().holds(cell) && points.is_owned(cell));
                });
            });
            return count;
        });
    }
};

template <class Plan> HIPLET_FN void scratch(const Arguments<Plan> &a) {
    Fields<Plan> fields = {a};
    fields.begin();
    const i64 tiles = i64(a.whole.blocks[0]) * a.whole.blocks[1] * a.whole.blocks[2];
    for (i64 number : each_block(tiles * a.members)) {
        Digits digits = {u32(number % tiles)};
        fields.member = u32(number / tiles);
        ScratchMemory<Plan> tile = {fields,
                                    a.scratch + blockIdx.x * a.scratch_bytes + HL_RING_HEADER};
        for (int axis = 2; axis >= 0; axis--)
            tile.first[axis] =
                IndexOf<Plan>(digits.next(a.whole.blocks[axis])) * a.ring.cells[axis];

        tile.begin();
        do {
            for (tile.begin_sweep(); tile.step < a.steps; tile.step++)
                HL_EACH(stage, Plan::stages, Level<Plan, stage>::run(tile););
            HL_EACH(c, Plan::components, {
                if constexpr (Fields<Plan>::assignments(c) > 0) tile.template store<c>();
            });
        } while (tile.front < tile.own().to[0]);
    }
}

} // namespace hiplet::stencil

#endif
