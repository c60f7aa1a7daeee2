/* A graph as the kernels see it. Vertices are renumbered: by falling class of in-degree, so that
 * neighbouring rows take the same number of lanes, and within a class by falling out-degree, so
 * that the most often read ranks share cache lines. Ties keep their order. A graph with locality
 * shares more lines as it is, and so keeps its order within each class. */
#ifndef HL_GRAPH_GRAPH_ARGS_H
#define HL_GRAPH_GRAPH_ARGS_H

#include "core/limits.h"
#include "primitives/order_args.h"

/* Class 0 is hubs, which are cut into pieces. A row of class c has 64 >> c lanes, down to 1. */
enum { HL_CLASSES = 7, HL_EDGES_PER_LANE = 8, HL_PIECE_EDGES = 2048 };

typedef struct hl_csr {
    hl_i64 *offsets;
    hl_u32 *ends;
    void *weights;
} hl_csr;

typedef struct hl_graph {
    hl_i64 vertices, arcs;
    hl_csr in, out;
    int weight_bytes; /* 0; 4 if float32 holds every weight exactly; or 8 */
    hl_u32 *out_degrees;
    double *out_weights; /* if there are weights */
    hl_u32 *old_of_new, *new_of_old;
    hl_u32 *piece_rows;
    hl_u32 class_starts[HL_CLASSES + 1];
    hl_i64 pieces;
} hl_graph;

enum { HL_BAD_SOURCE, HL_BAD_TARGET, HL_BAD_WEIGHT, HL_BAD_OFFSET, HL_FAULT_KINDS };

typedef struct hl_graph_stats {
    hl_u64 fault; /* the least of index * HL_FAULT_KINDS + kind */
    hl_u64 arcs, most_in, most_out;
    hl_u64 local_arcs; /* between vertices that the input numbers closely */
    hl_u64 hot_arcs;   /* from the first `hot_vertices` */
    hl_u64 far_arcs;   /* from over `near_vertices` past both vertex 0 and their target */
    hl_u32 class_starts[HL_CLASSES + 1];
} hl_graph_stats;

HL_SHARED_FN int hl_has_locality(const hl_graph_stats *stats) {
    return stats->local_arcs > stats->arcs / 2;
}

/* While building, an arc is a key: row << `shift` | end. Arcs that are left out are all ones. */
typedef struct hl_build_args {
    hl_graph graph;
    hl_column sources, targets, offsets, weights;
    hl_i64 edges, count;
    const hl_i64 *labels;
    hl_u32 *numbers; /* of the labels, from the least on, if they lie close enough for a table */
    int undirected, drop_self_loops, shift, by_target;
    hl_u32 hot_vertices,
        near_vertices; /* whose ranks are likely to be in shared memory, and in L2 */
    hl_u64 *keys, *other_keys, *degrees;
    void *arc_weights; /* of the graph's width, which is 8 until they have been added up */
    hl_csr csr;
    hl_graph_stats *stats;
} hl_build_args;

/* Each is non-zero if there is such a weight, or such a total of a vertex's. */
typedef struct hl_weights_found {
    hl_u64 inexact, extreme;
} hl_weights_found;

typedef struct hl_weights_args {
    hl_graph graph;
    const hl_i64 *offsets; /* by source */
    const double *given;
    double *scales; /* what a vertex's weights must be divided by */
    hl_weights_found *found;
    float *narrow;
} hl_weights_args;

#endif
