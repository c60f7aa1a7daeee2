/* Checking the columns of an edge list. */
#ifndef HL_GRAPH_EDGES_H
#define HL_GRAPH_EDGES_H

#include "graph/graph_args.h"
#include "primitives/order.h"

/* It has `count` elements unless that is -1. */
hiplet_status hl_check_column(const hiplet_context *, const hiplet_view *, const char *name,
                              bool real, int64_t count);

/* Fails with the message for an hl_graph_stats.fault, which lies in `column`. */
hiplet_status hl_report_edge(hl_call *, uint64_t fault, hl_column column, hl_i64 edges,
                             hl_i64 vertices);

#endif
