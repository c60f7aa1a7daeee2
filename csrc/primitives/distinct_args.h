/* A wave has a stretch of the keys to itself. */
#ifndef HL_PRIMITIVES_DISTINCT_ARGS_H
#define HL_PRIMITIVES_DISTINCT_ARGS_H

#include "primitives/order_args.h"
#include "primitives/rows_args.h"

/* What there is to say of the runs of keys that `order` has sorted. Each output is optional. */
typedef struct hl_run_tables {
    const hl_i64 *order;
    hl_i64 *firsts;  /* for each run, the index of its first key */
    hl_i64 *inverse; /* for each index, its run */
    hl_i64 *starts;  /* for each run and one more, where it begins; needed for `counts` */
    hl_i64 *counts;
} hl_run_tables;

typedef struct hl_distinct_args {
    hl_column keys;
    hl_key_order order;

    /* Unless `through` is null, the keys are the first of `width` columns that lie end to end. They
     * are read in that order, and a run is equal in them all. */
    const hl_i64 *through;
    hl_i64 width;

    int has_loner; /* each key with the ordinal `loner` is a run by itself */
    hl_u64 loner;
    hl_i64 stretch, stretches, runs;
    hl_u64 *starts; /* for each stretch: the rows that it selects, and then those before it */
    hl_rows rows;
    hl_i64 rest_start; /* where the other rows go; -1: nowhere */
    hl_run_tables tables;
} hl_distinct_args;

#endif
