/* A file array's life: its mapping, its cache, and noticing that the file has changed. */
#include "fs/file_array.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static const int64_t MAX_TABLE_BYTES = INT64_C(1) << HL_SIZE_SHIFT;
enum { MOST_DEFERRED = 8 };

static int64_t table_bytes(const hiplet_file_array *array) {
    return array->handle.rows * array->handle.row_bytes;
}

static hiplet_status check_shards(const hiplet_table_shard *shards, int64_t count,
                                  const hiplet_table_layout *layout) {
    hiplet_view whole;
    HL_CHECK(count > 0 && count <= HIPLET_MAX_SHARDS,
             "a file array has from 1 to %d shards, not %" PRId64, HIPLET_MAX_SHARDS, count);
    HL_TRY(hl_dense_view(layout->dtype, 2, (int64_t[]){layout->rows, layout->width}, &whole));
    HL_CHECK(layout->width > 0, "a row must have at least one element");
    HL_CHECK(hl_bytes_of(&whole) < MAX_TABLE_BYTES, "a file array has under 2^46 bytes");
    int64_t left = layout->rows;
    for (const hiplet_table_shard *shard = shards; shard < shards + count; shard++) {
        HL_CHECK(shard->path, "path is null");
        HL_CHECK(shard->offset >= 0 && shard->offset < HL_MAX_BYTES,
                 "the offset in %s must be from 0 to 2^50, not %" PRId64, shard->path,
                 shard->offset);
        HL_CHECK(shard->rows >= 0 && shard->rows <= left,
                 "%s can't have %" PRId64 " of the table's %" PRId64 " rows", shard->path,
                 shard->rows, layout->rows);
        left -= shard->rows;
    }
    HL_CHECK(!left, "the shards have only %" PRId64 " of the table's %" PRId64 " rows",
             layout->rows - left, layout->rows);
    return HIPLET_OK;
}

static hiplet_status open_shards(hiplet_file_array *array, const hiplet_table_shard *shards,
                                 int64_t count) {
    for (const hiplet_table_shard *shard = shards; shard < shards + count; shard++) {
        const char *path = realpath(shard->path, NULL);
        if (!path) return HL_FAIL_IO(errno, "%s: %s", shard->path, strerror(errno));
        array->shards[array->shard_count++] =
            (hiplet_table_shard){path, shard->offset, shard->rows};
    }
    if (asprintf(&array->name, "%s%s", array->shards->path,
                 count > 1 ? " and the shards after it" : "") < 0) {
        array->name = NULL;
        return HL_NO_MEMORY();
    }
    return hl_map(array->shards, count, array->handle.row_bytes, &array->mapping);
}

hiplet_status hiplet_file_array_open_shards(hiplet_context *context,
                                            const hiplet_table_shard *shards, int64_t count,
                                            const hiplet_table_layout *layout,
                                            const hiplet_fs_options *given,
                                            hiplet_file_array **opened) {
    HL_REQUIRE(context);
    HL_REQUIRE(shards);
    HL_REQUIRE(layout);
    HL_CHECK(opened, "array is null");
    hiplet_fs_options options;
    HL_TRY(hl_take_fs_options(&options, given));
    HL_TRY(check_shards(shards, count, layout));

    hiplet_file_array *array = malloc(sizeof *array + (size_t)count * sizeof *shards);
    if (!array) return HL_NO_MEMORY();
    *array = (hiplet_file_array){hl_retain(context),
                                 NULL,
                                 *layout,
                                 options,
                                 .handle = {{HIPLET_HANDLE_LAYOUT},
                                            layout->rows,
                                            layout->width * hl_dtype_bytes(layout->dtype)},
                                 .references = 1};
    const hiplet_status status = open_shards(array, shards, count);
    if (status) hiplet_file_array_destroy(array);
    *opened = status ? NULL : array;
    return status;
}

hiplet_status hiplet_file_array_open(hiplet_context *context, const char *path,
                                     const hiplet_table_layout *layout,
                                     const hiplet_fs_options *options, hiplet_file_array **opened) {
    HL_REQUIRE(layout);
    const hiplet_table_shard only = {path, layout->offset, layout->rows};
    return hiplet_file_array_open_shards(context, &only, 1, layout, options, opened);
}

static void release(hiplet_file_array *array) {
    if (--array->references) return;
    if (array->server) hl_server_stop(array->server, &array->stats);
    if (array->in_use) hl_unguard(&array->mapping->region);
    hl_unmap(array->mapping);
    hl_pool_give(array->context, &array->memory, NULL);
    for (int64_t i = 0; i < array->shard_count; i++) free((char *)array->shards[i].path);
    free(array->name);
    free(array);
}

void hiplet_file_array_destroy(hiplet_file_array *array) {
    if (!array) return;
    hiplet_context *context = array->context;
    release(array);
    hiplet_context_destroy(context);
}

static hiplet_status notice_changes(hiplet_file_array *array) {
    bool changed;
    HL_TRY(hl_mapping_has_changed(array->mapping, array->shards, &changed));
    if (!changed) return HIPLET_OK;
    array->changes++;
    hl_mapping *fresh;
    HL_TRY(hl_map(array->shards, array->shard_count, array->handle.row_bytes, &fresh));
    hl_unmap(array->mapping);
    array->mapping = fresh;
    array->cache_is_current = false;
    return HIPLET_OK;
}

int64_t hiplet_file_array_changes(const hiplet_file_array *array) {
    return array ? array->changes : 0;
}

static bool fits_in_cache(const hiplet_file_array *array) {
    return table_bytes(array) <= array->options.cache_bytes;
}

/* A tag has 32 bits to tell apart the rows that share a line. */
hiplet_status hl_table_take_memory(hl_call *call, hiplet_file_array *array) {
    if (array->memory) return HIPLET_OK;
    hiplet_file_array_handle *table = &array->handle;
    const int64_t lines =
        array->options.cache_bytes / (table->row_bytes + (int64_t)sizeof *table->tags);
    table->state = hl_hold(call, &array->memory, hl_table_state, 1);
    if (!call->device->serial && fits_in_cache(array)) {
        table->resident = hl_hold(call, &array->memory, char, table_bytes(array));
    } else if (!call->device->serial && lines > table->rows / INT32_MAX) {
        table->line_count = lines;
        table->lines = hl_hold(call, &array->memory, char, lines * table->row_bytes);
        table->tags = hl_hold(call, &array->memory, hl_u64, lines);
    }
    if (call->status) hl_pool_give(call->context, &array->memory, NULL);
    return call->status;
}

/* A file that fits in the cache is copied whole, through our own buffer: a page that has gone
 * would be an error inside the driver. */
static void refresh_cache(hl_call *call, hiplet_file_array *array) {
    enum { PIECE = 16 << 20 };
    const hiplet_file_array_handle *table = &array->handle;
    const int64_t bytes = table->resident ? table_bytes(array) : 0;
    const hl_region *region = &array->mapping->region;
    const bool is_settled = hl_mapping_is_settled(array->mapping);
    hl_fill(call, table->tags, 0, table->line_count * (int64_t)sizeof *table->tags);
    char *buffer =
        bytes ? hl_hold_bytes(call, &call->scratch, HL_MAPPED_MEMORY, hl_min(bytes, PIECE)) : NULL;
    if (bytes) madvise(region->start, (size_t)region->length, MADV_SEQUENTIAL);
    for (int64_t at = 0; at < bytes && !hl_wait(call) && !hl_progress(call, 0); at += PIECE) {
        hl_mapping_copy(array->mapping, buffer, at, hl_min(bytes - at, PIECE));
        hl_transfer(call, (char *)table->resident + at, buffer, hl_min(bytes - at, PIECE),
                    HL_TO_DEVICE);
    }
    array->stats.bytes += bytes;
    array->cache_is_current = !(bytes ? hl_wait(call) : call->status) && is_settled;
}

/* The CPU's kernels need neither a cache nor a server. */
static void lend_mapping(hiplet_file_array *array) {
    const hl_mapping *mapping = array->mapping;
    array->handle.resident = mapping->count == 1 ? mapping->shards->rows : NULL;
    array->handle.state->shards = mapping->shards;
    array->handle.state->shard_count = mapping->count;
}

/* Whether a queued call can go on with the server and the cache that earlier ones are using. */
static bool can_join(hiplet_file_array *array) {
    const hiplet_file_array_handle *table = &array->handle;
    bool changed;
    return !hl_mapping_has_changed(array->mapping, array->shards, &changed) && !changed &&
           (array->cache_is_current || !(table->resident || table->line_count)) &&
           !(array->server && hl_server_has_failed(array->server));
}

/* Tables that have been dropped keep their servers until a wait, so one must come now and then. */
static bool has_room_to_defer(const hiplet_context *context) {
    int count = 0;
    for (const hl_deferred *one = context->deferred; one; one = one->next) count++;
    return count < MOST_DEFERRED;
}

/* All but the cache's counts. */
static void reset_for_queued_call(hl_call *call, hl_table_state *state) {
    hl_fill(call, &state->bad_index, 0xff, sizeof state->bad_index); /* HL_NO_FAULT */
    hl_fill(call, &state->bad_column, 0, sizeof *state - offsetof(hl_table_state, bad_column));
}

static hiplet_status start_serving(hl_call *call, hiplet_file_array *array, int64_t threads) {
    hiplet_file_array_handle *table = &array->handle;
    HL_TRY(call->status);
    HL_CHECK(!array->in_use, "this file array is serving a launch already");
    HL_TRY(notice_changes(array));
    HL_TRY(hl_table_take_memory(call, array));
    HL_TRY(hl_guard(&array->mapping->region));
    hl_fill(call, table->state, 0, sizeof *table->state);
    if (call->device->serial)
        lend_mapping(array);
    else if (!array->cache_is_current)
        refresh_cache(call, array);

    const hl_service service = {array->mapping, -1, .timeout = array->options.timeout};
    if (!table->resident && !call->device->serial && !call->status)
        hl_note(call, hl_server_start(call, &service, threads, &array->server, &table->system));
    array->in_use = !call->status;
    if (call->status) hl_unguard(&array->mapping->region);
    return call->status;
}

/* A queued call's server has all the ports, since later calls may be larger. */
hiplet_status hl_table_enter(hl_call *call, hiplet_file_array *array, int64_t threads) {
    if (!hl_is_queued(call)) return start_serving(call, array, threads);
    HL_TRY(call->status);
    if (array->is_deferred ? !can_join(array) : !has_room_to_defer(call->context)) hl_wait(call);
    if (!array->is_deferred) HL_TRY(start_serving(call, array, INT32_MAX));
    reset_for_queued_call(call, array->handle.state);
    return HIPLET_OK;
}

/* After the kernels have ended. */
static hiplet_status stop_serving(hiplet_file_array *array, const hl_table_state *state) {
    const hiplet_status served =
        array->server ? hl_server_stop(array->server, &array->stats) : HIPLET_OK;
    hl_unguard(&array->mapping->region);
    array->server = NULL;
    array->in_use = false;
    array->stats.hits += (int64_t)state->hits;
    array->stats.misses += (int64_t)state->misses;
    return served;
}

static hiplet_status leave_at_last(hl_call *call, void *user) {
    hiplet_file_array *array = user;
    hl_table_state state = {0};
    const hiplet_view counts = hiplet_view_of(&state, HIPLET_UINT, 8, sizeof state);
    if (array->handle.line_count) hl_write_view(call, array->handle.state, &counts, true);
    hiplet_status status = stop_serving(array, &state);
    if (!status) status = hl_mapping_check(array->mapping, array->shards);
    if (status)
        hl_set_error(hiplet_last_errno(), "a take, which was queued earlier: %s",
                     hiplet_last_error());
    array->is_deferred = false;
    release(array);
    return status;
}

typedef struct table_details {
    int64_t rows;
    char name[56]; /* the end of it */
} table_details;

static hiplet_status explain_index(const void *details, uint64_t index) {
    const table_details *table = details;
    return HL_FAIL(INVALID_VALUE,
                   "index %" PRId64 " is out of range for the %" PRId64 " rows of %s",
                   (int64_t)index, table->rows, table->name);
}

/* The index -1 looks like no fault, and is none in a table that has rows. */
static hiplet_status leave_later(hl_call *call, hiplet_file_array *array) {
    table_details details = {array->layout.rows};
    const size_t length = strlen(array->name), room = sizeof details.name - sizeof "...";
    snprintf(details.name, sizeof details.name, "%s%.*s", length > room ? "..." : "", (int)room,
             array->name + (length > room ? length - room : 0));
    if (!array->is_deferred) {
        array->is_deferred = true;
        array->references++;
        array->leaving = (hl_deferred){leave_at_last, array};
        hl_defer(call, &array->leaving);
    }
    hl_check_fault(call, (const hl_u64 *)&array->handle.state->bad_index, explain_index, &details,
                   sizeof details);
    return call->status;
}

hiplet_status hl_table_leave(hl_call *call, hiplet_file_array *array) {
    if (hl_is_queued(call)) return leave_later(call, array);
    hl_table_state state = {0};
    hl_wait(call);
    hl_download(call, &state, array->handle.state, sizeof state);
    HL_TRY(hl_note(call, stop_serving(array, &state)));
    HL_TRY(hl_mapping_check(array->mapping, array->shards));
    HL_CHECK(!state.faulted || (state.bad_index >= 0 && state.bad_index < array->layout.rows),
             "index %lld is out of range for the %" PRId64 " rows of %s", state.bad_index,
             array->layout.rows, array->name);
    HL_CHECK(!state.faulted, "column %lld is out of range for the rows of %s", state.bad_column,
             array->name);
    return HIPLET_OK;
}

hiplet_status hiplet_file_array_begin(hiplet_file_array *array, int64_t threads,
                                      hiplet_file_array_handle *handle) {
    HL_REQUIRE(array);
    HL_REQUIRE(handle);
    hl_call call;
    HL_TRY(hl_begin(array->context, &call));
    const hiplet_status status = hl_table_enter(&call, array, threads);
    *handle = array->handle;
    call.committed = true;
    return hl_end(&call, status);
}

hiplet_status hiplet_file_array_end(hiplet_file_array *array) {
    HL_REQUIRE(array);
    HL_CHECK(array->in_use && !array->is_deferred, "this file array has not begun serving");
    hl_call call;
    HL_TRY(hl_begin(array->context, &call));
    return hl_end(&call, hl_table_leave(&call, array));
}

hiplet_status hiplet_file_array_stats(const hiplet_file_array *array, hiplet_fs_stats *stats,
                                      size_t size) {
    HL_REQUIRE(array);
    HL_REQUIRE(stats);
    hl_call call;
    HL_TRY(hl_begin(array->context, &call));
    hl_give_struct(stats, size, &array->stats, sizeof array->stats);
    return hl_end(&call, HIPLET_OK);
}
