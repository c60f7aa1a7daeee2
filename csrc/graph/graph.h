/* A graph's insides. */
#ifndef HL_GRAPH_GRAPH_H
#define HL_GRAPH_GRAPH_H

#include <hiplet/graph.h>

#include "core/driver.h"
#include "graph/graph_args.h"

struct hiplet_graph {
    hiplet_context *context;
    hl_block *memory;
    hl_graph on_device;
    hl_i64 *labels;        /* null: 0, 1, 2 ... */
    double *given_weights; /* of `in`, if its own had to be scaled */
    hl_graph_stats stats;
};

/* Push needs the arcs by source, which are built when it first does. */
hiplet_status hl_need_out_arcs(hl_call *, hiplet_graph *);

/* The ranks that a sweep keeps in shared memory, and those that one of its passes gathers from. */
static inline int64_t hl_hot_bytes(const hl_device *device) {
    const int64_t share =
        hl_percent_of(device->chip.shared_bytes, HL_TUNED(&device->chip, pull_hot_shared_percent));
    return hl_min(hl_round_up(share, 1024), device->shared_bytes - 1024);
}
static inline int64_t hl_pass_bytes(const hl_device *device) {
    return hl_percent_of(device->chip.l2_bytes, HL_TUNED(&device->chip, pull_pass_l2_percent));
}

#endif
