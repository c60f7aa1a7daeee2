/* A graph as the kernels see it. Vertices are renumbered: sinks come last, and the rest go by
 * falling class of in-degree and then of out-degree, so that the busiest rows share strips and the
 * most often read ranks share cache lines. Ties keep their order. In a graph with locality only
 * sinks move. */
#ifndef HL_GRAPH_GRAPH_ARGS_H
#define HL_GRAPH_GRAPH_ARGS_H

#include "core/limits.h"
#include "primitives/order_args.h"

/* Up to these, one block may solve a graph. */
enum { HL_SMALL_VERTICES = 2048, HL_SMALL_ARCS = 1 << 15, HL_SMALL_ROW = 256 };

enum { HL_CHUNK_ARCS = 256 };
#define HL_WIDE_CHUNK 0x80000000u

typedef struct hl_csr {
    hl_i64 *offsets;
    hl_u32 *ends;
    void *weights;
} hl_csr;

/* A block's work in a gather: the arcs of a strip, or one of several pieces of them. */
typedef struct hl_task {
    hl_i64 first;
    hl_u32 count, strip, pieces;
} hl_task;

/* The arcs by target. A strip is 2^shift consecutive rows, whose sums fit in shared memory. Its
 * arcs are sorted by source, so that a wave's loads of ranks fall on few cache lines.
 *
 * An arc is one word: (source - base) << shift | row in the strip. Each chunk of HL_CHUNK_ARCS has
 * its own base. A chunk whose sources lie too far apart for that has, in place of a base,
 * HL_WIDE_CHUNK plus its number among the chunks of `wide_sources`. */
typedef struct hl_strips {
    int shift;
    hl_i64 *offsets;
    hl_u32 *words, *bases, *wide_sources;
    void *weights;
    hl_i64 *row_offsets; /* only of a small graph, whose arcs are by row, with bases of 0 */
    hl_task *tasks;
    hl_i64 task_count;
} hl_strips;

typedef struct hl_graph {
    hl_i64 vertices, arcs;
    hl_strips in;
    hl_csr out;
    int weight_bytes; /* 0; 4 if float32 holds every weight exactly; or 8 */
    hl_u32 *out_degrees;
    double *out_weights; /* if there are weights */
    hl_u32 *old_of_new, *new_of_old;
} hl_graph;

HL_SHARED_FN hl_i64 hl_strip_count(const hl_graph *g) {
    return (g->vertices + (1 << g->in.shift) - 1) >> g->in.shift;
}

enum { HL_BAD_SOURCE, HL_BAD_TARGET, HL_BAD_WEIGHT, HL_BAD_OFFSET, HL_FAULT_KINDS };

typedef struct hl_graph_stats {
    hl_u64 fault; /* the least of index * HL_FAULT_KINDS + kind */
    hl_u64 arcs, sinks, most_in, most_out;
    hl_u64 local_arcs; /* between vertices that the input numbers closely */
} hl_graph_stats;

HL_SHARED_FN int hl_has_locality(const hl_graph_stats *stats) {
    return stats->local_arcs > stats->arcs / 2;
}

/* While building, an arc is a key. From the top, that has the row without its `low_bits`, the other
 * end in `end_bits`, and those low bits. Arcs that are left out are all ones. */
typedef struct hl_key_format {
    int end_bits, low_bits;
} hl_key_format;

typedef struct hl_build_args {
    hl_graph graph;
    hl_column sources, targets, offsets, weights;
    hl_i64 edges, count;
    const hl_i64 *labels;
    hl_u32 *numbers; /* of the labels, from the least on, if they lie close enough for a table */
    int undirected, drop_self_loops;
    hl_key_format format;
    hl_u64 *keys, *other_keys, *degrees;
    void *arc_weights; /* of the graph's width, which is 8 until they have been added up */
    hl_csr csr;
    hl_graph_stats *stats;
} hl_build_args;

typedef struct hl_strips_args {
    hl_graph graph;
    const hl_u64 *keys;
    hl_key_format format;
    hl_u32 *wide_chunks;
} hl_strips_args;

/* Each is non-zero if there is such a weight, or such a total of a vertex's. */
typedef struct hl_weights_found {
    hl_u64 inexact, extreme;
} hl_weights_found;

enum { HL_TOTAL_LIMBS = 3 };

/* Arcs come as keys by target. Their weights are added up by source. */
typedef struct hl_weights_args {
    hl_graph graph;
    const hl_u64 *keys;
    hl_key_format format;
    hl_i64 count;
    const double *given;
    hl_u32 *exponents; /* biased: a vertex's weights are below twice this power of two */
    hl_u64 *limbs;     /* of each vertex's total over that power */
    hl_weights_found *found;
    float *narrow;
} hl_weights_args;

#endif
