#ifndef HL_CORE_COPY_ARGS_H
#define HL_CORE_COPY_ARGS_H

#include <hiplet/device/types.h>

#include "core/limits.h"

enum { HL_TRANSPOSED_BITS = 11 }; /* a tile has 2^this words */

/* An element is moved as words: the last axis counts those. Strides are in words too. */
typedef struct hl_copy_args {
    const void *from;
    void *to;
    hl_i64 count;
    int ndim, word_bytes;
    hl_i64 shape[HL_MAX_DIMS + 1], from_strides[HL_MAX_DIMS + 1], to_strides[HL_MAX_DIMS + 1];

    /* In a transposition, `from` is densest along the last axis but one, and `to` along the last.
     * A tile is 2^tile_bits long on the last, and `count` is of tiles. */
    int tile_bits;
} hl_copy_args;

#endif
