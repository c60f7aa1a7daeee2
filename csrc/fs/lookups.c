/* Walk, take and search. */
#include "fs/file_array.h"
#include "fs/table_args.h"

static const char TABLE[] = "fs/table.hip";

/* A launch's share of a walk, so that it ends within a second or so. */
enum {
    LOOKUPS_PER_LAUNCH = 1 << 27,
    STEPS_PER_LAUNCH = 1 << 16,
    SERIAL_WALKERS = 1024,
    WAVES_PER_PORT_IF_CACHED = 2
};

static hl_table_args arguments_for(const hiplet_file_array *array, int64_t count) {
    return (hl_table_args){array->handle, array->layout.dtype.code, array->layout.swapped,
                           .count = count};
}

static int64_t blocks_for(const hl_call *call, const hl_table_args *a) {
    return call->device->serial ? hl_divide_up(a->count, SERIAL_WALKERS)
           : hl_is_host(call->context)
               ? hl_blocks_for(call, a->count)
               : hl_min(hl_divide_up(a->count, HL_TABLE_BLOCK), hl_most_blocks(HL_TABLE_BLOCK));
}

static void launch(hl_call *call, const char *name, const hl_table_args *a) {
    const int64_t blocks = blocks_for(call, a);
    /* Waves beyond the ports would only fight over them. */
    const int64_t most =
        !a->table.resident && !call->device->serial
            ? hl_divide_up((int64_t)a->table.system.port_count * call->device->info.wave_size,
                           HL_TABLE_BLOCK) *
                  (a->table.line_count ? WAVES_PER_PORT_IF_CACHED : 1)
            : blocks;
    hl_launch(call, hl_builtin(call, TABLE, name), hl_min(blocks, most), HL_TABLE_BLOCK, 0, a);
}

/* Compiling while the server's threads spin would waste their cores. */
static hiplet_status enter(hl_call *call, hiplet_file_array *array, const char *kernel,
                           hl_table_args *a) {
    hl_builtin(call, TABLE, kernel);
    HL_TRY(hl_table_enter(call, array, a->count));
    a->table = array->handle;
    return HIPLET_OK;
}

/* Kernels don't count what they read from a file that is wholly in the cache. */
static hiplet_status leave(hl_call *call, hiplet_file_array *array, int64_t lookups) {
    if (array->handle.resident && !call->device->serial) array->stats.hits += lookups;
    return hl_table_leave(call, array);
}

static hiplet_status check_column(const hiplet_file_array *array, int last_code,
                                  const char *doing) {
    HL_REQUIRE(array);
    const hiplet_dtype type = array->layout.dtype;
    HL_CHECK_TYPE(type.code <= last_code && type.lanes == 1 && type.bits <= 64 &&
                      !(type.bits & (type.bits - 1)) &&
                      (type.code != HIPLET_FLOAT || type.bits >= 32),
                  "a file of %s can't be %s", hl_dtype_name(type).text, doing);
    HL_CHECK(array->layout.width == 1, "a file with rows of %" PRId64 " elements can't be %s",
             array->layout.width, doing);
    return HIPLET_OK;
}

static hiplet_status walk(hl_call *call, hiplet_file_array *array, const hiplet_view *starts,
                          int64_t steps, bool paths, const hiplet_view *out) {
    hl_table_args a = arguments_for(array, hl_count(starts));
    uint64_t lost = UINT64_MAX;
    int64_t value = 0;
    if (!a.count) return HIPLET_OK;
    a.positions = hl_scratch(call, hl_i64, a.count);
    hl_read_view(call, starts, a.positions, false);
    a.out = hl_output(call, out);
    a.path_length = paths ? steps + 1 : 0;
    a.first_lost = hl_upload(call, &lost, sizeof lost);
    HL_TRY(hl_table_take_memory(call, array));
    const char *kernel = call->device->serial || array->handle.resident ? "walk"
                         : array->handle.line_count                     ? "walk_by_cache"
                                                                        : "walk_by_port";
    HL_TRY(enter(call, array, kernel, &a));
    do {
        hl_progress(call, (double)a.first_step / (double)hl_max(steps, 1));
        a.steps = hl_min(steps - a.first_step,
                         hl_min(hl_max(LOOKUPS_PER_LAUNCH / a.count, 1), STEPS_PER_LAUNCH));
        launch(call, kernel, &a);
        a.first_step += a.steps;
    } while (!hl_download(call, &lost, a.first_lost, sizeof lost) && lost == UINT64_MAX &&
             a.first_step < steps);
    HL_TRY(leave(call, array, a.count * a.first_step));

    if (lost != UINT64_MAX) HL_TRY(hl_download(call, &value, a.positions + lost, sizeof value));
    HL_CHECK(lost == UINT64_MAX,
             "walker %" PRIu64 " met the offset %" PRId64 ", which is outside the %" PRId64
             " rows of %s",
             lost, value, array->layout.rows, array->name);
    if (!paths) hl_transfer(call, a.out, a.positions, hl_bytes_of(out), HL_ON_DEVICE);
    return HIPLET_OK;
}

hiplet_status hiplet_file_array_walk(hiplet_file_array *array, const hiplet_view *starts,
                                     int64_t steps, int paths, const hiplet_view *out) {
    HL_TRY(check_column(array, HIPLET_UINT, "walked"));
    HL_TRY(hl_check_operand(array->context, starts, "starts", HL_DTYPE(INT, 64), -1));
    HL_CHECK(steps >= 0 && steps < (INT64_C(1) << 62) / hl_max(hl_count(starts), 1),
             "a walk can't have %" PRId64 " steps", steps);
    HL_TRY(hl_check_result(array->context, out, "out", HL_DTYPE(INT, 64),
                           hl_count(starts) * (paths ? steps + 1 : 1)));
    HL_CHECK(array->layout.rows || !hl_count(starts), "%s has no rows to walk", array->name);
    hl_call call;
    HL_TRY(hl_begin(array->context, &call));
    return hl_end(&call, walk(&call, array, starts, steps, paths, out));
}

static hiplet_status take(hl_call *call, hiplet_file_array *array, const hiplet_view *indices,
                          const hiplet_view *fill, const hiplet_view *out) {
    hl_table_args a = arguments_for(array, hl_count(indices));
    HL_TRY(hl_refuse_capture(call, "for the host to read its file"));
    a.in = hl_input(call, indices);
    if (fill) a.fill = hl_input(call, fill), a.fill_bytes = hl_bytes_of(fill);
    a.out = hl_output(call, out);
    if (fill) hl_launch_over(call, TABLE, "pad", a.count, &a);
    HL_TRY(hl_table_take_memory(call, array));
    const char *kernel = call->device->serial || array->handle.resident ? "take" : "take_by_port";
    void *take_hits = array->handle.line_count ? hl_builtin(call, TABLE, "take_hits") : NULL;
    if (take_hits) a.misses = hl_scratch(call, hl_i64, a.count);
    HL_TRY(enter(call, array, kernel, &a));
    if (take_hits) hl_launch(call, take_hits, blocks_for(call, &a), HL_TABLE_BLOCK, 0, &a);
    launch(call, kernel, &a);
    return leave(call, array, a.count);
}

static hiplet_status search(hl_call *call, hiplet_file_array *array, const hiplet_view *keys,
                            bool right_side, const hiplet_view *out) {
    hl_table_args a = arguments_for(array, hl_count(keys));
    a.right_side = right_side;
    a.in = hl_input(call, keys);
    a.out = hl_output(call, out);
    HL_TRY(enter(call, array, "search", &a));
    launch(call, "search", &a);
    return leave(call, array, a.count * (63 - __builtin_clzll((uint64_t)array->layout.rows | 1)));
}

hiplet_status hiplet_file_array_take_padded(hiplet_file_array *array, const hiplet_view *indices,
                                            const hiplet_view *fill, const hiplet_view *out) {
    HL_REQUIRE(array);
    HL_TRY(hl_check_operand(array->context, indices, "indices", HL_DTYPE(INT, 64), -1));
    HL_CHECK(hl_count(indices) <= HL_MAX_BYTES / array->handle.row_bytes,
             "so many rows would be more than 2^50 bytes");
    HL_TRY(hl_check_result(array->context, out, "out", array->layout.dtype,
                           hl_count(indices) * array->layout.width));
    if (fill) {
        HL_TRY(hl_check_operand(array->context, fill, "fill", array->layout.dtype, -1));
        HL_CHECK(hl_count(fill) == 1 || hl_count(fill) == array->layout.width,
                 "fill must be one element or a row of %" PRId64 ", not %" PRId64 " elements",
                 array->layout.width, hl_count(fill));
    }
    const bool may_queue = array->layout.rows && out->device.type != HIPLET_HOST;
    hl_call call;
    HL_TRY(hl_begin_queued(array->context, &call, may_queue ? "a take" : NULL));
    return hl_end(&call, take(&call, array, indices, fill, out));
}

hiplet_status hiplet_file_array_take(hiplet_file_array *array, const hiplet_view *indices,
                                     const hiplet_view *out) {
    return hiplet_file_array_take_padded(array, indices, NULL, out);
}

hiplet_status hiplet_file_array_search(hiplet_file_array *array, const hiplet_view *keys,
                                       int right_side, const hiplet_view *out) {
    HL_TRY(check_column(array, HIPLET_FLOAT, "searched"));
    HL_TRY(hl_check_operand(array->context, keys, "keys",
                            (hiplet_dtype){array->layout.dtype.code, 64, 1}, -1));
    HL_TRY(hl_check_result(array->context, out, "out", HL_DTYPE(INT, 64), hl_count(keys)));
    hl_call call;
    HL_TRY(hl_begin(array->context, &call));
    return hl_end(&call, search(&call, array, keys, right_side, out));
}
