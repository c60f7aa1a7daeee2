/* The latest iterates of a solve by pull, whether one device or many parts make them. */
#ifndef HL_GRAPH_ITERATES_ARGS_H
#define HL_GRAPH_ITERATES_ARGS_H

#include "graph/rank_args.h"

/* An extrapolation combines the results of this many sweeps in a row. */
enum { HL_WINDOW = 5, HL_WINDOW_PAIRS = HL_WINDOW * (HL_WINDOW + 1) / 2 };

typedef struct hl_stopping {
    double damping, tolerance, rounding;
    hl_i64 most_sweeps;
    double most_lag; /* unless 0, stop once the change is so many times what was promised */
} hl_stopping;

typedef struct hl_pull_state {
    hl_u64 change, next_dangling; /* being summed by the kernel under way */
    double dangling, bound;
    double promised; /* the most that the latest change could be, were there no rounding */
    hl_i64 sweeps;
    hl_u32 arrivals, done;
} hl_pull_state;

/* What the two kernels of an extrapolation sum, and what the first leaves for the second. */
typedef struct hl_extrapolation {
    hl_u64 gram[HL_WINDOW_PAIRS], settled;
    hl_u64 total, magnitude;
    double coefficients[HL_WINDOW];
    double gain; /* the factor by which the bound should shrink */
    hl_u32 steady;
} hl_extrapolation;

typedef struct hl_iterates_state {
    hl_pull_state pull;
    double total;              /* of an iterate's ranks: 1, until an extrapolation is clipped */
    double changes[HL_WINDOW]; /* of the latest sweeps, oldest first */
    hl_i64 due;                /* the sweep after which to try extrapolating */
    hl_u32 newest, refusals;   /* a slot; and the tries that have failed in a row */
    hl_u64 to_lump;            /* being summed, with a sign */
    hl_extrapolation trial;
} hl_iterates_state;

/* An iterate is a share for each vertex: its rank over the weight that leaves it, or over 1 if it
 * dangles. They lie in a ring of slots, and each new one replaces the oldest.
 *
 * Sinks all pass their rank on alike, so one vertex can stand for many: the lump. It is the last,
 * and holds the ranks of the `lumped` sinks after it as well as its own. */
typedef struct hl_iterates {
    void *shares;
    hl_i64 vertices, stride;
    hl_u32 slots, lumped;
    const hl_u32 *out_degrees;
    const double *out_weights; /* null: the degrees */
    hl_stopping stopping;
    hl_iterates_state *state;
} hl_iterates;

#endif
