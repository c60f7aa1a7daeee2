#include "primitives/sort.h"
#include "primitives/sort_args.h"

#include <math.h>
#include <unistd.h>

const hiplet_sort_options hl_sort_defaults = {sizeof hl_sort_defaults, .learned_levels = 4};

/* Room in the two buffers, for each key. The first level's buckets are large and well estimated. */
static const double ROOM[2] = {1.03, 1.36};

/* The buffers and the buckets' tables together, for each key. The docs promise 2.5, and the other
 * tables take the rest. Only a chip with small leaves has so many buckets that this binds. */
static const double MOST_ROOM = 2.47;
static const size_t BUCKET_BYTES =
    sizeof(hl_run) + sizeof(hl_bucket) + 2 * sizeof(hl_u64) + HL_CELLS_PER_BUCKET * sizeof(hl_u32);

/* Below this, counting exactly costs less than the room that an estimate wastes. */
enum { ESTIMATE_FROM = 1 << 21 };

/* A launch has a block for each tile and for each leaf. */
static const int64_t MAX_KEYS = INT64_C(1) << 33;

typedef struct sorter {
    hl_call *call;
    const char *file;
    int leaf_bytes;
    hl_sort_args a;
    struct {
        void *keys, *indices;
        int64_t room;
    } buffers[2];
} sorter;

static void launch(sorter *s, const char *name, int64_t blocks, int shared_bytes) {
    hl_launch(s->call, hl_builtin(s->call, s->file, name), blocks, HL_SORT_BLOCK, shared_bytes,
              &s->a);
}

static int leaf_capacity(const hl_call *call, int item_bytes) {
    return HL_BLOCK_SORT_CAPACITY(HL_TUNED(&call->device->chip, sort_leaf_kib) << 10, item_bytes);
}

/* Takes all that the deepest sort could need, so that none fails once it has moved a key. */
static void take_scratch(sorter *s, int key_bytes, int index_bytes) {
    hl_call *call = s->call;
    hl_sort_args *a = &s->a;
    const int64_t capacity = leaf_capacity(call, key_bytes + index_bytes),
                  tile = HL_TUNED(&call->device->chip, sort_tile_keys),
                  segments = a->total / capacity;
    const int64_t buckets =
        a->total / (capacity * HL_LEAF_FILL / 100) + HL_RANGE_FAN * segments + 1;
    s->leaf_bytes = (int)capacity * (key_bytes + index_bytes);
    a->next = hl_scratch(call, hl_level, 1);
    a->leaves = hl_scratch(call, hl_run, buckets);
    if (a->total <= capacity) return;

    a->segments = hl_scratch(call, hl_segment, segments);
    a->next_segments = hl_scratch(call, hl_segment, segments);
    a->tiles = hl_scratch(call, hl_tile, a->total / tile + segments);
    a->buckets = hl_scratch(call, hl_bucket, buckets);
    a->splitters = hl_scratch(call, hl_u64, buckets);
    a->counts = hl_scratch(call, hl_u64, buckets);
    a->cells = hl_scratch(call, hl_u32, HL_CELLS_PER_BUCKET * buckets);
    const double keys = (double)a->total;
    const double tables = (double)(buckets * BUCKET_BYTES) / (keys * (key_bytes + index_bytes));
    const double rooms[2] = {ROOM[0], fmin(ROOM[1], MOST_ROOM - ROOM[0] - tables)};
    for (int i = 0; i < 2; i++) {
        const int64_t room = a->total < ESTIMATE_FROM ? a->total : (int64_t)(rooms[i] * keys);
        s->buffers[i].room = room;
        s->buffers[i].keys = hl_scratch_bytes(call, (room + tile) * key_bytes);
        if (index_bytes)
            s->buffers[i].indices = hl_scratch_bytes(call, (room + tile) * index_bytes);
    }
}

static bool estimate_fits(const hl_level *level, int64_t room) {
    const double keys = (double)level->keys, buckets = level->buckets;
    const double margin =
        HL_COUNT_SIGMAS * sqrt(HL_COUNT_STRIDE * keys * buckets) + HL_COUNT_SLACK * buckets;
    return level->keys >= ESTIMATE_FROM && keys + margin < (double)room;
}

/* Moves a level's keys into buckets, and replaces `level` with what is left to do. */
static hiplet_status partition(sorter *s, hl_level *level) {
    const hl_level now = *level;
    s->a.tile_count = now.tiles;
    s->a.stride = estimate_fits(&now, s->a.room) ? HL_COUNT_STRIDE : 1;
    launch(s, "learn", now.segments, HL_SAMPLE_BYTES);
    launch(s, "count", hl_divide_up(now.tiles, HL_COUNT_STRIDE), 0);
    do {
        hl_fill(s->call, s->a.next, 0, sizeof *level);
        launch(s, "lay_out", now.segments, 0);
        launch(s, "scatter", now.tiles, 0);
        launch(s, "settle", now.segments, 0);
        HL_TRY(hl_download(s->call, level, s->a.next, sizeof *level));
        s->a.stride = 1; /* scattering has counted exactly */
    } while (level->overflowed);
    return HIPLET_OK;
}

static hiplet_status sort_in_levels(sorter *s, int learned_levels, bool in_place) {
    hl_call *call = s->call;
    hl_sort_args *a = &s->a;
    hl_level level = {.leaves = 1};
    a->next_by_range = learned_levels == 0;
    launch(s, "begin", 1, 0);
    if (!a->segments) {
        call->committed |= in_place;
        launch(s, "finish", 1, s->leaf_bytes);
        return call->status;
    }
    HL_TRY(hl_download(call, &level, a->next, sizeof level));
    for (int depth = 0; level.segments; depth++) {
        HL_TRY(hl_progress(call, depth / (depth + 1.0)));
        hl_segment *spare = a->segments;
        a->segments = a->next_segments;
        a->next_segments = spare;
        a->by_range = depth >= learned_levels;
        a->next_by_range = depth + 1 >= learned_levels;
        a->next_keys = s->buffers[depth % 2].keys;
        a->next_indices = s->buffers[depth % 2].indices;
        a->room = s->buffers[depth % 2].room;
        HL_TRY(partition(s, &level));

        a->keys = a->next_keys;
        a->indices = a->next_indices;
        a->raw = false;
        call->committed |= in_place;
        launch(s, "finish", level.leaves, s->leaf_bytes);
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

void hl_expect_sort(hl_call *call, int64_t count, int key_bytes, bool ordered) {
    static const char *const leaf[] = {"finish", "begin"};
    static const char *const levels[] = {"learn", "count", "lay_out", "scatter", "settle"};
    const int index_bytes = index_bytes_for(count, ordered);
    const char *file = file_for(key_bytes, index_bytes);
    if (count) hl_compile_ahead(call, file, leaf, HL_COUNT(leaf));
    if (count > leaf_capacity(call, key_bytes + index_bytes))
        hl_compile_ahead(call, file, levels, HL_COUNT(levels));
}

hiplet_status hl_sort(hl_call *call, const hl_sort_job *job) {
    if (call->status || !job->keys.count) return call->status;
    HL_CHECK(job->keys.count <= MAX_KEYS, "at most 2^33 keys can be sorted at once, not %lld",
             job->keys.count);
    const hiplet_sort_options *options = job->options ? job->options : &hl_sort_defaults;
    const int key_bytes = job->keys.bits / 8,
              index_bytes = index_bytes_for(job->keys.count, job->order);
    hl_expect_sort(call, job->keys.count, key_bytes, job->order);
    const hl_block *mark = call->scratch;
    sorter s = {call, file_for(key_bytes, index_bytes),
                .a = {job->keys.data, .out = job->order ? job->order : job->sorted,
                      .total = job->keys.count,
                      .order = hl_order_of(job->keys.code, job->keys.bits, options->descending,
                                           options->least_is_missing),
                      .raw = true}};

    /* The result doesn't depend on the sample, so it can be one that no input was built against. */
    if (getentropy(&s.a.seed, sizeof s.a.seed)) s.a.seed = 0;
    take_scratch(&s, key_bytes, index_bytes);
    const bool in_place = job->sorted == job->keys.data && !job->expendable;
    const hiplet_status status = sort_in_levels(&s, options->learned_levels, in_place);
    hl_release_scratch(call, mark);
    return status;
}
