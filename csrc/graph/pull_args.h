#ifndef HL_GRAPH_PULL_ARGS_H
#define HL_GRAPH_PULL_ARGS_H

#include "graph/gather_args.h"
#include "graph/iterates_args.h"

enum { HL_SMALL_BLOCK = 512 };

typedef struct hl_pull_args {
    hl_graph graph;
    hl_iterates iterates;
    void *ranks;
    hl_surfer surfer;
    double scale, unit; /* of the rows' sums: a power of two, and its inverse */
    hl_gather_scratch scratch;
    int unlumps; /* the sweep is of the lumped sinks alone, after the last */
} hl_pull_args;

typedef struct hl_small_args {
    hl_graph graph;
    void *ranks;
    hl_surfer surfer;
    hl_stopping stopping;
    hl_pull_state *state;
} hl_small_args;

/* Between float32 ranks and the float64 that finishes them. */
typedef struct hl_precision_args {
    hl_graph graph;
    float *narrow;
    double *wide;
} hl_precision_args;

#endif
