#ifndef HL_FS_TABLE_ARGS_H
#define HL_FS_TABLE_ARGS_H

#include <hiplet/device/handles.h>

/* Small, so that a few waves still spread over the multiprocessors. */
enum { HL_TABLE_BLOCK = 128 };

typedef struct hl_table_args {
    hiplet_file_array_handle table;
    int code, swapped, right_side;
    hl_i64 count;
    const hl_i64 *in; /* indices or keys */
    void *out;
    hl_i64 *misses;   /* the places in a take that the cache could not serve */
    const char *fill; /* if not null, it is repeated along the row of each negative index */
    hl_i64 fill_bytes;

    hl_i64 *positions; /* of the walkers; one that has met a bad offset keeps it */
    hl_i64 first_step, steps, path_length;
    hl_u64 *first_lost;
} hl_table_args;

#endif
