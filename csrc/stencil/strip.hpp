// Many steps in registers. A team of threads streams down a strip of the grid. Each level keeps
// the last few planes of its input, takes the cells around them from the rest of the team, and
// hands each plane that it finishes to the next level. Strips overlap by the rims that the levels
// leave invalid, so teams never wait for each other.
//
// The windows below look enormous. Every index into them is constant, so the compiler keeps only
// the elements that the rule reads.
#ifndef HL_STENCIL_STRIP_HPP
#define HL_STENCIL_STRIP_HPP

#include "stencil/faces.hpp"
#include "stencil/team.hpp"

namespace hiplet::stencil {

// `Outer` strips come near a face, and pay for boundary logic. The rest don't.
template <class Plan, bool Outer> class Strip {
    using R = Rules<Plan>;
    using T = Team<Plan>;
    using Cell = typename Plan::Promoted;
    template <int Axis> using FaceTracker = typename Faces<Plan>::template FaceTracker<Axis>;
    static constexpr int rows = Plan::rows, width = Plan::width,
                         ahead = Outer ? 1 : Plan::prefetch_planes;

  public:
    static constexpr int lead = R::reach(false, HL_PLANES), lag = R::reach(true, HL_PLANES);

    // Produces `planes` planes from `first`, which is in the box's coordinates.
    HIPLET_FN Strip(const hl_step_args &a, Place first, int planes)
        : a(a), corner{{first[0] - lead, first[1] - T::top + T::first_row(),
                        first[2] - T::left + T::first_cell()}},
          downward(a, corner[0]), among_rows(a, corner[1] - Plan::radius),
          among_cells(a, corner[2] - Plan::radius) {
        locate();

        const int count = lead + planes + lag;
        Step<> steps[Plan::steps];
        Plane coming[ahead];
        HIPLET_UNROLL
        for (int k = 0; k < ahead; k++) coming[k] = load(k + 1 < count);
        HIPLET_ROLLED
        for (int round = 0; round < count; round += ahead) {
            HIPLET_UNROLL
            for (int k = 0; k < ahead; k++) {
                const int i = round + k;
                Plane plane = coming[k];
                coming[k] = load(i + ahead + 1 < count);
                if (Outer) downward.advance(a);
                overwrite_halo(plane, 0, -1);
                HIPLET_UNROLL
                for (int step = 0; step < Plan::steps; step++)
                    steps[step].push(*this, plane, step * Plan::stages, i, i < count);
                if (i >= lead + lag && i < count) store(plane, i - lag);

                if (T::is_block && R::levels % 2) __syncthreads();
            }
        }
    }

  private:
    struct Plane {
        Cell at[rows][width];
    };

    const hl_step_args &a;
    Place corner; // of this thread's first plane, row and cell
    i64 loading;  // the next plane, in the box
    i64 row_offsets[rows], cell_offsets[width];
    FaceTracker<HL_PLANES> downward;
    FaceTracker<HL_ROWS> among_rows;
    FaceTracker<HL_LANES> among_cells;

    HIPLET_FN i64 in_box(int axis, i64 at) const { return Outer ? modulo(at, a.extent[axis]) : at; }

    HIPLET_FN void locate() {
        loading = in_box(HL_PLANES, corner[0]);
        HIPLET_UNROLL
        for (int y = 0; y < rows; y++)
            row_offsets[y] = T::is_block ? in_box(HL_ROWS, corner[1] + y) * a.extent[2] : 0;
        HIPLET_UNROLL
        for (int x = 0; x < width; x++) cell_offsets[x] = in_box(HL_LANES, corner[2] + x);
        for (int y = 0; Outer && y < rows + 2 * Plan::radius; y++) among_rows.advance(a);
        for (int x = 0; Outer && x < width + 2 * Plan::radius; x++) among_cells.advance(a);
    }

    // Of a cell in the plane `behind` the latest.
    HIPLET_FN Triple<FaceDistance> distances(int behind, int y, int x) const {
        return {{downward.distance(behind), among_rows.distance(rows - 1 - y + Plan::radius),
                 among_cells.distance(width - 1 - x + Plan::radius)}};
    }

    HIPLET_FN bool in_halo(int behind, int y, int x) const {
        const Triple<FaceDistance> all = distances(behind, y, x);
        return Outer && (all[0].in_halo | all[1].in_halo | all[2].in_halo);
    }

    // The planner sees to it that the grid has more planes than the levels lag.
    HIPLET_FN Place position(int i, int behind, int y, int x) const {
        const i64 z = Outer ? downward.position - behind : a.origin[0] + corner[0] + i - behind;
        return {{Outer && z < 0 ? z + a.shape[0] : z,
                 R::template in_grid<Outer>(a, HL_ROWS, corner[1] + y),
                 R::template in_grid<Outer>(a, HL_LANES, corner[2] + x)}};
    }

    // The last plane is loaded over and over, which costs less than a branch.
    HIPLET_FN Plane load(bool moves_on) {
        Plane plane;
        HL_EACH(f, Plan::fields, this->template load<f>(plane););
        loading += moves_on;
        if (Outer && loading == a.extent[0]) loading = 0;
        return plane;
    }

    template <int F> HIPLET_FN void load(Plane &plane) const {
        using Row = typename T::template Row<F>;
        const auto *from = R::template input<F>(a) + loading * (a.extent[1] * a.extent[2]);
        HIPLET_UNROLL
        for (int y = 0; y < rows; y++) {
            Row cells;
            if (Plan::aligned)
                cells = *reinterpret_cast<const Row *>(from + row_offsets[y] + cell_offsets[0]);
            HIPLET_UNROLL
            for (int x = 0; x < width; x++)
                Plan::template of<F>(plane.at[y][x]) =
                    Plan::aligned ? cells.at[x] : from[row_offsets[y] + cell_offsets[x]];
        }
    }

    HIPLET_FN void store(Plane &plane, int i) const {
        if (u32(T::first_cell() - T::left) >= u32(T::useful_breadth)) return;
        HL_EACH(f, Plan::fields,
                if constexpr (R::assignments(f) > 0) this->template store<f>(plane, i););
    }

    template <int F> HIPLET_FN void store(Plane &plane, int i) const {
        HIPLET_UNROLL
        for (int y = 0; y < rows; y++) {
            if (u32(T::first_row() + y - T::top) >= u32(T::useful_height)) continue;
            if (Outer && corner[1] + y >= a.extent[1]) continue;
            auto *to = R::template output<F>(a) + (corner[0] + i) * (a.extent[1] * a.extent[2]) +
                       row_offsets[y] + corner[2];
            const auto inside = [&](int x) { return !Outer || corner[2] + x < a.extent[2]; };
            typename T::template Row<F> cells;
            HIPLET_UNROLL
            for (int x = 0; x < width; x++) {
                cells.at[x] = Plan::template of<F>(plane.at[y][x]);
                if (!Plan::aligned && inside(x)) to[x] = cells.at[x];
            }
            if (Plan::aligned && inside(0)) store_pack(to, cells);
        }
    }

    // In the fields that a sub-step has assigned, or with -1 in all.
    HIPLET_FN void overwrite_halo(Plane &plane, int behind, int stage) const {
        if constexpr (Outer) {
            HIPLET_UNROLL
            for (int i = 0; i < rows * width; i++) {
                Cell &cell = plane.at[i / width][i % width];
                const bool outside = in_halo(behind, i / width, i % width);
                HL_EACH(f, Plan::fields, auto &value = Plan::template of<f>(cell);
                        if (stage < 0 || Plan::reach(stage, f).assigned) value =
                            outside ? R::template halo<f>(a) : value;);
            }
        }
    }

    // The input of one sub-step, around this thread's cells.
    template <int Stage> struct Window {
        HIPLET_FN static constexpr int reach(bool above, int axis) {
            return R::reach(above, axis, Stage, Stage + 1);
        }
        static constexpr int below = reach(false, HL_PLANES), above = reach(true, HL_PLANES);
        static constexpr int top = reach(false, HL_ROWS),
                             height = top + rows + reach(true, HL_ROWS);
        static constexpr int left = reach(false, HL_LANES),
                             breadth = left + width + reach(true, HL_LANES);

        Cell cells[below + 1 + above][height][breadth];

        template <int F> HIPLET_FN auto &at(int z, int y, int x) {
            return Plan::template of<F>(cells[below + z][top + y][left + x]);
        }

        // Calls visit(z, y, x) for a field's cells that go from one plane's turn to the next.
        template <int F, class Visit> HIPLET_FN static void each_kept(Visit visit) {
            constexpr hl_reach r = Plan::reach(Stage, F);
            HIPLET_UNROLL
            for (int z = -r.below[HL_PLANES]; z <= above; z++) {
                const bool with_neighbours = z >= -r.sideways_below && z < r.sideways;
                HIPLET_UNROLL
                for (int y = with_neighbours ? -top : 0;
                     y < (with_neighbours ? height - top : rows); y++) {
                    HIPLET_UNROLL
                    for (int x = with_neighbours ? -left : 0;
                         x < (with_neighbours ? breadth - left : width); x++)
                        visit(z, y, x);
                }
            }
        }

        // Zeroing all the cells would become a loop, and keep them out of registers.
        template <int F> HIPLET_FN void clear() {
            each_kept<F>([&](int z, int y, int x) {
                at<F>(z, y, x) = at<F>(lesser(z + 1, above), y, x) = 0;
            });
        }
        HIPLET_FN Window() { HL_EACH(f, Plan::fields, this->template clear<f>();); }

        template <int F> HIPLET_FN void slide(const Plane &plane) {
            each_kept<F>([&](int z, int y, int x) {
                at<F>(z, y, x) =
                    z < above ? at<F>(z + 1, y, x) : Plan::template of<F>(plane.at[y][x]);
            });
        }

        template <int F> HIPLET_FN void share(int level) {
            constexpr hl_reach r = Plan::reach(Stage, F);
            if constexpr (r.below[HL_ROWS] + r.above[HL_ROWS] + r.below[HL_LANES] +
                              r.above[HL_LANES] >
                          0) {
                HIPLET_UNROLL
                for (int y = 0; y < rows; y++) {
                    typename T::template Row<F> row;
                    HIPLET_UNROLL
                    for (int x = 0; x < width; x++) row.at[x] = at<F>(r.sideways, y, x);
                    T::template shared_tile<F>(level, y, 0) = row;
                }
            }
        }

        // As late as the rule allows, so that the neighbours take up registers briefly.
        template <int F> HIPLET_FN void fetch_neighbours(int level) {
            constexpr hl_reach r = Plan::reach(Stage, F);
            HIPLET_UNROLL
            for (int y = -r.below[HL_ROWS]; y < rows + r.above[HL_ROWS]; y++) {
                HIPLET_UNROLL
                for (int x = -r.below[HL_LANES]; x < width + r.above[HL_LANES]; x++) {
                    const int across = (x + left * width) / width - left, own = x - across * width;
                    if (!across && y >= 0 && y < rows) continue;
                    if constexpr (T::is_block)
                        at<F>(r.sideways, y, x) =
                            T::template shared_tile<F>(level, y, across).at[own];
                    else
                        at<F>(r.sideways, y, x) =
                            Lanes::all().shuffle(at<F>(r.sideways, y, own), lane() + across);
                }
            }
        }

        // Takes a plane, and leaves the one that it completes. `valid(y, x)` says whether a
        // cell's inputs were all real.
        template <class Valid>
        HIPLET_FN void advance(const Strip &strip, Plane &plane, int level, int i, int behind,
                               Valid valid) {
            HL_EACH(f, Plan::fields, this->template slide<f>(plane););
            if constexpr (T::is_block) {
                HL_EACH(f, Plan::fields, this->template share<f>(level););
                __syncthreads();
            }
            HL_EACH(f, Plan::fields, this->template fetch_neighbours<f>(level););
            HIPLET_UNROLL
            for (int k = 0; k < rows * width; k++) {
                const int y = k / width, x = k % width;
                const auto read = [&](auto field, Offset offset) __attribute__((always_inline)) {
                    constexpr int f = decltype(field)::value;
                    const auto plain = [&](Offset d) {
                        return this->template at<f>(d[0], y + d[1], x + d[2]);
                    };
                    if constexpr (Outer)
                        return Faces<Plan>::template read<f>(strip.a, strip.distances(behind, y, x),
                                                             offset, plain);
                    else
                        return plain(offset);
                };
                const auto next = R::template update<Stage>(
                    strip.a, strip.a.step + level / Plan::stages, strip.position(i, behind, y, x),
                    valid(y, x) && !strip.in_halo(behind, y, x), read);
                HL_EACH(f, Plan::fields,
                        Plan::template of<f>(plane.at[y][x]) =
                            Plan::reach(Stage, f).assigned ? Plan::template of<f>(next)
                                                           : this->template at<f>(0, y, x););
            }
            strip.overwrite_halo(plane, behind, Stage);
        }
    };

    // The width of the rim that levels 0 to `level` leave invalid. Levels are numbers that
    // unrolling makes constant, not template arguments, which would have the compiler instantiate
    // the rule for each.
    template <bool Above, int Axis> HIPLET_FN static int invalid(int level) {
        int sum = 0;
        HL_EACH(stage, Plan::stages, constexpr int one = R::reach(Above, Axis, stage, stage + 1);
                sum += (level + Plan::stages - stage) / Plan::stages * one;);
        return sum;
    }

    struct End {
        HIPLET_FN void push(const Strip &, Plane &, int, int, bool) {}
    };

    // The windows of one step.
    template <int Stage = 0> struct Step {
        Window<Stage> window;
        Choose<(Stage + 1 < Plan::stages), Step<Stage + 1>, End> next;

        HIPLET_FN void push(const Strip &strip, Plane &plane, int level, int i, bool wanted) {
            const int behind = invalid<true, HL_PLANES>(level);
            const auto valid = [&](int y, int x) {
                const int row = T::first_row() + y, cell = T::first_cell() + x;
                return wanted && i >= invalid<false, HL_PLANES>(level) + behind &&
                       row >= invalid<false, HL_ROWS>(level) &&
                       row < T::height - invalid<true, HL_ROWS>(level) &&
                       cell >= invalid<false, HL_LANES>(level) &&
                       cell < T::breadth - invalid<true, HL_LANES>(level);
            };
            window.advance(strip, plane, level, i, behind, valid);
            next.push(strip, plane, level + 1, i, wanted);
        }
    };
};

// A team for each segment of each strip. The outer ones take longest, so they go first.
template <class Plan> HIPLET_FN void strips(const hl_step_args &a) {
    using Inner = Strip<Plan, false>;
    using T = Team<Plan>;
    const u32 segments = u32(a.units[0]), bands = u32(a.units[1]), across = u32(a.units[2]);
    const u32 outer = lesser(across, HL_OUTER_STRIPS), outer_units = outer * bands * segments;
    const u32 unit = a.first_unit + blockIdx.x * T::in_block + T::number();
    if (unit >= across * bands * segments) return;

    const bool early = unit < outer_units;
    const u32 number = early ? unit : unit - outer_units, choices = early ? outer : across - outer;
    const i64 strip = ((early ? 0 : outer) + number / bands % choices + 2 * across - 2) % across;
    const i64 segment = (number / bands / choices + segments - 1) % segments;
    const auto start = [&](i64 s) {
        return s == 0          ? 0
               : s == segments ? a.extent[0]
                               : lesser(a.margin + (s - 1) * a.segment, a.extent[0] - a.margin);
    };
    const Place first = {
        {start(segment), i64(number % bands) * T::useful_height, strip * T::useful_breadth}};
    const int planes = int(start(segment + 1) - first[0]);

    const auto leaves = [&](int axis, i64 from, i64 count) {
        return lesser(from, from + a.origin[axis]) < 0 ||
               from + count > lesser(a.extent[axis], a.shape[axis] - a.origin[axis]);
    };
    if (leaves(HL_PLANES, first[0] - Inner::lead, Inner::lead + planes + Inner::lag) ||
        leaves(HL_ROWS, first[1] - T::top, T::height) ||
        leaves(HL_LANES, first[2] - T::left, T::breadth))
        Strip<Plan, true>(a, first, planes);
    else
        Inner(a, first, planes);
}

} // namespace hiplet::stencil

#endif
