/* A sample sort goes in levels. Each splits its segments into buckets; a bucket that a block can
 * hold becomes a leaf, and a larger one a segment of the next level. */
#ifndef HL_PRIMITIVES_SORT_ARGS_H
#define HL_PRIMITIVES_SORT_ARGS_H

#include "platform/tuning.h"
#include "primitives/task_args.h"

#ifndef __cplusplus
#include <math.h>
#endif

/* The sizes of a tile and of a leaf depend on the chip, and are in the table of tuning. */
enum {
    HL_SORT_BLOCK = 512,
    HL_MAX_FAN = 512,  /* buckets of a segment */
    HL_LEAST_FAN = 4,  /* when split by a sample */
    HL_RANGE_FAN = 16, /* the least when split by range, which is what bounds the depth */
    HL_CELLS_PER_BUCKET = 4,
    HL_CLASSIFIER_BYTES = HL_MAX_FAN * (8 + 4 * HL_CELLS_PER_BUCKET), /* at most */
    HL_SAMPLE_BYTES = 48 << 10, /* of shared memory, in which a segment's sample is sorted */
    HL_LEAF_FILL = 64,   /* per cent of a leaf aimed for, which leaves room for sampling error */
    HL_COUNT_STRIDE = 8, /* an estimate counts one run of keys in at most this many */
    HL_COUNT_SIGMAS = 6, /* and leaves this many standard deviations of room */
    HL_COUNT_SLACK = 256
};

/* The items that a block can sort in so much shared memory. Its registers hold no more than this
 * many of 8 bytes. */
#define HL_BLOCK_SORT_CAPACITY(bytes, item_bytes) ((bytes) / ((item_bytes) < 8 ? 8 : (item_bytes)))

/* The shared memory in which a block first has its classifier, and then groups its tile. */
#define HL_STAGE_BYTES(tile_keys, digit_bytes) \
    ((tile_keys) * (digit_bytes) < HL_CLASSIFIER_BYTES ? +HL_CLASSIFIER_BYTES \
                                                       : (tile_keys) * (digit_bytes))

/* The buckets for a segment. The fan is even over the levels still to come, with a little more now,
 * because buckets that come out too large can't be made up for later. A sort that one level can
 * finish takes more still, since one overfull leaf would cost it a second, and the more buckets
 * share the sample the less even they are. */
HL_SHARED_FN int hl_fan_for(hl_i64 keys, int leaf_capacity, int is_alone, int by_range) {
    const float leaves = (float)keys / ((float)(leaf_capacity * HL_LEAF_FILL) / 100);
    const int widest = is_alone ? HL_MAX_FAN * 2 / 3 : HL_MAX_FAN,
              least = by_range ? HL_RANGE_FAN : HL_LEAST_FAN;
    const float last = is_alone ? leaves * (1 + leaves / HL_MAX_FAN) : leaves;
    const int fan = (int)(leaves <= (float)widest ? last : 1.2f * sqrtf(leaves)) + 1;
    return fan < least ? least : fan > HL_MAX_FAN ? HL_MAX_FAN : fan;
}

HL_SHARED_FN int hl_samples_per_bucket(int capacity, int fan) {
    return capacity / fan < 64 ? capacity / fan : 64;
}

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

/* See classifier.hpp. */
typedef struct hl_cell_map {
    hl_u64 base;
    hl_u32 shift, top, scale;
} hl_cell_map;

typedef struct hl_segment {
    hl_run run;
    hl_cell_map cell_map;
    hl_u32 first_tile, first_bucket;
    int split, fan;
} hl_segment;

/* It repeats as much of its segment as a block needs to begin loading. */
typedef struct hl_tile {
    hl_i64 from;
    hl_u32 segment, first_bucket;
    hl_u16 count, fan;
    int split;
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
    hl_sort_task task;
    hl_i64 room;
    hl_u64 seed;
    int raw, by_range, next_by_range, stride, tile_keys;
    int is_ranked;                    /* the sample's quantiles are in `splitters` already */
    hl_u32 tile_count, counted_tiles; /* in all, and by one block */
    hl_level *next, *report;          /* the second is the host's copy, or null */
    hl_segment *segments, *next_segments;
    hl_tile *tiles;
    hl_bucket *buckets;
    hl_u64 *splitters, *counts;
    hl_u32 *cells;
    hl_run *leaves;
} hl_sort_args;

#endif
