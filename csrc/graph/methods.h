/* The methods that hiplet_pagerank chooses between. */
#ifndef HL_GRAPH_METHODS_H
#define HL_GRAPH_METHODS_H

#include "graph/solve.h"

/* The least error that each method's rounding lets it vouch for. */
double hl_pull_floor(const hl_solve *);
double hl_push_floor(const hl_solve *);

hiplet_status hl_pull(hl_solve *);

/* Gives up after `budget` arcs, and then leaves its estimate in `initial` instead of `ranks`. */
hiplet_status hl_push(hl_solve *, uint64_t budget, bool *gave_up);

#endif
