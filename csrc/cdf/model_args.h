#ifndef HL_CDF_MODEL_ARGS_H
#define HL_CDF_MODEL_ARGS_H

#include <hiplet/device/handles.h>

/* Large, because each block copies the model to its shared memory. */
enum { HL_MODEL_BLOCK = 512 };

typedef struct hl_keys {
    const void *data;
    hl_i64 count;
    int code, bits;
} hl_keys;

/* Keys here are "ranks": unsigned, and in the keys' order. */
typedef struct hl_extremes {
    hl_u64 least, most, nans;
} hl_extremes;

typedef struct hl_fit_args {
    hl_keys keys;
    hl_extremes *extremes;
    hl_u64 *sample;
    hl_i64 samples;
    hiplet_model_handle *model;
    hiplet_knot *knots;
    hl_u32 *cells;
    int knot_count;
} hl_fit_args;

typedef struct hl_evaluate_args {
    hiplet_model_handle model;
    hl_keys x;
    void *out;
    hl_i64 slots;
    hl_u64 *tally;
    int model_fits; /* in dynamic shared memory */
} hl_evaluate_args;

typedef struct hl_index_args {
    hiplet_model_handle model;
    hl_keys keys, queries;
    hl_i64 *starts; /* for each slot and one more, the first key that maps to it or later */
    hl_i64 slots;
    hl_i64 *out;
    hl_u64 *tally;
    int right_side, model_fits;
} hl_index_args;

#endif
