/* The sort, for the other parts. */
#ifndef HL_CDF_SORT_H
#define HL_CDF_SORT_H

#include <hiplet/cdf.h>

#include "core/driver.h"

/* In device memory. Exactly one of `sorted`, which may be `keys`, and `order` is wanted. */
typedef struct hl_sort_job {
    const void *keys;
    int64_t count;
    hiplet_dtype dtype;
    void *sorted;
    hl_i64 *order;
    const hiplet_sort_options *options; /* checked already, or null */
} hl_sort_job;

/* Returns its scratch before it returns. */
hiplet_status hl_sort(hl_call *, const hl_sort_job *);

/* Starts compiling what such a sort needs. `ordered`: it is for an `order`. */
void hl_expect_sort(hl_call *, int64_t count, int key_bytes, bool ordered);

/* to[i] = from[order[i]], for rows of any size. */
void hl_gather(hl_call *, const void *from, const hl_i64 *order, int64_t count, int64_t row_bytes,
               void *to);
void hl_expect_gather(hl_call *);

hiplet_status hl_check_keys(const hiplet_context *, const hiplet_view *, const char *name);
hiplet_status hl_check_values(const hiplet_context *, const hiplet_view *, int64_t keys);

#endif
