/* Scenarios for files. */
#include "inputs.h"

#include <math.h>
#include <string.h>

static int echo(void *user, const void *argument, size_t bytes, void *to, size_t capacity,
                size_t *written) {
    (void)user;
    memcpy(to, argument, *written = bytes < capacity ? bytes : capacity);
    return 0;
}

static const void *fs_options(hiplet_fs_options *options, int64_t cache_bytes) {
    hiplet_fs_defaults(options, sizeof *options);
    options->timeout = REAL(60, 0, NAN);
    options->cache_bytes = VALUE(cache_bytes, -1);
    options->file_cache_bytes = VALUE(20 * cache_bytes, -1);
    return sized(options);
}

static hiplet_status file_system(objects *o) {
    static const char source[] = "#include <hiplet/device/fs.h>\n"
                                 "__global__ void peek(hiplet::FileSystem fs, long long *out) {\n"
                                 "    auto file = fs.open(\"counting.bin\");\n"
                                 "    for (int i = 0; i < 40; i++) /* enough to map it */\n"
                                 "        file.submit_read(out, 1, i, hiplet::from_start).wait();\n"
                                 "    file.read(out, 2, 40, hiplet::from_start);\n"
                                 "    fs.call(0, out[1], out + 2);\n"
                                 "}";
    const int64_t one[] = {1, 1, 1};
    hiplet_fs_options options;
    hiplet_file_system_handle handle;
    const hiplet_view out = integer_room(3);
    const hiplet_argument arguments[] = {{NULL, &handle, sizeof handle}, {&out}};
    TRY(hiplet_kernel_create(o->context, source, "peek", NULL, &o->kernel));
    TRY(hiplet_file_system_create(NEEDED(o->context), TEXT(".", "counting.bin"),
                                  fs_options(&options, 64), NEEDED(&o->system)));
    TRY(hiplet_file_system_register(NEEDED(o->system), NEEDED(echo), NULL, NEEDED(KEPT(int))));
    if (mistake("an end with no begin")) TRY(hiplet_file_system_end(o->system));
    TRY(hiplet_file_system_begin(NEEDED(o->system), INT64_MAX, NEEDED(&handle)));
    if (mistake("a second begin")) TRY(hiplet_file_system_begin(o->system, 1, &handle));
    TRY(hiplet_kernel_launch(o->kernel, one, one, 0, arguments, 2));
    TRY(hiplet_file_system_end(NEEDED(o->system)));
    TRY(hiplet_file_system_stats(NEEDED(o->system), NEEDED(KEPT(hiplet_fs_stats)),
                                 sizeof(hiplet_fs_stats)));
    EXPECT(!memcmp(out.data, (int64_t[]){5, 6, 6}, 3 * sizeof(int64_t)));
    return HIPLET_OK;
}

static hiplet_status open_table(objects *o) {
    hiplet_fs_options options;
    hiplet_file_array_handle handle;
    const hiplet_table_layout layout = {VALUE(0, -1, INT64_MAX), VALUE(N, -1, 1000, INT64_MAX),
                                        VALUE(1, 0, INT64_MAX), DTYPE(INT64)};
    TRY(hiplet_file_array_open(NEEDED(o->context), TEXT("counting.bin", "."), NEEDED(&layout),
                               fs_options(&options, 64), NEEDED(&o->table)));
    if (mistake("an end with no begin")) TRY(hiplet_file_array_end(o->table));
    TRY(hiplet_file_array_begin(NEEDED(o->table), INT64_MAX, NEEDED(&handle)));
    if (mistake("a second begin")) TRY(hiplet_file_array_begin(o->table, 1, &handle));
    TRY(hiplet_file_array_end(NEEDED(o->table)));
    return HIPLET_OK;
}

static hiplet_status use_table(const objects *o) {
    hiplet_fs_stats stats;
    const hiplet_view rows = integers(shuffled, N);
    TRY(hiplet_file_array_walk(NEEDED(o->table), input(rows), VALUE(2, -1, INT64_MAX), true,
                               result(integer_room(3 * N))));
    TRY(hiplet_file_array_take(NEEDED(o->table), input(rows), result(integer_room(N))));
    TRY(hiplet_file_array_search(NEEDED(o->table), input(rows), true, result(integer_room(N))));
    TRY(hiplet_file_array_stats(NEEDED(o->table), NEEDED(&stats), sizeof stats));
    return HIPLET_OK;
}

/* The table is destroyed while its takes may still be running. */
static hiplet_status take_twice_and_drop(objects *o) {
    int64_t rows[] = {4, 1};
    const hiplet_view indices = integers(rows, 2);
    hiplet_status status = hiplet_queue_begin(NULL);
    if (status) return status;
    for (int i = 0; i < 2 && !status; i++)
        status = hiplet_file_array_take(o->table, &indices, hiplet_array_view(o->array));
    const hiplet_status ended = hiplet_queue_end();
    hiplet_file_array_destroy(o->table);
    o->table = NULL;
    const hiplet_status waited = hiplet_context_synchronize(o->context);
    return status ? status : ended ? ended : waited;
}

static hiplet_status queued_takes(objects *o) {
    int64_t taken[2] = {0};
    const hiplet_table_layout layout = {0, N, 1, INT64};
    const hiplet_view on_host = integers(taken, 2);
    TRY(hiplet_array_create(o->context, INT64, 1, (int64_t[]){2}, &o->array));
    TRY(hiplet_file_array_open(o->context, NEEDED("counting.bin"), &layout, NULL, &o->table));
    TRY(take_twice_and_drop(o));
    TRY(hiplet_copy(o->context, hiplet_array_view(o->array), &on_host));
    EXPECT(taken[0] == 4 && taken[1] == 1);
    return HIPLET_OK;
}

static hiplet_status shards(objects *o) {
    int64_t rows[] = {1, -1, 4}, fill[] = {77, 78, 79};
    const hiplet_view out = integer_room(6);
    const hiplet_table_shard halves[] = {
        {TEXT("counting.bin", "."), VALUE(40, -1), VALUE(2, -1, 1, INT64_MAX)},
        {NEEDED("counting.bin"), 0, 3}};
    const hiplet_table_layout layout = {0, 5, 2, DTYPE(INT64)};
    TRY(hiplet_file_array_open_shards(NEEDED(o->context), NEEDED(&halves[0]),
                                      VALUE(2, 0, INT64_MAX), NEEDED(&layout), NULL,
                                      NEEDED(&o->table)));
    TRY(hiplet_file_array_take_padded(NEEDED(o->table), input(integers(rows, 3)),
                                      optional(integers(fill, VALUE(2, 0, 3))), result(out)));
    EXPECT(!memcmp(out.data, (int64_t[]){7, 8, 77, 78, 4, 5}, 6 * sizeof(int64_t)));
    EXPECT(hiplet_file_array_changes(o->table) == 0 && hiplet_file_array_changes(NULL) == 0);
    return HIPLET_OK;
}

const scenario fs_scenarios[] = {{"file systems", file_system, NULL},
                                 {"file arrays", open_table, use_table},
                                 {"queued takes", queued_takes, NULL},
                                 {"shards", shards, NULL},
                                 {NULL}};
