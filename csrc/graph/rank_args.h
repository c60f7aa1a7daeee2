/* Sums over all vertices are kept in fixed point, where the order of adding makes no difference. */
#ifndef HL_GRAPH_RANK_ARGS_H
#define HL_GRAPH_RANK_ARGS_H

#include "graph/graph_args.h"
#include "platform/tuning.h"

#define HL_UNIT 0x1p61 /* the whole of the probability */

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

#endif
