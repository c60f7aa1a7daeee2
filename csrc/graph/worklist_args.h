/* The vertices that a round of a graph algorithm works on, and those that it finds for the next. */
#ifndef HL_GRAPH_WORKLIST_ARGS_H
#define HL_GRAPH_WORKLIST_ARGS_H

#include "graph/graph_args.h"

enum { HL_JOB_ARCS = 64 };

/* Some arcs of one vertex, and what it sends along them. */
typedef struct hl_arc_job {
    hl_i64 first;
    hl_u64 message;
    hl_u32 count;
} hl_arc_job;

/* A sparse round sends along the arcs of its vertices, and lists those that it activates. A dense
 * round gathers along all arcs, and only counts them: the next must then test every vertex. */
typedef struct hl_worklist_state {
    hl_u64 next_arcs, jobs;
    hl_u32 size, next_size;
    hl_u32 dense, listed; /* of the round to come */
} hl_worklist_state;

typedef struct hl_worklist {
    hl_u32 *vertices;  /* room for all */
    hl_arc_job *jobs;  /* room for vertices + arcs / HL_JOB_ARCS */
    hl_u64 dense_arcs; /* rounds turn dense at so many, and sparse again below half as many */
    hl_worklist_state *state;
} hl_worklist;

#endif
