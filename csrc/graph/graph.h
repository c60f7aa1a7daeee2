/* A graph's insides. */
#ifndef HL_GRAPH_GRAPH_H
#define HL_GRAPH_GRAPH_H

#include <hiplet/graph.h>

#include "core/driver.h"
#include "graph/graph_args.h"

/* The strips that hold only sinks, which are the last: their first row and task, and their arcs. */
typedef struct hl_sink_strips {
    int64_t first_row, first_task, arcs;
} hl_sink_strips;

struct hiplet_graph {
    hiplet_context *context;
    hl_block *memory;
    hl_graph on_device;
    hl_i64 *labels;        /* null: 0, 1, 2 ... */
    double *given_weights; /* of `in`, if its own had to be scaled */
    hl_graph_stats stats;
    hl_sink_strips sink_strips; /* all zero if there are none, or no others */
};

/* Push needs the arcs by source, which are built when it first does. */
hiplet_status hl_need_out_arcs(hl_call *, hiplet_graph *);

#endif
