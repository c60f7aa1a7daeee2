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
        HL_EACH(level, R::levels, __syncthreads(); this->template advance<level>(););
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

    // The cells that the levels from `Level` on need. Past a face, only wrapped ones exist.
    template <int Level> HIPLET_FN Region needed() const {
        Region region;
        HL_EACH(axis, 3,
                constexpr int size = axis == HL_PLANES ? Plan::planes
                                     : axis == HL_ROWS ? Plan::rows
                                                       : Plan::width;
                constexpr int down = R::reach(false, axis, Level), up = R::reach(true, axis, Level);
                i64 &from = region.from[axis], &to = region.to[axis]; from = first[axis] - down;
                to = lesser(first[axis] + size, a.extent[axis]) + up;
                if (Plan::boundary(axis, 0) != HL_WRAP) from = greater(from, -a.origin[axis]);
                if (Plan::boundary(axis, 1) != HL_WRAP) to =
                    lesser(to, a.shape[axis] - a.origin[axis]););
        return region;
    }

    // A field's value before `Level`. Each field has two copies, and changes over when assigned.
    template <int F, int Level> HIPLET_FN Type<F> *cell(Place at) const {
        constexpr int copy = R::assignments(F, Level) % 2;
        constexpr int middle =
            R::reach(false, 0) * plane + R::reach(false, 1) * row + R::reach(false, 2);
        i64 offset = 0;
        HL_EACH(f, F, offset += 2 * divide_up(volume * i64(sizeof(Type<f>)), 64) * 64;);
        return reinterpret_cast<Type<F> *>(memory + offset) + copy * volume + middle +
               (at[0] - first[0]) * plane + (at[1] - first[1]) * row + (at[2] - first[2]);
    }

    template <int F> HIPLET_FN void load() const {
        needed<0>().each_run([&](Place at, int most) {
            const Place source = {{modulo(at[0], a.extent[0]), modulo(at[1], a.extent[1]),
                                   modulo(at[2], a.extent[2])}};
            return copy(cell<F, 0>(at),
                        static_cast<const Type<F> *>(a.in[F]) + flat(a.extent, source),
                        int(lesser(a.extent[2] - source[2], most)));
        });
    }

    template <int F> HIPLET_FN void store() const {
        needed<R::levels>().each_run([&](Place at, int most) {
            return copy(static_cast<Type<F> *>(a.out[F]) + flat(a.extent, at),
                        cell<F, R::levels>(at), most);
        });
    }

    template <class T>
    HIPLET_FN static int copy(T *__restrict__ to, const T *__restrict__ from, int count) {
        for (int i = 0; i < count; i++) to[i] = from[i];
        return count;
    }

    template <int Level, bool NearFace>
    HIPLET_FN void update(Place at, Place position, int x) const {
        position[2] += x;
        const auto read = [&](auto field, Offset d) __attribute__((always_inline)) {
            constexpr int f = decltype(field)::value;
            if (NearFace &&
                !(R::confine(a, 0, position[0], d[0]) && R::confine(a, 1, position[1], d[1]) &&
                  R::confine(a, 2, position[2], d[2])))
                return R::template halo<f>(a);
            return this->template cell<f, Level>(at)[d[0] * plane + d[1] * row + d[2] + x];
        };
        auto next = R::template update<Level>(a, position, true, read);
        HL_EACH(f, Plan::fields,
                if constexpr (Plan::reach(Level % Plan::stages, f).assigned) this
                    ->template cell<f, Level + 1>(at)[x] = Plan::template of<f>(next););
    }

    // How many cells from `position` on read nothing past a face, unless it wraps.
    template <int Level, int Axis> HIPLET_FN i64 clear_run(i64 position) const {
        constexpr int down =
            Plan::boundary(Axis, 0) == HL_WRAP ? 0 : R::reach(false, Axis, Level, Level + 1);
        constexpr int up =
            Plan::boundary(Axis, 1) == HL_WRAP ? 0 : R::reach(true, Axis, Level, Level + 1);
        return position < down ? 0 : a.shape[Axis] - up - position;
    }

    template <int Level> HIPLET_FN void advance() const {
        const Region region = needed<Level + 1>();
        region.each_run([&](Place at, int most) {
            const Place position = {
                {R::in_grid(a, 0, at[0]), R::in_grid(a, 1, at[1]), R::in_grid(a, 2, at[2])}};
            const int run = int(lesser(clear_run<Level, 2>(position[2]), most));
            if (!serial || run <= 0 || clear_run<Level, 0>(position[0]) <= 0 ||
                clear_run<Level, 1>(position[1]) <= 0) {
                update<Level, true>(at, position, 0);
                return 1;
            }
            HIPLET_INDEPENDENT
            for (int x = 0; x < run; x++) update<Level, false>(at, position, x);
            return run;
        });

        if ((Level + 1) % Plan::stages || a.source_count + a.probe_count == 0) return;
        const auto within = [this](Region where) {
            return [this, where](auto field, Place at) {
                return where.holds(at) ? this->template cell<decltype(field)::value, Level + 1>(at)
                                       : nullptr;
            };
        };
        __syncthreads();
        R::inject(a, a.step + Level / Plan::stages, within(region));
        __syncthreads();
        R::record(a, a.step + Level / Plan::stages, within(needed<R::levels>()));
    }
};

template <class Plan> HIPLET_FN void tiles(const hl_step_args &a) {
    for (i64 i : each_block(a.tile_count)) Tile<Plan>(a, a.tiles ? a.tiles[i] : i);
}

} // namespace hiplet::stencil

#endif
