// One sub-step of a run of cells along a row, in a CPU's vectors.
#ifndef HL_STENCIL_SCRATCH_ROW_HPP
#define HL_STENCIL_SCRATCH_ROW_HPP

#include "stencil/rule.hpp"
#include "stencil/scratch_memory.hpp"

// Turns some of GCC's passes off. Before version 12 that would also discard the command line's
// floating-point options.
#if __GNUC__ >= 12 && !defined(__clang__)
#define HL_GCC_OPTIONS(...) __attribute__((optimize(__VA_ARGS__)))
#else
#define HL_GCC_OPTIONS(...)
#endif

namespace hiplet::stencil {

template <class Plan, int Stage> class Row {
    using F = Fields<Plan>;
    using Index = IndexOf<Plan>;
    using Place = PlaceOf<Plan>;
    using Memory = ScratchMemory<Plan>;
    template <int C> using Type = typename F::template Type<C>;

  public:
    static constexpr int block = Plan::block_cells(Stage);

    // `planes[d]` is how far the plane at an offset of `d` lies from this one.
    HIPLET_FN Row(const Memory &tile, Place at, Place position, const int *planes)
        : streams(ForEach(), tile, tile.address_of(at), planes), position(position),
          step(tile.step), counters(tile.memory - HL_RING_HEADER) {}

    template <bool NearFace> HIPLET_FN void update_cell(const F &fields, i64 x) const {
        Place own = position;
        own[2] += Index(x);
        if constexpr (Plan::wraps(HL_LANES, 0) && !Plan::uses_tapes)
            HL_FOR (seam, 0, 2) own[2] -= own[2] >= fields.shape(2) ? fields.shape(2) : 0;
        const auto read = [&](auto component, Offset d) HL_INLINE {
            constexpr int c = decltype(component)::value;
            Crossing<Plan, c> crossing;
            HL_EACH(axis, 3, {
                // Ghosts are passed over too, since all the faces of a corner decide its value.
                if constexpr (NearFace && (Memory::redirects(axis) || Memory::has_ghosts(axis)))
                    d[axis] = redirect<axis>(crossing, Span::around(own[axis], fields.shape(axis)),
                                             d[axis]);
            });
            const auto found =
                +get<c>(streams).from[Stream<c>::below + d[0]][d[1] * Memory::row + d[2] + x];
            return NearFace ? crossing.correct(fields, found) : found;
        };
        const auto next = update<Stage>(fields, step, own, true, read);
        HL_EACH(c, Plan::components, {
            if constexpr (Stream<c>::is_written) get<c>(streams).to[x] = Plan::template of<c>(next);
        });
    }

    // At least a block of cells, of which number `aligned` starts a line. Out of line, the loop has
    // the registers to itself.
    HIPLET_FN void update_blocks(const F &fields, int aligned, int count) const {
        if constexpr (is_interleaved)
            update_in_order(fields, aligned, count);
        else
            update_apart(fields, aligned, count);
    }

  private:
    static constexpr bool is_interleaved = block > Memory::line;

    // A component's rows.
    template <int C> struct Stream {
        static constexpr int below = Plan::reach(Stage, C).below[0],
                             above = Plan::reach(Stage, C).above[0];
        static constexpr bool is_written = Plan::reach(Stage, C).assigned && !Plan::trails(C);

        // The rows of a 3-D tile are too short for a CPU's own prefetcher to get going.
        static constexpr bool prefetches_input =
            Plan::is_loaded(C) ? Plan::ndim > 1 && C % Plan::stages == Stage : Plan::ndim == 3;
        static constexpr bool prefetches_output =
            Plan::ndim == 3 && is_written && F::looks_around(Stage, C);

        const Type<C> *from[below + 1 + above], *later_from = nullptr;
        Type<C> *to = nullptr, *later_to = nullptr;

        HIPLET_FN Stream(const Memory &tile, typename Memory::Address at, const int *planes) {
            const Type<C> *own = tile.template source<C, Stage>(at);
            HL_FOR (d, -below, above + 1) from[below + d] = own + (d ? planes[d] : 0);
            if constexpr (is_written) to = tile.template destination<C, Stage>(at);
            if constexpr (prefetches_input)
                later_from = Plan::is_loaded(C) ? tile.template upcoming<C, Stage>(at)
                                                : tile.template source<C, Stage>(at.next_row());
            if constexpr (prefetches_output)
                later_to = tile.template destination<C, Stage>(at.next_row());
        }

        HIPLET_FN void prefetch(i64 x) const {
            constexpr int cells = 64 / sizeof(Type<C>), lines = block / cells;
            HL_FOR (i, 0, lines) {
                if constexpr (prefetches_input) native::prefetch(later_from + x + i * cells);
                if constexpr (prefetches_output) native::prefetch(later_to + x + i * cells);
            }
        }
    };

    template <int C> struct Ends {
        alignas(64) Type<C> blocks[2][Stream<C>::is_written ? block : 1];
    };

    Tuple<Stream, Plan::components> streams;
    Place position;
    int step;
    char *counters;

    // A reassociated sum of narrow integers loses its range, and is then done in wide vectors.
    HL_GCC_OPTIONS("no-tree-reassoc")
    HL_ONE_COPY void update_apart(const F &fields, int aligned, int count) const {
        Row(*this).update_parts(fields, aligned, count);
    }

    // The other passes would take interleaved vectors apart again, or load a weight for each.
    HL_GCC_OPTIONS("no-tree-reassoc", "no-tree-ter", "no-forward-propagate",
                   "no-move-loop-invariants", "no-gcse")
    HL_ONE_COPY void update_in_order(const F &fields, int aligned, int count) const {
        Row(*this).update_parts(fields, aligned, count);
    }

    // A vector that straddles two cache lines costs double, and a tail of single cells far more.
    // So a run goes in aligned blocks, and its two ends overlap those. A component may be updated
    // in place, so the ends come first and are kept aside until the rest is done.
    HIPLET_FN void update_parts(const F &shared, int aligned, int count) {
        // No store can alias a copy of the arguments, so what depends on them alone leaves the
        // loop.
        const Arguments<Plan> arguments = shared.a;
        const F fields = {arguments, shared.member, shared.step};

        const Row whole = *this;
        const int rest = int(u32(count - aligned) % block), last = count - block;
        Tuple<Ends, Plan::components> ends;
        HIPLET_ROLLED
        for (int part = aligned ? 0 : rest ? 1 : 2; part < 3; part += 1 + (!part && !rest)) {
            const i64 start = part == 2 ? aligned : part * last,
                      stop = part == 2 ? count - rest : start + block;
            HL_EACH(c, Plan::components, {
                if constexpr (Stream<c>::is_written)
                    get<c>(streams).to =
                        part == 2 ? get<c>(whole.streams).to : get<c>(ends).blocks[part] - start;
            });
            for (i64 x = start; x < stop; x += block) update_block(fields, x);
        }
        HL_EACH(c, Plan::components, {
            constexpr int bytes = block * sizeof(Type<c>);
            if constexpr (Stream<c>::is_written) {
                Type<c> *to = get<c>(whole.streams).to;
                if (aligned) copy_bytes<bytes>(to, get<c>(ends).blocks[0]);
                if (rest) copy_bytes<bytes>(to + last, get<c>(ends).blocks[1]);
            }
        });
    }

    // A long sum waits for each of its additions, unless several vectors take turns. A compiler
    // interleaves them if the loop also counts in a type so narrow that a block is one vector of
    // it.
    HIPLET_FN void update_block(const F &fields, i64 first) const {
        using Counter = Choose<(block > 16), unsigned char, unsigned short>;
        HL_EACH(c, Plan::components, get<c>(streams).prefetch(first););
        HIPLET_INDEPENDENT
        HIPLET_ROLLED
        for (int x = 0; x < block; x++) {
            update_cell<false>(fields, first + x);
            if constexpr (is_interleaved) reinterpret_cast<Counter *>(counters)[x]++;
        }
    }
};

} // namespace hiplet::stencil

#endif
