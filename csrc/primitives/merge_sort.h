/* The sort for short segments, and for few keys. It never waits for the device. */
#ifndef HL_PRIMITIVES_MERGE_SORT_H
#define HL_PRIMITIVES_MERGE_SORT_H

#include "core/driver.h"
#include "primitives/merge_sort_args.h"

/* Segments of over HL_PIECE_KEYS must be even rows of under 2^31 keys, and only they take scratch.
 * `in_place` commits the call before the first key is overwritten. */
hiplet_status hl_merge_sort(hl_call *, const hl_sort_task *, bool in_place);

void hl_expect_merge_sort(hl_call *, int64_t length, int key_bytes);

#endif
