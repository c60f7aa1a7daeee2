#ifndef HL_RANDOM_VECTOR_ARGS_H
#define HL_RANDOM_VECTOR_ARGS_H

#include "random/fill_args.h"

/* A thread of `correlate` works on this many vectors, so that it loads the factor once for all. */
enum { HL_CORRELATED_ROWS = 8 };

/* A binary tree over each of `rows` rows of k leaves. Node m, from 1 to k - 1, divides [m - half,
 * m + half) at m, where `half` is the lowest set bit of m. A launch takes the nodes of one half. */
typedef struct hl_tree {
    double *right; /* the leaves; and once folded, each node's right side, with the whole at 0 */
    double *left;  /* each node's left side, unless it is null */
    hl_i64 rows, k, half, nodes; /* the last is of this level, in a row */
    int takes_greatest;          /* and not the sum */
} hl_tree;

typedef struct hl_vector_args {
    hl_fill_args fill;
    hl_tree tree;
    const double *given; /* alpha, the probabilities or the mean */
    const double *factor;
    double *values;   /* for each element: a gamma or a normal */
    double log_scale; /* if not 0, a gamma is kept as this times its logarithm */
    const hl_i64 *trials;
    int trials_vary;
    hl_u64 *first_fault;
} hl_vector_args;

#endif
