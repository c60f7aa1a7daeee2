/* Sorting by several keys: a stable sort by each in turn, the least significant first. Neighbours
 * whose ranges fit in 64 bits are packed into one key, which spares a sort and two gathers each. */
#include "cdf/lexsort.h"
#include "cdf/lexsort_args.h"
#include "cdf/lines.h"
#include "primitives/gather.h"
#include "primitives/radix_sort.h"

/* With fewer keys, waiting to hear of their range costs as much as sorting them. */
enum { MEASURED_FROM = 1 << 17 };

static hl_key_range range_of(hl_call *call, const hl_sort_key *key) {
    if (hl_is_queued(call) || key->column.count < MEASURED_FROM)
        return (hl_key_range){0, key->column.bits};
    return hl_measure_range(call, key->column, hl_key_order_for(key->column, &key->options), 1);
}

/* How many of `count` keys, from the first on, share a word of at most so many bits. */
static int64_t group_size(const hl_key_range *ranges, int64_t count, int most_bits) {
    int64_t size = 0;
    for (int bits = 0; size < count && bits + ranges[size].bits <= most_bits; size++)
        bits += ranges[size].bits;
    return size;
}

/* In `room`, or if that is null in scratch. */
static hl_column packed(hl_call *call, const hl_sort_key *keys, const hl_key_range *ranges,
                        int64_t count, void *room) {
    int bits = 0, width = 8;
    for (int64_t i = 0; i < count; i++) bits += ranges[i].bits;
    while (width < bits) width *= 2;
    if (!room) room = hl_scratch_bytes(call, keys->column.count * (width / 8));
    hl_pack_args a = {.packed = room, .packed_bits = width};
    for (int64_t i = 0; i < count; a.shift += ranges[i++].bits) {
        a.keys = keys[i].column;
        a.key_order = hl_key_order_for(a.keys, &keys[i].options);
        a.least = ranges[i].least;
        hl_launch_over(call, "cdf/lexsort.hip", "pack_keys", a.keys.count, &a);
    }
    return (hl_column){a.packed, a.keys.count, HL_UNSIGNED, width};
}

/* Sorts by one more column, which is first put in the order so far. */
static hiplet_status refine(hl_call *call, hl_sort_job job, const hl_i64 *so_far) {
    const int64_t count = job.keys.count, key_bytes = job.keys.bits / 8,
                  lines = count / job.row_length;
    const hl_block *mark = call->scratch;
    void *arranged = hl_scratch_bytes(call, count * key_bytes);
    hl_gather_in_lines(call, hl_rows_of(job.keys.data, arranged, key_bytes), so_far, lines,
                       job.row_length);
    job.keys.data = arranged;
    HL_TRY(hl_sort(call, &job));
    hl_release_scratch(call, mark);

    /* A thread reads an index, and then writes only in its place. */
    hl_gather_in_lines(call, hl_rows_of(so_far, job.order, sizeof *so_far), job.order, lines,
                       job.row_length);
    return call->status;
}

hiplet_status hl_lexsort(hl_call *call, const hl_sort_key *keys, int64_t count, int64_t row_length,
                         hl_i64 *order) {
    hl_key_range *ranges = hl_host_scratch(call, count * (int64_t)sizeof *ranges);
    HL_TRY(call->status);
    int64_t all_bits = 0, groups = 0;
    for (int64_t i = 0; i < count; i++) {
        ranges[i] = range_of(call, &keys[i]);
        all_bits += keys[i].column.bits;
    }
    const int most_bits = all_bits < 64 ? 32 : 64; /* so that the scratch stays in proportion */
    for (int64_t i = 0; i < count; i += group_size(ranges + i, count - i, most_bits)) groups++;

    hl_i64 *orders[2] = {order}; /* they alternate, and the last is the output */
    if (groups > 1) orders[1] = hl_scratch(call, hl_i64, keys->column.count);
    for (int64_t i = 0, size; i < count; i += size) {
        size = group_size(ranges + i, count - i, most_bits);
        groups--;
        const hl_block *mark = call->scratch;
        hl_sort_job job = {keys[i].column, NULL, orders[groups % 2], &keys[i].options,
                           .row_length = row_length};
        if (size > 1) { /* `refine` has read the keys by the time that it writes the order */
            job.keys = packed(call, keys + i, ranges + i, size, i ? job.order : NULL);
            job.options = NULL;
        }
        HL_TRY(i ? refine(call, job, orders[(groups + 1) % 2]) : hl_sort(call, &job));
        hl_release_scratch(call, mark);
    }
    return call->status;
}

static hiplet_status lexsort(hl_call *call, const hiplet_view *views, int count, int axis,
                             const hiplet_sort_options *const *given, const hiplet_view *order) {
    hl_sort_key *keys = hl_host_scratch(call, count * (int64_t)sizeof *keys);
    if (!keys || !hl_count(views)) return call->status;
    hl_lines lines = {0};
    for (int i = 0; i < count; i++) {
        HL_TRY(hl_lines_of(&views[i], axis, &lines));
        HL_TRY(hl_check_sort(call->context, &views[i], given ? given[i] : NULL, &keys[i].options));
        keys[i].column = hl_column_of(call, &lines.rows);
    }
    return hl_lexsort(call, keys, count, lines.length, hl_output(call, order));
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
