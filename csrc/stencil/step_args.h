/* What the drivers and the stencil kernels agree on.
 *
 * Kernels see every grid as planes, rows and lanes: (z, y, x), or (y, 1, x), or (1, 1, x). They see
 * every field as components: a scalar field has one. A member is one grid of a batch. */
#ifndef HL_STENCIL_STEP_ARGS_H
#define HL_STENCIL_STEP_ARGS_H

#include <hiplet/device/types.h>

enum { HL_PLANES, HL_ROWS, HL_LANES, HL_MEMBERS };
enum { HL_CONSTANT, HL_NEAREST, HL_WRAP, HL_REFLECT, HL_MIRROR, HL_ODD };
enum { HL_DIRECT_BITS = 8, HL_DIRECT_BLOCK = 1 << HL_DIRECT_BITS, HL_POINT_BUCKETS = 4096 };

/* The longest column in a region, whose boxes are mostly thin, and too few cells to fill a GPU. */
enum { HL_REGION_COLUMN = 2 };

/* The columns of a marching kernel that may meet a face: the first, and the last two. They are
 * slower, so their segments are cut into pieces. */
enum { HL_OUTER_COLUMNS = 3, HL_OUTER_PIECES = 2 };

/* What a sub-step does with a component. */
typedef struct hl_reach {
    int below[3], above[3];       /* how far from a cell it reads */
    int sideways, sideways_below; /* how far up and down the planes it reads other rows or lanes */
    int assigned;
    int leader; /* the component whose own cell it only copies to this one, or -1 */
} hl_reach;

typedef struct hl_component {
    int field, siblings; /* its field, and how many components that has */
    int lacks;           /* a bit for each axis that it is broadcast along */
    int is_scratch, has_points;
    int boundary[3][2];
} hl_component;

/* A source or a probe. They are sorted by cell, and on one cell the sources come first. */
typedef struct hl_point {
    hl_i64 cell;  /* counted through the whole grids of all the members */
    void *values; /* a column of a (steps, stride) array */
    hl_i64 stride;
    double weight; /* of a source of floats */
    int component, is_probe;
} hl_point;

typedef struct hl_bad_read {
    hl_u64 fault; /* all ones until there has been one */
    hl_i64 component, offset[3];
} hl_bad_read;

/* Cells that a launch updates, and the blocks that share them out. */
typedef struct hl_extent {
    hl_i64 from[3], to[3];
    hl_u32 blocks[3], first_block;
    int lane_bits, row_bits; /* of a thread's number in a block of the direct kernel */
} hl_extent;

/* Bytes of a block's scratch that come before its rings. */
enum { HL_RING_HEADER = 128 };

/* A CPU tile, and the ring of planes that it passes through. In cells, unless they count planes. */
typedef struct hl_ring {
    int cells[3];
    int planes, sweep; /* that the ring holds, and that a level updates at a time */
    int plane, first,
        copy; /* from plane to plane, to the tile's corner in one, from ring to ring */
} hl_ring;

/* A kernel's argument is this, followed by the words that fields.hpp describes. */
typedef struct hl_step_args {
    /* The arrays hold a box of the grid, which as a rule is all of it. */
    hl_i64 extent[3], origin[3], shape[3];
    hl_i64 first_step, run_steps;
    hl_u64 seed;
    hl_bad_read *bad_read;

    /* The number of this launch's first step. A graph replays a launch with the same argument, so
     * there the number is in clock[tick], and the launch leaves the next one's in the other word.
     */
    hl_i64 step, *clock;
    int tick, steps; /* which this launch completes */

    const hl_point *points;
    const int *buckets; /* the first point of each run of 2^bucket_bits cells */
    int bucket_bits, point_count;
    hl_i64 owned[2]; /* the range of the grid's first axis, in the box, whose probes to record */

    hl_extent whole;
    const hl_extent *parts; /* of a region, in place of the whole, or null */
    hl_u32 part_count, members, first_block;
    int goes_backwards;  /* blocks of the direct kernel begin at the far corner */
    int segment, margin; /* planes that a marching block produces, and that the first and last do */
    char *scratch;
    hl_i64 scratch_bytes; /* for each block */
    hl_ring ring;
} hl_step_args;

#endif
