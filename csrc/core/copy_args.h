#ifndef HL_CORE_COPY_ARGS_H
#define HL_CORE_COPY_ARGS_H

#include <hiplet/device/types.h>

#include "core/limits.h"

/* An element is moved as words: the last axis counts those. Strides are in words too. */
typedef struct hl_copy_args {
    const void *from;
    void *to;
    hl_i64 count;
    int ndim, word_bytes;
    hl_i64 shape[HL_MAX_DIMS + 1], from_strides[HL_MAX_DIMS + 1], to_strides[HL_MAX_DIMS + 1];
} hl_copy_args;

#endif
