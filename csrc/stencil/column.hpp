// A marching thread's traffic with global memory: the planes of its column that it loads for the
// first level, and those that it stores from the last.
#ifndef HL_STENCIL_COLUMN_HPP
#define HL_STENCIL_COLUMN_HPP

#include "stencil/inbox.hpp"
#include "stencil/levels.hpp"
#include "stencil/window.hpp"

namespace hiplet::stencil {

template <class Plan, bool MayMeetFace> class Column {
    using F = Fields<Plan>;
    using B = Block<Plan, MayMeetFace>;
    using L = Levels<Plan>;
    using Plane = typename B::Cells;
    static constexpr int rows = Plan::cells(HL_ROWS), vector = Plan::vector,
                         packs = Plan::cells(HL_LANES) / vector;

  public:
    static constexpr bool has_ghost_planes = MayMeetFace && !Plan::wraps(HL_PLANES, 0);

    // A plane as it comes from memory. Nothing is done to it until it is used, which would wait
    // for the load.
    template <int C> struct Raw { typename F::template Packed<C> at[rows][packs]; };
    template <int C> using FrameOf = Frame<Plan, C>;

    template <int C> struct Load {
        Raw<C> own;
        typename FrameOf<C>::Loaded frame;
    };
    using Loads = Tuple<Load, Plan::components>;

    const F &fields;
    const B block;

    // The first level updates planes `begin` to `end` - 1.
    HIPLET_FN Column(const F &fields, PlaceOf<Plan> corner, int begin, int end)
        : fields(fields), block(fields, corner), begin(begin), end(end) {
        HL_FOR (y, 0, rows) ys[y] = int(block.in_box(HL_ROWS, y));
        HL_FOR (i, 0, packs) xs[i] = int(block.in_box(HL_LANES, i * vector));
        HL_OWN_CELLS (unused, y, x)
            if (x % vector == 0 && keeps(y, x)) kept |= bit_of<Plan>(0, y, x);
        kept = native::kept(kept);
        HL_EACH(c, Plan::components, get<c>(frames).locate(block););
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

    // What the first level needs from memory to update plane z, of the components that have no
    // inbox.
    HIPLET_FN void load_all(Loads &loads, int z) const {
        HL_EACH(c, Plan::components, {
            using First = Window<Plan, 0, c>;
            if constexpr (!Inbox<Plan, c>::exists) {
                get<c>(loads).frame =
                    get<c>(frames).load(this->template input_plane<c>(z + First::exchanged));
                get<c>(loads).own = this->template load_own<c>(z + First::reads_above);
            }
        });
    }

    // The same for the others. The first call also asks for the frames of the planes that prime the
    // window.
    HIPLET_FN void request_all(int z, bool is_first) const {
        HL_EACH(c, Plan::components, {
            using In = Inbox<Plan, c>;
            if constexpr (In::exists) {
                this->template request_own<c>(z);
                HL_FOR (k, is_first ? 0 : In::frame_lead, In::frame_lead + 1)
                    this->template request_frame<c>(z + k);
            }
        });
        native::group_copies();
    }

    // Waits for what was requested for plane z, and reads it. That frees its slots for the next
    // request.
    HIPLET_FN void take_all(Loads &loads, int z) const {
        native::await_copies<Plan::inbox_depth - 1>();
        HL_EACH(c, Plan::components, {
            using In = Inbox<Plan, c>;
            if constexpr (In::exists) {
                HL_FOR (i, 0, rows * packs)
                    get<c>(loads).own.at[i / packs][i % packs] = In::OwnRing::take(turn_of(z), i);
                HL_FOR (i, 0, FrameOf<c>::share)
                    get<c>(loads).frame.at[i] = In::FrameRing::take(turn_of(z), i);
            }
        });
    }

    // Into L2, which costs no registers.
    HIPLET_FN void prefetch(int z) const {
        HL_EACH(c, Plan::components, {
            if constexpr (!Plan::component(c).is_scratch && !Inbox<Plan, c>::exists)
                HL_FOR (y, 0, rows)
                    native::prefetch(native::offset_by(
                        this->template input_plane<c>(z + Window<Plan, 0, c>::reads_above),
                        this->template in_plane<c>(y, 0)));
        });
    }

    // Fills the first level's window with all its loads in flight together.
    template <int C> HIPLET_FN void prime(Window<Plan, 0, C> &window) const {
        using First = Window<Plan, 0, C>;
        Raw<C> raw[First::reads_below + First::reads_above + 1];
        HL_FOR (z, -First::reads_below, First::reads_above)
            raw[First::reads_below + z] = load_own<C>(begin + z);
        HL_FOR (z, -First::reads_below, First::reads_above)
            window.own(z + 1) = unpacked<C>(raw[First::reads_below + z], begin + z);
    }

    template <int C> HIPLET_FN void publish_frame(const Loads &loads, int round, int z) const {
        get<C>(frames).publish(block, round, get<C>(loads).frame,
                               crossing_of<C>(z + Window<Plan, 0, C>::exchanged));
    }

    HIPLET_FN bool stores(int y, int x) const {
        return kept & bit_of<Plan>(0, y, x / vector * vector);
    }

    template <int C> HIPLET_FN void store(const Plane &plane, int z) const {
        if (!fields.template is_wanted<C>()) return;
        auto *to =
            fields.template output<C>() + u64(u32(z)) * u32(fields.template stride<C>(HL_PLANES));
        HL_FOR (y, 0, rows)
            HL_FOR (i, 0, packs)
                if (stores(y, i * vector))
                    F::template store<C>(native::offset_by(to, in_plane<C>(y, i)),
                                         &get<C>(plane).at[0][y][i * vector]);
    }

  private:
    const int begin, end;
    int ys[rows], xs[packs];
    int kept = 0; // a bit for the first cell of each vector that this thread stores
    Tuple<FrameOf, Plan::components> frames;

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

    HIPLET_FN u32 turn_of(int z) const { return z - begin; }

    template <int C> HIPLET_FN void request_own(int z) const {
        const auto *plane = input_plane<C>(lesser(z, end - 1) + Window<Plan, 0, C>::reads_above);
        Inbox<Plan, C>::OwnRing::request(turn_of(z), [&](int i) {
            return native::offset_by(plane, in_plane<C>(i / packs, i % packs));
        });
    }

    template <int C> HIPLET_FN void request_frame(int z) const {
        const auto *plane = input_plane<C>(lesser(z, end - 1) + Window<Plan, 0, C>::exchanged);
        Inbox<Plan, C>::FrameRing::request(turn_of(z),
                                           [&](int i) { return get<C>(frames).source(plane, i); });
    }

    HIPLET_FN bool keeps(int y, int x) const {
        return block.keeps(HL_ROWS, y, L::template rim<false, HL_ROWS>,
                           L::template rim<true, HL_ROWS>) &&
               block.keeps(HL_LANES, x, L::template rim<false, HL_LANES>,
                           L::template rim<true, HL_LANES>);
    }
};

} // namespace hiplet::stencil

#endif
