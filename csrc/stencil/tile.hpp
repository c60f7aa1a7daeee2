// Many steps on a tile and its halo, copied to scratch memory of the block's own. Each level
// covers a little less than the last.
//
// On the CPU this is the main kernel, and the scratch stays in a core's cache. On a GPU it redoes
// the few tiles that sources and probes touch, so that the strips need know nothing of those.
#ifndef HL_STENCIL_TILE_HPP
#define HL_STENCIL_TILE_HPP

#include "stencil/rule.hpp"

namespace hiplet::stencil {

template <class Plan> class Tile {
    using R = Rules<Plan>;
    template <int F> using Type = typename R::template Type<F>;

    static constexpr int row = R::reach(false, 2) + Plan::width + R::reach(true, 2);
    static constexpr int plane = (R::reach(false, 1) + Plan::rows + R::reach(true, 1)) * row;
    static constexpr i64 volume =
        i64(R::reach(false, 0) + Plan::planes + R::reach(true, 0)) * plane;

  public:
    HIPLET_FN Tile(const hl_step_args &a, i64 number)
        : a(a), memory(a.tile_memory + blockIdx.x * a.tile_bytes) {
        first = {{number / a.units[2] / a.units[1] * Plan::planes,
                  number / a.units[2] % a.units[1] * Plan::rows,
                  number % a.units[2] * Plan::width}};
        HL_EACH(f, Plan::fields, this->template load<f>(););
        HIPLET_ROLLED
        for (; step < a.tile_steps; step++)
            HL_EACH(stage, Plan::stages, __syncthreads(); this->template advance<stage>(););
        __syncthreads();
        HL_EACH(f, Plan::fields, if constexpr (R::assignments(f) > 0) this->template store<f>(););
        __syncthreads();
    }

  private:
    struct Region {
        Place from, to;

        HIPLET_FN bool holds(Place at) const {
            return at[0] >= from[0] && at[0] < to[0] && at[1] >= from[1] && at[1] < to[1] &&
                   at[2] >= from[2] && at[2] < to[2];
        }

        // Calls visit(place, most), which deals with 1 to `most` cells of a row and says how many.
        template <class Visit> HIPLET_FN void each_run(Visit visit) const {
            const int rows = int(to[1] - from[1]), cells = int(to[2] - from[2]),
                      lines = int(to[0] - from[0]) * rows;
            if (serial) {
                for (int line = 0; line < lines; line++)
                    for (i64 x = from[2]; x < to[2];)
                        x += visit(Place{{from[0] + line / rows, from[1] + line % rows, x}},
                                   int(to[2] - x));
            } else {
                for (int i : block_range(lines * cells))
                    visit(Place{{from[0] + i / cells / rows, from[1] + i / cells % rows,
                                 from[2] + i % cells}},
                          1);
            }
        }
    };

    const hl_step_args &a;
    char *memory;
    Place first;
    int step = 0;

    // The cells needed by `steps` steps, less the sub-steps before `Stage` of the first. Past a
    // face, only wrapped ones exist.
    template <int Stage> HIPLET_FN Region needed(int steps) const {
        Region region;
        HL_EACH(axis, 3,
                this->template span<Stage, axis>(steps, region.from[axis], region.to[axis]););
        return region;
    }

    template <int Stage, int Axis> HIPLET_FN void span(int steps, i64 &from, i64 &to) const {
        constexpr int size = Axis == HL_PLANES ? Plan::planes
                             : Axis == HL_ROWS ? Plan::rows
                                               : Plan::width;
        constexpr int down = R::reach(false, Axis, 0, Plan::stages),
                      done_down = R::reach(false, Axis, 0, Stage);
        constexpr int up = R::reach(true, Axis, 0, Plan::stages),
                      done_up = R::reach(true, Axis, 0, Stage);
        from = first[Axis] - (steps * down - done_down);
        to = lesser(first[Axis] + size, a.extent[Axis]) + (steps * up - done_up);
        if (Plan::boundary(Axis, 0) != HL_WRAP) from = greater(from, -a.origin[Axis]);
        if (Plan::boundary(Axis, 1) != HL_WRAP) to = lesser(to, a.shape[Axis] - a.origin[Axis]);
    }

    // A field's value before a sub-step. Each field has two copies, and changes over when assigned.
    template <int F, int Stage> HIPLET_FN Type<F> *cell(Place at) const {
        constexpr int each_step = R::assignments(F), so_far = R::assignments(F, Stage);
        const int copy = (step * each_step + so_far) % 2;
        constexpr int middle =
            R::reach(false, 0) * plane + R::reach(false, 1) * row + R::reach(false, 2);
        i64 offset = 0;
        HL_EACH(f, F, offset += 2 * divide_up(volume * i64(sizeof(Type<f>)), 64) * 64;);
        return reinterpret_cast<Type<F> *>(memory + offset) + copy * volume + middle +
               (at[0] - first[0]) * plane + (at[1] - first[1]) * row + (at[2] - first[2]);
    }

    template <int F> HIPLET_FN void load() const {
        needed<0>(a.tile_steps).each_run([&](Place at, int most) {
            const Place source = {{modulo(at[0], a.extent[0]), modulo(at[1], a.extent[1]),
                                   modulo(at[2], a.extent[2])}};
            return copy(cell<F, 0>(at), R::template input<F>(a) + flat(a.extent, source),
                        int(lesser(a.extent[2] - source[2], most)));
        });
    }

    template <int F> HIPLET_FN void store() const {
        needed<0>(0).each_run([&](Place at, int most) {
            return copy(R::template output<F>(a) + flat(a.extent, at), cell<F, 0>(at), most);
        });
    }

    template <class T>
    HIPLET_FN static int copy(T *__restrict__ to, const T *__restrict__ from, int count) {
        for (int i = 0; i < count; i++) to[i] = from[i];
        return count;
    }

    template <int Stage, bool NearFace>
    HIPLET_FN void update(Place at, Place position, int x) const {
        position[2] += x;
        const auto read = [&](auto field, Offset d) __attribute__((always_inline)) {
            constexpr int f = decltype(field)::value;
            if (NearFace &&
                !(R::confine(a, 0, position[0], d[0]) && R::confine(a, 1, position[1], d[1]) &&
                  R::confine(a, 2, position[2], d[2])))
                return R::template halo<f>(a);
            return +this->template cell<f, Stage>(at)[d[0] * plane + d[1] * row + d[2] + x];
        };
        auto next = R::template update<Stage>(a, a.step + step, position, true, read);
        HL_EACH(f, Plan::fields,
                if constexpr (Plan::reach(Stage, f).assigned) this->template cell<f, Stage + 1>(
                    at)[x] = Plan::template of<f>(next););
    }

    // How many cells from `position` on read nothing past a face, unless it wraps.
    template <int Stage, int Axis> HIPLET_FN i64 clear_run(i64 position) const {
        constexpr int down =
            Plan::boundary(Axis, 0) == HL_WRAP ? 0 : R::reach(false, Axis, Stage, Stage + 1);
        constexpr int up =
            Plan::boundary(Axis, 1) == HL_WRAP ? 0 : R::reach(true, Axis, Stage, Stage + 1);
        return position < down ? 0 : a.shape[Axis] - up - position;
    }

    template <int Stage> HIPLET_FN void advance() const {
        const Region region = needed<Stage + 1>(a.tile_steps - step);
        region.each_run([&](Place at, int most) {
            const Place position = {
                {R::in_grid(a, 0, at[0]), R::in_grid(a, 1, at[1]), R::in_grid(a, 2, at[2])}};
            const int run = int(lesser(clear_run<Stage, 2>(position[2]), most));
            if (!serial || run <= 0 || clear_run<Stage, 0>(position[0]) <= 0 ||
                clear_run<Stage, 1>(position[1]) <= 0) {
                update<Stage, true>(at, position, 0);
                return 1;
            }
            HIPLET_INDEPENDENT
            for (int x = 0; x < run; x++) update<Stage, false>(at, position, x);
            return run;
        });

        if (Stage + 1 < Plan::stages || a.source_count + a.probe_count == 0) return;
        const auto within = [this](Region where) {
            return [this, where](auto field, Place at) {
                return where.holds(at) ? this->template cell<decltype(field)::value, Stage + 1>(at)
                                       : nullptr;
            };
        };
        __syncthreads();
        R::inject(a, a.step + step, within(region));
        __syncthreads();
        R::record(a, a.step + step, within(needed<0>(0)));
    }
};

template <class Plan> HIPLET_FN void tiles(const hl_step_args &a) {
    for (i64 i : each_block(a.tile_count)) Tile<Plan>(a, a.tiles ? a.tiles[i] : i);
}

} // namespace hiplet::stencil

#endif
