/* A block has a stretch of the keys to itself. */
#ifndef HL_PRIMITIVES_SELECT_ARGS_H
#define HL_PRIMITIVES_SELECT_ARGS_H

#include "primitives/order_args.h"
#include "primitives/rows_args.h"

typedef struct hl_select_args {
    hl_column keys;
    hl_key_order order;
    hl_i64 stretch;
    hl_u64 *starts; /* for each stretch: the rows that it selects, and then those before it */
    hl_rows rows;
    hl_i64 rest_start; /* where the other rows go; -1: nowhere */
} hl_select_args;

#endif
