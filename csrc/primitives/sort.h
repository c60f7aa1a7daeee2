/* Sorting, by whichever method suits the keys. docs/cdf.md describes them. */
#ifndef HL_PRIMITIVES_SORT_H
#define HL_PRIMITIVES_SORT_H

#include <hiplet/cdf.h>

#include "primitives/order.h"

extern const hiplet_sort_options hl_sort_defaults;

/* In device memory. Either output may be null, and `sorted` may be the keys if `order` is. */
typedef struct hl_sort_job {
    hl_column keys;
    void *sorted;
    hl_i64 *order;
    const hiplet_sort_options *options; /* checked already, or null */
    bool expendable;    /* the keys are scratch, so a sort in place may be cancelled at any point */
    int64_t row_length; /* each row is sorted by itself; 0: there is only one */
    const hl_i64 *offsets; /* or else each segment between these, which are not yet checked */
    int64_t segments;
} hl_sort_job;

/* Returns its scratch before it returns. */
hiplet_status hl_sort(hl_call *, const hl_sort_job *);

/* Starts compiling what such a sort needs. `ordered`: it is for an `order`. */
void hl_expect_sort(hl_call *, int64_t count, int key_bytes, bool ordered);

static inline hl_key_order hl_key_order_for(hl_column keys, const hiplet_sort_options *options) {
    return hl_order_of(keys.code, keys.bits, options->descending, options->least_is_missing);
}

#endif
