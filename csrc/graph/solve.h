/* What every method of PageRank shares: its options, its distributions and its result. */
#ifndef HL_GRAPH_SOLVE_H
#define HL_GRAPH_SOLVE_H

#include "graph/graph.h"
#include "graph/rank_args.h"

/* A tolerance must clear rounding by this factor. */
enum { HL_HEADROOM = 4 };

/* One call of hiplet_pagerank. Distributions are dense, renumbered and sum to 1, or are null. */
typedef struct hl_solve {
    hl_call *call;
    hiplet_graph *graph;
    hiplet_pagerank_options options;
    const double *restart, *dangling_to, *initial;
    void *ranks;
    bool single; /* float32 */
    hiplet_pagerank_result result;
    double clock;
} hl_solve;

/* Also fills in the tolerance and the limit on iterations. `rounding` is the method's floor. */
hiplet_status hl_check_solve(hl_solve *, double rounding);
hiplet_status hl_check_converged(const hl_solve *);

/* Into scratch. `seeds`, which is optional, gets the size of any personalization's support. */
hiplet_status hl_take_distributions(hl_solve *, int64_t *seeds);

static inline hl_surfer hl_surfer_of(const hl_solve *solve, int64_t vertices) {
    return (hl_surfer){solve->restart, solve->dangling_to ? solve->dangling_to : solve->restart,
                       solve->initial ? solve->initial : solve->restart, solve->options.damping,
                       1 / (double)vertices};
}

/* Launches an overlapping kernel that loops over the vertices. Each block ends with sums over the
 * grid, so a GPU gets no more than run at once. */
void hl_launch_pass(hl_call *, const char *file, const char *name, int64_t vertices,
                    const void *arguments);

/* Waits for the device, and adds the time since the last phase ended to `seconds`. */
hiplet_status hl_time_phase(hl_solve *, double *seconds);
void hl_log_round(hl_solve *, int64_t worklist, int64_t blocks, hiplet_method);
hiplet_status hl_report_bound(hl_solve *);

/* What one sweep can be off by in L1, apart from storing its shares, as a bound on the ranks. */
double hl_sweeps_floor(const hl_solve *, double sweep_error);

hiplet_status hl_check_damping(double damping);

#endif
