/* Views as columns of keys. */
#ifndef HL_PRIMITIVES_ORDER_H
#define HL_PRIMITIVES_ORDER_H

#include "core/driver.h"
#include "primitives/order_args.h"

/* Refuses a view whose dtype has no order here. */
hiplet_status hl_check_keys(const hiplet_context *, const hiplet_view *, const char *name);

/* A checked view, in device memory. A null view gives a column with no data. */
hl_column hl_column_of(hl_call *, const hiplet_view *);

#endif
