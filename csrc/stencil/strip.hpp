// Many steps in registers. A wave streams down a strip of the grid, `width` cells a lane and
// `rows` rows at once. Each level keeps the last few planes of its input, takes side neighbours
// by shuffle, and hands each plane that it finishes to the next level. Strips overlap by what the
// levels spoil at their sides, so waves never wait for each other.
//
// The windows below look enormous. Every index into them is constant, so the compiler keeps only
// the elements that the rule reads.
#ifndef HL_STENCIL_STRIP_HPP
#define HL_STENCIL_STRIP_HPP

#include "stencil/rule.hpp"

namespace hiplet::stencil {

// `Outer` strips come near a face, and pay for boundary logic. The rest don't.
template <class Plan, bool Outer> class Strip {
    using R = Rules<Plan>;
    using Cell = typename Plan::Cell;
    static constexpr int width = Plan::width, radius = Plan::radius,
                         ahead = Outer ? 1 : Plan::planes;

  public:
    static constexpr int lead = R::reach(false, HL_PLANES), lag = R::reach(true, HL_PLANES);
    static constexpr int top = R::reach(false, HL_ROWS),
                         height = top + Plan::rows + R::reach(true, HL_ROWS);
    static constexpr int left = divide_up(R::reach(false, HL_LANES), width) * width;
    static constexpr int useful =
        wave_size * width - left - divide_up(R::reach(true, HL_LANES), width) * width;

    // Produces `planes` planes from `first`, which is in the box's coordinates.
    HIPLET_FN Strip(const hl_step_args &a, Place first, int planes) : a(a) {
        corner = {{first[0] - lead, first[1] - top, first[2] - left + lane() * width}};
        if (Outer) locate_near_faces();

        const int count = lead + planes + lag;
        Level<0> levels = {};
        Plane coming[ahead];
        HIPLET_UNROLL
        for (int k = 0; k < ahead; k++) coming[k] = load(lesser(k, count - 1));
        HIPLET_ROLLED
        for (int round = 0; round < count; round += ahead) {
            HIPLET_UNROLL
            for (int k = 0; k < ahead; k++) {
                const int i = round + k;
                Plane plane = coming[k];
                coming[k] = load(lesser(i + ahead, count - 1));
                levels.push(*this, plane, i, i < count);
                if (i >= lead + lag && i < count) store(plane, i - lag);
            }
        }
    }

  private:
    struct Plane {
        Cell at[height][width];
    };

    // How many cells lie between one and each face, as far as a rule could notice.
    struct Room {
        int below, above;
    };

    const hl_step_args &a;
    Place corner; // of this lane's first plane, row and cell
    i64 row_at[height], cell_at[width];
    Room row_room[height], cell_room[width];

    HIPLET_FN Room room(int axis, i64 at) const {
        const i64 position = R::in_grid(a, axis, at);
        return {int(lesser(position, radius)), int(lesser(a.shape[axis] - 1 - position, radius))};
    }

    // Loads wrap round the box whatever the boundary: beyond any other face, they go unread.
    HIPLET_FN void locate_near_faces() {
        HIPLET_UNROLL
        for (int y = 0; y < height; y++) {
            row_at[y] = Plan::ndim < 3 ? 0 : modulo(corner[1] + y, a.extent[1]);
            row_room[y] = room(HL_ROWS, corner[1] + y);
        }
        HIPLET_UNROLL
        for (int x = 0; x < width; x++) {
            cell_at[x] = modulo(corner[2] + x, a.extent[2]);
            cell_room[x] = room(HL_LANES, corner[2] + x);
        }
    }

    HIPLET_FN Plane load(int i) const {
        Plane plane;
        const i64 z = Outer ? modulo(corner[0] + i, a.extent[0]) : corner[0] + i;
        HL_EACH(
            f, Plan::fields, using T = typename R::template Type<f>;
            HIPLET_UNROLL for (int y = 0; y < height; y++) {
                const T *row = static_cast<const T *>(a.in[f]) +
                               flat(a.extent, {{z, Outer ? row_at[y] : corner[1] + y, 0}});
                Pack<T, width> cells;
                if (Plan::aligned)
                    cells = *reinterpret_cast<const Pack<T, width> *>(
                        row + (Outer ? cell_at[0] : corner[2]));
                HIPLET_UNROLL
                for (int x = 0; x < width; x++)
                    Plan::template of<f>(plane.at[y][x]) =
                        Plan::aligned ? cells.at[x] : row[Outer ? cell_at[x] : corner[2] + x];
            });
        return plane;
    }

    HIPLET_FN void store(Plane &plane, int i) const {
        if (u32(lane() * width - left) >= u32(useful)) return;
        HL_EACH(
            f, Plan::fields, if constexpr (R::assignments(f) > 0) {
                using T = typename R::template Type<f>;
                HIPLET_UNROLL
                for (int y = top; y < top + Plan::rows; y++) {
                    T *to = static_cast<T *>(a.out[f]) +
                            flat(a.extent, {{corner[0] + i, corner[1] + y, corner[2]}});
                    const auto inside = [&](int x) {
                        return !Outer ||
                               (corner[1] + y < a.extent[1] && corner[2] + x < a.extent[2]);
                    };
                    Pack<T, width> cells;
                    HIPLET_UNROLL
                    for (int x = 0; x < width; x++) {
                        cells.at[x] = Plan::template of<f>(plane.at[y][x]);
                        if (!Plan::aligned && inside(x)) to[x] = cells.at[x];
                    }
                    if (Plan::aligned && inside(0)) *reinterpret_cast<Pack<T, width> *>(to) = cells;
                }
            });
    }

    // Reads past a face as a choice among registers: one for each distance that the cell could
    // be from it. The grid is longer than the radius, so one fold is enough.
    template <int Axis, int F, class Read>
    HIPLET_FN auto near_faces(Offset d, const Triple<Room> &rooms, const Read &read) const {
        if constexpr (Axis == 3) {
            return read(d);
        } else {
            auto value = near_faces<Axis + 1, F>(d, rooms, read);
            const bool up = d[Axis] > 0;
            const int mode = up ? Plan::boundary(Axis, 1) : Plan::boundary(Axis, 0),
                      length = up ? d[Axis] : -d[Axis];
            HIPLET_UNROLL
            for (int cells = 0; cells < radius; cells++) {
                if (cells >= length || mode == HL_WRAP) continue;
                const int folded =
                    mode == HL_NEAREST ? cells : 2 * cells - length + (mode == HL_REFLECT);
                d[Axis] = up ? folded : -folded;
                const auto instead = mode == HL_CONSTANT ? R::template halo<F>(a)
                                                         : near_faces<Axis + 1, F>(d, rooms, read);
                value = (up ? rooms[Axis].above : rooms[Axis].below) == cells ? instead : value;
            }
            return value;
        }
    }

    struct End {
        HIPLET_FN void push(const Strip &, Plane &, int, bool) {}
    };

    template <int L> struct Level {
        // What this level reads, and what it and those before it have spoilt.
        static constexpr int below = R::reach(false, HL_PLANES, L, L + 1),
                             above = R::reach(true, HL_PLANES, L, L + 1);
        static constexpr int side =
            greater(R::reach(false, HL_LANES, L, L + 1), R::reach(true, HL_LANES, L, L + 1));
        static constexpr int lead = R::reach(false, HL_PLANES, 0, L + 1),
                             lag = R::reach(true, HL_PLANES, 0, L + 1);
        static constexpr int first_row = R::reach(false, HL_ROWS, 0, L + 1),
                             last_row = height - R::reach(true, HL_ROWS, 0, L + 1);
        static constexpr int first_cell = R::reach(false, HL_LANES, 0, L + 1);
        static constexpr int last_cell = wave_size * width - R::reach(true, HL_LANES, 0, L + 1);

        Cell window[below + 1 + above][height][side + width + side];
        Choose<(L + 1 < R::levels), Level<L + 1>, End> next;

        HIPLET_FN void slide(const Plane &plane) {
            HIPLET_UNROLL
            for (int y = 0; y < height; y++) {
                HIPLET_UNROLL
                for (int x = 0; x < side + width + side; x++) {
                    HIPLET_UNROLL
                    for (int z = 0; z < below + above; z++) window[z][y][x] = window[z + 1][y][x];
                    if (x >= side && x < side + width)
                        window[below + above][y][x] = plane.at[y][x - side];
                }
            }
        }

        // As late as the rule allows, so that the neighbours take up registers briefly.
        template <int F> HIPLET_FN void fetch_sides() {
            constexpr hl_reach reach = Plan::reach(L % Plan::stages, F);
            HIPLET_UNROLL
            for (int y = first_row - reach.below[HL_ROWS]; y < last_row + reach.above[HL_ROWS];
                 y++) {
                Cell *row = window[below + reach.sideways][y] + side;
                HIPLET_UNROLL
                for (int x = -reach.below[HL_LANES]; x < width + reach.above[HL_LANES]; x++) {
                    const int lanes = (x + side * width) / width - side;
                    if (lanes)
                        Plan::template of<F>(row[x]) = Lanes::all().shuffle(
                            Plan::template of<F>(row[x - lanes * width]), lane() + lanes);
                }
            }
        }

        // Takes this level's input for the strip's plane i, and leaves the last level's output.
        HIPLET_FN void push(const Strip &strip, Plane &plane, int i, bool wanted) {
            const hl_step_args &a = strip.a;
            slide(plane);
            HL_EACH(f, Plan::fields, this->template fetch_sides<f>(););
            const i64 z = strip.corner[0] + i - lag;
            const Room plane_room = Outer ? strip.room(HL_PLANES, z) : Room{};
            HIPLET_UNROLL
            for (int y = first_row; y < last_row; y++) {
                HIPLET_UNROLL
                for (int x = 0; x < width; x++) {
                    const auto read = [&](auto field, Offset offset)
                        __attribute__((always_inline)) {
                        constexpr int f = decltype(field)::value;
                        const auto plain = [&](Offset d) {
                            return Plan::template of<f>(
                                window[below + d[0]][y + d[1]][side + x + d[2]]);
                        };
                        if constexpr (Outer)
                            return strip.template near_faces<0, f>(
                                offset, {{plane_room, strip.row_room[y], strip.cell_room[x]}},
                                plain);
                        else
                            return plain(offset);
                    };
                    const Place position = {
                        {R::template in_grid<Outer>(a, HL_PLANES, z),
                         R::template in_grid<Outer>(a, HL_ROWS, strip.corner[1] + y),
                         R::template in_grid<Outer>(a, HL_LANES, strip.corner[2] + x)}};
                    const int cell = lane() * width + x;
                    const bool counts =
                        wanted && i >= lead + lag && cell >= first_cell && cell < last_cell;
                    plane.at[y][x] = R::template update<L>(a, position, counts, read);
                }
            }
            next.push(strip, plane, i, wanted);
        }
    };
};

// A wave for each segment of each strip. The outer ones take longest, so they go first.
template <class Plan> HIPLET_FN void strips(const hl_step_args &a) {
    using Inner = Strip<Plan, false>;
    const i64 segments = a.units[0], bands = a.units[1], across = a.units[2];
    const i64 outer = lesser(across, HL_OUTER_STRIPS), outer_units = outer * bands * segments;
    constexpr int waves = HL_STRIP_BLOCK / wave_size;
    for (i64 unit = blockIdx.x * i64(waves) + threadIdx.x / wave_size;
         unit < across * bands * segments; unit += gridDim.x * i64(waves)) {
        const bool early = unit < outer_units;
        const i64 number = early ? unit : unit - outer_units,
                  choices = early ? outer : across - outer;
        const i64 strip =
            ((early ? 0 : outer) + number / bands % choices + 2 * across - 2) % across;
        const i64 segment = (number / bands / choices + segments - 1) % segments;
        const auto start = [&](i64 s) {
            return s == 0          ? 0
                   : s == segments ? a.extent[0]
                                   : lesser(a.margin + (s - 1) * a.segment, a.extent[0] - a.margin);
        };
        const Place first = {{start(segment), number % bands * Plan::rows, strip * Inner::useful}};
        const int planes = int(start(segment + 1) - first[0]);

        const auto leaves = [&](int axis, i64 from, i64 count) {
            return lesser(from, from + a.origin[axis]) < 0 ||
                   from + count > lesser(a.extent[axis], a.shape[axis] - a.origin[axis]);
        };
        if (leaves(HL_PLANES, first[0] - Inner::lead, Inner::lead + planes + Inner::lag) ||
            leaves(HL_ROWS, first[1] - Inner::top, Inner::height) ||
            leaves(HL_LANES, first[2] - Inner::left, wave_size * Plan::width))
            Strip<Plan, true>(a, first, planes);
        else
            Inner(a, first, planes);
    }
}

} // namespace hiplet::stencil

#endif
