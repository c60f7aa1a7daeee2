// For every vertex, the sum of what its arcs in carry. A block streams a strip's arcs in the order
// of their sources, and adds to the rows' sums in shared memory. The sums are in fixed point, where
// the order of additions makes no difference.
#ifndef HL_GRAPH_GATHER_HPP
#define HL_GRAPH_GATHER_HPP

#include "graph/gather_args.h"
#include "graph/graph.hpp"

namespace hiplet {

struct Unweighted {};

template <class Weight> constexpr bool is_weighted = sizeof(Weight) >= 4;

struct Amount {
    u64 whole;
    u32 fraction; // in units of 2^-32
};

// `Flow` says what is summed:
//   Value, Weight, has_fraction
//   values                       one for each vertex
//   carried(value, weight)       an arc's Amount, which is zero if both are
//   load(v), then finish(v, what was loaded, sum)      once for each vertex
//
// NVIDIA's shared memory adds 64 bits only in a retry loop. So it holds the low 32 bits of the
// whole part, and what overflows goes to global memory. That is quick if most amounts are well
// below 2^32.
template <class Flow> class Gather {
  public:
    HIPLET_FN Gather(const hl_graph &g, const hl_gather_scratch &scratch, Flow &flow)
        : in(g.in), scratch(scratch), flow(flow), task(in.tasks[blockIdx.x]),
          first_row(task.strip << in.shift),
          rows(u32(lesser(g.vertices - first_row, 1 << in.shift))), wholes(dynamic_shared<Word>()),
          fractions(wholes + (serial ? 1 : 1 << in.shift)) {}

    HIPLET_FN void run() {
        for (u32 row : block_range(rows)) clear(row);
        __syncthreads();
        bool overflowed = false;
        if constexpr (serial)
            add_serially();
        else
            overflowed = __syncthreads_or(add_in_waves());
        if (task.pieces == 1 || is_last_piece()) finish_rows(overflowed || task.pieces > 1);
    }

  private:
    using Value = typename Flow::Value;
    using Weight = typename Flow::Weight;
    using Word = Choose<serial, u64, u32>;
    // A core keeps both parts of a sum on one cache line.
    static constexpr int pitch = serial && Flow::has_fraction ? 2 : 1;
    static constexpr int row_batch = serial ? 1 : 4;

    const hl_strips &in;
    const hl_gather_scratch &scratch;
    Flow &flow;
    const hl_task task;
    const u32 first_row, rows;
    Word *wholes, *fractions;

    HIPLET_FN void clear(u32 row) const {
        wholes[row * pitch] = 0;
        if (Flow::has_fraction) fractions[row * pitch] = 0;
    }

    HIPLET_FN Weight weight_at(i64 arc) const {
        if constexpr (is_weighted<Weight>)
            return load_once(static_cast<const Weight *>(in.weights) + arc);
        else
            return {};
    }

    // Where the values of a chunk's arcs lie, whether it is wide or not.
    struct Values {
        const Value *base;
        const u32 *words;
        int shift;
        HIPLET_FN const Value *at(i64 i) const { return base + (words[i] >> shift); }
    };

    HIPLET_FN Values values_of(i64 chunk) const {
        const u32 base = in.bases[chunk];
        if (base & HL_WIDE_CHUNK) return {flow.values, wide_sources_of(in, base), 0};
        return {flow.values + base, in.words + chunk * HL_CHUNK_ARCS, in.shift};
    }

    static constexpr int far_apart = 8;

    // A core prefetches the next chunk's values if they lie too far apart for it to foresee.
    HIPLET_FN void add_serially() const {
        const i64 first = task.first, last = first + task.count;
        for (i64 start = first - first % HL_CHUNK_ARCS; start < last; start += HL_CHUNK_ARCS) {
            const i64 chunk = start / HL_CHUNK_ARCS, begin = greater(first - start, 0),
                      end = lesser(last - start, HL_CHUNK_ARCS);
            const Values now = values_of(chunk),
                         next = values_of(chunk + (start + HL_CHUNK_ARCS < last));
            const auto add = [&](i64 i) {
                const u32 row = low_bits(in.words[start + i], in.shift);
                const Amount amount = flow.carried(*now.at(i), weight_at(start + i));
                wholes[row * pitch] += amount.whole;
                if (Flow::has_fraction) fractions[row * pitch] += amount.fraction;
            };
            if (next.at(HL_CHUNK_ARCS - 1) - next.at(0) > far_apart * HL_CHUNK_ARCS)
                for (i64 i = begin; i < end; i++) native::prefetch(next.at(i)), add(i);
            else
                for (i64 i = begin; i < end; i++) add(i);
        }
    }

    // A lane's part of a chunk.
    struct Chunk {
        u32 base, words[lane_arcs];
    };

    HIPLET_FN Chunk load_chunk(i64 chunk) const {
        Chunk loaded;
        loaded.base = __ldg(in.bases + chunk);
        HIPLET_UNROLL
        for (int k = 0; k < lane_arcs; k++)
            loaded.words[k] = load_once(in.words + chunk * HL_CHUNK_ARCS + place_in_chunk(k));
        return loaded;
    }

    HIPLET_FN void load_values(const Chunk &chunk, Value (&values)[lane_arcs]) const {
        u32 sources[lane_arcs];
        HIPLET_UNROLL
        for (int k = 0; k < lane_arcs; k++) sources[k] = chunk.base + (chunk.words[k] >> in.shift);
        if (chunk.base & HL_WIDE_CHUNK) {
            HIPLET_UNROLL
            for (int k = 0; k < lane_arcs; k++)
                sources[k] = load_once(wide_sources_of(in, chunk.base) + place_in_chunk(k));
        }
        HIPLET_UNROLL
        for (int k = 0; k < lane_arcs; k++)
            values[k] = __ldg(native::offset_by(flow.values, int(sources[k])));
    }

    // A wave loads its next chunk while it waits for the values of this one. The first and the last
    // also hold other tasks' arcs. Returns whether this thread added to global memory.
    HIPLET_FN bool add_in_waves() const {
        const i64 first_chunk = task.first / HL_CHUNK_ARCS;
        const u32 skipped = u32(task.first % HL_CHUNK_ARCS), waves = blockDim.x / wave_size,
                  chunks = task.count ? divide_up(skipped + task.count, HL_CHUNK_ARCS) : 0;
        u32 i = threadIdx.x / wave_size;
        if (i >= chunks) return false;
        bool overflowed = false;
        for (Chunk next = load_chunk(first_chunk + i); i < chunks; i += waves) {
            const Chunk chunk = next;
            Value values[lane_arcs];
            Weight weights[lane_arcs];
            load_values(chunk, values);
            HIPLET_UNROLL
            for (int k = 0; k < lane_arcs; k++)
                weights[k] = weight_at((first_chunk + i) * HL_CHUNK_ARCS + place_in_chunk(k));
            if (i + waves < chunks) next = load_chunk(first_chunk + i + waves);
            if (i == 0 || i == chunks - 1) {
                HIPLET_UNROLL
                for (int k = 0; k < lane_arcs; k++)
                    if (i * HL_CHUNK_ARCS + place_in_chunk(k) - skipped >= task.count)
                        values[k] = 0, weights[k] = {};
            }
            overflowed |= add_chunk(chunk, values, weights);
        }
        return overflowed;
    }

    // Returns the part that the word has no room for, in units of 2^32.
    HIPLET_FN static u32 add_with_carry(Word *sum, u64 amount) {
        return u32((block_add(sum, u32(amount)) + amount) >> 32);
    }

    HIPLET_FN bool add_chunk(const Chunk &chunk, const Value (&values)[lane_arcs],
                             const Weight (&weights)[lane_arcs]) const {
        u32 excess[lane_arcs], any = 0;
        HIPLET_UNROLL
        for (int k = 0; k < lane_arcs; k++) {
            const u32 row = low_bits(chunk.words[k], in.shift);
            Amount amount = flow.carried(values[k], weights[k]);
            if (Flow::has_fraction)
                amount.whole += add_with_carry(fractions + row, amount.fraction);
            any |= excess[k] = add_with_carry(wholes + row, amount.whole);
        }
        if (!any) return false;
        HIPLET_UNROLL
        for (int k = 0; k < lane_arcs; k++) {
            const int row = int(low_bits(chunk.words[k], in.shift));
            if (excess[k])
                atomicAdd(native::offset_by(scratch.wholes + first_row, row), u64(excess[k]) << 32);
        }
        return true;
    }

    // The pieces of a strip meet in global memory, and the last to end finishes the rows.
    HIPLET_FN bool is_last_piece() const {
        for (u32 row : block_range(rows)) {
            if (wholes[row * pitch])
                atomicAdd(scratch.wholes + first_row + row, u64(wholes[row * pitch]));
            if (Flow::has_fraction && fractions[row * pitch])
                atomicAdd(scratch.fractions + first_row + row, u64(fractions[row * pitch]));
            clear(row);
        }
        return is_last_block(scratch.arrivals + task.strip, task.pieces);
    }

    // A thread loads for several rows before it waits for any.
    HIPLET_FN void finish_rows(bool in_global) {
        for (u32 first = threadIdx.x; first < rows; first += row_batch * blockDim.x) {
            decltype(flow.load(0)) loaded[row_batch];
            u64 whole[row_batch], fraction[row_batch];
            HIPLET_UNROLL
            for (int k = 0; k < row_batch; k++) {
                const u32 row = first + k * blockDim.x, v = first_row + (row < rows ? row : first);
                loaded[k] = flow.load(v);
                whole[k] = in_global ? load_fresh(scratch.wholes + v) : 0;
                fraction[k] =
                    Flow::has_fraction && in_global ? load_fresh(scratch.fractions + v) : 0;
            }
            HIPLET_UNROLL
            for (int k = 0; k < row_batch; k++) {
                const u32 row = first + k * blockDim.x, v = first_row + row;
                if (row >= rows) break;
                if (whole[k]) scratch.wholes[v] = 0;
                if (fraction[k]) scratch.fractions[v] = 0;
                if (Flow::has_fraction) fraction[k] += fractions[row * pitch];
                flow.finish(
                    v, loaded[k],
                    {whole[k] + wholes[row * pitch] + (fraction[k] >> 32), u32(fraction[k])});
            }
        }
    }
};

} // namespace hiplet

#endif
