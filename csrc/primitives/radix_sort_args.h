/* A segment is cut into stretches, and those into tiles. The table of counts is ordered by segment,
 * digit and stretch, so that one scan of it says where each stretch's keys of each digit go. */
#ifndef HL_PRIMITIVES_RADIX_SORT_ARGS_H
#define HL_PRIMITIVES_RADIX_SORT_ARGS_H

#include "primitives/task_args.h"

enum {
    HL_DIGIT_BITS = 8,            /* at most: a block has a thread for each value */
    HL_RADIX_BITS = 16,           /* of a key's code, which is its ordinal less the least */
    HL_RADIX_TILE = 16 * HL_BLOCK /* keys that a block ranks at once */
};

typedef struct hl_radix_args {
    hl_sort_task task;
    const hl_u16 *codes; /* null in the first pass, which reads the task's keys */
    hl_u16 *next_codes;  /* null in the last, which writes its outputs */
    hl_u32 *indices;     /* within the segment, from the first pass to the last */
    hl_u8 *high_indices; /* their bits above 32; null if they have none */
    int shift, bits;     /* of the digit */
    hl_u64 least;

    /* A pass over keys of 32 bits moves them whole, and so has no codes. Its digit lies so far up
     * their ordinals. The last writes the task's `sorted` and `order`. */
    int skipped_bits;
    hl_u32 *next_keys, *next_indices;

    hl_i64 stretch; /* in keys */
    hl_u32 stretch_tiles, stretches_in_row;
    hl_u64 *first_stretches; /* of each segment and one more, unless they are even rows */
    hl_u64 *table;
    hl_u32 *earlier; /* for each tile and digit, the count in its stretch's tiles before it */
} hl_radix_args;

typedef struct hl_range_args {
    hl_column keys;
    hl_key_order key_order;
    hl_i64 stride;
    hl_u64 *extremes; /* the greatest ordinal, and the complement of the least */
} hl_range_args;

#endif
