/* Rows of any size that a kernel moves, word by word. */
#ifndef HL_PRIMITIVES_ROWS_ARGS_H
#define HL_PRIMITIVES_ROWS_ARGS_H

#include <hiplet/device/types.h>

typedef struct hl_rows {
    const void *from;
    void *to;
    hl_i64 words; /* in a row */
    int word_bytes;
} hl_rows;

#endif
