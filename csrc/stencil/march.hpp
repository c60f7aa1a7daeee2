// Many steps in registers, as a block marches down a column of tiles. Each level, which is one
// sub-step of one step, keeps the last few planes of its input in a window, and hands each plane
// that it finishes to the next level. Columns overlap by the rims that the levels leave invalid, so
// blocks never wait for each other.
//
// A block of one wave, on a strip of a 2-D grid, exchanges by shuffles. Any other has a frame.
#ifndef HL_STENCIL_MARCH_HPP
#define HL_STENCIL_MARCH_HPP

#include "stencil/column.hpp"
#include "stencil/rule.hpp"

namespace hiplet::stencil {

template <class Plan, bool MayMeetFace> class March : Column<Plan, MayMeetFace> {
    using Base = Column<Plan, MayMeetFace>;
    using Base::block, Base::fields, Base::has_ghost_planes;
    using F = Fields<Plan>;
    using Index = IndexOf<Plan>;
    using Place = PlaceOf<Plan>;
    using B = Block<Plan, MayMeetFace>;
    using L = Levels<Plan>;
    using Plane = typename B::Cells;
    using Loads = typename Base::Loads;
    static constexpr int rows = Plan::cells(HL_ROWS);

    // With nothing ahead, the first level loads its next input, from L2, once it has used the last.
    static constexpr int ahead = Plan::shuffles && MayMeetFace ? 1 : greater(Plan::ahead, 1);
    // How many planes beyond those are on their way to L2. A plane of a 2-D strip is too small for
    // the few that fit in registers to keep the memory busy.
    static constexpr int prefetched = Plan::ndim == 2 && Plan::outgrows_l2 ? 3 : 2 * !Plan::ahead;
    static constexpr int turns = ahead * Plan::unroll; // in a round of the loop
    static constexpr bool reads_unwritten = !Plan::shuffles || Plan::step_ring_bytes;
    static constexpr bool meets_points = MayMeetFace && Plan::has_points;

  public:
    // Produces planes `first` to `last` - 1 of the box.
    HIPLET_FN March(F &fields, Place corner, int first, int last)
        : Base(fields, corner, first - L::lead, last + L::lag), first(first), last(last) {
        if (reads_unwritten) clear_shared_memory<Plan>();
    }

    HIPLET_FN void run() {
        const int begin = first - L::lead, end = last + L::lag;
        Step steps[Plan::steps];
        Loads coming[ahead];
        HL_FOR (k, 0, ahead) this->load_all(coming[k], lesser(begin + k, end - 1));
        HL_FOR (k, 0, Plan::inbox_depth) this->request_all(begin + k, k == 0);
        HL_EACH(c, Plan::components, this->template prime<c>(get<c>(get<0>(steps[0]))););
        if constexpr (meets_points) find_points(begin - L::lag);
        if (reads_unwritten) __syncthreads();

        HIPLET_ROLLED
        for (int round = begin; round < end; round += turns)
            HL_EACH(turn, turns, take_turn(steps, coming[turn % ahead], round + turn););
        if (Plan::inbox_depth) native::await_copies<0>();
    }

  private:
    template <int Stage> struct OfStage { template <int C> using Of = Window<Plan, Stage, C>; };
    template <int Stage> using Windows = Tuple<OfStage<Stage>::template Of, Plan::components>;
    using Step = Tuple<Windows, Plan::stages>;

    const int first, last;
    int next_with_points; // the first plane that has any, of those that a level has yet to finish

    // Every level moves on by a plane, the first of them to z.
    HIPLET_FN void take_turn(Step (&steps)[Plan::steps], Loads &coming, int z) {
        // The last plane is loaded over and over, which costs less than a branch.
        const int end = last + L::lag, later = lesser(z + ahead, end - 1);
        Loads loads = coming;
        if constexpr (Plan::inbox_depth > 0) {
            this->take_all(loads, z);
            this->request_all(z + Plan::inbox_depth, false);
        }
        if (Plan::ahead) this->load_all(coming, later);
        if (prefetched) this->prefetch(lesser(later + prefetched, end - 1));

        Plane plane = {};
        HL_FOR (step, 0, Plan::steps) {
            HL_EACH(stage, Plan::stages, {
                this->template advance<stage>(steps, step, z, loads, plane);
                if (!Plan::ahead && stage == 0 && step == 0) this->load_all(coming, later);
            });
            if constexpr (meets_points) apply_points(plane, step, z);
        }
        if (z - L::lag >= first && z < end)
            HL_EACH(c, Plan::components, {
                if constexpr (F::assignments(c) > 0) this->template store<c>(plane, z - L::lag);
            });
    }

    // Trades a plane for the one that came some turns ago. In between they wait in a ring of shared
    // memory, where each thread has its own places, and so take no registers.
    template <int Stage, int C>
    HIPLET_FN Own<Plan, C> delay(const Own<Plan, C> &plane, int step, int front) const {
        constexpr int depth = Window<Plan, Stage, C>::delay,
                      start = Plan::ring_start(Stage * Plan::components + C);
        constexpr int words = sizeof plane / 4, width = lesser(words & -words, 4);
        using Places = Pack<Pack<u32, width>, words / width>;
        auto *ring = reinterpret_cast<Pack<u32, width> *>(dynamic_shared<char>() + start +
                                                          step * Plan::step_ring_bytes);
        const u32 slot = u32(front - first + L::lead) % depth;
        auto *places = ring + slot * (words / width * Plan::block_threads) + threadIdx.x;
        Places old;
        HL_FOR (i, 0, words / width) {
            old.at[i] = places[i * Plan::block_threads];
            places[i * Plan::block_threads] = bit_cast<Places>(plane).at[i];
        }
        return bit_cast<Own<Plan, C>>(old);
    }

    // Moves a level's window on to plane z.
    template <int Stage, int C>
    HIPLET_FN void feed(Step (&steps)[Plan::steps], int step, int front, int z, const Loads &loads,
                        const Plane &plane) const {
        using W = Window<Plan, Stage, C>;
        W &window = get<C>(get<Stage>(steps[step]));
        if (Stage == 0 && step == 0) {
            window.slide(this->template unpacked<C>(get<C>(loads).own, z + W::reads_above),
                         W::reads_above);
        } else if constexpr (Plan::leader_of(C) >= 0) {
            // What the step before copied is still in the leader's window there.
            const auto &copied = get<Plan::leader_of(C)>(get<0>(steps[step - 1])).own(-W::above);
            HL_OWN_CELLS (unused, y, x) window.own(0).at[0][y][x] = copied.at[0][y][x];
        } else {
            if constexpr (W::delay > 0)
                window.slide(delay<Stage, C>(get<C>(plane), step, front), W::entry);
            else
                window.slide(get<C>(plane), W::entry);
            if constexpr (has_ghost_planes)
                window.fill_incoming_ghost(fields, {block.grid[0].low - z, block.grid[0].high - z});
        }
    }

    // One level's turn, when the first is at plane `front`. Takes a plane, and leaves its own.
    template <int Stage>
    HIPLET_FN void advance(Step (&steps)[Plan::steps], int step, int front, const Loads &loads,
                           Plane &plane) const {
        Windows<Stage> &windows = get<Stage>(steps[step]);
        const bool is_first = Stage == 0 && step == 0;
        const int z = front - L::template reach<true, HL_PLANES, Stage>(step);
        const int round = (front & 1) * Plan::steps + step;

        HL_EACH(c, Plan::components, {
            this->template feed<Stage, c>(steps, step, front, z, loads, plane);
            if (is_first) this->template publish_frame<c>(loads, round, z);
        });

        // Later levels that exchange together with this one have yet to slide their windows.
        if (step % Plan::together == 0)
            block.template exchange<Stage>(
                round, [&](auto component, int later) HL_INLINE -> auto & {
                    constexpr int c = decltype(component)::value;
                    return get<c>(get<Stage>(steps[step + later]))
                        .own(Window<Plan, Stage, c>::exchanged + (later > 0));
                });
        if constexpr (Plan::shuffles) HL_EACH(c, Plan::components, get<c>(windows).shuffle(););
        if (has_ghost_planes && !is_first && z == block.grid[0].low)
            HL_EACH(c, Plan::components, get<c>(windows).fold_low_ghosts(block, round););

        HL_EACH(c, Plan::components, get<c>(plane) = get<c>(windows).own(0););
        update_plane<Stage>(windows, step, z, round, front < last + L::lag, plane);
        HL_EACH(c, Plan::components, get<c>(windows).slide_neighbours(block, round););
    }

    template <int Stage>
    HIPLET_FN void update_plane(Windows<Stage> &windows, int step, int z, int round, bool is_needed,
                                Plane &plane) const {
        const int later = L::template reach<false, HL_PLANES>() -
                          L::template reach<false, HL_PLANES, Stage>(step);
        is_needed &= z >= first - later && (!has_ghost_planes || block.grid[0].holds(z));
        const auto row_counts = [&](int y) {
            return is_needed &&
                   block.is_within(HL_ROWS, y, L::template reach<false, HL_ROWS, Stage>(step),
                                   L::template reach<true, HL_ROWS, Stage>(step));
        };

        // On a strip the levels are one stretch of code, which the compiler interleaves. A 3-D
        // block has whole waves in its rim, which can skip what will be thrown away.
        if constexpr (Plan::ndim == 3) {
            bool any = false;
            HL_FOR (y, 0, rows) any |= row_counts(y);
            if (!any) return;
        }
        HL_OWN_CELLS (unused, y, x) {
            const auto read = [&](auto component, Offset d) HL_INLINE {
                return get<decltype(component)::value>(windows).read(block, round, d[0], y + d[1],
                                                                     x + d[2]);
            };
            const bool counts =
                row_counts(y) &&
                block.is_within(HL_LANES, x, L::template reach<false, HL_LANES, Stage>(step),
                                L::template reach<true, HL_LANES, Stage>(step));
            const Place position = {
                {block.in_grid(0, z), block.in_grid(1, y), block.in_grid(2, x)}};
            const auto next = update<Stage>(fields, step, position, counts, read);
            HL_EACH(c, Plan::components, {
                if constexpr (Plan::reach(Stage, c).assigned)
                    get<c>(plane).at[0][y][x] = Plan::template of<c>(next);
            });
        }
    }

    HIPLET_FN void find_points(int z) {
        const Index clear = Points<Plan>{fields}.clear_planes(block.in_grid(0, z));
        next_with_points = z + int(lesser(clear, 1 << 29));
    }

    HIPLET_FN void apply_points(Plane &plane, int step, int front) {
        const int z = front - L::template reach<true, HL_PLANES>(step);
        if (z < next_with_points) return;
        if (step == Plan::steps - 1) find_points(z + 1);
        if (Points<Plan>{fields}.may_lie_in(block.in_grid(0, z), 1))
            block.apply_points(plane, z, step, [&](Offset cell) {
                return z >= first && z < last && this->stores(cell[1], cell[2]);
            });
    }
};

// A block for each segment of each column. A wave has a second body, with no boundaries and no
// points, for the many strips that meet none. The others take longest, so they go first.
template <class Plan> HIPLET_FN void march(const Arguments<Plan> &a) {
    using L = Levels<Plan>;
    const u32 segments = a.whole.blocks[0], bands = a.whole.blocks[1], columns = a.whole.blocks[2];
    Digits digits = {a.first_block + blockIdx.x};
    u32 segment, band = 0, column, piece = 0, pieces = 1;
    if constexpr (Plan::shuffles) {
        const u32 outer = lesser(columns, HL_OUTER_COLUMNS),
                  in_outer = outer * HL_OUTER_PIECES * segments;
        const u32 number =
            Plan::is_batch ? digits.next(in_outer + (columns - outer) * segments) : digits.rest;
        const bool early = number < in_outer;
        Digits order = {early ? number : number - in_outer};
        column =
            (order.next(early ? outer : columns - outer) + (early ? 0 : outer) + 2 * columns - 2) %
            columns;
        if (early) piece = order.next(pieces = HL_OUTER_PIECES);
        segment = (order.rest + segments - 1) % segments;
    } else {
        column = digits.next(columns);
        band = digits.next(bands);
        segment = digits.next(segments);
    }
    Fields<Plan> fields = {a, Plan::is_batch ? digits.rest : 0};
    fields.begin();

    const int planes = int(fields.extent(0));
    const auto start = [&](u32 s) {
        if (s == 0 || s == segments) return s ? planes : 0;
        return a.margin ? lesser(a.margin + int(s - 1) * a.segment, planes - a.margin)
                        : int(s) * a.segment;
    };
    const int length = start(segment + 1) - start(segment);
    const int first = start(segment) + int(length * piece / pieces),
              last = start(segment) + int(length * (piece + 1) / pieces);
    if (first == last) return;
    using Index = IndexOf<Plan>;
    PlaceOf<Plan> corner = {
        {0, Index(band) * L::template kept<HL_ROWS> - L::template rim<false, HL_ROWS>,
         Index(column) * L::template kept<HL_LANES> - L::template rim<false, HL_LANES>}};
    if constexpr (Plan::stays_inside)
        HL_FOR (axis, HL_ROWS, 3)
            corner[axis] = lesser(corner[axis], fields.extent(axis) - Block<Plan>::size(axis));

    if constexpr (Plan::shuffles) {
        const Index from = first - L::lead - Plan::stage_reach(0, false, HL_PLANES),
                    to = last + L::lag + Plan::stage_reach(0, true, HL_PLANES),
                    origin = fields.origin(0);
        const bool is_inside = lesser(from, from + origin) >= 0 && corner[2] >= 0 &&
                               to <= lesser(fields.extent(0), fields.shape(0) - origin) &&
                               corner[2] + Block<Plan>::size(HL_LANES) <= fields.extent(HL_LANES);
        if (is_inside &&
            !(Plan::has_points && Points<Plan>{fields}.may_lie_in(from + origin, to - from)))
            return March<Plan, false>(fields, corner, first, last).run();
    }
    March<Plan, true>(fields, corner, first, last).run();
}

} // namespace hiplet::stencil

#endif
