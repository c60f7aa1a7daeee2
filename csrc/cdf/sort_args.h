/* A sort goes in levels. Each splits its segments into buckets; a bucket that a block can hold
 * becomes a leaf, and a larger one a segment of the next level. */
#ifndef HL_CDF_SORT_ARGS_H
#define HL_CDF_SORT_ARGS_H

#include <hiplet/device/types.h>

/* Tuned on an H100, and within AMD's 64 KiB of shared memory. */
enum {
    HL_SORT_BLOCK = 512,
    HL_SORT_TILE = 4096, /* keys that a block scatters at once */
    HL_MAX_FAN = 512,    /* buckets of a segment */
    HL_LEAST_FAN = 4,    /* when split by a sample */
    HL_RANGE_FAN = 16,   /* the least when split by range, which is what bounds the depth */
    HL_CELLS_PER_BUCKET = 4,
    HL_LEAF_BYTES = 48 << 10,
    HL_LEAF_KEYS = 6144,
    HL_LEAF_BINS = 4096,
    HL_LEAF_FILL = 64,   /* per cent of a leaf aimed for, which leaves room for sampling error */
    HL_COUNT_STRIDE = 8, /* an estimate counts one run of keys in this many */
    HL_COUNT_SIGMAS = 6, /* and leaves this many standard deviations of room */
    HL_COUNT_SLACK = 256
};

#define HL_LEAF_CAPACITY(item_bytes) \
    (HL_LEAF_BYTES / (item_bytes) < HL_LEAF_KEYS ? HL_LEAF_BYTES / (item_bytes) : HL_LEAF_KEYS)

/* Keys are sorted as unsigned integers: ((bits ^ (negative ? fold : 0)) ^ flip) - rotate. The
 * rotation carries the NaNs that would come first round to the end. */
typedef struct hl_key_code {
    hl_u64 fold, flip, rotate;
} hl_key_code;

typedef enum hl_split {
    HL_BY_KEY,
    HL_BY_INDEX, /* the keys are equal, and their indices decide */
    HL_SETTLED   /* the keys are equal, and there are no indices */
} hl_split;

/* Keys from `least` to `most` that lie at `from`, and belong at `to` in the output. */
typedef struct hl_run {
    hl_u64 least, most;
    hl_i64 from, to, count;
} hl_run;

typedef struct hl_segment {
    hl_run run;
    hl_u64 cell_base;
    hl_u32 first_tile, first_bucket;
    int split, fan, cell_shift;
} hl_segment;

typedef struct hl_tile {
    hl_i64 from;
    hl_u32 count, segment;
} hl_tile;

typedef struct hl_bucket {
    hl_i64 start, room;
} hl_bucket;

/* What one level leaves for the next. */
typedef struct hl_level {
    hl_u64 keys, room_taken;
    hl_u32 segments, tiles, buckets, leaves, overflowed;
} hl_level;

typedef struct hl_sort_args {
    const void *keys, *indices; /* with `raw`, the user's keys, and no indices yet */
    void *next_keys, *next_indices;
    void *out; /* keys, or with indices their order as int64 */
    hl_i64 total, room;
    hl_key_code code;
    hl_u64 seed;
    int raw, by_range, next_by_range, stride;
    hl_u32 tile_count;
    hl_level *next;
    hl_segment *segments, *next_segments;
    hl_tile *tiles;
    hl_bucket *buckets;
    hl_u64 *splitters, *counts;
    hl_u32 *cells;
    hl_run *leaves;
} hl_sort_args;

typedef struct hl_gather_args {
    const void *from;
    void *to;
    const hl_i64 *order;
    hl_i64 count, words;
    int word_bytes;
} hl_gather_args;

#endif
