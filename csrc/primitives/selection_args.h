/* Selection finds the keys that a stable sort would put at the ranks [rank, rank + k) of each row.
 * A round copies a shortlist that has them all, in their order and padded with keys that sort last.
 * The shortlists are the next round's rows. */
#ifndef HL_PRIMITIVES_SELECTION_ARGS_H
#define HL_PRIMITIVES_SELECTION_ARGS_H

#include "primitives/order_args.h"

enum {
    HL_SELECTED_BITS = 8,                    /* of a digit */
    HL_PACK_KEYS = 8,                        /* that a lane reads at once */
    HL_MARKED_KEYS = 32,                     /* a lane's word of marks has a bit for each */
    HL_SIFT_BLOCK = 128,                     /* at most */
    HL_SLICE_KEYS = (1 << 16) - HL_PACK_KEYS /* at most, for 16-bit places */
};

/* The shared memory of a wave that sifts: counts of digits, and candidates' ordinals and places. */
#define HL_SIFT_BYTES(capacity, ordinal_bytes) \
    ((4 << HL_SELECTED_BITS) + (capacity) * ((ordinal_bytes) + 2))

/* A place in a row's stable order. Before it are the keys whose raw ordinals are below `least`, and
 * those up to `most` at lesser places. */
typedef struct hl_cut {
    hl_u64 least, most;
    hl_u32 place;
} hl_cut;

typedef struct hl_shortlists {
    void *keys;
    hl_u32 *places; /* in the original rows; null if these are they, or if none are wanted */
    hl_u32 *ranks;  /* the first that is wanted of each row; null if that is the original one */
    hl_u32 length;
} hl_shortlists;

typedef struct hl_selection_args {
    hl_shortlists from, to;
    hl_key_order key_order;
    hl_i64 rows;
    hl_u32 rank, k;
    int key_bytes;

    /* A round that goes by a sample. */
    hl_u32 samples, margin;
    hl_u32 stretches; /* of a row: a wave marks one */
    hl_u64 seed;
    hl_cut *cuts; /* two for each row */
    hl_u32 *marks;
    hl_u64
        *tallies; /* each stretch's keys between the cuts, then each one's before them; scanned */

    /* A round that sifts. A row's first slices take one more key each, until none is left over. */
    hl_u32 slices, slice_keys;
    hl_u32 capacity;          /* for a slice's candidates: a multiple of 8 */
    hl_u32 depth, deep_lanes; /* for a slice's first bound */

    /* The results, from the last shortlists and their order. */
    const hl_i64 *order;
    void *values;
    hl_i64 *indices, pitch;
} hl_selection_args;

#endif
