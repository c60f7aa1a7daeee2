/* Selects each row whose key differs from the one before it, in two steps, so that the output can
 * be made to measure in between. */
#ifndef HL_PRIMITIVES_SELECT_H
#define HL_PRIMITIVES_SELECT_H

#include "primitives/gather.h"
#include "primitives/select_args.h"

typedef struct hl_selection {
    int64_t count;
    hl_select_args a;
} hl_selection;

/* Waits for the count. The selection lives in the call's scratch. */
hiplet_status hl_select_distinct(hl_call *, hl_column keys, hl_selection *);

/* Writes the selected rows in their order, and `with_rest` the others after them. */
void hl_write_selected(hl_call *, const hl_selection *, hl_rows, bool with_rest);

/* Starts compiling both. */
void hl_expect_select(hl_call *);

#endif
