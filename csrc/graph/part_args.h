/* A graph in parts. Every sum that spans parts is kept in fixed point, so that each process gets
 * the same bits in whatever order it adds. */
#ifndef HL_GRAPH_PART_ARGS_H
#define HL_GRAPH_PART_ARGS_H

#include "graph/iterates_args.h"

/* A vertex's total weight is in limbs, of which the first counts units of 2^-HL_LIMB_BITS, and
 * each of the others units as much smaller again. The rest of a word is room for carries. */
enum { HL_LIMB_BITS = 26, HL_LIMBS = 3 };

/* The most arcs whose flow is added up in floating point before it is fixed. */
enum { HL_RUN_ARCS = 64 };

typedef struct hl_arcs {
    const hl_u64 *keys; /* target << 32 | source */
    double *weights;
    hl_i64 count, vertices;
} hl_arcs;

typedef struct hl_pack_args {
    hl_column sources, targets, weights;
    hl_i64 edges, vertices;
    int undirected, drop_self_loops;
    hl_u64 *keys;
    double *arc_weights;
    hl_u64 *fault; /* the least of index * HL_FAULT_KINDS + kind */
} hl_pack_args;

typedef struct hl_arcs_args {
    hl_arcs arcs;
    hl_i64 first_target, last_target;
    double *heaviest;
    hl_u64 *totals, *fault;
} hl_arcs_args;

typedef struct hl_sweeper_args {
    hl_arcs arcs;
    const hl_i64 *bounds;
    int part, parts, single;
    const hl_u64 *totals;
    hl_u32 *numbers;
    double *out_weights;
    hl_iterates iterates;
    void *ranks;
    hl_surfer surfer;
    hl_u64 *flows;
} hl_sweeper_args;

#endif
