// Two steps in a launch of a deep leapfrog rule, in three dimensions and within a constant halo.
//
// Such a rule reads one field, the leader, along a column and within a plane, and the others only
// in their own cell. A block goes down a tile. Each thread keeps its column of the leader in
// registers, before the first step and after it, and shares the middle of both with the block.
// The second step trails the first by `reach` planes, and is right but for the tile's rim.
#ifndef HL_STENCIL_LEAPFROG_HPP
#define HL_STENCIL_LEAPFROG_HPP

#include "stencil/rule.hpp"

namespace hiplet::stencil {

template <class Plan> class Leapfrog {
    using R = Rules<Plan>;
    using Cell = typename Plan::Cell;
    static constexpr int leader = Plan::leader, follower = Plan::follower, reach = Plan::leap_reach;
    static constexpr int width = HL_LEAP_WIDTH, lanes = HL_LEAP_LANES, rows = HL_LEAP_ROWS;
    template <int F> using Row = Pack<typename R::template Type<F>, width>;
    using Column = Row<leader>[2 * reach + 1];

    // The first step's shared tile has a frame round the threads' own cells.
    static constexpr int pitch = lanes + 2, frame = 2 * reach * pitch + 2 * rows;
    static constexpr int keepers = (rows - 2 * reach) * (lanes - 2);

    // Planes alternate between two shared tiles, so that each needs only one barrier.
    struct Shared {
        Row<leader> before[2][(rows + 2 * reach) * pitch], between[2][rows * lanes];
        Pack<u32, width> waiting[reach][keepers]; // a third field, from one step to the next
    };
    static_assert(sizeof(Shared) <= HL_LEAP_BYTES);

  public:
    HIPLET_FN Leapfrog(const hl_step_args &a, u32 tile)
        : a(a), shared(*dynamic_shared<Shared>()), plane(a.extent[1] * a.extent[2]),
          y(int(tile / u32(a.units[2])) * (rows - 2 * reach) - reach + row()),
          x((int(tile % u32(a.units[2])) * (lanes - 2) - 1 + lane()) * width), inside(holds(y, x)),
          keeps(inside && u32(row() - reach) < rows - 2 * reach && u32(lane() - 1) < lanes - 2) {
        const int t = threadIdx.x, band = t / pitch, side = t - 2 * reach * pitch;
        const int down = side < 0 ? band + (band < reach ? -reach : rows - reach) : side / 2,
                  across = side < 0   ? t % pitch - 1
                           : side % 2 ? lanes
                                      : -1;
        frame_place = (down + reach) * pitch + across + 1;
        frame_offset = (down - row()) * int(a.extent[2]) + (across - lane()) * width;
        frame_inside = t < frame && holds(y + down - row(), x + (across - lane()) * width);
    }

    HIPLET_FN void run(int first, int last) {
        int z = first - reach;
        i64 at = z * plane + y * a.extent[2] + x;
        HIPLET_UNROLL
        for (int i = -reach; i < reach; i++)
            before[reach + i + 1] = load<leader>(inside, z + i, at + i * plane);
        *tile_before(first) = before[reach - 1];
        *tile_before(first + 1) = before[reach];
        int source_plane = plane_of(first_source(z));
        fetch(z, at);

        HIPLET_ROLLED
        for (; z < last + reach; z++, at += plane) {
            const u32 turn = z + reach;
            HIPLET_UNROLL
            for (int i = 0; i < 2 * reach; i++)
                before[i] = before[i + 1], between[i] = between[i + 1];
            Cell cells[width];
            HIPLET_UNROLL
            for (int i = 0; i < width; i++) {
                cells[i] = fetched[i];
                before[2 * reach].at[i] = Plan::template of<leader>(fetched[i]);
            }
            Row<leader> *const first_tile = tile_before(turn), *const second_tile =
                                                                   tile_between(turn);
            if (!in_grid(inside, z + reach)) before[2 * reach] = halo<leader>();
            if (!in_grid(frame_inside, z)) fetched_frame = halo<leader>();

            // Keep two rows in shared memory during the second step, so that registers don't spill.
            before[reach - 2] = *first_tile;
            before[reach - 1] = *tile_before(turn + 1);
            *first_tile = before[reach];
            *second_tile = between[reach];
            if (threadIdx.x < frame) shared.before[turn % 2][frame_place] = fetched_frame;
            fetch(z + 1, at + plane);
            __syncthreads();

            if (inside && u32(z) < u32(a.extent[0])) {
                update<pitch>(cells, before, first_tile, a.step, z);
                between[2 * reach] = row_of<leader>(cells);
            } else {
                between[2 * reach] = halo<leader>();
            }
            if (z == source_plane) source_plane = inject(z, at);
            if (!keeps) continue;

            delay_third_field(cells, turn);
            if (z - reach < first) continue;
            HIPLET_UNROLL
            for (int i = 0; i < width; i++) Plan::template of<follower>(cells[i]) = before[0].at[i];
            update<lanes>(cells, between, second_tile, a.step + 1, z - reach);
            HL_EACH(
                f, Plan::fields, if constexpr (Plan::reach(0, f).assigned) {
                    store_pack<true>(R::template output<f>(a) + at - reach * plane,
                                     row_of<f>(cells));
                });
        }
    }

  private:
    const hl_step_args &a;
    Shared &shared;
    const i64 plane;
    const int y, x;
    const bool inside, keeps; // the grid; the second step's results
    bool frame_inside;
    int frame_place, frame_offset;
    Column before = {}, between = {};
    Cell fetched[width];
    Row<leader> fetched_frame;

    HIPLET_FN static int row() { return threadIdx.x / lanes; }
    HIPLET_FN static int lane() { return threadIdx.x % lanes; }

    // This thread's place in a shared tile.
    HIPLET_FN Row<leader> *tile_before(u32 turn) const {
        return &shared.before[turn % 2][(row() + reach) * pitch + lane() + 1];
    }
    HIPLET_FN Row<leader> *tile_between(u32 turn) const {
        return &shared.between[turn % 2][threadIdx.x];
    }

    HIPLET_FN bool holds(int at_y, int at_x) const {
        return u32(at_y) < u32(a.extent[1]) && u32(at_x) < u32(a.extent[2]);
    }

    template <int F> HIPLET_FN Row<F> halo() const {
        const auto value = R::template halo<F>(a);
        return {{value, value, value, value}};
    }

    HIPLET_FN bool in_grid(bool in_plane, int z) const {
        return in_plane && u32(z) < u32(a.extent[0]);
    }

    // Choosing the halo here would wait for the load, so that is left to whoever uses it.
    template <int F> HIPLET_FN Row<F> load_or_any(bool in_plane, int z, i64 at) const {
        return load_pack<Row<F>>(R::template input<F>(a) + (in_grid(in_plane, z) ? at : 0));
    }

    template <int F> HIPLET_FN Row<F> load(bool in_plane, int z, i64 at) const {
        if (!in_plane || u32(z) >= u32(a.extent[0])) return halo<F>();
        return load_pack<Row<F>>(R::template input<F>(a) + at);
    }

    template <int F> HIPLET_FN static Row<F> row_of(Cell (&cells)[width]) {
        Row<F> own;
        HIPLET_UNROLL
        for (int i = 0; i < width; i++) own.at[i] = Plan::template of<F>(cells[i]);
        return own;
    }

    template <int F> HIPLET_FN static void set(Cell (&cells)[width], Row<F> own) {
        HIPLET_UNROLL
        for (int i = 0; i < width; i++) Plan::template of<F>(cells[i]) = own.at[i];
    }

    // All that plane z needs from memory, which arrives while the plane before it is computed.
    HIPLET_FN void fetch(int z, i64 at) {
        HL_EACH(f, Plan::fields, constexpr int ahead = f == leader ? reach : 0;
                set<f>(fetched, load_or_any<f>(inside, z + ahead, at + ahead * plane)););
        fetched_frame = load_or_any<leader>(frame_inside, z, at + frame_offset);
    }

    template <int Pitch>
    HIPLET_FN void update(Cell (&cells)[width], const Column &column,
                          const Row<leader> *shared_tile, i64 step, int z) const {
        HIPLET_UNROLL
        for (int i = 0; i < width; i++) {
            const auto read = [&](auto field, Offset d) __attribute__((always_inline)) {
                if constexpr (field.value != leader) {
                    return Plan::template of<field.value>(cells[i]);
                } else {
                    const int element = (i + d[2]) & (width - 1),
                              pack = (i + d[2] - element) / width;
                    if (!d[1] && !pack) return column[reach + d[0]].at[element];
                    return shared_tile[d[1] * Pitch + pack].at[element];
                }
            };
            cells[i] = R::template update<0>(a, step, {{z, y, x + i}}, true, read);
        }
    }

    // Swaps the third field's values for those of the plane that the second step has reached.
    HIPLET_FN void delay_third_field(Cell (&cells)[width], u32 turn) const {
        HL_EACH(
            f, Plan::fields, if constexpr (f != leader && f != follower) {
                auto &slot = reinterpret_cast<Row<f> &>(
                    shared.waiting[turn % reach][(row() - reach) * (lanes - 2) + lane() - 1]);
                const Row<f> earlier = slot;
                slot = row_of<f>(cells);
                set<f>(cells, earlier);
            });
    }

    HIPLET_FN int first_source(int z) const {
        return first_where(0, int(a.source_count), [&](int i) { return a.sources[i].at[0] >= z; });
    }
    HIPLET_FN int plane_of(int source) const {
        return source < a.source_count ? int(a.sources[source].at[0]) : 0x7fffffff;
    }

    // Adds plane z's sources to the first step's results, and returns the next plane that has any.
    HIPLET_FN int inject(int z, i64 at) {
        int next = first_source(z);
        HIPLET_ROLLED
        for (; plane_of(next) == z; next++) {
            const hl_point &source = a.sources[next];
            const i64 cell = flat(a.extent, {{z, source.at[1], source.at[2]}}) - at;
            const auto given = static_cast<const typename R::template Type<leader> *>(
                source.values)[(a.step - a.first_step) * source.stride];
            HIPLET_UNROLL
            for (int i = 0; i < width; i++)
                if (inside && cell == i) between[2 * reach].at[i] += given;
        }
        return plane_of(next);
    }
};

template <class Plan> HIPLET_FN void leapfrog(const hl_step_args &a) {
    const u32 tiles = u32(a.units[1] * a.units[2]);
    const i64 first = blockIdx.x / tiles * a.segment;
    Leapfrog<Plan>(a, blockIdx.x % tiles)
        .run(int(first), int(lesser(first + a.segment, a.extent[0])));
}

// One block. What the first step left in the leader is now in the follower.
template <class Plan> HIPLET_FN void leapfrog_points(const hl_step_args &a) {
    using R = Rules<Plan>;
    const auto in = [&](int holder) {
        return [&a, holder](auto field, Place at) {
            return static_cast<typename R::template Type<field.value> *>(a.out[holder]) +
                   flat(a.extent, at);
        };
    };
    R::record(a, a.step, in(Plan::follower));
    R::inject(a, a.step + 1, in(Plan::leader));
    __syncthreads();
    R::record(a, a.step + 1, in(Plan::leader));
}

} // namespace hiplet::stencil

#endif
