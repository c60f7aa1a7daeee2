#ifndef HL_RANDOM_SHUFFLE_ARGS_H
#define HL_RANDOM_SHUFFLE_ARGS_H

#include "random/fill_args.h"

/* A block moves this many consecutive words of the output at a time. */
enum { HL_SHUFFLE_TILE = 4 * HL_BLOCK };

/* An array as (groups, length, lanes) items, which move along the middle axis. */
typedef struct hl_shuffle_args {
    hl_fill_args fill; /* its count is of orders: 1, or groups * lanes */
    const void *from;
    hl_i64 length, lanes;
    hl_i64 words, item_words; /* in all, and in an item */
    int word_bytes;
} hl_shuffle_args;

#endif
