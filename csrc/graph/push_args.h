/* Mass is in fixed point, with HL_UNIT for the whole. */
#ifndef HL_GRAPH_PUSH_ARGS_H
#define HL_GRAPH_PUSH_ARGS_H

#include "graph/gather_args.h"
#include "graph/rank_args.h"
#include "graph/worklist_args.h"

enum { HL_ROUNDS_AT_ONCE = 16 };

enum { HL_RUNNING, HL_CONVERGED, HL_EXHAUSTED, HL_OVER_BUDGET, HL_CROSSED_OVER };

typedef struct hl_push_state {
    hl_u64 absorbed, dropped, pool; /* the pool is mass that waits to be spread */
    hl_u64 arcs;
    double bound;
    hl_i64 rounds;
    hl_worklist_state worklist;
    hl_u32 arrivals, outcome;
    hl_u32 sizes[HL_ROUNDS_AT_ONCE]; /* of the latest rounds' worklists */
} hl_push_state;

typedef struct hl_push_args {
    hl_graph graph;
    hl_u64 *residuals, *masses;
    hl_worklist worklist;
    const double *spread; /* where the pool goes; null: evenly */
    int keeps_dangling, single;
    hl_u64 damping; /* times 2^64 */
    hl_u64 threshold, budget;
    double tolerance, rounding;
    hl_i64 most_rounds, crossover;
    hl_push_state *state;
    void *ranks;
    double *estimate;
    hl_u64 *messages; /* of a dense round */
    hl_gather_scratch scratch;
} hl_push_args;

enum { HL_BATCH_IDLE, HL_BATCH_PUSHING, HL_BATCH_SORTING };

/* How far a block has got with its source. */
typedef struct hl_batch_cursor {
    hl_u32 phase;
    hl_u32 parity, size, position; /* which worklist is this round's, and the place in it */
    hl_u32 level, step;            /* of the sort's next pass */
} hl_batch_cursor;

typedef struct hl_batch_sizes {
    hl_i64 row; /* the source's place in `sources` */
    hl_u32 worklist, touched, pushed;
} hl_batch_sizes;

typedef struct hl_batch_block {
    hl_batch_cursor cursor;
    hl_batch_sizes sizes;
} hl_batch_block;

typedef struct hl_batch_progress {
    hl_u64 started, finished;
} hl_batch_progress;

/* Each block has `vertices` of each array to itself. */
typedef struct hl_batch_args {
    hl_graph graph;
    const hl_i64 *sources;
    hl_i64 count, k;
    hl_u64 damping, threshold;
    hl_u64 *residuals, *masses, *amounts;
    hl_u32 *lists;         /* four: two worklists, the vertices touched and those pushed */
    hl_batch_block *saved; /* between launches */
    hl_batch_progress *progress;
    hl_i64 *best;
    double *scores;
} hl_batch_args;

#endif
