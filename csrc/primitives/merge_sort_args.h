/* A block sorts pieces of the keys in shared memory. A piece is a short segment, or part of a
 * longer row, whose sorted pieces are then merged in global memory. */
#ifndef HL_PRIMITIVES_MERGE_SORT_ARGS_H
#define HL_PRIMITIVES_MERGE_SORT_ARGS_H

#include "primitives/task_args.h"

enum {
    HL_STRAND = 9, /* a thread's keys: odd, so that neighbours begin in different banks */
    HL_MOST_STRANDS = 512,
    HL_PIECE_KEYS = HL_STRAND * HL_MOST_STRANDS,
    HL_RANKING_BLOCK = 512,
    HL_PIECE_HEADER_BYTES = 16 /* of shared memory, beside the piece's keys and places */
};

/* Sorted runs on their way: ordinals and, if an order is wanted, indices within the row. */
typedef struct hl_runs {
    void *ordinals;
    hl_u32 *indices;
} hl_runs;

typedef struct hl_merge_args {
    hl_sort_task task;
    hl_runs from, to; /* with no `to`, the results go to the task's outputs */
    hl_i64 first_piece;
    hl_u32 run_keys, runs_in_row;
    int strands, pieces; /* of a piece, and of a block */
    int ways;            /* runs that are merged into one */
} hl_merge_args;

#endif
