// The cells round a persistent block's tile, and the routes by which they come from other tiles.
#ifndef HL_STENCIL_HALO_HPP
#define HL_STENCIL_HALO_HPP

#include "stencil/faces.hpp"
#include "stencil/own.hpp"

namespace hiplet::stencil {

// A block's tile, less what sticks out of the grid. Cells are counted from its first.
template <class Plan> struct Patch {
    Offset corner, size;
    Triple<Span> grid;

    HIPLET_FN static constexpr int full(int axis) {
        return Plan::threads(axis) * Plan::cells(axis);
    }

    HIPLET_FN Patch(const Fields<Plan> &fields, Offset tile) {
        HL_FOR (axis, 0, 3) {
            corner[axis] = tile[axis] * full(axis);
            grid[axis] = Span::around(corner[axis], fields.extent(axis));
            size[axis] = lesser(grid[axis].high, full(axis));
        }
    }

    HIPLET_FN bool holds(Offset cell) const {
        return cell[0] < size[0] && cell[1] < size[1] && cell[2] < size[2];
    }
    HIPLET_FN Offset in_grid(Offset cell) const {
        return {{corner[0] + cell[0], corner[1] + cell[1], corner[2] + cell[2]}};
    }
    HIPLET_FN static int in_shared(Offset cell) {
        return Plan::first_cell + cell[0] * Plan::pitch(0) + cell[1] * Plan::pitch(1) + cell[2];
    }
};

// Where blocks leave a component's cells for each other: the launch's tiles one after another.
// Only threads with cells in their tile's rim have places. The cells that they send with one
// instruction lie side by side, so that they fill whole sectors.
template <class Plan, int C> class Outbox {
    using P = Patch<Plan>;
    static constexpr int pitch = Plan::outbox_pitch(C),
                         volume = Plan::cells(0) * Plan::cells(1) * Plan::cells(2) * pitch;

  public:
    // The cells that a thread sends at once.
    static constexpr int run = Plan::words(C) == 1 && Plan::shared_pack > 1 ? 2 : 1;

    HIPLET_FN static u64 *half(const Fields<Plan> &fields, int which) {
        constexpr int start = Plan::outbox_start(C);
        return native::offset_by(reinterpret_cast<u64 *>(fields.a.scratch),
                                 (start + which * Plan::words(C) * volume) * int(gridDim.x));
    }

    // Of this block's first cell.
    HIPLET_FN static int first_place() { return int(blockIdx.x) * volume; }

    // How far a cell's place is from that of its thread's first cell.
    HIPLET_FN static int distance(Offset cell) {
        u32 own = 0;
        HL_FOR (axis, 0, 3) own = own * Plan::cells(axis) + u32(cell[axis]) % Plan::cells(axis);
        return int(own / run * pitch * run + own % run);
    }

    // Of a cell in the rim of a tile of `size`, if that were this block's.
    HIPLET_FN static int place_of(Offset cell, Offset size) {
        int thread = 0, inner_before = 0;
        bool is_inner = true;
        HL_FOR (axis, 0, 3) {
            const int cells = Plan::cells(axis), rim = Plan::rim(3 * C + axis);
            const int at = int(u32(cell[axis]) / cells), threads = divide_up(size[axis], cells);
            const int low = divide_up(rim, cells),
                      inner = rim ? greater((size[axis] - rim) / cells - low, 0) : threads;
            thread = thread * threads + at;
            inner_before = inner_before * inner + (is_inner ? clamp(at - low, 0, inner) : 0);
            is_inner &= u32(at - low) < u32(inner);
        }
        return first_place() + (thread - inner_before) * run + distance(cell);
    }

    // Of a cell in any tile's rim, counted from the grid's first.
    HIPLET_FN static int find(const Fields<Plan> &fields, const P &patch, Offset position) {
        int blocks = 0;
        Offset size;
        HL_FOR (axis, 0, 3) {
            const int tile = int(u32(position[axis]) / P::full(axis));
            blocks = blocks * int(fields.a.whole.blocks[axis]) + tile -
                     int(u32(patch.corner[axis]) / P::full(axis));
            position[axis] -= tile * P::full(axis);
            size[axis] = lesser(fields.extent(axis) - tile * P::full(axis), P::full(axis));
        }
        return blocks * volume + place_of(position, size);
    }
};

// One or two cells in the outbox. Each indivisible word has 32 of their bits, below a tag.
template <class Value, int Cells = 1> struct Tagged {
    static constexpr int count = Cells * sizeof(Value) / 4;
    Pack<u64, count> words;

    HIPLET_FN static Tagged of(const Value *values, u32 tag) {
        Pack<Value, Cells> cells;
        HL_FOR (i, 0, Cells) cells.at[i] = values[i];
        Tagged tagged;
        HL_FOR (i, 0, count)
            tagged.words.at[i] = u64(tag) << 32 | bit_cast<Pack<u32, count>>(cells).at[i];
        return tagged;
    }

    HIPLET_FN Value value() const {
        Pack<u32, count> halves;
        HL_FOR (i, 0, count) halves.at[i] = u32(words.at[i]);
        return bit_cast<Value>(halves);
    }
    HIPLET_FN bool has(u32 tag) const {
        return u32(words.at[0] >> 32) == tag && u32(words.at[count - 1] >> 32) == tag;
    }

    HIPLET_FN void send(u64 *to) const {
        if constexpr (count == 1) store_fresh(to, words.at[0]);
        if constexpr (count == 2) store_fresh(reinterpret_cast<Pack<u64, 2> *>(to), words);
    }
    HIPLET_FN void fetch(const u64 *outbox, int cell) {
        const auto *from =
            native::offset_by(reinterpret_cast<const Pack<u64, count> *>(outbox), cell);
        if constexpr (count == 1) words.at[0] = load_fresh(from->at);
        if constexpr (count == 2) words = load_fresh(from);
    }
};

// Routes are worked out once, and kept in shared memory.
struct alignas(8) Route {
    int from; // in the outbox, or in a lone block's tile
    int to;   // in shared memory, and below that whether an odd face changes its sign; or -1
};

template <class Plan, int C> class Halo {
    using F = Fields<Plan>;
    using P = Patch<Plan>;
    using Value = typename F::template Value<C>;

  public:
    static constexpr int count = Plan::halo_cells(C), slots = divide_up(count, Plan::block_threads);

    HIPLET_FN static Value *cells() {
        constexpr int start = Plan::shared_start(C);
        return reinterpret_cast<Value *>(dynamic_shared<char>() + start);
    }

    // This thread's.
    HIPLET_FN static Route &route(int slot) {
        constexpr int start = Plan::routes_start(C);
        return reinterpret_cast<Route *>(dynamic_shared<char>() +
                                         start)[slot * Plan::block_threads + threadIdx.x];
    }
    HIPLET_FN static bool has_slot(int slot) {
        return slot < count / Plan::block_threads ||
               slot * Plan::block_threads + int(threadIdx.x) < count;
    }

    // For a cell that never changes. Fetching one that is sure to come costs less than a branch.
    HIPLET_FN static Route nowhere() { return {Outbox<Plan, C>::first_place(), -1}; }

    // Whether some halo may have a cell of the tile. A mirror leads one cell deeper.
    HIPLET_FN static bool is_wanted(const P &patch, Offset cell) {
        bool any = false;
        HL_FOR (axis, 0, 3) {
            const Span grid = patch.grid[axis];
            any |= cell[axis] < depth(axis) || cell[axis] >= patch.size[axis] - depth(axis);
            any |= mirrors(axis, 0) && cell[axis] == grid.low + depth(axis);
            any |= mirrors(axis, 1) && cell[axis] == grid.high - 1 - depth(axis);
        }
        return any;
    }

    // Fills the halo from the launch's input, and finds its routes.
    HIPLET_FN static void load(const F &fields, const P &patch) {
        HIPLET_ROLLED
        for (int slot = 0; has_slot(slot); slot++) {
            const int number = slot * Plan::block_threads + int(threadIdx.x);
            const Route found = number < slab_cells(0) ? load_cell<0>(fields, patch, number)
                                : number < count - slab_cells(2)
                                    ? load_cell<1>(fields, patch, number - slab_cells(0))
                                    : load_cell<2>(fields, patch, number - (count - slab_cells(2)));
            if constexpr (Plan::routes_start(C) > 0) route(slot) = found;
        }
    }

    HIPLET_FN static void deliver(const F &fields, Route way, Value value) {
        using Cross = Crossing<Plan, C>;
        if (way.to < 0) return;
        if constexpr (Cross::has_odd)
            cells()[way.to >> 1] = Cross{way.to & 1}.correct(fields, value);
        else
            cells()[way.to] = value;
    }

    HIPLET_FN static void copy_images(const F &fields) {
        for (int slot = 0; has_slot(slot); slot++) {
            const Route way = route(slot);
            if (way.to >= 0) deliver(fields, way, cells()[way.from]);
        }
    }

  private:
    HIPLET_FN static constexpr int depth(int axis) { return Plan::halo_depth(3 * C + axis); }

    HIPLET_FN static constexpr bool mirrors(int axis, int side) {
        const hl_component about = Plan::component(C);
        return depth(axis) && about.boundary[axis][side] == HL_MIRROR;
    }

    // The halo is a pair of slabs across each axis, which may take in the later axes' corners.
    HIPLET_FN static constexpr int margin(int across, int axis) {
        return axis > across && Plan::has_corners(3 * C + across) ? depth(axis) : 0;
    }
    HIPLET_FN static constexpr int length(int across, int axis) {
        return axis == across ? 2 * depth(axis) : P::full(axis) + 2 * margin(across, axis);
    }
    HIPLET_FN static constexpr int slab_cells(int across) {
        return length(across, 0) * length(across, 1) * length(across, 2);
    }

    template <int Across>
    HIPLET_FN static Route load_cell(const F &fields, const P &patch, int number) {
        if constexpr (slab_cells(Across) == 0) return nowhere();
        Digits digits = {u32(number)};
        Crossing<Plan, C> crossing;
        Offset cell, image;
        HL_FOR (i, 0, 3) {
            const int axis = 2 - i, at = int(digits.next(greater(length(Across, axis), 1)));
            cell[axis] = axis != Across     ? at - margin(Across, axis)
                         : at < depth(axis) ? at - depth(axis)
                                            : at - depth(axis) + patch.size[axis];
            if (axis != Across && cell[axis] >= patch.size[axis] + margin(Across, axis))
                return nowhere();
        }
        HL_EACH(axis, 3, {
            const int at =
                patch.corner[axis] + crossing.template cross<axis>(patch.grid[axis], cell[axis]);
            const int extent = fields.extent(axis);
            image[axis] = at < 0 ? at + extent : at < extent ? at : at - extent;
        });

        const int to = P::in_shared(cell);
        cells()[to] = crossing.correct(
            fields, Plan::component(C).is_scratch
                        ? Value()
                        : fields.template input<C>()[fields.template index<C>(image)]);
        if (crossing.state > 1) return nowhere();
        return {Plan::is_alone ? P::in_shared(image) : Outbox<Plan, C>::find(fields, patch, image),
                crossing.has_odd ? 2 * to + (crossing.state & 1) : to};
    }
};

// `Count` of a thread's cells of a halo, on their way from the outbox.
template <class Plan, int C, int Count> class Incoming {
    using H = Halo<Plan, C>;
    using Value = typename Fields<Plan>::template Value<C>;

  public:
    HIPLET_FN Incoming(int batch) {
        HL_FOR (i, 0, Count) {
            const int slot = batch * Count + i;
            routes[i] = H::has_slot(slot) ? H::route(slot) : H::nowhere();
        }
    }

    HIPLET_FN void fetch(const u64 *outbox) {
        HL_FOR (i, 0, Count) cells[i].fetch(outbox, routes[i].from);
    }
    HIPLET_FN void fetch_missing(const u64 *outbox, u32 tag) {
        HL_FOR (i, 0, Count)
            if (!cells[i].has(tag)) cells[i].fetch(outbox, routes[i].from);
    }

    HIPLET_FN bool has_come(u32 tag) const {
        bool all = true;
        HL_FOR (i, 0, Count) all &= cells[i].has(tag);
        return all;
    }

    HIPLET_FN void deliver(const Fields<Plan> &fields) const {
        HL_FOR (i, 0, Count) H::deliver(fields, routes[i], cells[i].value());
    }

  private:
    Route routes[greater(Count, 1)];
    Tagged<Value> cells[greater(Count, 1)];
};

} // namespace hiplet::stencil

#endif
