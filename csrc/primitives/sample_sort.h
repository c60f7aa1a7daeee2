/* The sort for long segments of 32- and 64-bit keys. The host steers it from level to level. */
#ifndef HL_PRIMITIVES_SAMPLE_SORT_H
#define HL_PRIMITIVES_SAMPLE_SORT_H

#include "core/driver.h"
#include "primitives/task_args.h"

/* `in_place` commits the call before the first key is overwritten. With `is_a_step`, the call's
 * progress is left to the caller. */
hiplet_status hl_sample_sort(hl_call *, const hl_sort_task *, int learned_levels, bool in_place,
                             bool is_a_step);

void hl_expect_sample_sort(hl_call *, int64_t count, int key_bytes, bool ordered);

/* No result depends on a sample, so it can be one that no input was built against. */
uint64_t hl_fresh_seed(void);

#endif
