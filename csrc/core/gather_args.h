#ifndef HL_CORE_GATHER_ARGS_H
#define HL_CORE_GATHER_ARGS_H

#include <hiplet/device/types.h>

/* Rows are moved as words. Each row is dense, and those of `from` lie `row_stride` words apart. */
typedef struct hl_gather_rows_args {
    const void *from, *indices;
    void *to;
    hl_i64 count, rows, row_words, row_stride;
    int word_bytes, index_bytes, is_signed;
    hl_u64 *first_fault; /* the place of an index that is out of range */
} hl_gather_rows_args;

#endif
