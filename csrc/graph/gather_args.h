#ifndef HL_GRAPH_GATHER_ARGS_H
#define HL_GRAPH_GATHER_ARGS_H

#include "graph/graph_args.h"

/* One pass of a gather over all the arcs. */
typedef struct hl_gather_pass {
    hl_u32 hot;                       /* values to keep in shared memory */
    hl_u32 first_source, last_source; /* of the arcs that count */
    hl_u32 single_tasks, run_shift;   /* a block's first tasks come singly, and the rest in runs */
} hl_gather_pass;

#endif
