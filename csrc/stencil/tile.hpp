// Many steps on a tile and its halo, copied to scratch memory of the block's own. Each level
// covers a little less than the last.
//
// On the CPU this is the main kernel, and the scratch stays in a core's cache. On a GPU it redoes
// the few tiles that sources and probes touch, so that the strips need know nothing of those.
#ifndef HL_STENCIL_TILE_HPP
#define HL_STENCIL_TILE_HPP

#include "stencil/scratch.hpp"

namespace hiplet::stencil {

// One sub-step of a tile.
template <class Plan, int Stage> class Level {
    using R = Rules<Plan>;
    using Tile = Scratch<Plan>;

  public:
    HIPLET_FN explicit Level(Tile tile) : a(tile.a), tile(tile) {}

    HIPLET_FN void run() const {
        HL_EACH(axis, 3, if constexpr (has_ghosts(axis)) this->template fill_ghosts<axis>(););
        if constexpr (serial)
            update_apart(tile);
        else
            update_all();
        if (Stage + 1 == Plan::stages && a.source_count + a.probe_count) inject_and_record();
    }

  private:
    static constexpr int line = Tile::line;
    const hl_step_args &a;
    const Tile tile;

    HIPLET_FN static constexpr bool has_ghosts(int axis) {
        return !Tile::wraps(axis, 0) && !Tile::wraps(axis, 1) &&
               R::reach(false, axis, Stage, Stage + 1) + R::reach(true, axis, Stage, Stage + 1);
    }

    // Where only one face wraps, the other's images have real cells past them, and no room for
    // ghosts. So a read across that face is redirected.
    HIPLET_FN static constexpr bool redirects(int axis) {
        return Tile::wraps(axis, 0) != Tile::wraps(axis, 1);
    }

    template <int Axis> HIPLET_FN void fill_ghosts() const {
        HL_EACH(f, Plan::fields, tile.template fill_ghosts<f, Stage, Axis, 0>();
                tile.template fill_ghosts<f, Stage, Axis, 1>(););
        __syncthreads();
    }

    // Out of line, the row loop has the registers to itself. No store can alias a copy of the
    // arguments, so what depends on them alone leaves the loop.
    HIPLET_COLD static void update_apart(const Tile &tile) {
        const hl_step_args copy = tile.a;
        Level({copy, tile.memory, tile.first, tile.step}).update_all();
    }

    HIPLET_FN void update_all() const {
        tile.template needed<Stage + 1>().each_run([&](Place at, int most) {
            const Place position = {
                {R::in_grid(a, 0, at[0]), R::in_grid(a, 1, at[1]), R::in_grid(a, 2, at[2])}};
            const int count = clear_run<HL_LANES>(position[2], most);
            constexpr bool plain = !redirects(0) && !redirects(1) && !redirects(2);
            if (serial && (plain || (count && clear_run<HL_PLANES>(position[0], 1) &&
                                     clear_run<HL_ROWS>(position[1], 1)))) {
                update_run(at, position, count);
                return count;
            }
            update<true>(at, position, 0);
            return 1;
        });
    }

    // How many of `most` cells from `position` on need no read redirected, and cross at most one
    // seam.
    template <int Axis> HIPLET_FN int clear_run(i64 position, int most) const {
        constexpr int down = Tile::wraps(Axis, 0) ? 0 : R::reach(false, Axis, Stage, Stage + 1),
                      up = Tile::wraps(Axis, 1) ? 0 : R::reach(true, Axis, Stage, Stage + 1);
        const i64 left = a.shape[Axis] - position;
        if (redirects(Axis)) return position < down ? 0 : int(lesser(greater(left - up, 0), most));
        return Tile::wraps(Axis, 0) ? int(lesser(left + a.shape[Axis], most)) : most;
    }

    // A vector that straddles two cache lines costs double, and a tail of single cells far more.
    // So a run goes line by line, and its two ends overlap their neighbours.
    HIPLET_FN void update_run(Place at, Place position, int count) const {
        if (count < line) {
            HIPLET_INDEPENDENT
            for (int x = 0; x < count; x++) update<false>(at, position, x);
            return;
        }
        const auto update_line = [&](i64 from) __attribute__((always_inline)) {
            HIPLET_INDEPENDENT
            HIPLET_ROLLED
            for (int x = 0; x < line; x++) update<false>(at, position, from + x);
        };
        update_line(0);
        for (i64 x = line - (at[2] & (line - 1)); x < count - line; x += line) update_line(x);
        update_line(count - line);
    }

    template <bool NearFace> HIPLET_FN void update(Place at, Place position, i64 x) const {
        position[2] += x;
        if (Tile::wraps(HL_LANES, 0) && position[2] >= a.shape[2]) position[2] -= a.shape[2];
        const auto read = [&](auto field, Offset d) __attribute__((always_inline)) {
            constexpr int f = decltype(field)::value;
            const auto confine = [&](int axis) __attribute__((always_inline)) {
                return !redirects(axis) || R::confine(a, axis, position[axis], d[axis]);
            };
            if (NearFace && !(confine(0) && confine(1) && confine(2)))
                return R::template halo<f>(a);
            return +tile.template cell<f, Stage>(
                at)[d[0] * Tile::plane + d[1] * Tile::row + d[2] + x];
        };
        auto next = R::template update<Stage>(a, a.step + tile.step, position, true, read);
        HL_EACH(f, Plan::fields,
                if constexpr (Plan::reach(Stage, f).assigned)
                    tile.template cell<f, Stage + 1>(at)[x] = Plan::template of<f>(next););
    }

    HIPLET_FN void inject_and_record() const {
        const auto within = [this](Region where) {
            return [this, where](auto field, Place at) {
                return where.holds(at) ? tile.template cell<decltype(field)::value, Stage + 1>(at)
                                       : nullptr;
            };
        };
        __syncthreads();
        R::inject(a, a.step + tile.step, within(tile.template needed<Stage + 1>()));
        __syncthreads();
        R::record(a, a.step + tile.step, within(tile.own()));
    }
};

template <class Plan> HIPLET_FN void step_tile(const hl_step_args &a, i64 number) {
    Scratch<Plan> tile = {
        a,
        a.tile_memory + blockIdx.x * a.tile_bytes,
        {{number / a.units[2] / a.units[1] * Plan::planes,
          number / a.units[2] % a.units[1] * Plan::rows, number % a.units[2] * Plan::width}},
        0};
    HL_EACH(f, Plan::fields, tile.template load<f>(););
    HIPLET_ROLLED
    for (; tile.step < a.tile_steps; tile.step++)
        HL_EACH(stage, Plan::stages, __syncthreads(); Level<Plan, stage>(tile).run(););
    __syncthreads();
    HL_EACH(f, Plan::fields,
            if constexpr (Rules<Plan>::assignments(f) > 0) tile.template store<f>(););
    __syncthreads();
}

template <class Plan> HIPLET_FN void tiles(const hl_step_args &a) {
    for (i64 i : each_block(a.tile_count)) step_tile<Plan>(a, a.tiles ? a.tiles[i] : i);
}

} // namespace hiplet::stencil

#endif
