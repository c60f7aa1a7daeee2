// One sub-step straight from memory, for any rule on any grid. A thread takes a short column of
// cells, down the planes. The rule's reads are plain loads: the compiler merges those that repeat
// within a column, and the L1 cache serves the rest. With a column of one this is the plain kernel.
#ifndef HL_STENCIL_DIRECT_HPP
#define HL_STENCIL_DIRECT_HPP

#include "stencil/faces.hpp"
#include "stencil/points.hpp"
#include "stencil/rule.hpp"

namespace hiplet::stencil {

// Where a column's reads of one component go along one axis, counted from its first cell. Unless
// the column is known to be `Clear` of the faces, that takes some work, which is done once for
// each. Where rows are so short that many waves meet their ends, a column need only be clear along
// the other axes, and always looks up its lanes.
template <class Plan, int Stage, int C, int Axis, int Cells, bool Clear> class Lookup {
    using F = Fields<Plan>;
    using Index = IndexOf<Plan>;
    using Place = PlaceOf<Plan>;
    static constexpr int below = Plan::reach(Stage, C).below[Axis],
                         above = Plan::reach(Stage, C).above[Axis];
    static constexpr bool is_clear = (Clear && !(Axis == HL_LANES && Plan::looks_up_lanes)) ||
                                     below + above == 0,
                          is_tabled = !is_clear && !Plan::is_dynamic && below + above <= 32;

  public:
    struct Entry {
        Index offset; // in elements
        Crossing<Plan, C> crossing;
    };

    HIPLET_FN Lookup(const F &fields, Place first, Place position)
        : first(first[Axis]), length(Index(fields.extent(Axis))),
          stride(Index(fields.template stride<C>(Axis))),
          grid(Span::around(position[Axis], fields.shape(Axis))) {
        if constexpr (is_tabled)
            HL_FOR (i, -below, Cells + above) table[below + i] = find(i);
    }

    HIPLET_FN Entry operator[](int i) const {
        if constexpr (is_clear)
            return {i * stride};
        else if constexpr (is_tabled)
            return table[below + i];
        else
            return find(i);
    }

  private:
    Index first, length, stride;
    Span grid;
    Entry table[is_tabled ? below + Cells + above : 1];

    HIPLET_FN Entry find(int i) const {
        Entry entry = {i};
        if (i >= 0 && i < Cells) return {i * stride};
        const int at = redirect<Axis>(entry.crossing, grid, i);
        constexpr bool is_cut = Plan::is_slab && Axis == F::first_axis;
        constexpr bool may_leave_box = Plan::wraps(Axis, 0) || Plan::wraps(Axis, 1) || is_cut;
        const Span box = Span::around(first, length);

        // A slab's rim may hold the grid's other end, whose face turns a read round.
        const bool goes_down = (is_cut ? at : i) < 0;
        entry.offset = stride * (!may_leave_box  ? at
                                 : Plan::is_tiny ? modulo(first + at, length) - first
                                 : goes_down     ? at + (at < box.low ? length : 0)
                                                 : at - (at >= box.high ? length : 0));
        return entry;
    }
};

template <class Plan, int Stage, int Cells, bool Clear> struct Reader {
    using Place = PlaceOf<Plan>;

    // For reads that meet no face. Lookups would fold to the same, but take long to compile.
    template <int C> struct Straight {
        const typename Fields<Plan>::template Type<C> *own;
        IndexOf<Plan> plane, row, lane; // strides

        HIPLET_FN Straight(const Fields<Plan> &fields, Place first, Place)
            : plane(fields.template stride<C>(HL_PLANES)), row(fields.template stride<C>(HL_ROWS)),
              lane(fields.template stride<C>(HL_LANES)) {
            own =
                fields.template input<C>() + (first[0] * plane + first[1] * row + first[2] * lane);
        }

        HIPLET_FN auto read(const Fields<Plan> &, int z, int y, int x) const {
            return +(own + (z * plane + y * row))[x * lane];
        }
    };

    template <int C> struct Redirected {
        template <int Axis> using Along = Lookup<Plan, Stage, C, Axis, Axis ? 1 : Cells, Clear>;
        const typename Fields<Plan>::template Type<C> *own;
        Along<HL_PLANES> planes;
        Along<HL_ROWS> rows;
        Along<HL_LANES> lanes;

        HIPLET_FN Redirected(const Fields<Plan> &fields, Place first, Place position)
            : own(fields.template input<C>() + fields.template index<C>(first)),
              planes(fields, first, position), rows(fields, first, position),
              lanes(fields, first, position) {}

        HIPLET_FN auto read(const Fields<Plan> &fields, int z, int y, int x) const {
            const auto plane = planes[z];
            const auto row = rows[y];
            const auto lane = lanes[x];
            const auto *start = own + (plane.offset + row.offset);
            return plane.crossing.then(row.crossing)
                .then(lane.crossing)
                .correct(fields, start[lane.offset]);
        }
    };

    template <int C>
    static constexpr bool is_straight = (Clear && !Plan::looks_up_lanes) ||
                                        !Fields<Plan>::looks_around(Stage, C);
    template <int C> using Of = Choose<is_straight<C>, Straight<C>, Redirected<C>>;
};

template <class Plan, int Stage> HIPLET_FN constexpr int cells_of_a_thread(int axis) {
    const bool is_capped = axis == HL_PLANES && Plan::has_region(Stage);
    return is_capped ? lesser(Plan::cells(axis), HL_REGION_COLUMN) : Plan::cells(axis);
}

template <class Plan, int Stage> struct Direct {
    using F = Fields<Plan>;
    using Index = IndexOf<Plan>;
    using Place = PlaceOf<Plan>;
    static constexpr int column = cells_of_a_thread<Plan, Stage>(HL_PLANES);

    const F &fields;

    // Whether `count` cells from `at` on read nothing outside the box or across a face.
    template <int Axis> HIPLET_FN bool is_clear(Index at, int count) const {
        constexpr int below = Plan::stage_reach(Stage, false, Axis),
                      above = Plan::stage_reach(Stage, true, Axis);
        const Index from = at - below, to = at + count + above;
        return !(below + above || Plan::is_slab) ||
               (lesser(from, from + fields.origin(Axis)) >= 0 &&
                to <= lesser(fields.extent(Axis), fields.shape(Axis) - fields.origin(Axis)));
    }

    // Updates a column, and stores its cells from number `skipped` to number `end`.
    template <int Cells, bool Clear>
    HIPLET_FN void update_column(Place first, int skipped = 0, int end = Cells) const {
        const auto position_of = [&](int axis, Index at) {
            return Plan::is_slab && !Clear && axis == F::first_axis ? fields.in_grid(axis, at)
                                                                    : fields.origin(axis) + at;
        };
        const Place position = {{position_of(0, first[0]), first[1], position_of(2, first[2])}};
        const Tuple<Reader<Plan, Stage, Cells, Clear>::template Of, Plan::components> readers(
            ForEach(), fields, first, position);

        // No store comes between the loads, so the compiler knows that the repeated ones agree.
        typename Plan::Cell cells[Cells];
        Saves<Plan> saves[Cells] = {};
        HL_REPEAT (z, Cells) {
            const auto read = [&](auto component, Offset d) HL_INLINE {
                return get<decltype(component)::value>(readers).read(fields, z + d[0], d[1], d[2]);
            };
            cells[z] =
                update<Stage>(fields, 0, {{position_of(0, first[0] + z), position[1], position[2]}},
                              z >= skipped && z<end, read, Cells> 1 ? &saves[z] : nullptr);
        }

        if constexpr (Plan::uses_tapes && !Plan::is_adjoint)
            HL_FOR (z, 0, Cells) saves[z].write();
        HL_EACH(c, Plan::components, {
            if constexpr (Plan::reach(Stage, c).assigned) {
                auto *own = fields.template output<c>() + fields.template index<c>(first);
                const Index stride = fields.template stride<c>(HL_PLANES);
                HL_FOR (z, 0, Cells) {
                    const auto value = +Plan::template of<c>(cells[z]);
                    if (fields.template is_wanted<c>() && z >= skipped && z < end)
                        F::template store<c>(own + z * stride, &value);
                }
            }
        });
    }

    // A column at the end of the box moves back, and leaves its first cells to the one before.
    HIPLET_FN void update_on_gpu(Place first, Place limit) const {
        const bool inside = first[0] < limit[0] && first[1] < limit[1] && first[2] < limit[2];
        const int skipped = column > 1 ? int(greater(first[0] + column - fields.extent(0), 0)) : 0;
        first[0] -= skipped;
        const int end = column > 1 && Plan::has_region(Stage)
                            ? int(lesser(limit[0] - first[0], column))
                            : column;
        const bool clear = is_clear<HL_PLANES>(first[0], column) & is_clear<HL_ROWS>(first[1], 1) &
                           (Plan::looks_up_lanes || is_clear<HL_LANES>(first[2], 1));
        const bool meets_face = Lanes::all().any(inside && !clear);
        if (!inside) return;
        if (!meets_face) return update_column<column, true>(first, skipped, end);

        // A second copy of a heavy rule for each cell would take too long to compile.
        if constexpr (Plan::is_heavy) {
            HIPLET_ROLLED
            for (int z = skipped; z < end; z++)
                update_column<1, false>({{first[0] + z, first[1], first[2]}});
        } else {
            update_column<column, false>(first, skipped, end);
        }
    }

    // The middle of a row is one loop, which vectorises.
    HIPLET_FN void update_on_cpu(Place at, Index end) const {
        constexpr int below = Plan::stage_reach(Stage, false, HL_LANES),
                      above = Plan::stage_reach(Stage, true, HL_LANES);
        const Index from = greater(-fields.origin(2), 0) + below,
                    to = lesser(end, lesser(fields.extent(2), fields.shape(2) - fields.origin(2)) -
                                         above);
        const bool clear = is_clear<HL_PLANES>(at[0], 1) && is_clear<HL_ROWS>(at[1], 1);
        for (; at[2] < end; at[2]++) {
            if (clear && at[2] >= from && at[2] < to) {
                HIPLET_INDEPENDENT
                for (Index x = at[2]; x < to; x++) update_column<1, true>({{at[0], at[1], x}});
                at[2] = to - 1;
            } else {
                update_column<1, false>(at);
            }
        }
    }
};

// Calls visit(fields, first, limit) with each thread's first cell and the end of its box. On the
// CPU it is called for each row of a block, with the end of that row's part.
template <class Plan, int Stage, class Visit>
HIPLET_FN void share_out(const Arguments<Plan> &a, Visit visit) {
    using Index = IndexOf<Plan>;
    Fields<Plan> fields = {a};
    fields.begin();
    PlaceOf<Plan> first = {}, limit = {{fields.extent(0), fields.extent(1), fields.extent(2)}};
    Triple<u32> block = {{blockIdx.z, blockIdx.y, blockIdx.x}};
    Offset bits = {{0, Plan::thread_bits(HL_ROWS), Plan::thread_bits(HL_LANES)}};
    if constexpr (Plan::has_region(Stage) || Plan::is_flat) {
        hl_extent part = a.whole;
        const u32 number = a.first_block + blockIdx.x;
        if (Plan::has_region(Stage) && a.part_count) {
            u32 i = 0;
            HIPLET_ROLLED
            while (i + 1 < a.part_count && a.parts[i + 1].first_block <= number) i++;
            part = a.parts[i];
        }
        Digits digits = {number - part.first_block};
        HL_FOR (i, 0, 3) {
            block[2 - i] = i < 2 ? digits.next(part.blocks[2 - i]) : digits.rest;
            first[i] = Index(part.from[i]);
            limit[i] = Index(part.to[i]);
        }
        bits = {{0, part.row_bits, part.lane_bits}};
        if (Plan::is_batch) fields.member = block[0] / part.blocks[0];
        if (Plan::is_batch) block[0] %= part.blocks[0];
    } else {
        if (a.goes_backwards)
            block = {
                {gridDim.z - 1 - block[0], gridDim.y - 1 - block[1], gridDim.x - 1 - block[2]}};
        if (Plan::is_batch) fields.member = block[0] / a.whole.blocks[0];
        if (Plan::is_batch) block[0] %= a.whole.blocks[0];
    }
    bits[0] = HL_DIRECT_BITS - bits[1] - bits[2];

    const Triple<u32> thread = {{threadIdx.x >> (bits[1] + bits[2]),
                                 threadIdx.x >> bits[2] & ((1 << bits[1]) - 1),
                                 threadIdx.x & ((1 << bits[2]) - 1)}};
    HL_FOR (axis, 0, 3) {
        if (!fields.exists(axis)) continue;
        const int cells = cells_of_a_thread<Plan, Stage>(axis);
        first[axis] += ((Index(block[axis]) << bits[axis]) + Index(thread[axis])) * cells;
        if (serial) limit[axis] = lesser(first[axis] + (cells << bits[axis]), limit[axis]);
    }
    if constexpr (serial) {
        for (Index z = first[0]; z < limit[0]; z++)
            for (Index y = first[1]; y < limit[1]; y++)
                visit(fields, PlaceOf<Plan>{{z, y, first[2]}}, limit);
    } else {
        visit(fields, first, limit);
    }
}

template <class Plan, int Stage> HIPLET_FN void direct(const Arguments<Plan> &a) {
    share_out<Plan, Stage>(
        a, [](const Fields<Plan> &fields, PlaceOf<Plan> first, PlaceOf<Plan> limit) HL_INLINE {
            if constexpr (serial)
                Direct<Plan, Stage>{fields}.update_on_cpu(first, limit[2]);
            else
                Direct<Plan, Stage>{fields}.update_on_gpu(first, limit);
        });
}

template <class Plan, int C>
HIPLET_FN void copy_cells(const Fields<Plan> &fields, PlaceOf<Plan> first, PlaceOf<Plan> limit) {
    for (auto z = first[0]; z < limit[0]; z++)
        for (auto x = first[2]; x < limit[2]; x++) {
            const auto at = fields.template index<C>({{z, first[1], x}});
            fields.template output<C>()[at] = fields.template input<C>()[at];
        }
}

// After a region's sub-step, brings the cells that could not be updated in place from `in` to
// `out`.
template <class Plan, int Stage> HIPLET_FN void copy_back(const Arguments<Plan> &a) {
    share_out<Plan, Stage>(a, [](const Fields<Plan> &fields, PlaceOf<Plan> first,
                                 PlaceOf<Plan> limit) {
        limit[0] = lesser(first[0] + cells_of_a_thread<Plan, Stage>(HL_PLANES), limit[0]);
        if (!serial) limit[2] = first[1] < limit[1] ? lesser(first[2] + 1, limit[2]) : 0;
        HL_EACH(c, Plan::components, {
            if constexpr (Plan::reach(Stage, c).assigned && Fields<Plan>::looks_around(Stage, c))
                copy_cells<Plan, c>(fields, first, limit);
        });
    });
}

} // namespace hiplet::stencil

#endif
