// Reading a graph's arcs and weights, and the keys that it is built from.
#ifndef HL_GRAPH_GRAPH_HPP
#define HL_GRAPH_GRAPH_HPP

#include "core/builtin.hpp"
#include "graph/graph_args.h"

namespace hiplet {

HIPLET_FN u32 low_bits(u64 word, int bits) { return u32(word) & ((1u << bits) - 1); }

constexpr u64 left_out = ~0ull;

HIPLET_FN u64 key_of(hl_key_format format, u64 row, u64 end) {
    return ((row >> format.low_bits) << format.end_bits | end) << format.low_bits |
           low_bits(row, format.low_bits);
}
HIPLET_FN u32 end_of(hl_key_format format, u64 key) {
    return low_bits(key >> format.low_bits, format.end_bits);
}
HIPLET_FN u32 row_of(hl_key_format format, u64 key) {
    return u32(key >> (format.end_bits + format.low_bits) << format.low_bits) |
           low_bits(key, format.low_bits);
}

// A wave takes a chunk, and neighbouring lanes have neighbouring arcs.
constexpr int lane_arcs = HL_CHUNK_ARCS / wave_size;
HIPLET_FN int place_in_chunk(int k) { return k * wave_size + lane(); }

HIPLET_FN u32 *wide_sources_of(const hl_strips &in, u32 base) {
    return in.wide_sources + i64(base - HL_WIDE_CHUNK) * HL_CHUNK_ARCS;
}

// These two take a place among the arcs by target.
HIPLET_FN u32 source_of(const hl_graph &g, i64 arc) {
    const u32 base = g.in.bases[arc / HL_CHUNK_ARCS];
    return base & HL_WIDE_CHUNK ? wide_sources_of(g.in, base)[arc % HL_CHUNK_ARCS]
                                : base + (g.in.words[arc] >> g.in.shift);
}
HIPLET_FN u32 target_of(const hl_graph &g, i64 arc) {
    const i64 strip =
        first_where(i64(0), hl_strip_count(&g), [&](i64 i) { return g.in.offsets[i + 1] > arc; });
    return u32(strip) << g.in.shift | low_bits(g.in.words[arc], g.in.shift);
}

// The graph must have weights.
HIPLET_FN double weight_of(const hl_graph &g, const void *weights, i64 arc) {
    return g.weight_bytes == 4 ? static_cast<const float *>(weights)[arc]
                               : static_cast<const double *>(weights)[arc];
}

HIPLET_FN double out_weight(const hl_graph &g, i64 v) {
    return g.out_weights ? g.out_weights[v] : g.out_degrees[v];
}

} // namespace hiplet

#endif
