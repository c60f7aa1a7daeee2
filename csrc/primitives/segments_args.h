/* Ragged segments are grouped by length, so that a launch has segments of about one size. */
#ifndef HL_PRIMITIVES_SEGMENTS_ARGS_H
#define HL_PRIMITIVES_SEGMENTS_ARGS_H

#include "primitives/merge_sort_args.h"

/* A segment of class c fits in 2^c strands. The last class has those that are not short. */
enum { HL_LENGTH_CLASSES = 11, HL_LONG_CLASS = HL_LENGTH_CLASSES - 1 };

typedef struct hl_length_class {
    hl_u64 segments, keys, longest;
} hl_length_class;

typedef struct hl_classify_args {
    const hl_i64 *offsets;
    hl_i64 segments, keys, short_keys;
    hl_length_class *classes;
    hl_u64 *fault;  /* the first offset that is wrong */
    hl_u64 *starts; /* for each block, of its segments in each list */
    hl_i64 *lists[HL_LENGTH_CLASSES];
} hl_classify_args;

#endif
