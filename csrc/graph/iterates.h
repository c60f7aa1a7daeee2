/* The host's side of a ring of iterates. */
#ifndef HL_GRAPH_ITERATES_H
#define HL_GRAPH_ITERATES_H

#include "graph/iterates_args.h"
#include "graph/solve.h"

hl_stopping hl_stopping_of(const hl_solve *, double rounding, int64_t most_sweeps);

/* Holds the ring and its state in `memory`, and gives that state in `first` too. The caller adds
 * the degrees or weights. A fixed number of sweeps is never extrapolated, and has two slots. */
hl_iterates hl_hold_iterates(const hl_solve *, hl_block **memory, int64_t vertices, hl_stopping,
                             hl_iterates_state *first);

void hl_expect_extrapolation(const hl_solve *);

/* Queues a try, which does nothing unless it is due. */
void hl_extrapolate(const hl_solve *, const hl_iterates *);

#endif
