/* What arcs.c and sweeper.c share. */
#ifndef HL_GRAPH_PART_H
#define HL_GRAPH_PART_H

#include "graph/part_args.h"
#include "graph/solve.h"

hiplet_status hl_check_arc_views(const hiplet_context *, const hiplet_arcs *);

/* Refuses arcs that are out of order, or that lead outside `first_target` .. `last_target`. */
hiplet_status hl_check_arcs(hl_call *, const hl_arcs *, int64_t first_target, int64_t last_target);

static inline int64_t hl_total_words(const hiplet_arcs *arcs) {
    return (arcs->weights ? HL_LIMBS : 1) * arcs->vertices;
}

#endif
