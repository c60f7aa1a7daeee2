/* What the files of this part share. */
#ifndef HL_GRAPH_GRAPH_H
#define HL_GRAPH_GRAPH_H

#include <hiplet/graph.h>

#include "core/driver.h"
#include "graph/rank_args.h"

struct hiplet_graph {
    hiplet_context *context;
    hl_block *memory;
    hl_graph on_device;
    hl_i64 *labels; /* null: 0, 1, 2 ... */
    hl_census census;
};

/* A column of an edge list, which has `count` elements unless that is -1. */
hiplet_status hl_check_column(const hiplet_context *, const hiplet_view *, const char *name,
                              bool real, int64_t count);
hl_column hl_column_of(hl_call *, const hiplet_view *);

/* Fails with the message for a census's `fault`, which lies in `column`. */
hiplet_status hl_report_edge(hl_call *, uint64_t fault, hl_column column, hl_i64 edges,
                             hl_i64 vertices);

/* Push needs the arcs by source, which are built when it first does. */
hiplet_status hl_need_out_arcs(hl_call *, hiplet_graph *);

/* One call of hiplet_pagerank. Distributions are dense, renumbered and sum to 1, or are null. */
typedef struct hl_solve {
    hl_call *call;
    hiplet_graph *graph;
    hiplet_pagerank_options options;
    const double *restart, *escape, *initial;
    void *ranks;
    bool single; /* float32 */
    hiplet_pagerank_result result;
    double clock;
} hl_solve;

/* Also fills in the tolerance and the limit on iterations. `rounding` is the method's floor. */
hiplet_status hl_check_solve(hl_solve *, double rounding);
hiplet_status hl_check_converged(const hl_solve *);

/* Into scratch. `seeds`, which is optional, gets the size of any personalization's support. */
hiplet_status hl_weigh_distributions(hl_solve *, int64_t *seeds);

/* Waits for the device, and adds the time since the last lap to `seconds`. */
hiplet_status hl_lap(hl_solve *, double *seconds);
void hl_log_round(hl_solve *, int64_t worklist, int64_t blocks, hiplet_method);
hiplet_status hl_report_bound(hl_solve *);

/* The least error that each method's rounding lets it vouch for. */
double hl_pull_floor(const hl_solve *);
double hl_push_floor(const hl_solve *);

hiplet_status hl_pull(hl_solve *);

/* Gives up after `budget` arcs, and then leaves its estimate in `initial` instead of `ranks`. */
hiplet_status hl_push(hl_solve *, uint64_t budget, bool *gave_up);

hiplet_status hl_check_damping(double damping);

#endif
