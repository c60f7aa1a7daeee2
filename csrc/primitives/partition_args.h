/* A wave has a stretch of the keys to itself, and a row of counters. */
#ifndef HL_PRIMITIVES_PARTITION_ARGS_H
#define HL_PRIMITIVES_PARTITION_ARGS_H

#include "primitives/order_args.h"
#include "primitives/rows_args.h"

typedef struct hl_partition_args {
    hl_column keys, splitters;
    hl_key_order order;
    const hl_i64 *ties;
    hl_rows rows;     /* with a null `to`, they are only counted */
    hl_u64 *ordinals; /* of the splitters */
    int buckets, pitch;
    hl_i64 stretch;
    hl_u64 *places; /* `pitch` for each stretch: where its next row of each bucket goes */
} hl_partition_args;

#endif
