#ifndef HL_GRAPH_EXPORT_ARGS_H
#define HL_GRAPH_EXPORT_ARGS_H

#include "graph/graph_args.h"

typedef struct hl_export_args {
    hl_graph graph;
    const double *given; /* the weights, if they are not those of the graph's `in` */
    double *weights;

    /* A list of arcs. */
    hl_u32 *sources, *targets;

    /* Rows. */
    int by_target;
    hl_u64 *keys;        /* row * vertices + end */
    const hl_i64 *order; /* of the keys; null: they are sorted */
    hl_i64 *offsets;
    hl_u32 *ends;
} hl_export_args;

#endif
