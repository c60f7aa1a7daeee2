#ifndef HL_GRAPH_GATHER_ARGS_H
#define HL_GRAPH_GATHER_ARGS_H

#include "graph/graph_args.h"

/* What a gather keeps in global memory. Each finds all of it zero, and leaves it so. */
typedef struct hl_gather_scratch {
    hl_u64 *wholes, *fractions; /* of each row's sum, apart from what is in shared memory */
    hl_u32 *arrivals;           /* of each strip's pieces */
} hl_gather_scratch;

#endif
