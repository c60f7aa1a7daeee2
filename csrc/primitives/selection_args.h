/* Selection finds the keys that a stable sort would put at the ranks [rank, rank + k) of each row.
 * A round copies a shortlist that has them all, in their order and padded with keys that sort last.
 * The shortlists are the next round's rows. */
#ifndef HL_PRIMITIVES_SELECTION_ARGS_H
#define HL_PRIMITIVES_SELECTION_ARGS_H

#include "primitives/order_args.h"

enum { HL_MARKED_KEYS = 32 }; /* a lane's word of marks has a bit for each */

/* A place in a row's stable order. Before it are lesser ordinals, and equal ones at lesser places.
 */
typedef struct hl_cut {
    hl_u64 ordinal;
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

    /* The results, from the last shortlists and their order. */
    const hl_i64 *order;
    void *values;
    hl_i64 *indices, pitch;
} hl_selection_args;

#endif
