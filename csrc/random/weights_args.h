#ifndef HL_RANDOM_WEIGHTS_ARGS_H
#define HL_RANDOM_WEIGHTS_ARGS_H

#include <hiplet/device/handles.h>

#include "random/fill_args.h"

/* Weights become integers of up to this many bits, so that their sums are the same in any order. */
enum { HL_WEIGHT_BITS = 62, HL_HALF_WEIGHT_BITS = HL_WEIGHT_BITS / 2 };

typedef struct hl_weight_totals {
    hl_u64 greatest;  /* a double's bits */
    hl_u64 heaviest;  /* the last index that has it */
    hl_u64 positive;  /* how many weights are */
    hl_u64 high, low; /* the sums of the integers' halves */
} hl_weight_totals;

typedef struct hl_alias_args {
    const void *given;
    int given_bytes;
    hl_i64 count;
    double *weights;
    hl_u64 *first_fault;
    hl_weight_totals *totals;
    double to_share;             /* from an integer weight to its share of the columns */
    int index_bits;              /* a column holds 2^(HL_WEIGHT_BITS - index_bits) */
    hl_u64 *deficits, *excesses; /* count + 1 each: a share's, and then their prefix sums */
    hl_u64 *entries;
} hl_alias_args;

typedef struct hl_choice_args {
    hl_fill_args fill;
    hiplet_weights_handle table;
} hl_choice_args;

#endif
