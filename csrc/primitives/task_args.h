/* What every method of sorting is given. */
#ifndef HL_PRIMITIVES_TASK_ARGS_H
#define HL_PRIMITIVES_TASK_ARGS_H

#include "primitives/order_args.h"

/* Stretches of the keys that are each sorted by themselves: even rows, or those of the segments
 * between `offsets` whose numbers are in `list`. */
typedef struct hl_segments {
    hl_i64 count;
    hl_i64 length; /* of each row, or at least that of the longest segment */
    hl_i64 keys;   /* in all of them */
    const hl_i64 *offsets, *list;
} hl_segments;

/* Either output may be null. `sorted` may be the keys if there is no `order`. An index counts from
 * the start of its row, or with offsets from the first key of all. */
typedef struct hl_sort_task {
    hl_column keys;
    hl_key_order key_order; /* which keeps bits if there is no `order` */
    hl_segments segments;
    void *sorted;
    hl_i64 *order;
} hl_sort_task;

#endif
