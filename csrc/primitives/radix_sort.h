/* The sort for keys that span few bits: one stable pass for each 8 of them. */
#ifndef HL_PRIMITIVES_RADIX_SORT_H
#define HL_PRIMITIVES_RADIX_SORT_H

#include "core/driver.h"
#include "primitives/radix_sort_args.h"

/* No ordinal is below `least`, or exceeds it by 2^bits or more. */
typedef struct hl_key_range {
    hl_u64 least;
    int bits;
} hl_key_range;

/* Of every `stride`-th key. Waits. */
hl_key_range hl_measure_range(hl_call *, hl_column, hl_key_order, int64_t stride);

/* Whether the canonical ordinals of wide keys span few enough bits, and if so which. Waits. */
bool hl_spans_few_bits(hl_call *, const hl_sort_task *, hl_key_range *);

/* Never waits. `in_place` commits the call before the first key is overwritten. */
hiplet_status hl_radix_sort(hl_call *, const hl_sort_task *, hl_key_range, bool in_place);

/* The same for even rows of any 32-bit keys. It is slower than the sample sort, which has to wait.
 */
hiplet_status hl_radix_sort_words(hl_call *, const hl_sort_task *, bool in_place);

#endif
