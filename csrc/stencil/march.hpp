// Many steps in registers, as a block marches down a column of tiles. Each level, which is one
// sub-step of one step, keeps the last few planes of its input in a window, and hands each plane
// that it finishes to the next level. Columns overlap by the rims that the levels leave invalid, so
// blocks never wait for each other.
//
// A block of one wave, on a strip of a 2-D grid, exchanges by shuffles. Any other has a frame.
#ifndef HL_STENCIL_MARCH_HPP
#define HL_STENCIL_MARCH_HPP

#include "stencil/frame.hpp"
#include "stencil/rule.hpp"
#include "stencil/window.hpp"

namespace hiplet::stencil {

template <class Plan> struct Levels {
    using F = Fields<Plan>;
    using Index = IndexOf<Plan>;
    using Place = PlaceOf<Plan>;

    HIPLET_FN static constexpr int sum(bool above, int axis, int stages) {
        int all = 0;
        for (int stage = 0; stage < stages; stage++)
            all += Plan::level_reach(stage * 6 + above * 3 + axis);
        return all;
    }

    // How far the levels up to and including one reach. Steps are numbers that unrolling makes
    // constant, not template arguments, which would have the compiler instantiate the rule for
    // each.
    template <bool Above, int Axis, int Stage = Plan::stages - 1>
    HIPLET_FN static constexpr int reach(int step = Plan::steps - 1) {
        constexpr int each_step = sum(Above, Axis, Plan::stages),
                      so_far = sum(Above, Axis, Stage + 1);
        constexpr int spared = Axis == HL_PLANES || Plan::is_framed ? sum(Above, Axis, 1) : 0;
        return step * each_step + so_far - spared;
    }

    // Whole vectors are given up at the sides, so that loads and stores stay aligned.
    template <bool Above, int Axis>
    static constexpr int rim = round_up(reach<Above, Axis>(), Axis == HL_LANES ? Plan::vector : 1);
    template <int Axis>
    static constexpr int kept = Block<Plan>::size(Axis) - rim<false, Axis> - rim<true, Axis>;

    // The first level begins this far before the planes that the block produces, and ends `lag`
    // after.
    static constexpr int lead = reach<false, HL_PLANES>() + Plan::remembered_planes,
                         lag = reach<true, HL_PLANES>();
};

template <class Plan, bool MayMeetFace> class March {
    using F = Fields<Plan>;
    using Index = IndexOf<Plan>;
    using Place = PlaceOf<Plan>;
    using B = Block<Plan, MayMeetFace>;
    using L = Levels<Plan>;
    using Plane = typename B::Cells;
    static constexpr int rows = Plan::cells(HL_ROWS), vector = Plan::vector,
                         packs = Plan::cells(HL_LANES) / vector;

    // With nothing ahead, the first level loads its next input, from L2, once it has used the last.
    static constexpr int ahead = Plan::shuffles && MayMeetFace ? 1 : greater(Plan::ahead, 1);
    // How many planes beyond those are on their way to L2. A plane of a 2-D strip is too small for
    // the few that fit in registers to keep the memory busy.
    static constexpr int prefetched = Plan::ndim == 2 && Plan::outgrows_l2 ? 3 : 2 * !Plan::ahead;
    static constexpr int turns = ahead * Plan::unroll; // in a round of the loop
    static constexpr bool has_ghost_planes = MayMeetFace && !Plan::wraps(HL_PLANES, 0);
    static constexpr bool reads_unwritten = !Plan::shuffles || Plan::step_ring_bytes;
    static constexpr bool meets_points = MayMeetFace && Plan::has_points;

  public:
    // Produces planes `first` to `last` - 1 of the box.
    HIPLET_FN March(F &fields, Place corner, int first, int last)
        : fields(fields), block(fields, corner), first(first), last(last) {
        if (reads_unwritten) clear_shared_memory<Plan>();
        HL_FOR (y, 0, rows) ys[y] = int(block.in_box(HL_ROWS, y));
        HL_FOR (i, 0, packs) xs[i] = int(block.in_box(HL_LANES, i * vector));
        HL_OWN_CELLS (unused, y, x)
            if (x % vector == 0 && keeps(y, x)) kept |= bit_of<Plan>(0, y, x);
        kept = native::kept(kept);
        HL_EACH(c, Plan::components, get<c>(frames).locate(block););
    }

    HIPLET_FN void run() {
        const int begin = first - L::lead, end = last + L::lag;
        Step steps[Plan::steps];
        Loads coming[ahead];
        HL_FOR (k, 0, ahead) load_all(coming[k], lesser(begin + k, end - 1));
        HL_EACH(c, Plan::components, this->template prime<c>(get<c>(get<0>(steps[0])), begin););
        if constexpr (meets_points) find_points(begin - L::lag);
        if (reads_unwritten) __syncthreads();

        HIPLET_ROLLED
        for (int round = begin; round < end; round += turns)
            HL_EACH(turn, turns, take_turn(steps, coming[turn % ahead], round + turn););
    }

  private:
    template <int Stage> struct OfStage { template <int C> using Of = Window<Plan, Stage, C>; };
    template <int Stage> using Windows = Tuple<OfStage<Stage>::template Of, Plan::components>;
    using Step = Tuple<Windows, Plan::stages>;

    // A plane as it comes from memory. Nothing is done to it until it is used, which would wait
    // for the load.
    template <int C> struct Raw { typename F::template Packed<C> at[rows][packs]; };
    template <int C> using FrameOf = Frame<Plan, C>;

    template <int C> struct Load {
        Raw<C> own;
        typename FrameOf<C>::Loaded frame;
    };
    using Loads = Tuple<Load, Plan::components>;

    F &fields;
    const B block;
    const int first, last;
    int ys[rows], xs[packs];
    int kept = 0;         // a bit for the first cell of each vector that this thread stores
    int next_with_points; // the first plane that has any, of those that a level has yet to finish
    Tuple<FrameOf, Plan::components> frames;

    // Every level moves on by a plane, the first of them to z.
    HIPLET_FN void take_turn(Step (&steps)[Plan::steps], Loads &coming, int z) {
        // The last plane is loaded over and over, which costs less than a branch.
        const int end = last + L::lag, later = lesser(z + ahead, end - 1);
        const Loads loads = coming;
        if (Plan::ahead) load_all(coming, later);
        if (prefetched) prefetch(lesser(later + prefetched, end - 1));

        Plane plane = {};
        HL_FOR (step, 0, Plan::steps) {
            HL_EACH(stage, Plan::stages, {
                this->template advance<stage>(steps, step, z, loads, plane);
                if (!Plan::ahead && stage == 0 && step == 0) load_all(coming, later);
            });
            if constexpr (meets_points) apply_points(plane, step, z);
        }
        if (z - L::lag >= first && z < end)
            HL_EACH(c, Plan::components, {
                if constexpr (F::assignments(c) > 0) this->template store<c>(plane, z - L::lag);
            });
    }

    template <int C> HIPLET_FN Crossing<Plan, C> crossing_of(int z) const {
        Crossing<Plan, C> crossing;
        if (has_ghost_planes) crossing.template cross<HL_PLANES>(block.grid[0], z);
        return crossing;
    }

    // The first level has no ghost planes to fill, since it can load their images.
    template <int C> HIPLET_FN auto *input_plane(int z) const {
        const int planes = int(fields.extent(HL_PLANES));
        constexpr bool is_folded = has_ghost_planes && folds<Plan>(C, HL_PLANES);
        if (is_folded) z = Crossing<Plan, C>().template cross<HL_PLANES>(block.grid[0], z);
        if (MayMeetFace && !has_ghost_planes) z += z < 0 ? planes : z < planes ? 0 : -planes;
        if (MayMeetFace) z = clamp(z, 0, planes - 1);
        return fields.template input<C>() + u64(u32(z)) * u32(fields.template stride<C>(HL_PLANES));
    }

    template <int C> HIPLET_FN int in_plane(int y, int pack) const {
        return native::kept(ys[y] * int(fields.template stride<C>(HL_ROWS)) +
                            xs[pack] * int(fields.template stride<C>(HL_LANES)));
    }

    // A frame is loaded some turns after its neighbours' own cells, which L2 still has only if the
    // other fields have not pushed them out. Short rows share too many of their sectors for that.
    template <int C> HIPLET_FN static constexpr bool is_read_once() {
        constexpr int row_bytes = B::size(HL_LANES) * sizeof(typename F::template Type<C>);
        return Plan::ndim == 3 && Plan::stays_inside && Plan::outgrows_l2 && row_bytes >= 256 &&
               !F::looks_around(0, C, HL_ROWS) && !Plan::component(C).lacks;
    }

    template <int C> HIPLET_FN Raw<C> load_own(int z) const {
        const auto *plane = input_plane<C>(z);
        Raw<C> raw;
        HL_FOR (y, 0, rows)
            HL_FOR (i, 0, packs)
                raw.at[y][i] = F::template load<C, is_read_once<C>()>(
                    native::offset_by(plane, in_plane<C>(y, i)));
        return raw;
    }

    template <int C> HIPLET_FN Own<Plan, C> unpacked(const Raw<C> &raw, int z) const {
        Own<Plan, C> own;
        HL_OWN_CELLS (unused, y, x) own.at[0][y][x] = raw.at[y][x / vector].at[x % vector];
        using First = Window<Plan, 0, C>;
        if (has_ghost_planes && First::reads_below + First::reads_above && !block.grid[0].holds(z))
            HL_OWN_CELLS (unused, y, x)
                own.at[0][y][x] = crossing_of<C>(z).correct(fields, own.at[0][y][x]);
        return own;
    }

    // What the first level needs from memory to update plane z.
    HIPLET_FN void load_all(Loads &loads, int z) const {
        HL_EACH(c, Plan::components, {
            using First = Window<Plan, 0, c>;
            get<c>(loads).frame =
                get<c>(frames).load(this->template input_plane<c>(z + First::exchanged));
            get<c>(loads).own = this->template load_own<c>(z + First::reads_above);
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

    // Into L2, which costs no registers.
    HIPLET_FN void prefetch(int z) const {
        HL_EACH(c, Plan::components, {
            if constexpr (!Plan::component(c).is_scratch)
                HL_FOR (y, 0, rows)
                    native::prefetch(native::offset_by(
                        this->template input_plane<c>(z + Window<Plan, 0, c>::reads_above),
                        this->template in_plane<c>(y, 0)));
        });
    }

    // Fills the first level's window with all its loads in flight together.
    template <int C> HIPLET_FN void prime(Window<Plan, 0, C> &window, int begin) const {
        using First = Window<Plan, 0, C>;
        Raw<C> raw[First::reads_below + First::reads_above + 1];
        HL_FOR (z, -First::reads_below, First::reads_above)
            raw[First::reads_below + z] = load_own<C>(begin + z);
        HL_FOR (z, -First::reads_below, First::reads_above)
            window.own(z + 1) = unpacked<C>(raw[First::reads_below + z], begin + z);
    }

    HIPLET_FN bool keeps(int y, int x) const {
        return block.keeps(HL_ROWS, y, L::template rim<false, HL_ROWS>,
                           L::template rim<true, HL_ROWS>) &&
               block.keeps(HL_LANES, x, L::template rim<false, HL_LANES>,
                           L::template rim<true, HL_LANES>);
    }

    template <int C> HIPLET_FN void store(const Plane &plane, int z) const {
        if (!fields.template is_wanted<C>()) return;
        auto *to =
            fields.template output<C>() + u64(u32(z)) * u32(fields.template stride<C>(HL_PLANES));
        HL_FOR (y, 0, rows)
            HL_FOR (i, 0, packs)
                if (kept & bit_of<Plan>(0, y, i * vector))
                    F::template store<C>(native::offset_by(to, in_plane<C>(y, i)),
                                         &get<C>(plane).at[0][y][i * vector]);
    }

    // Moves a level's window on to plane z.
    template <int Stage, int C>
    HIPLET_FN void feed(Step (&steps)[Plan::steps], int step, int front, int z, const Load<C> &load,
                        const Plane &plane) const {
        using W = Window<Plan, Stage, C>;
        W &window = get<C>(get<Stage>(steps[step]));
        if (Stage == 0 && step == 0) {
            window.slide(unpacked<C>(load.own, z + W::reads_above), W::reads_above);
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
            this->template feed<Stage, c>(steps, step, front, z, get<c>(loads), plane);
            if (is_first)
                get<c>(frames).publish(
                    block, round, get<c>(loads).frame,
                    this->template crossing_of<c>(z + Window<Plan, 0, c>::exchanged));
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
                return z >= first && z < last &&
                       kept & bit_of<Plan>(0, cell[1], cell[2] / vector * vector);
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
