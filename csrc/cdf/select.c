/* Top-k and order statistics, for the C interface. */
#include "cdf/lines.h"
#include "primitives/gather.h"
#include "primitives/selection.h"

/* Ranks are selected in groups of neighbours, and a group costs about a pass over the keys. With
 * more groups than this, or shorter lines, sorting is quicker. */
enum { MOST_GROUPS = 4, SORTED_UP_TO = 4096 };

/* On a GPU, so it is with fewer keys than this for each group, whose rounds are many launches. */
enum { LEAST_GROUP_KEYS = 1 << 19 };

hiplet_status hiplet_topk(hiplet_context *context, const hiplet_view *keys, int axis, int64_t k,
                          const hiplet_sort_options *given, const hiplet_view *values,
                          const hiplet_view *indices) {
    hiplet_sort_options options;
    hl_lines lines;
    HL_TRY(hl_check_sort(context, keys, given, &options));
    HL_TRY(hl_lines_of(keys, axis, &lines));
    HL_CHECK(k >= 0 && k <= lines.length,
             "k must be from 0 to the axis's length, %" PRId64 ", not %" PRId64, lines.length, k);
    HL_CHECK(values || indices, "values and indices are both null");
    hiplet_view room[2];
    HL_TRY(hl_output_lines(context, &lines, k, keys->dtype, "values", &values, &room[0]));
    HL_TRY(hl_output_lines(context, &lines, k, HL_DTYPE(INT, 64), "indices", &indices, &room[1]));
    hl_call call;
    HL_TRY(hl_begin_queued(context, &call, "a top-k"));
    hl_selection_job job = {
        hl_column_of(&call, &lines.rows), lines.length, 0, k, &options, .pitch = k};
    if (values) job.values = hl_output(&call, values);
    if (indices) job.indices = hl_output(&call, indices);
    return hl_end(&call, hl_select(&call, &job));
}

static int64_t group_size(const int64_t *ranks, int64_t count) {
    int64_t size = 1;
    while (size < count && ranks[size] == ranks[0] + size) size++;
    return size;
}

static hiplet_status pick_from_sorted(hl_call *call, const hl_selection_job *job,
                                      const int64_t *ranks) {
    const int key_bytes = job->keys.bits / 8;
    const hl_sort_job sort = {job->keys, hl_scratch_bytes(call, job->keys.count * key_bytes),
                              .options = job->options, .row_length = job->row_length};
    HL_TRY(hl_sort(call, &sort));
    const hl_column picks = {hl_upload(call, ranks, job->pitch * (int64_t)sizeof *ranks),
                             job->pitch, HL_SIGNED, 64};
    hl_take(call, &(hl_take_args){hl_rows_of(sort.sorted, job->values, key_bytes), picks,
                                  job->keys.count / job->row_length, job->row_length, job->pitch});
    return HIPLET_OK;
}

static hiplet_status find_ranks(hl_call *call, hl_selection_job job, const int64_t *ranks) {
    HL_TRY(call->status);
    const int64_t count = job.pitch;
    if (!count || !job.keys.count) return HIPLET_OK;
    int64_t groups = 0;
    for (int64_t i = 0; i < count; i += group_size(ranks + i, count - i)) groups++;
    const bool are_few = !hl_is_host(call->context) && job.keys.count < groups * LEAST_GROUP_KEYS;
    if (groups > MOST_GROUPS || are_few || job.row_length <= SORTED_UP_TO ||
        job.row_length > INT32_MAX)
        return pick_from_sorted(call, &job, ranks);
    for (int64_t i = 0; i < count; i += job.k) {
        job.rank = ranks[i];
        job.k = group_size(ranks + i, count - i);
        HL_TRY(hl_select(call, &job));
        job.values = (char *)job.values + job.k * (job.keys.bits / 8);
    }
    return HIPLET_OK;
}

hiplet_status hiplet_order_statistics(hiplet_context *context, const hiplet_view *keys, int axis,
                                      const int64_t *ranks, int64_t count,
                                      const hiplet_sort_options *given, const hiplet_view *values) {
    hiplet_sort_options options;
    hl_lines lines;
    hiplet_view room;
    HL_TRY(hl_check_sort(context, keys, given, &options));
    HL_TRY(hl_lines_of(keys, axis, &lines));
    HL_REQUIRE(ranks);
    HL_REQUIRE(values);
    HL_TRY(hl_output_lines(context, &lines, count, keys->dtype, "values", &values, &room));
    for (int64_t i = 0; i < count; i++)
        HL_CHECK(ranks[i] > (i ? ranks[i - 1] : -1) && ranks[i] < lines.length,
                 "ranks must rise from 0 and stay below %" PRId64 ", but rank %" PRId64
                 " is %" PRId64,
                 lines.length, i, ranks[i]);
    hl_call call;
    HL_TRY(hl_begin_queued(context, &call, "a selection"));
    hl_selection_job job = {hl_column_of(&call, &lines.rows), lines.length, .options = &options,
                            .pitch = count};
    job.values = hl_output(&call, values);
    return hl_end(&call, find_ranks(&call, job, ranks));
}
