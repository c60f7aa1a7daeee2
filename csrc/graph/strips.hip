// From sorted keys to the words of hl_strips. A wave takes a chunk.
#include "graph/graph.hpp"

using namespace hiplet;

template <class Visit> HIPLET_FN void each_chunk(const hl_graph &g, Visit visit) {
    for (i64 i : grid_range(divide_up(g.arcs, HL_CHUNK_ARCS) * wave_size)) visit(i / wave_size);
}

// The last chunk is filled up with copies of the last arc.
HIPLET_FN u64 key_in(const hl_strips_args &a, i64 chunk, int k) {
    return a.keys[lesser(chunk * HL_CHUNK_ARCS + place_in_chunk(k), a.graph.arcs - 1)];
}

HIPLET_FN void find_offsets(const hl_strips_args &a, i64 *offsets, i64 count, int shift) {
    for (i64 i : grid_range(count + 1))
        offsets[i] = first_where(i64(0), a.graph.arcs, [&](i64 arc) {
            return row_of(a.format, a.keys[arc]) >> shift >= i;
        });
}

HL_KERNEL(pack_chunks, hl_strips_args, HL_BLOCK, 1) {
    const hl_strips &in = a.graph.in;
    find_offsets(a, in.offsets, hl_strip_count(&a.graph), in.shift);
    if (in.row_offsets) find_offsets(a, in.row_offsets, a.graph.vertices, 0);

    const u32 reach = ~0u >> in.shift;
    each_chunk(a.graph, [&](i64 chunk) {
        u64 keys[lane_arcs];
        u32 least = ~0u, most = 0;
        HIPLET_UNROLL
        for (int k = 0; k < lane_arcs; k++) {
            keys[k] = key_in(a, chunk, k);
            least = lesser(least, end_of(a.format, keys[k]));
            most = greater(most, end_of(a.format, keys[k]));
        }
        least = wave_reduce(least, Least()), most = wave_reduce(most, Greatest());
        const u32 base = most <= reach ? 0 : least;
        HIPLET_UNROLL
        for (int k = 0; k < lane_arcs; k++)
            in.words[chunk * HL_CHUNK_ARCS + place_in_chunk(k)] =
                (end_of(a.format, keys[k]) - base) << in.shift |
                low_bits(row_of(a.format, keys[k]), in.shift);
        if (lane() == 0)
            in.bases[chunk] =
                most - base <= reach ? base : HL_WIDE_CHUNK + atomicAdd(a.wide_chunks, 1u);
    });
}

HL_KERNEL(list_wide_sources, hl_strips_args, HL_BLOCK, 1) {
    each_chunk(a.graph, [&](i64 chunk) {
        const u32 base = a.graph.in.bases[chunk];
        if (base & HL_WIDE_CHUNK)
            for (int k = 0; k < lane_arcs; k++)
                wide_sources_of(a.graph.in, base)[place_in_chunk(k)] =
                    end_of(a.format, key_in(a, chunk, k));
    });
}
