/* Kernels see every grid as planes, rows and lanes: (z, y, x), or (y, 1, x), or (1, 1, x). */
#ifndef HL_STENCIL_STEP_ARGS_H
#define HL_STENCIL_STEP_ARGS_H

#include <hiplet/device/types.h>

enum { HL_PLANES, HL_ROWS, HL_LANES };
enum { HL_CONSTANT, HL_NEAREST, HL_WRAP, HL_REFLECT, HL_MIRROR };
enum {
    HL_FIELDS = 16,
    HL_PARAMS = 64,
    HL_STRIP_BLOCK = 128,
    HL_BAND_LANES = 32,
    HL_DIRECT_BLOCK = 256,
    HL_DIRECT_TABLE = 16, /* the widest span of an axis whose boundary is worked out ahead */
    HL_TILE_BLOCK = 512
};

/* A leapfrog's block, the cells of each thread, and its shared memory. */
enum { HL_LEAP_LANES = 16, HL_LEAP_ROWS = 32, HL_LEAP_WIDTH = 4, HL_LEAP_BYTES = 60 << 10 };

/* The strips of a row that may need boundary logic: the first, and the last two. */
enum { HL_OUTER_STRIPS = 3 };

/* How far a sub-step reads a field below and above a cell. */
typedef struct hl_reach {
    int below[3], above[3];
    int sideways, sideways_below; /* how far up and down the planes it reads other rows or lanes */
    int assigned;
} hl_reach;

typedef struct hl_point {
    hl_i64 at[3];
    void *values; /* a column of a (steps, stride) array */
    hl_i64 stride;
    int field, order;
} hl_point;

typedef struct hl_bad_read {
    int happened, field;
    hl_i64 offset[3];
} hl_bad_read;

typedef struct hl_step_args {
    const void *in[HL_FIELDS];
    void *out[HL_FIELDS];
    hl_u64 halo[HL_FIELDS];
    hl_u64 params[HL_PARAMS]; /* a value, or the address of one for each step */

    /* The arrays hold a box of the grid, which as a rule is all of it. */
    hl_i64 extent[3], origin[3], shape[3];
    hl_i64 step, first_step;
    hl_u64 seed;
    hl_bad_read *bad_read;

    hl_i64 units[3];        /* of work along each axis */
    hl_u32 first_unit;      /* of this launch of strips */
    hl_i64 segment, margin; /* planes in a strip's inner segments, and in its first and last */

    const hl_point *sources, *probes; /* sources are sorted by cell */
    hl_i64 source_count, probe_count;
    const hl_i64 *tiles; /* null: all of them */
    hl_i64 tile_count;
    int tile_steps; /* at most the plan's */
    char *tile_memory;
    hl_i64 tile_bytes; /* for each block */
} hl_step_args;

#endif
