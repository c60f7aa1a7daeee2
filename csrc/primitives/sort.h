/* The sort. docs/cdf.md has the method, and sort_kernels.hpp each step. */
#ifndef HL_PRIMITIVES_SORT_H
#define HL_PRIMITIVES_SORT_H

#include <hiplet/cdf.h>

#include "primitives/order.h"

extern const hiplet_sort_options hl_sort_defaults;

/* In device memory. Exactly one of `sorted`, which may be the keys, and `order` is wanted. */
typedef struct hl_sort_job {
    hl_column keys;
    void *sorted;
    hl_i64 *order;
    const hiplet_sort_options *options; /* checked already, or null */
    bool expendable; /* the keys are scratch, so a sort in place may be cancelled at any point */
} hl_sort_job;

/* Returns its scratch before it returns. */
hiplet_status hl_sort(hl_call *, const hl_sort_job *);

/* Starts compiling what such a sort needs. `ordered`: it is for an `order`. */
void hl_expect_sort(hl_call *, int64_t count, int key_bytes, bool ordered);

#endif
