#ifndef HL_GRAPH_CSR_ARGS_H
#define HL_GRAPH_CSR_ARGS_H

#include "graph/graph_args.h"

typedef struct hl_csr_args {
    hl_graph graph;
    int by_target;
    hl_u64 *keys;        /* row * vertices + end */
    const hl_i64 *order; /* of the keys; null: they are sorted */
    hl_i64 *offsets;
    hl_u32 *ends;
    double *weights;
} hl_csr_args;

#endif
