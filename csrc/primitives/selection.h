/* Part of a sort's result, without the sort. selection_args.h has the method. */
#ifndef HL_PRIMITIVES_SELECTION_H
#define HL_PRIMITIVES_SELECTION_H

#include "primitives/sort.h"

/* The `k` keys from `rank` on of each sorted row, and their indices. Either output may be null, and
 * their rows begin `pitch` elements apart. */
typedef struct hl_selection_job {
    hl_column keys;
    int64_t row_length, rank, k;
    const hiplet_sort_options *options;
    void *values;
    hl_i64 *indices;
    int64_t pitch;
} hl_selection_job;

/* Waits only if hl_sort does, on the last shortlists. Returns its scratch before it returns. */
hiplet_status hl_select(hl_call *, const hl_selection_job *);

#endif
