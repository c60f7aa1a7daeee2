#ifndef HL_CDF_SEARCH_H
#define HL_CDF_SEARCH_H

#include "cdf/model.h"

#define HL_INDEX_KERNELS "cdf/index.hip"

const char *hl_search_kernel(const hl_index_args *);

/* Fills `out` for the `queries`, by an index that has keys. It may wait. */
void hl_search_index(hl_call *, hl_index_args);

#endif
