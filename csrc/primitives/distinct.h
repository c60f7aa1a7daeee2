/* Selects each row whose key differs from the one before it, in two steps, so that the output can
 * be made to measure in between. */
#ifndef HL_PRIMITIVES_DISTINCT_H
#define HL_PRIMITIVES_DISTINCT_H

#include "primitives/distinct_args.h"
#include "primitives/gather.h"
#include "primitives/order.h"

typedef struct hl_distinct {
    int64_t count;
    hl_distinct_args a;
} hl_distinct;

/* Waits for the count. What it finds lives in the call's scratch. */
hiplet_status hl_find_distinct(hl_call *, hl_column keys, hl_distinct *);

/* The same, but no NaN equals another. Nor, if `least_is_missing`, does the least signed key. */
hiplet_status hl_find_distinct_with_nans_apart(hl_call *, hl_column keys, bool least_is_missing,
                                               hl_distinct *);

/* As that, for rows that `order` sorts. They have `width` columns, which lie end to end. */
hiplet_status hl_find_distinct_rows(hl_call *, hl_column first, int64_t width, const hl_i64 *order,
                                    bool least_is_missing, hl_distinct *);

/* Writes the selected rows in their order, and `with_rest` the others after them. */
void hl_write_distinct(hl_call *, const hl_distinct *, hl_rows, bool with_rest);

/* Writes the selected rows, and the tables, of which it sees to `starts` itself. */
void hl_tabulate_distinct(hl_call *, const hl_distinct *, hl_rows, hl_run_tables);

/* Starts compiling both. */
void hl_expect_distinct(hl_call *);

#endif
