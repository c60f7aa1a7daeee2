/* Launches a kernel that is built on gather.hpp. */
#ifndef HL_GRAPH_GATHER_H
#define HL_GRAPH_GATHER_H

#include "graph/gather_args.h"
#include "graph/graph.h"

typedef struct hl_gather_plan {
    void *kernel;
    int64_t vertices, passes, blocks;
    int threads, shared_bytes;
    hl_gather_pass pass;
} hl_gather_plan;

/* 0, 1 or 2: for a graph with no weights, with float32 ones and with float64 ones. */
static inline int hl_weight_kind(const hl_graph *g) { return g->weight_bytes / 4; }

hl_gather_plan hl_plan_gather(hl_call *, const hiplet_graph *, void *kernel, int64_t value_bytes);

/* Launches every pass. `pass` is the field of `arguments` that describes one. */
void hl_launch_gather(hl_call *, const hl_gather_plan *, hl_gather_pass *pass,
                      const void *arguments);

#endif
