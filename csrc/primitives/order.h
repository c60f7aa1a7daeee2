/* Views as columns of keys. */
#ifndef HL_PRIMITIVES_ORDER_H
#define HL_PRIMITIVES_ORDER_H

#include "core/driver.h"
#include "primitives/order_args.h"

/* Refuses a view whose dtype has no order here. */
hiplet_status hl_check_sortable(const hiplet_context *, const hiplet_view *, const char *name);

/* The same, and also keys of fewer than 32 bits. */
hiplet_status hl_check_keys(const hiplet_context *, const hiplet_view *, const char *name);

/* The ordinal of a key of `width` bits, given as hl_key_order has its fields. */
static inline hl_u64 hl_ordinal_of_aligned(hl_u64 bits, int width, hl_key_order order) {
    return width == 64 ? hl_ordinal64(bits, order)
                       : hl_ordinal32((hl_u32)bits, order) >> (32 - width);
}

/* A checked view, in device memory. A null view gives a column with no data. */
hl_column hl_column_of(hl_call *, const hiplet_view *);

/* Narrow keys become int32 or float32, in a copy that joins `memory`. */
hl_column hl_widened(hl_call *, hl_column, hl_block **memory);

static inline hl_column hl_wide_column_of(hl_call *call, const hiplet_view *view) {
    return hl_widened(call, hl_column_of(call, view), &call->scratch);
}

#endif
