// One sub-step straight from memory, for any radius and shape. A thread takes `width` cells of
// `planes` planes. The rule's reads are plain loads; the compiler merges those that repeat, and
// the L1 cache serves the rest.
#ifndef HL_STENCIL_DIRECT_HPP
#define HL_STENCIL_DIRECT_HPP

#include "stencil/rule.hpp"

namespace hiplet::stencil {

// Where a thread's cells and their surroundings lie along one axis, boundary included unless
// they are known to be `Clear` of it. Offsets are then from the first cell, and the same for all
// threads.
template <class Plan, int Axis, int Cells, bool Clear = false> class Lookup {
    using R = Rules<Plan>;
    static constexpr int unit = Axis == HL_LANES ? Cells : 1;
    static constexpr int below = divide_up(R::reach(false, Axis), unit) * unit,
                         above = R::reach(true, Axis);
    static constexpr bool tabled = !Clear && below + above <= HL_DIRECT_TABLE;

  public:
    struct Entry {
        i64 offset; // in elements
        bool inside;
    };

    HIPLET_FN Lookup(const hl_step_args &a, i64 first) : a(a), first(first) {
        if (!tabled) return;
        HIPLET_UNROLL
        for (int i = 0; i < below + Cells + above; i++) table[i] = find(i - below);
    }

    HIPLET_FN static bool is_clear(const hl_step_args &a, i64 first) {
        const i64 from = first - below, to = first + Cells + above;
        return lesser(from, from + a.origin[Axis]) >= 0 &&
               to <= lesser(a.extent[Axis], a.shape[Axis] - a.origin[Axis]);
    }

    HIPLET_FN Entry operator[](int i) const { return tabled ? table[i + below] : find(i); }

  private:
    // Measured from the thread's first cell. Its other cells get the same answer, unless the box
    // holds a seam of the grid between them, and the planner then gives threads one cell each.
    HIPLET_FN Entry find(int i) const {
        const i64 stride = Axis == HL_LANES  ? 1
                           : Axis == HL_ROWS ? a.extent[2]
                                             : a.extent[1] * a.extent[2];
        if (Clear) return {i * stride, true};
        const bool inside = R::confine(a, Axis, R::in_grid(a, Axis, first), i);
        return {modulo(first + i, a.extent[Axis]) * stride, inside};
    }

    const hl_step_args &a;
    i64 first;
    Entry table[tabled ? below + Cells + above : 1];
};

template <class Plan> using Beside = Lookup<Plan, HL_LANES, Plan::width>;

// A thread that goes down several planes keeps the cells above and below its own in registers.
// They would not last in L1, and L2 can't serve each of them many times over.
template <class Plan, int Stage> struct Column {
    using R = Rules<Plan>;
    static constexpr bool kept = Plan::column_planes > 1;
    static constexpr int below = kept ? R::reach(false, HL_PLANES) : 0,
                         above = kept ? R::reach(true, HL_PLANES) : 0, prefetched = 1;

    HIPLET_FN static constexpr bool keeps(int f) {
        return kept &&
               Plan::reach(Stage, f).below[HL_PLANES] + Plan::reach(Stage, f).above[HL_PLANES];
    }

    // A field that is read only in its own cell should not push the column's neighbours out.
    HIPLET_FN static constexpr bool streams(int f) {
        const hl_reach r = Plan::reach(Stage, f);
        return kept && !keeps(f) &&
               !(r.below[HL_ROWS] + r.above[HL_ROWS] + r.below[HL_LANES] + r.above[HL_LANES]);
    }

    // Moves down by one plane, and loads the one that lies at offset `plane`.
    HIPLET_FN void advance(const hl_step_args &a, Place first, i64 plane) {
        HIPLET_UNROLL
        for (int i = 0; i < (below + above) * Plan::width; i++) cells[i] = cells[i + Plan::width];
        HL_EACH(
            f, Plan::fields, if constexpr (keeps(f)) {
                using Own = Pack<typename R::template Type<f>, Plan::width>;
                const auto *from =
                    R::template input<f>(a) + plane + first[1] * a.extent[2] + first[2];
                Own own = {};
                if (Plan::aligned) own = load_pack<Own>(from);
                HIPLET_UNROLL
                for (int x = 0; x < Plan::width; x++) {
                    if (!Plan::aligned && first[2] + x < a.extent[2]) own.at[x] = from[x];
                    Plan::template of<f>(at(above, x)) = own.at[x];
                }
            });
    }

    HIPLET_FN static void prefetch(const hl_step_args &a, Place first) {
        const i64 plane = a.extent[1] * a.extent[2], own = flat(a.extent, first);
        if (first[0] + above + prefetched >= a.extent[0]) return;
        HL_EACH(f, Plan::fields,
                native::prefetch(R::template input<f>(a) + own +
                                 (keeps(f) * above + prefetched) * plane););
    }

    HIPLET_FN auto &at(int z, int x) { return cells[(below + z) * Plan::width + x]; }

    typename Plan::Cell cells[(below + 1 + above) * Plan::width];
};

template <class Plan, int Stage, bool Clear>
HIPLET_FN void update_cells(const hl_step_args &a, Place first, const Beside<Plan> &xs,
                            Column<Plan, Stage> &column) {
    using R = Rules<Plan>;
    constexpr int width = Plan::width, planes = Plan::planes;
    const Lookup<Plan, HL_PLANES, planes, Clear> zs(a, first[0]);
    const Lookup<Plan, HL_ROWS, 1, Clear> ys(a, first[1]);

    const i64 plane_cells = a.extent[1] * a.extent[2],
              own_row = flat(a.extent, {{first[0], first[1], 0}});
    if constexpr (Column<Plan, Stage>::kept) {
        column.advance(a, first, (Clear ? first[0] * plane_cells : 0) + zs[column.above].offset);
        column.prefetch(a, first);
    }

    // Unless a face folds them, the cells beside a thread's are whole packs too.
    constexpr auto keeps_packs = [](int mode) { return mode == HL_CONSTANT || mode == HL_WRAP; };
    constexpr bool packs_beside = Plan::ndim > 1 && keeps_packs(Plan::boundary(HL_LANES, 0)) &&
                                  keeps_packs(Plan::boundary(HL_LANES, 1));

    // No store comes between the loads, so the compiler knows that the repeated ones agree.
    typename Plan::Cell cells[planes][width];
    HIPLET_UNROLL
    for (int z = 0; z < planes; z++) {
        HIPLET_UNROLL
        for (int x = 0; x < width; x++) {
            const auto read = [&](auto field, Offset d) __attribute__((always_inline)) {
                constexpr int f = decltype(field)::value;
                using T = typename R::template Type<f>;
                const auto plane = zs[z + d[0]];
                const auto row = ys[d[1]];
                const int element = (x + d[2]) & (width - 1), pack = x + d[2] - element;
                const bool packed = Plan::aligned && (!pack || packs_beside);
                const auto cell = packed && !pack ? decltype(xs[0]){first[2], true}
                                                  : xs[packed ? pack : x + d[2]];
                const T *from = R::template input<f>(a) + ((Clear ? own_row : 0) + cell.offset) +
                                (plane.offset + row.offset);
                const bool held = column.keeps(f) && !d[1] && (!d[2] || (packed && !pack));
                constexpr bool once = Column<Plan, Stage>::streams(f);
                const T value = held     ? Plan::template of<f>(column.at(d[0], element))
                                : packed ? load_pack<Pack<T, width>, once>(from).at[element]
                                         : *from;
                const bool inside =
                    (!d[0] || plane.inside) && (!d[1] || row.inside) && (!d[2] || cell.inside);
                return inside ? value : R::template halo<f>(a);
            };
            const Place at = {{first[0] + z, first[1], first[2] + x}};
            const Place position = {
                {R::in_grid(a, 0, at[0]), R::in_grid(a, 1, at[1]), R::in_grid(a, 2, at[2])}};
            cells[z][x] = R::template update<Stage>(
                a, a.step, position, at[0] < a.extent[0] && at[2] < a.extent[2], read);
        }
    }

    HL_EACH(
        f, Plan::fields, if constexpr (Plan::reach(Stage, f).assigned) {
            using T = typename R::template Type<f>;
            HIPLET_UNROLL
            for (int z = 0; z < planes; z++) {
                if (!a.out[f] || (!Clear && first[0] + z >= a.extent[0])) break;
                T *to =
                    R::template output<f>(a) + flat(a.extent, {{first[0] + z, first[1], first[2]}});
                Pack<T, width> own;
                HIPLET_UNROLL
                for (int x = 0; x < width; x++) {
                    own.at[x] = Plan::template of<f>(cells[z][x]);
                    if (!Plan::aligned && first[2] + x < a.extent[2]) to[x] = own.at[x];
                }
                if (Plan::aligned) store_pack<Column<Plan, Stage>::kept>(to, own);
            }
        });
}

template <class Plan, int Stage>
HIPLET_FN void update_anywhere(const hl_step_args &a, Place first, const Beside<Plan> &xs,
                               Column<Plan, Stage> &column) {
    constexpr bool worth_two_bodies =
        Plan::width > 1 && Plan::ndim > 1 && Plan::radius * Plan::ndim > 2;
    if constexpr (worth_two_bodies)
        if (Lookup<Plan, HL_PLANES, Plan::planes>::is_clear(a, first[0]) &&
            Lookup<Plan, HL_ROWS, 1>::is_clear(a, first[1]))
            return update_cells<Plan, Stage, true>(a, first, xs, column);
    update_cells<Plan, Stage, false>(a, first, xs, column);
}

// A block takes `rows` rows, and as many lanes as that leaves it threads for. A thread with one
// plane at a time may go down a column of them.
template <class Plan, int Stage> HIPLET_FN void direct(const hl_step_args &a) {
    constexpr int lanes = HL_DIRECT_BLOCK / Plan::rows;
    const u32 across = u32(a.units[2]), bands = u32(a.units[1]);
    for (u32 unit = blockIdx.x; unit < a.units[0] * bands * across; unit += gridDim.x)
        for (int thread : block_range<int>(HL_DIRECT_BLOCK)) {
            Place first = {{i64(unit / across / bands) * Plan::planes * Plan::column_planes,
                            i64(unit / across % bands) * Plan::rows + thread / lanes,
                            (i64(unit % across) * lanes + thread % lanes) * Plan::width}};
            if (first[1] >= a.extent[1] || first[2] >= a.extent[2]) continue;
            Column<Plan, Stage> column = {};
            const Beside<Plan> xs(a, first[2]);
            const Lookup<Plan, HL_PLANES, 1> zs(a, first[0]);
            HIPLET_UNROLL
            for (int z = -column.below; z < column.above; z++)
                column.advance(a, first, zs[z].offset);
            HIPLET_ROLLED
            for (int done = 0; done < Plan::column_planes && first[0] < a.extent[0];
                 done++, first[0] += Plan::planes)
                update_anywhere<Plan, Stage>(a, first, xs, column);
        }
}

// One block: the sources and probes of a step that has been written to `out`.
template <class Plan> HIPLET_FN void points(const hl_step_args &a) {
    using R = Rules<Plan>;
    const auto cell = [&](auto field, Place at) {
        using T = typename R::template Type<decltype(field)::value>;
        const bool inside = u64(at[0]) < u64(a.extent[0]) && u64(at[1]) < u64(a.extent[1]) &&
                            u64(at[2]) < u64(a.extent[2]);
        return inside ? static_cast<T *>(a.out[field.value]) + flat(a.extent, at) : nullptr;
    };
    R::inject(a, a.step, cell);
    __syncthreads();
    R::record(a, a.step, cell);
}

} // namespace hiplet::stencil

#endif
