/* The sample sort. docs/cdf.md has the method, and sort_kernels.hpp each step. */
#include "primitives/sample_sort.h"
#include "primitives/sort_args.h"

#include <math.h>
#include <unistd.h>

/* Room in the two buffers, for each key. The first level's buckets are large and well estimated. */
static const double ROOM[2] = {1.03, 1.36};

/* The buffers and the buckets' tables together, for each key. The docs promise 2.5, and the other
 * tables take the rest. Only a chip with small leaves has so many buckets that this binds. */
static const double MOST_ROOM = 2.47;
static const size_t BUCKET_BYTES =
    sizeof(hl_run) + sizeof(hl_bucket) + 2 * sizeof(hl_u64) + HL_CELLS_PER_BUCKET * sizeof(hl_u32);

/* Below this, counting exactly costs less than the room that an estimate wastes. */
enum { ESTIMATE_FROM = 1 << 21 };

/* Below this, long tiles are too few to keep the processors busy. */
enum { LONG_TILES_FROM = 1 << 23 };

/* A smaller sample, or one of 64-bit keys, is sorted as soon by one block as ranked by all. */
enum { RANKED_SAMPLES = 2500 };

enum { COUNTING_BLOCKS = 8 }; /* for each processor, which evens out the tail */

typedef struct sorter {
    hl_call *call;
    const char *file;
    int capacity, leaf_bytes; /* of a leaf */
    int stage_bytes;
    const char *scatter;
    bool in_place, is_a_step;
    hl_sort_args a;
    struct {
        void *keys, *indices;
        int64_t room;
    } buffers[2];
} sorter;

static void launch(sorter *s, const char *name, int64_t blocks, int shared_bytes) {
    hl_launch_overlapping(s->call, hl_builtin(s->call, s->file, name), blocks, HL_SORT_BLOCK,
                          shared_bytes, &s->a);
}

static int leaf_capacity(const hl_call *call, int item_bytes) {
    return HL_BLOCK_SORT_CAPACITY(HL_TUNED(&call->device->chip, sort_leaf_kib) << 10, item_bytes);
}

/* A simulator has long tiles in sorts that are cheap enough to test. */
static bool has_long_tiles(const hl_call *call, int64_t count, bool ordered) {
    const hl_chip *chip = &call->device->chip;
    return !ordered && HL_TUNED(chip, sort_long_tile_keys) > HL_TUNED(chip, sort_tile_keys) &&
           count >= (hl_is_host(call->context) ? ESTIMATE_FROM : LONG_TILES_FROM);
}

static const char *scatter_kernel(bool is_long) { return is_long ? "scatter_long" : "scatter"; }

/* Takes all that the deepest sort could need, so that none fails once it has moved a key. */
static void take_scratch(sorter *s, int key_bytes, int index_bytes) {
    hl_call *call = s->call;
    hl_sort_args *a = &s->a;
    const int64_t total = a->task.segments.keys, capacity = s->capacity, tile = s->a.tile_keys,
                  segments = total / capacity;
    const int64_t buckets = total / (capacity * HL_LEAF_FILL / 100) + HL_RANGE_FAN * segments + 1;
    s->leaf_bytes = (int)capacity * (key_bytes + index_bytes);
    s->stage_bytes = HL_STAGE_BYTES(s->a.tile_keys, (int)hl_max(key_bytes, index_bytes));
    a->next = hl_scratch(call, hl_level, 1);
    a->leaves = hl_scratch(call, hl_run, hl_max(buckets, a->task.segments.count));
    if (a->task.segments.length <= capacity) return;

    a->segments = hl_scratch(call, hl_segment, segments);
    a->next_segments = hl_scratch(call, hl_segment, segments);
    a->tiles = hl_scratch(call, hl_tile, total / tile + segments);
    a->buckets = hl_scratch(call, hl_bucket, buckets);
    a->splitters = hl_scratch(call, hl_u64, buckets);
    a->counts = hl_scratch(call, hl_u64, buckets);
    a->cells = hl_scratch(call, hl_u32, HL_CELLS_PER_BUCKET * buckets);
    const double keys = (double)total;
    const double tables = (double)(buckets * BUCKET_BYTES) / (keys * (key_bytes + index_bytes));
    const double rooms[2] = {ROOM[0], fmin(ROOM[1], MOST_ROOM - ROOM[0] - tables)};
    const bool estimates = total >= ESTIMATE_FROM;
    const int64_t spare = estimates ? tile : 0; /* for the groups that overflow */
    for (int i = 0; i < 2; i++) {
        const int64_t room = estimates ? (int64_t)(rooms[i] * keys) : total;
        s->buffers[i].room = room;
        s->buffers[i].keys = hl_scratch_bytes(call, (room + spare) * key_bytes);
        if (index_bytes)
            s->buffers[i].indices = hl_scratch_bytes(call, (room + spare) * index_bytes);
    }
}

/* The widest whose estimates fit in the room, with their margins. */
static int stride_for(const hl_level *level, int64_t room) {
    const double keys = (double)level->keys, buckets = level->buckets;
    int stride = level->keys >= ESTIMATE_FROM ? HL_COUNT_STRIDE : 1;
    while (stride > 1 &&
           keys + HL_COUNT_SIGMAS * sqrt(stride * keys * buckets) + HL_COUNT_SLACK * buckets >=
               (double)room)
        stride /= 2;
    return stride;
}

/* A block counts several tiles for each fetch of its classifier, unless processors would idle. */
static hl_u32 tiles_to_count_at_once(const sorter *s, const hl_level *level) {
    const int64_t share = level->tiles / (COUNTING_BLOCKS * s->call->device->info.processors);
    return (hl_u32)hl_min(hl_max(share, s->a.stride), HL_COUNT_STRIDE);
}

/* Returns whether it was worth the two launches. */
static bool rank_sample(sorter *s, const hl_level *level) {
    const int fan = (int)level->buckets;
    const int samples =
        fan * hl_samples_per_bucket(HL_BLOCK_SORT_CAPACITY(HL_SAMPLE_BYTES, 8), fan);
    const hl_sort_task *task = &s->a.task;
    const bool is_lone_row = s->a.raw && task->segments.count == 1 && !task->segments.offsets;
    if (!is_lone_row || s->a.by_range || s->call->device->serial || task->keys.bits != 32 ||
        samples < RANKED_SAMPLES)
        return false;
    hl_compile_ahead(s->call, s->file, (const char *[]){"rank_sample", "draw_sample"}, 2);
    launch(s, "draw_sample", hl_divide_up(samples, HL_SORT_BLOCK), 0);
    launch(s, "rank_sample", hl_divide_up(samples, s->call->device->info.wave_size), 0);
    return true;
}

static void finish(sorter *s, int64_t most_leaves) {
    s->call->committed |= s->in_place;
    launch(s, "finish", most_leaves, s->leaf_bytes);
}

/* Moves a level's keys into buckets, sorts those that are leaves, and replaces `level` with what is
 * left to do. The host waits only at the end, so a sort of one level is one burst of launches. */
static hiplet_status sort_level(sorter *s, hl_level *level) {
    const hl_level now = *level;
    s->a.tile_count = now.tiles;
    s->a.stride = stride_for(&now, s->a.room);
    s->a.counted_tiles = tiles_to_count_at_once(s, &now);
    s->a.is_ranked = rank_sample(s, &now);
    launch(s, "learn", now.segments, HL_SAMPLE_BYTES);
    launch(s, "count", hl_divide_up(now.tiles, s->a.counted_tiles), 0);
    for (;;) {
        const hl_sort_args before = s->a;
        launch(s, "lay_out", now.segments, 0);
        launch(s, s->scatter, now.tiles, s->stage_bytes);
        launch(s, "settle", now.segments, 0);
        s->a.keys = s->a.next_keys;
        s->a.indices = s->a.next_indices;
        s->a.raw = false;
        s->a.report = (hl_level *)s->call->context->mailbox->bytes;
        finish(s, now.buckets);
        HL_TRY(hl_wait(s->call));
        *level = *s->a.report;
        if (!level->overflowed) return HIPLET_OK;
        s->a = before;
        s->a.stride = 1; /* scattering has counted exactly */
        hl_fill(s->call, s->a.next, 0, sizeof *level);
    }
}

/* Makes the task's segments the first level's, and sorts those that are leaves already. */
static hiplet_status begin(sorter *s, hl_level *level) {
    const hl_segments rows = s->a.task.segments;
    if (!rows.offsets && rows.length > s->capacity) {
        const int fan = hl_fan_for(rows.length, s->capacity, rows.count == 1, s->a.next_by_range);
        *level =
            (hl_level){.keys = (hl_u64)rows.keys,
                       .segments = (hl_u32)rows.count,
                       .tiles = (hl_u32)(rows.count * hl_divide_up(rows.length, s->a.tile_keys)),
                       .buckets = (hl_u32)(rows.count * fan)};
        return s->call->status;
    }
    hl_fill(s->call, s->a.next, 0, sizeof *level);
    launch(s, "begin", hl_divide_up(rows.count, HL_SORT_BLOCK), 0);
    *level = (hl_level){.leaves = (hl_u32)rows.count};
    if (rows.offsets) HL_TRY(hl_download(s->call, level, s->a.next, sizeof *level));
    if (level->leaves) finish(s, level->leaves);
    return s->call->status;
}

static hiplet_status sort_in_levels(sorter *s, int learned_levels) {
    hl_call *call = s->call;
    hl_sort_args *a = &s->a;
    hl_level level;
    a->next_by_range = learned_levels == 0;
    HL_TRY(begin(s, &level));
    for (int depth = 0; level.segments; depth++) {
        HL_TRY(hl_progress(call, s->is_a_step ? call->done : depth / (depth + 1.0)));
        hl_segment *spare = a->segments;
        a->segments = a->next_segments;
        a->next_segments = spare;
        a->by_range = depth >= learned_levels;
        a->next_by_range = depth + 1 >= learned_levels;
        a->next_keys = s->buffers[depth % 2].keys;
        a->next_indices = s->buffers[depth % 2].indices;
        a->room = s->buffers[depth % 2].room;
        HL_TRY(sort_level(s, &level));
    }
    return call->status;
}

static int index_bytes_for(int64_t count, bool ordered) {
    return !ordered ? 0 : count <= UINT32_MAX ? 4 : 8;
}

static const char *file_for(int key_bytes, int index_bytes) {
    static const char *const files[2][3] = {
        {"primitives/sort_k32.hip", "primitives/sort_k32_i32.hip", "primitives/sort_k32_i64.hip"},
        {"primitives/sort_k64.hip", "primitives/sort_k64_i32.hip", "primitives/sort_k64_i64.hip"}};
    return files[key_bytes / 8][index_bytes / 4];
}

uint64_t hl_fresh_seed(void) {
    uint64_t seed;
    return getentropy(&seed, sizeof seed) ? 0 : seed;
}

void hl_expect_sample_sort(hl_call *call, int64_t count, int key_bytes, bool ordered) {
    static const char *const leaf[] = {"finish"};
    const char *const levels[] = {"learn", "count", "lay_out",
                                  scatter_kernel(has_long_tiles(call, count, ordered)), "settle"};
    const int index_bytes = index_bytes_for(count, ordered);
    const char *file = file_for(key_bytes, index_bytes);
    if (count) hl_compile_ahead(call, file, leaf, HL_COUNT(leaf));
    if (count > leaf_capacity(call, key_bytes + index_bytes))
        hl_compile_ahead(call, file, levels, HL_COUNT(levels));
}

hiplet_status hl_sample_sort(hl_call *call, const hl_sort_task *task, int learned_levels,
                             bool in_place, bool is_a_step) {
    const int key_bytes = task->keys.bits / 8,
              index_bytes = index_bytes_for(task->keys.count, task->order);
    hl_expect_sample_sort(call, task->keys.count, key_bytes, task->order);
    sorter s = {call,
                file_for(key_bytes, index_bytes),
                leaf_capacity(call, key_bytes + index_bytes),
                .in_place = in_place,
                .is_a_step = is_a_step,
                .a = {task->keys.data, .task = *task, .seed = hl_fresh_seed(), .raw = true}};
    const hl_chip *chip = &call->device->chip;
    const bool is_long = has_long_tiles(call, task->segments.keys, task->order);
    s.scatter = scatter_kernel(is_long);
    s.a.tile_keys = is_long ? HL_TUNED(chip, sort_long_tile_keys) : HL_TUNED(chip, sort_tile_keys);
    take_scratch(&s, key_bytes, index_bytes);
    return sort_in_levels(&s, learned_levels);
}
