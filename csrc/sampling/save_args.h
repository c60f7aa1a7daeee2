#ifndef HL_SAMPLING_SAVE_ARGS_H
#define HL_SAMPLING_SAVE_ARGS_H

#include "core/limits.h"

typedef struct hl_label_args {
    const hl_i64 *numbers;
    hl_i64 count;
    hl_i64 bytes; /* that the numbers are offsets into; -1: they are labels */
    hl_u64 *fault;
} hl_label_args;

typedef struct hl_compare_args {
    const hl_u32 *one, *other;
    hl_i64 count;
    hl_u64 *difference;
} hl_compare_args;

#endif
