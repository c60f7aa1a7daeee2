// A grid that stays on the chip. Each block keeps a tile for all the steps of a launch: in shared
// memory what is read in other cells, and the rest in registers. Tiles don't overlap. Instead, the
// blocks all run at once, and after each sub-step they exchange halos through an outbox in L2.
//
// Every word in the outbox carries the number of its sub-step, so one trip brings both a value and
// the news that it is ready, with no fence or flag. Two halves take turns. Halos are symmetric, so
// a block that has its neighbours' cells knows that they have read its own from the other half.
//
// A ghost is a halo cell like any other, whose route leads to its image. So the rule's own code
// knows nothing of boundaries. A block that has a whole grid finds the images in its own tile.
#ifndef HL_STENCIL_PERSISTENT_HPP
#define HL_STENCIL_PERSISTENT_HPP

#include "stencil/halo.hpp"
#include "stencil/points.hpp"
#include "stencil/rule.hpp"

namespace hiplet::stencil {

template <class Plan> class Persistent {
    using F = Fields<Plan>;
    template <int C> using Value = typename F::template Value<C>;
    template <int C> using H = Halo<Plan, C>;
    static constexpr int pack = Plan::shared_pack;

  public:
    HIPLET_FN Persistent(F &fields, const Patch<Plan> &patch) : fields(fields), patch(patch) {
        Digits digits = {threadIdx.x};
        HL_FOR (i, 0, 3)
            first[2 - i] =
                int(i < 2 ? digits.next(Plan::threads(2 - i)) : digits.rest) * Plan::cells(2 - i);
        HL_OWN_CELLS (z, y, x)
            if (patch.holds(in_tile(z, y, x))) real |= bit_of<Plan>(z, y, x);
        real = native::kept(real);
        in_shared = native::kept(patch.in_shared(first));
        HL_EACH(c, Plan::components, this->template find_wanted<c>(););
    }

    HIPLET_FN void run() {
        clear_shared_memory<Plan>();
        __syncthreads();
        HL_EACH(c, Plan::components, {
            this->template load<c>();
            if constexpr (H<c>::count > 0) H<c>::load(fields, patch);
        });
        const int rows = Plan::has_points ? rows_with_points() : 0;
        __syncthreads();

        HIPLET_ROLLED
        for (int step = 0; step < fields.a.steps; step++)
            HL_EACH(stage, Plan::stages, {
                if (real) this->template advance<stage>(step);
                if (stage == Plan::stages - 1 && rows) apply_points(step, rows);
                this->template exchange<stage>(step);
            });
        HL_EACH(c, Plan::components, {
            if constexpr (F::assignments(c) > 0) this->template store<c>();
        });
    }

  private:
    template <int> struct Wanted { int bits = 0, in_outbox = 0; };
    template <int C> using OwnCells = Own<Plan, C>;

    F &fields;
    const Patch<Plan> &patch;
    Offset first; // this thread's first cell, in the tile
    int in_shared;
    int real = 0;                           // a bit for each of its cells that is in the grid
    Tuple<Wanted, Plan::components> wanted; // and for each that some halo has
    Tuple<OwnCells, Plan::components> cells;

    // Whether a sub-step, or the points that follow it, may change a component.
    HIPLET_FN static constexpr bool changes(int stage, int c) {
        return Plan::reach(stage, c).assigned ||
               (stage == Plan::stages - 1 && Plan::component(c).has_points);
    }
    HIPLET_FN static constexpr int exchanges(int c, int last) {
        int count = 0;
        for (int stage = 0; stage < last; stage++) count += changes(stage, c);
        return Plan::halo_cells(c) ? count : 0;
    }
    HIPLET_FN static constexpr bool is_exchanged(int stage, int c) {
        return changes(stage, c) && Plan::halo_cells(c);
    }

    // The words that a thread receives after a sub-step.
    HIPLET_FN static constexpr int words_received(int stage) {
        int words = 0;
        for (int c = 0; c < Plan::components; c++)
            words += is_exchanged(stage, c) * Plan::words(c) *
                     divide_up(Plan::halo_cells(c), Plan::block_threads);
        return words;
    }

    HIPLET_FN Offset in_tile(int z, int y, int x) const {
        return {{first[0] + z, first[1] + y, first[2] + x}};
    }
    HIPLET_FN bool is_real(int z, int y, int x) const { return real & bit_of<Plan>(z, y, x); }

    // Counted from this thread's first cell.
    template <int C> HIPLET_FN Pack<Value<C>, pack> &pack_at(int z, int y, int x) const {
        auto *own = reinterpret_cast<Pack<Value<C>, pack> *>(H<C>::cells() + in_shared);
        return own[(z * Plan::pitch(0) + y * Plan::pitch(1)) / pack + floor_divide(x, pack)];
    }
    template <int C> HIPLET_FN Value<C> read(int z, int y, int x) const {
        if constexpr (H<C>::count > 0) {
            const Pack<Value<C>, pack> whole = pack_at<C>(z, y, x);
            return pack > 1 ? whole.at[x & (pack - 1)] : whole.at[0];
        } else {
            return get<C>(cells).at[z][y][x];
        }
    }

    template <int C> HIPLET_FN void find_wanted() {
        if constexpr (exchanges(C, Plan::stages) > 0 && !Plan::is_alone) {
            int bits = 0;
            HL_OWN_CELLS (z, y, x)
                if (H<C>::is_wanted(patch, in_tile(z, y, x))) bits |= bit_of<Plan>(z, y, x);
            get<C>(wanted) = {native::kept(bits & real),
                              native::kept(Outbox<Plan, C>::place_of(first, patch.size))};
        }
    }

    template <int C> HIPLET_FN void load() {
        const auto *own =
            fields.template input<C>() + fields.template index<C>(patch.in_grid(first));
        HL_OWN_CELLS (z, y, x) {
            const bool has_value = is_real(z, y, x) && !Plan::component(C).is_scratch;
            get<C>(cells).at[z][y][x] = has_value ? own[fields.template index<C>({{z, y, x}})] : 0;
        }
        if constexpr (H<C>::count > 0) share<C>();
    }

    template <int C> HIPLET_FN void store() const {
        if (!fields.template is_wanted<C>()) return;
        auto *own = fields.template output<C>() + fields.template index<C>(patch.in_grid(first));
        HL_OWN_CELLS (z, y, x)
            if (is_real(z, y, x))
                own[fields.template index<C>({{z, y, x}})] =
                    typename F::template Type<C>(read<C>(z, y, x));
    }

    template <int Stage> HIPLET_FN void advance(int step) {
        HL_OWN_CELLS (z, y, x) {
            const auto near = [&](auto component, Offset d) HL_INLINE {
                constexpr int c = decltype(component)::value;
                if (d[1] && d[2] && !Plan::has_corners(3 * c + HL_ROWS) && is_real(z, y, x))
                    report_bad_read(fields.a.bad_read, c, d); // update() checks all else
                return this->template read<c>(z + d[0], y + d[1], x + d[2]);
            };
            const auto next = update<Stage>(fields, step, patch.in_grid(in_tile(z, y, x)),
                                            is_real(z, y, x), near);
            HL_EACH(c, Plan::components, {
                if constexpr (changes(Stage, c))
                    get<c>(cells).at[z][y][x] = Plan::template of<c>(next);
            });
        }
    }

    // Past a face, a tile's places belong to the halo.
    template <int C> HIPLET_FN void share() const {
        const auto &own = get<C>(cells).at;
        HL_OWN_CELLS (z, y, x) {
            if (x % pack) continue;
            Pack<Value<C>, pack> whole;
            HL_FOR (i, 0, pack) whole.at[i] = own[z][y][x + i];
            if (is_real(z, y, x + pack - 1)) pack_at<C>(z, y, x) = whole;
        }
        if (Plan::vector < pack && real && !is_real(0, 0, Plan::cells(HL_LANES) - 1))
            HL_OWN_CELLS (z, y, x)
                if (x % pack < pack - 1 && is_real(z, y, x))
                    pack_at<C>(z, y, x).at[x % pack] = own[z][y][x];
    }

    template <int Stage, int C> HIPLET_FN u64 *outbox(int step) const {
        constexpr int each_step = exchanges(C, Plan::stages), so_far = exchanges(C, Stage);
        return Outbox<Plan, C>::half(fields, (step * each_step + so_far) & 1);
    }

    template <int Stage, int C> HIPLET_FN void send(int step, u32 tag) const {
        constexpr int run = Outbox<Plan, C>::run;
        u64 *own =
            native::offset_by(outbox<Stage, C>(step), get<C>(wanted).in_outbox * Plan::words(C));
        HL_OWN_CELLS (z, y, x)
            if (x % run == 0 && get<C>(wanted).bits & bit_of<Plan>(z, y, x) * u32(2 * run - 1))
                Tagged<Value<C>, run>::of(&get<C>(cells).at[z][y][x], tag)
                    .send(own + Outbox<Plan, C>::distance({{z, y, x}}) * Plan::words(C));
    }

    // The loads of all the components are in flight together, as far as registers allow.
    template <int Stage> HIPLET_FN void receive(int step, u32 tag) const {
        constexpr int batches = divide_up(words_received(Stage), Plan::words_in_flight);
        HIPLET_ROLLED
        for (int batch = 0; batch < batches; batch++) {
            Tuple<Batches<Stage, batches>::template Of, Plan::components> all(ForEach(), batch);
            HL_EACH(c, Plan::components, get<c>(all).fetch(this->template outbox<Stage, c>(step)););
            for (;;) {
                bool is_complete = true;
                HL_EACH(c, Plan::components, is_complete &= get<c>(all).has_come(tag););
                if (is_complete) break;
                if (on_host) native::pause(1);
                HL_EACH(c, Plan::components,
                        get<c>(all).fetch_missing(this->template outbox<Stage, c>(step), tag););
            }
            HL_EACH(c, Plan::components, get<c>(all).deliver(fields););
        }
    }

    template <int Stage, int Count> struct Batches {
        template <int C>
        using Of = Incoming<Plan, C, is_exchanged(Stage, C) * divide_up(H<C>::slots, Count)>;
    };

    template <int Stage> HIPLET_FN void exchange(int step) const {
        if constexpr (words_received(Stage) > 0) {
            const u32 tag = step * Plan::stages + Stage + 1;
            HL_EACH(c, Plan::components, {
                if constexpr (is_exchanged(Stage, c) && !Plan::is_alone)
                    this->template send<Stage, c>(step, tag);
            });
            __syncthreads();
            HL_EACH(c, Plan::components, {
                if constexpr (is_exchanged(Stage, c)) this->template share<c>();
            });
            if constexpr (!Plan::is_alone) {
                receive<Stage>(step, tag);
            } else if constexpr (Plan::has_routes) {
                __syncthreads();
                HL_EACH(c, Plan::components, {
                    if constexpr (is_exchanged(Stage, c)) H<c>::copy_images(fields);
                });
            }
            __syncthreads();
        }
    }

    // Calls visit(point, x) for those in one row of this thread's cells.
    template <class Visit> HIPLET_FN void each_point(int row, Visit visit) const {
        const Offset cell = in_tile(row / Plan::cells(1), row % Plan::cells(1), 0);
        if (patch.holds(cell))
            Points<Plan>{fields}.each_in_row(
                patch.in_grid(cell), lesser(Plan::cells(2), patch.size[2] - cell[2]), visit);
    }

    HIPLET_FN int rows_with_points() const {
        u32 rows = 0;
        HIPLET_ROLLED
        for (int row = 0; row < Plan::cells(0) * Plan::cells(1); row++)
            each_point(row, [&](const hl_point &, int) { rows |= 1u << row; });
        return int(rows);
    }

    HIPLET_FN void apply_points(int step, u32 rows) {
        HIPLET_ROLLED
        for (int row = 0; rows; row++, rows >>= 1)
            if (rows & 1)
                each_point(row, [&](const hl_point &point, int x) HL_INLINE {
                    apply_point(Points<Plan>{fields}, point, step, true, cells,
                                {{row / Plan::cells(1), row % Plan::cells(1), x}});
                });
    }
};

template <class Plan> HIPLET_FN void persistent(const Arguments<Plan> &a) {
    Digits digits = {a.first_block + blockIdx.x};
    Offset tile = {};
    HL_FOR (i, 0, 3)
        if (!Plan::is_alone) tile[2 - i] = int(digits.next(a.whole.blocks[2 - i]));
    Fields<Plan> fields = {a, Plan::is_batch ? digits.rest : 0};
    fields.begin();
    const Patch<Plan> patch(fields, tile);
    Persistent<Plan>(fields, patch).run();
}

} // namespace hiplet::stencil

#endif
