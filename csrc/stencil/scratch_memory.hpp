// A tile and its halo, as they pass through a ring of planes in a CPU core's own memory: where its
// cells are, and which of them a level needs. What is read only in its own cell is not copied
// there, and the last level writes to the output.
#ifndef HL_STENCIL_SCRATCH_MEMORY_HPP
#define HL_STENCIL_SCRATCH_MEMORY_HPP

#include "stencil/faces.hpp"

// One copy for all its callers, and none specialised for their constants.
#ifdef __clang__
#define HL_ONE_COPY HIPLET_COLD
#else
#define HL_ONE_COPY HIPLET_COLD __attribute__((noclone))
#endif

namespace hiplet::stencil {

template <class, class> constexpr bool are_same = false;
template <class T> constexpr bool are_same<T, T> = true;

// GCC would make a memcpy of narrower vectors, or of a call.
template <int Bytes> HIPLET_FN void copy_bytes(void *to, const void *from) {
    typedef char Vector __attribute__((vector_size(32), aligned(1)));
    HL_FOR (i, 0, Bytes / 32) static_cast<Vector *>(to)[i] = static_cast<const Vector *>(from)[i];
}

template <class Index> struct Box {
    using Place = Triple<Index>;
    Place from, to;

    // Calls visit(place, most), which deals with 1 to `most` cells of a row and says how many.
    template <class Visit> HIPLET_FN void each_run(Visit visit) const {
        for (Index z = from[0]; z < to[0]; z++) each_run_in(z, visit);
    }
    template <class Visit> HIPLET_FN void each_run_in(Index z, Visit visit) const {
        for (Index y = from[1]; y < to[1]; y++)
            for (Index x = from[2]; x < to[2];) x += visit(Place{{z, y, x}}, int(to[2] - x));
    }

    HIPLET_FN bool holds(Place at) const {
        return at[0] >= from[0] && at[0] < to[0] && at[1] >= from[1] && at[1] < to[1] &&
               at[2] >= from[2] && at[2] < to[2];
    }
};

template <class Plan> struct ScratchMemory {
    using F = Fields<Plan>;
    using Index = IndexOf<Plan>;
    using Place = PlaceOf<Plan>;
    using Region = Box<Index>;
    template <int C> using Type = typename F::template Type<C>;

    // A row of the tile starts a line: the fewest cells that fill whole cache lines in every field.
    static constexpr int line = Plan::line_cells, row = Plan::row_cells;

    const F &fields;
    char *memory;
    Place first;
    bool crosses_seam; // some level's rows go round the end of the box
    Index head;        // the ring holds the planes before this one,
    int head_slot;     // whose place in it this is
    Index front;       // the present level's sweep ends before this plane
    int step;

    HIPLET_FN void begin() {
        step = 0;
        const Region widest = needed<1>();
        crosses_seam = widest.from[2] < 0 || widest.to[2] > fields.extent(2);
        head = widest.from[0] + Plan::lag(0);
        head_slot = 0;
    }

    HIPLET_FN void begin_sweep() {
        const hl_ring &ring = fields.a.ring;
        front = head += ring.sweep;
        head_slot += ring.sweep - (head_slot + ring.sweep >= ring.planes ? ring.planes : 0);
        step = 0;
    }

    HIPLET_FN int plane_start(Index z) const {
        const int slot = head_slot - int(head - z);
        return (slot < 0 ? slot + fields.a.ring.planes : slot) * fields.a.ring.plane;
    }

    HIPLET_FN int offset_of(Place at) const {
        return plane_start(at[0]) + int(at[1] - first[1]) * row + int(at[2] - first[2]);
    }

    // The ring that holds a component before a sub-step. One that is assigned while its neighbours
    // are read changes over between two, and the one that it leaves is its follower's new value.
    template <int C, int Stage> HIPLET_FN Type<C> *ring() const {
        constexpr int owner = Plan::trails(C) ? Plan::reach(0, C).leader : C;
        constexpr int each_step = moves(owner, Plan::stages), so_far = moves(owner, Stage);
        constexpr i64 bytes_before = Plan::bytes_before(owner);
        const hl_ring &all = fields.a.ring;
        const int copy = (step * each_step + so_far + (owner != C)) & 1;
        return reinterpret_cast<Type<C> *>(memory + bytes_before * all.copy) + copy * all.copy +
               all.first;
    }

    // A cell, as the rings and the arrays count it.
    struct Address {
        int offset;
        Place in_box;

        HIPLET_FN Address next_row() const {
            return {offset + row, {{in_box[0], in_box[1] + 1, in_box[2]}}};
        }
    };

    HIPLET_FN Address address_of(Place at) const {
        Address address = {offset_of(at), at};
        HL_EACH(axis, 3, {
            if constexpr (Plan::wraps(axis, 0) || Plan::wraps(axis, 1) ||
                          (Plan::is_slab && axis == F::first_axis))
                address.in_box[axis] = fields.in_box(axis, at[axis]);
        });
        return address;
    }

    // Where a sub-step finds a component, and where it leaves it.
    template <int C, int Stage> HIPLET_FN const Type<C> *source(Address at) const {
        return is_in_input<C, Stage>() ? in_input<C>(at) : ring<C, Stage>() + at.offset;
    }
    template <int C, int Stage> HIPLET_FN Type<C> *destination(Address at) const {
        return Stage + 1 == Plan::stages && step + 1 == fields.a.steps && goes_to_output<C>()
                   ? fields.template output<C>() + fields.template index<C>(at.in_box)
                   : ring<C, Stage + 1>() + at.offset;
    }

    // What the next sweep will load, for a level to prefetch as it goes along a row. The levels
    // share the components out, so that memory is busy all the time.
    template <int C, int Stage> HIPLET_FN const Type<C> *upcoming(Address at) const {
        constexpr int turn = C / Plan::stages, turns = divide_up(Plan::components, Plan::stages);
        constexpr int ahead = Plan::reach(0, C).above[0] - Plan::lag(0);
        const i64 planes = head - front + ahead + fields.a.ring.sweep;
        return step == (2 * turn + 1) * fields.a.steps / (2 * turns)
                   ? in_input<C>(at) + planes * fields.template stride<C>(HL_PLANES)
                   : ring<C, Stage>() + at.offset;
    }

    HIPLET_FN Region own() const {
        Region region = {first, first};
        HL_FOR (axis, 0, 3)
            region.to[axis] = lesser(first[axis] + fields.a.ring.cells[axis], fields.extent(axis));
        return region;
    }

    HIPLET_FN Region in_sweep(Region region) const {
        region.from[0] = greater(region.from[0], front - fields.a.ring.sweep);
        region.to[0] = lesser(region.to[0], front);
        return region;
    }

    // The cells that the steps left need, less the sub-steps before `Stage` of this one. Past a
    // face, only wrapped ones exist.
    template <int Stage> HIPLET_FN Region needed() const {
        Region region = own();
        HL_EACH(axis, 3, {
            constexpr int down = F::reach(false, axis), done_down = F::reach(false, axis, 0, Stage);
            constexpr int up = F::reach(true, axis), done_up = F::reach(true, axis, 0, Stage);
            region.from[axis] -= (fields.a.steps - step) * down - done_down;
            region.to[axis] += (fields.a.steps - step) * up - done_up;
        });
        return existing(region);
    }

    template <int C> HIPLET_FN void load() const {
        static constexpr hl_reach reach = Plan::reach(0, C);
        constexpr bool is_scratch = Plan::component(C).is_scratch;
        if (!is_scratch && !is_in_input<C, 0>())
            load<twin<C>()>(ring<C, 0>(), fields.template input<C>(), reach);
    }

    template <int C> HIPLET_FN void store() const {
        if (fields.template is_wanted<C>() && !goes_to_output<C>())
            store<twin<C>()>(fields.template output<C>(), ring<C, 0>());
    }

    // Gives the cells that a sub-step reads past the faces the values that they stand for.
    template <int C, int Stage> HIPLET_FN void fill_ghosts(const Region &updated) const {
        static constexpr hl_reach reach = Plan::reach(Stage, C);
        constexpr int field = Plan::component(C).field;
        if constexpr (F::looks_around(Stage, C) &&
                      (has_ghosts(0) || has_ghosts(1) || has_ghosts(2)))
            fill_ghosts<twin<C>()>(ring<C, Stage>(), updated, reach, field);
    }

    // Where some face of an axis wraps and some doesn't, real cells lie past the images, and leave
    // no room for ghosts. So a read across such a face is redirected.
    HIPLET_FN static constexpr bool has_ghosts(int axis) {
        return F::exists(axis) && !Plan::wraps(axis, 0) && !Plan::wraps(axis, 1);
    }
    HIPLET_FN static constexpr bool redirects(int axis) { return Plan::is_mixed(axis); }

  private:
    HIPLET_FN Region existing(Region region) const {
        HL_FOR (axis, 0, 3) {
            if (!Plan::wraps(axis, 0))
                region.from[axis] = greater(region.from[axis], -fields.origin(axis));
            if (!Plan::wraps(axis, 1))
                region.to[axis] = lesser(region.to[axis], fields.shape(axis) - fields.origin(axis));
        }
        return region;
    }

    // How many of the sub-steps before `last` move a component to its other copy.
    HIPLET_FN static constexpr int moves(int c, int last) {
        int count = 0;
        for (int stage = 0; stage < last; stage++)
            count += Plan::reach(stage, c).assigned && F::looks_around(stage, c);
        return count;
    }

    template <int C, int Stage> HIPLET_FN bool is_in_input() const {
        constexpr bool may_be = !Plan::is_loaded(C) && !Plan::component(C).is_scratch &&
                                !F::assignments(C, Stage),
                       changes = F::assignments(C);
        return may_be && !crosses_seam && !(changes && step);
    }

    template <int C> HIPLET_FN bool goes_to_output() const {
        constexpr bool may_go = Plan::reach(Plan::stages - 1, C).assigned && !Plan::trails(C) &&
                                !Plan::component(C).has_points;
        return may_go && fields.template is_wanted<C>();
    }

    template <int C> HIPLET_FN const Type<C> *in_input(Address at) const {
        return fields.template input<C>() + fields.template index<C>(at.in_box);
    }

    // The first component with the same type, layout and faces. The two share the code that
    // follows.
    template <int C, int Other = 0> HIPLET_FN static constexpr int twin() {
        if constexpr (are_same<Type<C>, Type<Other>> && are_alike(C, Other))
            return Other;
        else
            return twin<C, Other + 1>();
    }

    HIPLET_FN static constexpr bool are_alike(int c, int other) {
        const hl_component one = Plan::component(c), two = Plan::component(other);
        bool same = one.lacks == two.lacks;
        for (int i = 0; i < 6; i++)
            same &= one.boundary[i / 2][i % 2] == two.boundary[i / 2][i % 2];
        return same;
    }

    // The cells, ghosts included, that a level which updates `all` reads for the first time in this
    // sweep.
    HIPLET_FN Region newly_read(const Region &all, const hl_reach &reach) const {
        Region region = in_sweep(all);
        if (region.from[0] >= region.to[0] || region.from[2] >= region.to[2]) return {};
        if (region.from[0] > all.from[0]) region.from[0] += reach.below[0] + reach.above[0];
        HL_FOR (axis, 0, 3) {
            region.from[axis] -= reach.below[axis];
            region.to[axis] += reach.above[axis];
        }
        return region;
    }

    template <int C>
    HL_ONE_COPY void load(Type<C> *ring, const Type<C> *input, const hl_reach &reach) const {
        existing(newly_read(needed<1>(), reach)).each_run([&](Place place, int most) {
            const Address at = address_of(place);
            const Type<C> *from = input + fields.template index<C>(at.in_box);
            if constexpr (Plan::component(C).lacks >> HL_LANES & 1)
                return fill(ring + at.offset, *from, most);
            return copy(ring + at.offset, from, int(lesser(fields.extent(2) - at.in_box[2], most)));
        });
    }

    template <int C> HL_ONE_COPY void store(Type<C> *output, const Type<C> *ring) const {
        in_sweep(own()).each_run([&](Place at, int most) {
            return copy(output + fields.template index<C>(at), ring + offset_of(at), most);
        });
    }

    // Moves a place that is past a face to its image, and says whether it was.
    template <int Axis, int C> HIPLET_FN bool fold(Crossing<Plan, C> &crossing, Index &at) const {
        if constexpr (!has_ghosts(Axis)) return false;
        const Span grid = Span::around(fields.origin(Axis) + at, fields.shape(Axis));
        at += crossing.template cross<Axis>(grid, 0);
        return !grid.holds(0);
    }

    template <int C>
    HL_ONE_COPY void fill_ghosts(Type<C> *ring, const Region &updated, const hl_reach &reach,
                                 int field) const {
        const Region region = newly_read(updated, reach);
        const auto &halo = fields.a.halo[field];
        const Index low =
                        has_ghosts(2) ? greater(region.from[2], -fields.origin(2)) : region.from[2],
                    high = has_ghosts(2) ? lesser(region.to[2], fields.shape(2) - fields.origin(2))
                                         : region.to[2];
        const int before = int(low - region.from[2]), count = int(high - low),
                  after = int(region.to[2] - high);
        for (Index z = region.from[0]; z < region.to[0]; z++) {
            Crossing<Plan, C> of_plane;
            Index image_z = z;
            const bool is_ghost_plane = fold<HL_PLANES>(of_plane, image_z);
            Type<C> *plane = ring + offset_of({{z, first[1], low}});
            const Type<C> *image_plane = ring + offset_of({{image_z, first[1], low}});
            for (Index y = region.from[1]; y < region.to[1]; y++) {
                Crossing<Plan, C> crossing = of_plane;
                Index image_y = y;
                const bool is_ghost_row = fold<HL_ROWS>(crossing, image_y) || is_ghost_plane;
                Type<C> *to = plane + (y - first[1]) * row;
                const Type<C> *from = image_plane + (image_y - first[1]) * row;
                if (is_ghost_row) {
                    HIPLET_INDEPENDENT
                    for (int x = 0; x < count; x++) to[x] = crossing.corrected(halo, from[x]);
                }
                if (before) fill_end<0>(crossing, halo, to, from, before);
                if (after) fill_end<1>(crossing, halo, to + count, from + count, after);
            }
        }
    }

    // The ghosts at one end of a row, to which the pointers point. Unless the grid is tiny, each
    // one's image is at a constant distance.
    template <int Side, int C>
    HIPLET_FN void fill_end(Crossing<Plan, C> before, const u64 (&halo)[3][2], Type<C> *ghosts,
                            const Type<C> *cells, int count) const {
        const Span grid = Span::around(Side ? fields.shape(2) : 0, fields.shape(2));
        constexpr int most = has_ghosts(HL_LANES) ? F::reach(Side, HL_LANES) : 0;
        HL_FOR (i, 0, most) {
            const int x = Side ? i : -1 - i;
            Crossing<Plan, C> crossing = before;
            const int image = crossing.template cross<HL_LANES, Side>(grid, x, x);
            if (i < count) ghosts[x] = crossing.corrected(halo, cells[image]);
        }
    }

    template <class T> HIPLET_FN static int fill(T *to, T value, int count) {
        for (int i = 0; i < count; i++) to[i] = value;
        return count;
    }

    template <class T>
    HIPLET_FN static int copy(T *__restrict__ to, const T *__restrict__ from, int count) {
        constexpr int unit = 64 / sizeof(T);
        if (count < unit) return HIPLET_MEMCPY(to, from, count * sizeof(T)), count;
        for (i64 i = 0; i < count; i += unit) {
            const i64 at = lesser(i, count - unit);
            copy_bytes<64>(to + at, from + at);
        }
        return count;
    }
};

} // namespace hiplet::stencil

#endif
