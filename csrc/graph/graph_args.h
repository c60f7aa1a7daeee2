/* A graph as the kernels see it. Vertices are renumbered: by falling class of in-degree, so that
 * neighbouring rows take the same number of lanes, and within a class by falling out-degree, so
 * that the most often read ranks share cache lines. Ties keep their order, and with it whatever
 * locality the input had. */
#ifndef HL_GRAPH_GRAPH_ARGS_H
#define HL_GRAPH_GRAPH_ARGS_H

#include <hiplet/device/types.h>

/* Class 0 is hubs, which are cut into pieces. A row of class c has 64 >> c lanes, down to 1. */
enum { HL_CLASSES = 7, HL_EDGES_PER_LANE = 8, HL_PIECE_EDGES = 2048 };

/* Sources at most this far from their target, or from vertex 0, are likely to be in L2. */
enum { HL_NEAR_VERTICES = 1 << 21, HL_HOT_VERTICES = 1 << 14 };

typedef struct hl_csr {
    hl_i64 *offsets;
    hl_u32 *ends;
    double *chances; /* of following each arc from its source; null if they are even */
} hl_csr;

typedef struct hl_graph {
    hl_i64 vertices, arcs;
    hl_csr in, out;
    hl_u32 *out_degrees;
    hl_u32 *old_of_new, *new_of_old;
    hl_u32 *piece_rows;
    hl_u32 class_starts[HL_CLASSES + 1];
    hl_i64 pieces;
} hl_graph;

typedef struct hl_column {
    const void *data;
    int bits, is_signed;
} hl_column;

enum { HL_BAD_SOURCE, HL_BAD_TARGET, HL_BAD_WEIGHT, HL_BAD_OFFSET, HL_FAULT_KINDS };

typedef struct hl_census {
    hl_u64 fault; /* the least of index * HL_FAULT_KINDS + kind */
    hl_u64 arcs, most_in, most_out, hot_arcs, far_arcs;
    hl_u32 class_starts[HL_CLASSES + 1];
} hl_census;

/* While building, an arc is a key: row << `shift` | end. Arcs that are left out are all ones. */
typedef struct hl_build_args {
    hl_graph graph;
    hl_column sources, targets, offsets, weights;
    hl_i64 edges, count;
    const hl_i64 *labels;
    hl_u32 *numbers; /* of the labels, from the least on, if they lie close enough for a table */
    int undirected, drop_self_loops, shift, by_target;
    hl_u64 *keys, *other_keys, *degrees;
    double *strengths;
    hl_csr csr;
    hl_census *census;
} hl_build_args;

#endif
