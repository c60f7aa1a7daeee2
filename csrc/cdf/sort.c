/* Sorting by learned CDF: see docs/cdf.md for the method, and sort_kernels.hpp for each step. */
#include "cdf/sort.h"
#include "cdf/sort_args.h"

#include <math.h>
#include <unistd.h>

static const char GATHER[] = "cdf/gather.hip";
static const hiplet_sort_options defaults = {sizeof defaults, .learned_levels = 4};

/* Room in the two buffers, for each key. The first level's buckets are large and well estimated. */
static const double ROOM[2] = {1.03, 1.36};

/* Below this, counting exactly costs less than the room that an estimate wastes. */
enum { ESTIMATE_FROM = 1 << 21, MAX_LEARNED_LEVELS = 64 };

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

void hiplet_sort_defaults(hiplet_sort_options *options, size_t size) {
    hl_give_defaults(options, size, &defaults, sizeof defaults);
}

static hl_key_code key_code(hiplet_dtype dtype, const hiplet_sort_options *options) {
    const uint64_t sign = UINT64_C(1) << (dtype.bits - 1);
    hl_key_code code = {.flip = (dtype.code == HIPLET_UINT ? 0 : sign) ^
                                (options->descending ? UINT64_MAX : 0)};
    if (dtype.code == HIPLET_FLOAT) {
        code.fold = sign - 1;
        code.rotate = (UINT64_C(1) << (dtype.bits == 32 ? 23 : 52)) - 1;
    } else if (dtype.code == HIPLET_INT) {
        code.rotate = options->least_is_missing && !options->descending;
    }
    return code;
}

static void launch(sorter *s, const char *name, int64_t blocks, int shared_bytes) {
    hl_launch(s->call, hl_builtin(s->call, s->file, name), blocks, HL_SORT_BLOCK, shared_bytes,
              &s->a);
}

/* Takes all that the deepest sort could need, so that none fails once it has moved a key. */
static void take_scratch(sorter *s, int key_bytes, int index_bytes) {
    hl_call *call = s->call;
    hl_sort_args *a = &s->a;
    const int64_t capacity = HL_LEAF_CAPACITY(key_bytes + index_bytes),
                  segments = a->total / capacity;
    const int64_t buckets =
        a->total / (capacity * HL_LEAF_FILL / 100) + HL_RANGE_FAN * segments + 1;
    s->leaf_bytes = (int)capacity * (key_bytes + index_bytes);
    a->next = hl_scratch(call, hl_level, 1);
    a->leaves = hl_scratch(call, hl_run, buckets);
    if (a->total <= capacity) return;

    a->segments = hl_scratch(call, hl_segment, segments);
    a->next_segments = hl_scratch(call, hl_segment, segments);
    a->tiles = hl_scratch(call, hl_tile, a->total / HL_SORT_TILE + segments);
    a->buckets = hl_scratch(call, hl_bucket, buckets);
    a->splitters = hl_scratch(call, hl_u64, buckets);
    a->counts = hl_scratch(call, hl_u64, buckets);
    a->cells = hl_scratch(call, hl_u32, HL_CELLS_PER_BUCKET * buckets);
    for (int i = 0; i < 2; i++) {
        const int64_t room =
            a->total < ESTIMATE_FROM ? a->total : (int64_t)(ROOM[i] * (double)a->total);
        s->buffers[i].room = room;
        s->buffers[i].keys = hl_scratch_bytes(call, (room + HL_SORT_TILE) * key_bytes);
        if (index_bytes)
            s->buffers[i].indices = hl_scratch_bytes(call, (room + HL_SORT_TILE) * index_bytes);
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
    launch(s, "learn", now.segments, HL_LEAF_BYTES);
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
        {"cdf/sort_k32.hip", "cdf/sort_k32_i32.hip", "cdf/sort_k32_i64.hip"},
        {"cdf/sort_k64.hip", "cdf/sort_k64_i32.hip", "cdf/sort_k64_i64.hip"}};
    return files[key_bytes / 8][index_bytes / 4];
}

void hl_expect_sort(hl_call *call, int64_t count, int key_bytes, bool ordered) {
    static const char *const leaf[] = {"finish", "begin"};
    static const char *const levels[] = {"learn", "count", "lay_out", "scatter", "settle"};
    const int index_bytes = index_bytes_for(count, ordered);
    const char *file = file_for(key_bytes, index_bytes);
    if (count) hl_compile_ahead(call, file, leaf, HL_COUNT(leaf));
    if (count > HL_LEAF_CAPACITY(key_bytes + index_bytes))
        hl_compile_ahead(call, file, levels, HL_COUNT(levels));
}

hiplet_status hl_sort(hl_call *call, const hl_sort_job *job) {
    if (call->status || !job->count) return call->status;
    HL_CHECK(job->count <= MAX_KEYS, "at most 2^33 keys can be sorted at once, not %" PRId64,
             job->count);
    const hiplet_sort_options *options = job->options ? job->options : &defaults;
    const int key_bytes = job->dtype.bits / 8,
              index_bytes = index_bytes_for(job->count, job->order);
    hl_expect_sort(call, job->count, key_bytes, job->order);
    const hl_block *mark = call->scratch;
    sorter s = {call, file_for(key_bytes, index_bytes),
                .a = {job->keys, .out = job->order ? job->order : job->sorted, .total = job->count,
                      .code = key_code(job->dtype, options), .raw = true}};

    /* The result doesn't depend on the sample, so it can be one that no input was built against. */
    if (getentropy(&s.a.seed, sizeof s.a.seed)) s.a.seed = 0;
    take_scratch(&s, key_bytes, index_bytes);
    const hiplet_status status =
        sort_in_levels(&s, options->learned_levels, job->sorted == job->keys);
    hl_release_scratch(call, mark);
    return status;
}

void hl_expect_gather(hl_call *call) {
    hl_compile_ahead(call, GATHER, (const char *[]){"gather"}, 1);
}

void hl_gather(hl_call *call, const void *from, const hl_i64 *order, int64_t count,
               int64_t row_bytes, void *to) {
    const uint64_t all = (uint64_t)row_bytes | (uintptr_t)from | (uintptr_t)to | 8;
    const int word_bytes = (int)(all & -all);
    const hl_gather_args a = {from, to, order, count, row_bytes / word_bytes, word_bytes};
    hl_launch_over(call, GATHER, "gather", count * a.words, &a);
}

hiplet_status hl_check_keys(const hiplet_context *context, const hiplet_view *keys,
                            const char *name) {
    HL_TRY(hl_check_view(context, keys, name));
    const hiplet_dtype type = keys->dtype;
    HL_CHECK_TYPE(
        type.code <= HIPLET_FLOAT && type.lanes == 1 && (type.bits == 32 || type.bits == 64),
        "%s must be integers or floats of 32 or 64 bits, not %s", name, hl_dtype_name(type).text);
    return HIPLET_OK;
}

hiplet_status hl_check_values(const hiplet_context *context, const hiplet_view *values,
                              int64_t keys) {
    HL_TRY(hl_check_view(context, values, "values"));
    HL_CHECK(values->ndim && values->shape[0] == keys,
             "there are %" PRId64 " keys, but values has shape %s", keys,
             hl_shape_name(values->ndim, values->shape).text);
    return HIPLET_OK;
}

static hiplet_status check(const hiplet_context *context, const hiplet_view *keys,
                           const hiplet_sort_options *given, hiplet_sort_options *options) {
    *options = defaults;
    HL_TRY(hl_check_keys(context, keys, "keys"));
    HL_TRY(hl_take_options(options, sizeof *options, given));
    HL_CHECK(options->learned_levels >= 0 && options->learned_levels <= MAX_LEARNED_LEVELS,
             "learned_levels must be from 0 to %d, not %d", MAX_LEARNED_LEVELS,
             options->learned_levels);
    return HIPLET_OK;
}

hiplet_status hiplet_sort(hiplet_context *context, const hiplet_view *keys,
                          const hiplet_sort_options *given, const hiplet_view *out) {
    hiplet_sort_options options;
    HL_TRY(check(context, keys, given, &options));
    HL_TRY(hl_check_result(context, out, "out", keys->dtype, hl_count(keys)));
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    hl_sort_job job = {hl_input(&call, keys), hl_count(keys), keys->dtype, .options = &options};
    job.sorted = hl_output_over(&call, out, job.keys);
    return hl_end(&call, hl_sort(&call, &job));
}

hiplet_status hiplet_argsort(hiplet_context *context, const hiplet_view *keys,
                             const hiplet_sort_options *given, const hiplet_view *order) {
    hiplet_sort_options options;
    HL_TRY(check(context, keys, given, &options));
    HL_TRY(hl_check_result(context, order, "order", HL_DTYPE(INT, 64), hl_count(keys)));
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    hl_sort_job job = {hl_input(&call, keys), hl_count(keys), keys->dtype, .options = &options};
    job.order = hl_output(&call, order);
    return hl_end(&call, hl_sort(&call, &job));
}

/* Outputs that overlap the inputs are staged, and written only once both are complete. */
static hiplet_status sort_pairs(hl_call *call, const hiplet_view *keys, const hiplet_view *values,
                                const hiplet_sort_options *options, const hiplet_view *keys_out,
                                const hiplet_view *values_out) {
    const int64_t count = hl_count(keys);
    const hl_sort_job job = {
        hl_input(call, keys), count, keys->dtype, NULL, hl_scratch(call, hl_i64, count), options};
    if (!count) return HIPLET_OK;
    hl_expect_gather(call);
    HL_TRY(hl_sort(call, &job));
    const void *rows = hl_input(call, values);
    void *sorted_keys = hl_output(call, keys_out), *sorted_rows = hl_output(call, values_out);
    hl_gather(call, job.keys, job.order, count, hl_dtype_bytes(keys->dtype), sorted_keys);
    hl_gather(call, rows, job.order, count, hl_bytes_of(values) / count, sorted_rows);
    return HIPLET_OK;
}

hiplet_status hiplet_sort_pairs(hiplet_context *context, const hiplet_view *keys,
                                const hiplet_view *values, const hiplet_sort_options *given,
                                const hiplet_view *keys_out, const hiplet_view *values_out) {
    hiplet_sort_options options;
    HL_TRY(check(context, keys, given, &options));
    HL_TRY(hl_check_values(context, values, hl_count(keys)));
    HL_TRY(hl_check_result(context, keys_out, "keys_out", keys->dtype, hl_count(keys)));
    HL_TRY(hl_check_result(context, values_out, "values_out", values->dtype, hl_count(values)));
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    return hl_end(&call, sort_pairs(&call, keys, values, &options, keys_out, values_out));
}
