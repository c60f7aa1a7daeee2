/* Sums over all vertices are kept in fixed point, where the order of adding makes no difference. */
#ifndef HL_GRAPH_RANK_ARGS_H
#define HL_GRAPH_RANK_ARGS_H

#include "graph/graph_args.h"
#include "platform/tuning.h"

#define HL_UNIT 0x1p61 /* the whole of the probability */

enum { HL_PUSH_CHUNK = 64, HL_ROUNDS_AT_ONCE = 16 };
enum { HL_SMALL_BLOCK = 512, HL_SMALL_VERTICES = 2048 };

typedef struct hl_distribution_sums {
    hl_u64 fault, heaviest, nonzero;
    hl_u64 high, low; /* the sum over the heaviest, in units of 2^-32 and 2^-64 */
} hl_distribution_sums;

typedef struct hl_distribution_args {
    hl_graph graph;
    const double *values;
    const hl_i64 *vertices;
    hl_i64 count;
    double *dense;
    hl_distribution_sums *sums;
} hl_distribution_args;

/* The random surfer's moves that follow no arc. A null distribution is the even one. */
typedef struct hl_surfer {
    const double *restart, *dangling_to, *initial;
    double damping, even;
} hl_surfer;

/* What a sweep adds up over the vertices. */
typedef struct hl_sweep_sums {
    hl_u64 change, dangling;
} hl_sweep_sums;

/* A sweep shrinks the L1 error by the damping d, so what is left is d / (1 - d) times its change.
 */
HL_SHARED_FN double hl_error_bound(hl_sweep_sums sums, double damping, double rounding) {
    return (double)sums.change * (damping / (1 - damping) / HL_UNIT) + rounding;
}

typedef struct hl_pull_state {
    hl_u64 change, next_dangling; /* being summed by the sweep under way */
    double dangling, bound;
    hl_i64 sweeps;
    hl_u32 arrivals, done;
} hl_pull_state;

/* A vertex's share is what each of its arcs carries: its rank over its out-degree. */
typedef struct hl_pull_args {
    hl_graph graph;
    void *shares[2], *ranks;
    hl_surfer surfer;
    double *piece_sums, *row_sums;
    double tolerance, rounding;
    hl_i64 most_sweeps;
    hl_u32 hot;                       /* shares to keep in shared memory */
    hl_u32 first_source, last_source; /* this pass's */
    hl_pull_state *state;
} hl_pull_args;

/* Between float32 ranks and the float64 that finishes them. */
typedef struct hl_precision_args {
    hl_graph graph;
    float *narrow;
    double *wide;
} hl_precision_args;

/* Up to HL_PUSH_CHUNK arcs of one vertex, and what it sends along them. */
typedef struct hl_push_job {
    hl_i64 first;
    hl_u64 amount;
    hl_u32 count;
} hl_push_job;

enum { HL_RUNNING, HL_CONVERGED, HL_EXHAUSTED, HL_OVER_BUDGET, HL_CROSSED_OVER };

typedef struct hl_push_state {
    hl_u64 absorbed, dropped, pool; /* the pool is mass that waits to be spread */
    hl_u64 arcs, jobs;
    double bound;
    hl_i64 rounds;
    hl_u32 size, next_size, arrivals, outcome;
    hl_u32 sizes[HL_ROUNDS_AT_ONCE]; /* of the latest rounds' worklists */
} hl_push_state;

typedef struct hl_push_args {
    hl_graph graph;
    hl_u64 *residuals, *masses;
    hl_u32 *worklist;
    hl_push_job *jobs;
    const double *spread; /* where the pool goes; null: evenly */
    int keeps_dangling, single;
    hl_u64 damping; /* times 2^64 */
    hl_u64 threshold, budget;
    double tolerance, rounding;
    hl_i64 most_rounds, crossover;
    hl_push_state *state;
    void *ranks;
    double *estimate;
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
