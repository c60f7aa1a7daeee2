/* Sorting by several keys: a stable sort by each in turn, the least significant first. */
#include "cdf/lines.h"
#include "primitives/gather.h"

/* Sorts by one more column, which is first put in the order so far. */
static hiplet_status refine(hl_call *call, hl_sort_job job, const hl_i64 *so_far, hl_i64 *next) {
    const int64_t count = job.keys.count, key_bytes = job.keys.bits / 8,
                  lines = count / job.row_length;
    const hl_block *mark = call->scratch;
    void *arranged = hl_scratch_bytes(call, count * key_bytes);
    hl_gather_in_lines(call, hl_rows_of(job.keys.data, arranged, key_bytes), so_far, lines,
                       job.row_length);
    job.keys.data = arranged;
    job.order = next;
    HL_TRY(hl_sort(call, &job));
    hl_release_scratch(call, mark);

    /* A thread reads an index, and then writes only in its place. */
    hl_gather_in_lines(call, hl_rows_of(so_far, next, sizeof *next), next, lines, job.row_length);
    return call->status;
}

static hiplet_status lexsort(hl_call *call, const hiplet_view *keys, int count, int axis,
                             const hiplet_sort_options *const *given, const hiplet_view *order) {
    hl_column *columns = hl_host_scratch(call, count * (int64_t)sizeof *columns);
    if (!columns || !hl_count(keys)) return call->status;
    hl_lines lines;
    for (int i = 0; i < count; i++) {
        HL_TRY(hl_lines_of(&keys[i], axis, &lines));
        columns[i] = hl_column_of(call, &lines.rows);
    }
    hl_i64 *orders[2] = {hl_output(call, order)}; /* they alternate, and the last is the output */
    if (count > 1) orders[1] = hl_scratch(call, hl_i64, hl_count(keys));
    for (int i = 0; i < count; i++) {
        hiplet_sort_options options;
        HL_TRY(hl_check_sort(call->context, &keys[i], given ? given[i] : NULL, &options));
        hl_i64 *next = orders[(count - 1 - i) % 2];
        const hl_sort_job job = {columns[i], NULL, next, &options, .row_length = lines.length};
        HL_TRY(i ? refine(call, job, orders[(count - i) % 2], next) : hl_sort(call, &job));
    }
    return HIPLET_OK;
}

hiplet_status hiplet_lexsort(hiplet_context *context, const hiplet_view *keys, int count, int axis,
                             const hiplet_sort_options *const *given, const hiplet_view *order) {
    HL_REQUIRE(keys);
    HL_REQUIRE(order);
    HL_CHECK(count > 0, "there must be at least one array of keys, not %d", count);
    for (int i = 0; i < count; i++) {
        hiplet_sort_options options;
        HL_TRY(hl_check_sort(context, &keys[i], given ? given[i] : NULL, &options));
        HL_CHECK(hl_same_shape(keys, &keys[i]), "all keys must have one shape, not %s and %s",
                 hl_shape_name(keys->ndim, keys->shape).text,
                 hl_shape_name(keys[i].ndim, keys[i].shape).text);
    }
    hl_lines lines;
    hiplet_view room;
    HL_TRY(hl_lines_of(keys, axis, &lines));
    HL_TRY(
        hl_output_lines(context, &lines, lines.length, HL_DTYPE(INT, 64), "order", &order, &room));
    hl_call call;
    HL_TRY(hl_begin_queued(context, &call, "a sort"));
    return hl_end(&call, lexsort(&call, keys, count, axis, given, order));
}
