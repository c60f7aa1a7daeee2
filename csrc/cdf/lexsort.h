#ifndef HL_CDF_LEXSORT_H
#define HL_CDF_LEXSORT_H

#include "primitives/sort.h"

typedef struct hl_sort_key {
    hl_column column;
    hiplet_sort_options options;
} hl_sort_key;

/* The stable order of each row by `count` keys, of which the last decides first. None is empty. */
hiplet_status hl_lexsort(hl_call *, const hl_sort_key *, int64_t count, int64_t row_length,
                         hl_i64 *order);

#endif
