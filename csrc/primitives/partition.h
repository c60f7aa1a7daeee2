/* A stable partition by splitters. hiplet_partition says what they and `ties` mean. */
#ifndef HL_PRIMITIVES_PARTITION_H
#define HL_PRIMITIVES_PARTITION_H

#include "primitives/gather.h"
#include "primitives/order.h"

/* Waits, and writes the rows in each bucket to `counts`, in host memory. */
hiplet_status hl_partition(hl_call *, hl_column keys, hl_column splitters, const hl_i64 *ties,
                           hl_key_order, hl_rows, int64_t *counts);

#endif
