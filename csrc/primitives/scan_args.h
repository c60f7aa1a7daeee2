/* A scan goes down each column of a table in turn. A plain array is a table of one row. */
#ifndef HL_PRIMITIVES_SCAN_ARGS_H
#define HL_PRIMITIVES_SCAN_ARGS_H

#include <hiplet/device/types.h>

enum { HL_SCAN_TILE = 2048 }; /* values for a block */

typedef struct hl_scan_args {
    hl_u64 *values;
    hl_i64 count, rows, pitch;
    hl_u64 *tile_sums; /* null if there is one tile */
    hl_u64 *total;     /* optional */
    int sums_are_scanned;
} hl_scan_args;

#endif
