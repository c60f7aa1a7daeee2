#ifndef HL_CDF_GROUPING_ARGS_H
#define HL_CDF_GROUPING_ARGS_H

#include "cdf/model_args.h"

/* Each has an even share of the keys. With more, the queries are moved in shorter runs. */
enum { HL_REGIONS = 128 };

typedef struct hl_grouping_args {
    hiplet_model_handle model;
    hl_column queries;
    hl_u64 *grouped; /* the queries, widened to 64 bits, and then their places */
    hl_i64 *out;     /* a query's rank in its region times HL_REGIONS, plus the region */
    hl_u64 *starts;  /* of each region in `grouped`; before the scan, its count */
    int samples, model_fits;
} hl_grouping_args;

#endif
