// A block's tile of the grid. Each thread keeps a small box of its cells in registers, and before a
// sub-step shows the others what they will read, through shared memory.
//
// A tile may stick out of the grid. Past a wrapping face its cells are periodic images, and are
// stepped like any others. Past any other face they are ghosts, and each exchange gives them the
// values that they stand for, so that the rule's own code knows nothing of boundaries.
#ifndef HL_STENCIL_BLOCK_HPP
#define HL_STENCIL_BLOCK_HPP

#include "stencil/faces.hpp"
#include "stencil/own.hpp"

namespace hiplet::stencil {

// Without `MayMeetFace`, the caller has made sure that the tile lies inside the box and the grid.
template <class Plan, bool MayMeetFace = true> class Block {
    using F = Fields<Plan>;
    using Index = IndexOf<Plan>;
    using Place = PlaceOf<Plan>;
    template <int C> using Value = typename F::template Value<C>;
    template <int C> using Shared = Pack<Value<C>, Plan::shared_pack>;
    static constexpr int first_axis = Plan::marches ? HL_ROWS : HL_PLANES;

  public:
    template <int C> using OwnCells = Own<Plan, C>;
    using Cells = Tuple<OwnCells, Plan::components>;

    const F &fields;
    const Offset in_tile; // this thread's first cell
    Place first;          // the same, in the box
    Triple<Span> grid;    // counted from the tile's first cell

    HIPLET_FN static constexpr int size(int axis) {
        return Plan::threads(axis) * Plan::cells(axis);
    }

    HIPLET_FN Block(const F &fields, Place corner)
        : fields(fields), in_tile{{thread(0) * Plan::cells(0), thread(1) * Plan::cells(1),
                                   thread(2) * Plan::cells(2)}} {
        HL_FOR (axis, 0, 3) {
            first[axis] = corner[axis] + in_tile[axis];
            const Span span = Span::around(fields.origin(axis) + corner[axis], fields.shape(axis));
            grid[axis] = span;
            repeated[axis] =
                Plan::stays_inside ? int(size(axis) - corner[axis] % size(axis)) % size(axis) : 0;
            if (axis >= first_axis && has_ghosts(axis))
                sticks_out |= span.low > 0 || span.high < size(axis);
        }
        HL_OWN_CELLS (z, y, x) {
            const Offset cell = {{z, y, x}};
            HL_FOR (axis, first_axis, 3)
                if (has_ghosts(axis) && !grid[axis].holds(in_tile[axis] + cell[axis]))
                    ghosts |= bit_of<Plan>(z, y, x);
        }
        ghosts = native::kept(ghosts);
        HL_EACH(c, Plan::components, this->template locate_images<c>(););
    }

    // This thread's cell number `i` along an axis, as a cell of the box or of the grid.
    HIPLET_FN Index in_box(int axis, int i) const {
        return MayMeetFace ? fields.in_box(axis, first[axis] + i) : first[axis] + i;
    }
    HIPLET_FN Index in_grid(int axis, int i) const {
        return MayMeetFace ? fields.in_grid(axis, first[axis] + i)
                           : fields.origin(axis) + first[axis] + i;
    }

    // Whether that cell is at least so far from the tile's edges, and is no ghost.
    HIPLET_FN bool is_within(int axis, int i, int below, int above) const {
        return in_tile[axis] + i >= below + repeated[axis] &&
               in_tile[axis] + i < size(axis) - above &&
               (!has_ghosts(axis) || grid[axis].holds(in_tile[axis] + i));
    }

    // Whether it is this block's to store, given the widths of the rim.
    HIPLET_FN bool keeps(int axis, int i, int below, int above) const {
        if (Plan::stays_inside) return in_tile[axis] + i >= repeated[axis];
        return !F::exists(axis) ||
               (u32(in_tile[axis] + i - below) < u32(size(axis) - below - above) &&
                (!MayMeetFace || first[axis] + i < fields.extent(axis)));
    }

    HIPLET_FN static constexpr bool shares(int stage, int c) {
        return F::looks_around(stage, c, first_axis);
    }

    // Exchanges for Plan::together of the block's steps, from number `round`. own(Number<C>(), k)
    // gives the Own cells that others will read in the kth of them.
    template <int Stage, class GetOwn> HIPLET_FN void exchange(int round, GetOwn own) const {
        if (sticks_out)
            HL_FOR (k, 0, Plan::together)
                HL_EACH(c, Plan::components, {
                    if constexpr (shares(Stage, c))
                        this->template prepare_ghosts<Stage, c>(round + k, own(Number<c>(), k));
                });
        if constexpr (!Plan::shuffles) {
            HL_FOR (k, 0, Plan::together)
                HL_EACH(c, Plan::components, {
                    if constexpr (shares(Stage, c))
                        this->template publish<Stage, c, true>(round + k, own(Number<c>(), k));
                });
            if constexpr (any_shared(Stage, false)) __syncthreads();
        }
        if constexpr (any_shared(Stage, true)) {
            if (!sticks_out) return;
            if (Plan::shuffles) __syncthreads();
            if (ghosts)
                HL_FOR (k, 0, Plan::together)
                    HL_EACH(c, Plan::components, {
                        if constexpr (is_folded(Stage, c))
                            this->template fold_ghosts<Stage, c>(round + k, own(Number<c>(), k));
                    });
            if (!Plan::shuffles) __syncthreads();
        }
    }

    HIPLET_FN static bool is_own(Offset cell) {
        return u32(cell[0]) < Plan::cells(0) && u32(cell[1]) < Plan::cells(1) &&
               u32(cell[2]) < Plan::cells(2);
    }

    // Any cell of the tile in shared memory, counted from this thread's first. Each of a thread's
    // packs has a slice of the buffer, in which the threads lie side by side: a wave's accesses
    // never meet in a bank. Rounds take turns between two buffers, so that each needs one barrier.
    template <int Stage, int C> HIPLET_FN Value<C> &shared(int round, Offset cell) const {
        int neighbour = 0, own = 0, slice = 0;
        HL_FOR (axis, 0, 3) {
            const int across = floor_divide(cell[axis], Plan::cells(axis));
            neighbour = neighbour * Plan::pitch(axis) + across;
            own = own * Plan::pitch(axis) + thread(axis);
            slice = slice * Plan::cells(axis) + cell[axis] - across * Plan::cells(axis);
        }
        constexpr int each_round = exchanges(C, Plan::stages), so_far = exchanges(C, Stage);
        constexpr int start = Plan::shared_start(C);
        const int buffer = Plan::together > 1 ? round : (round * each_round + so_far) & 1;
        auto *packs = reinterpret_cast<Shared<C> *>(dynamic_shared<char>() + start) + own +
                      buffer * Plan::buffer_packs;
        return packs[Plan::first_pack + int(u32(slice) / Plan::shared_pack) * Plan::slice_packs +
                     neighbour]
            .at[u32(slice) % Plan::shared_pack];
    }

    HIPLET_FN bool has_points() const {
        bool any = false;
        each_point(0, [&](const hl_point &, Offset) { any = true; });
        return any;
    }

    // Applies the points of this thread's cells, or of those `planes` further down the box.
    template <class Keeps>
    HIPLET_FN void apply_points(Cells &cells, int planes, int step, Keeps keeps) const {
        const Points<Plan> points = {fields};
        each_point(planes, [&](const hl_point &point, Offset cell) HL_INLINE {
            const bool records =
                keeps(cell) &&
                points.is_owned({{first[0] + planes + cell[0], 0, first[2] + cell[2]}});
            apply_point(points, point, step, records, cells, cell);
        });
    }

  private:
    Offset repeated;         // the tile's first cells, which are the tile before's to update
    bool sticks_out = false; // the same in all threads
    int ghosts = 0;          // a bit for each of this thread's cells

    // For each axis and each of this thread's cells along it: how far its image is in shared
    // memory, and below that, how it crosses the faces.
    static constexpr int longest = greater(greater(Plan::cells(0), Plan::cells(1)), Plan::cells(2));
    template <int> struct Images { int at[3][longest]; };
    Tuple<Images, Plan::components> images;

    HIPLET_FN static int thread(int axis) {
        const u32 faster = axis == 2 ? 1 : Plan::threads(2) * (axis ? 1 : Plan::threads(1));
        const bool is_slowest = faster * Plan::threads(axis) == Plan::block_threads;
        return Plan::threads(axis) == 1 ? 0
               : is_slowest             ? threadIdx.x / faster
                                        : threadIdx.x / faster % Plan::threads(axis);
    }

    // These kernels take only axes that wrap for every field at both faces, or not at all.
    HIPLET_FN static constexpr bool has_ghosts(int axis) {
        return MayMeetFace && !Plan::stays_inside && F::exists(axis) && !Plan::wraps(axis, 0);
    }

    HIPLET_FN static constexpr bool needs_ghosts(int stage, int c, int axis) {
        const hl_reach r = Plan::reach(stage, c);
        return axis >= first_axis && has_ghosts(axis) && r.below[axis] + r.above[axis];
    }

    HIPLET_FN static constexpr bool is_folded(int stage, int c) {
        bool any = false;
        for (int axis = 0; axis < 3; axis++)
            any |= needs_ghosts(stage, c, axis) && folds<Plan>(c, axis);
        return any;
    }

    HIPLET_FN static constexpr bool any_shared(int stage, bool folded) {
        bool any = false;
        for (int c = 0; c < Plan::components; c++)
            any |= folded ? is_folded(stage, c) : shares(stage, c);
        return any;
    }

    // How many of the sub-steps before `last` put a component in shared memory.
    HIPLET_FN static constexpr int exchanges(int c, int last) {
        int count = 0;
        for (int stage = 0; stage < last; stage++)
            count += Plan::shuffles ? is_folded(stage, c) : shares(stage, c);
        return count;
    }

    // With `Edges`, the packs that other threads read; without, the rest.
    template <int Stage, int C, bool Edges>
    HIPLET_FN void publish(int round, const OwnCells<C> &own) const {
        constexpr hl_reach r = Plan::reach(Stage, C);
        constexpr int pack = Plan::shared_pack;
        HL_OWN_CELLS (z, y, x) {
            const Offset from = {{z, y, x}}, to = {{z + 1, y + 1, x + pack}};
            bool is_edge = false;
            HL_FOR (axis, first_axis, 3)
                is_edge |=
                    from[axis] < r.above[axis] || to[axis] > Plan::cells(axis) - r.below[axis];
            if (x % pack || (is_edge && !Plan::shuffles) != Edges) continue;
            Shared<C> cells;
            HL_FOR (i, 0, pack) cells.at[i] = own.at[z][y][x + i];
            reinterpret_cast<Shared<C> &>(shared<Stage, C>(round, from)) = cells;
        }
    }

    // A ghost that nobody needs may get any real cell. The clamp is in the tile's coordinates, as
    // ptxas 13.0 drops the sign of a negated operand of a three-way maximum.
    template <int C> HIPLET_FN void locate_images() {
        HL_EACH(
            axis, 3, HL_FOR (i, 0, Plan::cells(axis)) {
                Crossing<Plan, C> crossing;
                Offset cell = {};
                cell[axis] = i;
                if constexpr (axis >= first_axis && has_ghosts(axis)) {
                    constexpr int below = Plan::is_framed ? Plan::reach(0, C).below[axis] : 0,
                                  above = Plan::is_framed ? Plan::reach(0, C).above[axis] : 0;
                    const Span span = grid[axis];
                    const int image = crossing.template cross<axis>(span, in_tile[axis] + i);
                    cell[axis] = clamp(image, greater(span.low, -below),
                                       lesser(span.high, size(axis) + above) - 1) -
                                 in_tile[axis];
                }
                const int distance = int(&this->template shared<0, C>(0, cell) -
                                         &this->template shared<0, C>(0, {}));
                const int word =
                    has_state<C> ? distance * (1 << crossing.bits) + crossing.state : distance;
                get<C>(images).at[axis][i] =
                    axis >= first_axis && has_ghosts(axis) ? native::kept(word) : word;
            });
    }

    template <int C>
    static constexpr bool has_state = Crossing<Plan, C>::has_constant || Crossing<Plan, C>::has_odd;

    // Gives how a cell crosses the faces, and sets how far its image is.
    template <int C>
    HIPLET_FN Crossing<Plan, C> find_image(const Images<C> &words, Offset cell,
                                           int &distance) const {
        Crossing<Plan, C> crossing;
        distance = 0;
        HL_FOR (axis, 0, 3) {
            const int word = words.at[axis][cell[axis]];
            distance += has_state<C> ? word >> crossing.bits : word;
            if (has_state<C>) crossing = crossing.then({word & ((1 << crossing.bits) - 1)});
        }
        return crossing;
    }

    // So that what follows from them for each cell doesn't take up every thread's registers.
    template <int C> HIPLET_FN Images<C> images_anew() const {
        Images<C> words = get<C>(images);
        HL_FOR (axis, first_axis, 3)
            HL_FOR (i, 0, Plan::cells(axis))
                if (has_ghosts(axis)) words.at[axis][i] = native::opaque(words.at[axis][i]);
        return words;
    }

    // A constant needs nobody's help. A fold can lead to any cell, so then all are published.
    template <int Stage, int C> HIPLET_FN void prepare_ghosts(int round, OwnCells<C> &own) const {
        if constexpr (is_folded(Stage, C)) {
            publish<Stage, C, false>(round, own);
        } else if constexpr (Plan::has_face_values) {
            const Images<C> words = images_anew<C>();
            int distance;
            HL_OWN_CELLS (z, y, x)
                own.at[z][y][x] =
                    find_image<C>(words, {{z, y, x}}, distance).correct(fields, own.at[z][y][x]);
        } else {
            const int mask = native::opaque(ghosts);
            HL_OWN_CELLS (z, y, x)
                own.at[z][y][x] = Crossing<Plan, C>{mask & bit_of<Plan>(z, y, x) ? 2 : 0}.correct(
                    fields, own.at[z][y][x]);
        }
    }

    // Reads only real cells and writes only ghosts, so it needs no barrier in between.
    template <int Stage, int C> HIPLET_FN void fold_ghosts(int round, OwnCells<C> &own) const {
        const int mask = native::opaque(ghosts);
        const Images<C> words = images_anew<C>();
        HL_OWN_CELLS (z, y, x) {
            int distance;
            const auto crossing = find_image<C>(words, {{z, y, x}}, distance);
            own.at[z][y][x] = crossing.correct(fields, (&shared<Stage, C>(round, {}))[distance]);
        }
        if constexpr (!Plan::shuffles)
            HL_OWN_CELLS (z, y, x)
                if (mask & bit_of<Plan>(z, y, x))
                    shared<Stage, C>(round, {{z, y, x}}) = own.at[z][y][x];
    }

    template <class Visit> HIPLET_FN void each_point(int planes, Visit visit) const {
        const Points<Plan> points = {fields};
        HIPLET_ROLLED
        for (int row = 0; row < Plan::cells(0) * Plan::cells(1); row++) {
            const int z = row / Plan::cells(1), y = row % Plan::cells(1);
            points.each_in_row({{in_grid(0, planes + z), in_grid(1, y), in_grid(2, 0)}},
                               Plan::cells(2), [&](const hl_point &point, int x) HL_INLINE {
                                   visit(point, Offset{{z, y, x}});
                               });
        }
    }
};

} // namespace hiplet::stencil

#endif
