/* Launches a kernel that is built on gather.hpp. */
#ifndef HL_GRAPH_GATHER_H
#define HL_GRAPH_GATHER_H

#include "graph/gather_args.h"
#include "graph/graph.h"

/* 0, 1 or 2: for a graph with no weights, with float32 ones and with float64 ones. */
static inline int hl_weight_kind(const hl_graph *g) { return g->weight_bytes / 4; }

hl_gather_scratch hl_make_gather_scratch(hl_call *, const hl_graph *, bool with_fractions);

/* A block for each of the graph's tasks. The kernel is an overlapping one. */
void hl_launch_gather(hl_call *, void *kernel, const hl_graph *, const hl_gather_scratch *,
                      const void *arguments);

#endif
