/* Exclusive prefix sums, in place in device memory. `total` is there too, and may be null. */
#ifndef HL_PRIMITIVES_SCAN_H
#define HL_PRIMITIVES_SCAN_H

#include "core/driver.h"

void hl_scan(hl_call *, hl_u64 *values, int64_t count, hl_u64 *total);

/* Down each column in turn, of a table whose rows begin `pitch` values apart. */
void hl_scan_columns(hl_call *, hl_u64 *values, int64_t rows, int64_t columns, int64_t pitch,
                     hl_u64 *total);

/* Starts compiling them. */
void hl_expect_scan(hl_call *);

#endif
