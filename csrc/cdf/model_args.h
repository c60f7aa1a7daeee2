#ifndef HL_CDF_MODEL_ARGS_H
#define HL_CDF_MODEL_ARGS_H

#include <hiplet/device/handles.h>

#include "primitives/order_args.h"

/* Large, because each block copies the model to its shared memory. */
enum { HL_MODEL_BLOCK = 512 };

/* A slot with more than HL_CROWDED_KEYS is searched by way of every HL_FENCE_KEYS-th key. */
enum { HL_FENCE_KEYS = 64, HL_CROWDED_KEYS = 8 * HL_FENCE_KEYS };

/* The least and the most are ordinals. */
typedef struct hl_extremes {
    hl_u64 least, most, nans;
} hl_extremes;

typedef struct hl_fit_args {
    hl_column keys;
    hl_extremes *extremes;
    hl_u64 *sample;
    hl_i64 samples;
    const hl_i64 *ranks; /* of the knots in the sorted sample; null if they are even */
    hiplet_model_handle *model;
    hiplet_knot *knots;
    hl_u32 *cells;
    int knot_count;
} hl_fit_args;

typedef struct hl_evaluate_args {
    hiplet_model_handle model;
    hl_column x;
    void *out;
    hl_i64 slots;
    hl_u64 *count, *fault;
    int model_fits; /* in dynamic shared memory */
} hl_evaluate_args;

typedef struct hl_index_args {
    hiplet_model_handle model;
    hl_column keys, queries;
    hl_i64 *starts; /* for each slot and one more, the first key that maps to it or later */
    hl_i64 slots;
    void *fences; /* null if there are none */
    hl_i64 *out;
    hl_u64 *widest, *fault;
    int right_side, model_fits;
} hl_index_args;

#endif
