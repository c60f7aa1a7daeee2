#ifndef HL_SAMPLING_WALKS_ARGS_H
#define HL_SAMPLING_WALKS_ARGS_H

#include "primitives/order_args.h"
#include "sampling/adjacency_args.h"

/* The columns that a wave collects before it writes them, which make a cache line of int64. */
enum { HL_WALK_TILE = 16 };

/* `at` is -1 after a dead end, and `previous` is -1 at the start. */
typedef struct hl_walker {
    hl_i32 start, previous, at;
} hl_walker;

/* node2vec's factors on the weight of an arc, by how far its end is from the previous vertex. */
typedef struct hl_bias {
    double back, near, far;
} hl_bias;

typedef struct hl_walk_args {
    hl_adjacency adjacency;
    hiplet_generator_handle generator;
    int weighted;
    hl_u64 restart; /* its chance, in units of 2^-32 */
    hl_bias bias;
    hl_column starts;
    hl_walker *walkers;    /* between launches */
    hl_row *previous_rows; /* likewise, for node2vec */
    void *walks;
    int walk_bits;
    hl_i64 columns;
    hl_i64 first_walker, last_walker, first_column, last_column; /* of one launch */
} hl_walk_args;

#endif
