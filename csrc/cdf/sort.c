/* Sorts and partitions, for the C interface. */
#include "cdf/lines.h"
#include "primitives/distinct.h"
#include "primitives/partition.h"

void hiplet_sort_defaults(hiplet_sort_options *options, size_t size) {
    hl_give_defaults(options, size, &hl_sort_defaults, sizeof hl_sort_defaults);
}

static hiplet_status check_values(const hiplet_context *context, const hiplet_view *values,
                                  int64_t keys) {
    HL_TRY(hl_check_view(context, values, "values"));
    HL_CHECK(values->ndim && values->shape[0] == keys,
             "there are %" PRId64 " keys, but values has shape %s", keys,
             hl_shape_name(values->ndim, values->shape).text);
    return HIPLET_OK;
}

/* Either output may be null. */
static hiplet_status sort_views(hl_call *call, hl_sort_job job, const hiplet_view *keys,
                                const hiplet_view *sorted, const hiplet_view *order) {
    job.keys = hl_column_of(call, keys);
    if (sorted) job.sorted = hl_output_over(call, sorted, order ? NULL : job.keys.data);
    if (order) job.order = hl_output(call, order);
    return hl_sort(call, &job);
}

hiplet_status hiplet_sort(hiplet_context *context, const hiplet_view *keys,
                          const hiplet_sort_options *given, const hiplet_view *out) {
    hiplet_sort_options options;
    HL_TRY(hl_check_sort(context, keys, given, &options));
    HL_TRY(hl_check_result(context, out, "out", keys->dtype, hl_count(keys)));
    hl_call call;
    HL_TRY(hl_begin_queued(context, &call, "a sort"));
    return hl_end(&call, sort_views(&call, (hl_sort_job){.options = &options}, keys, out, NULL));
}

hiplet_status hiplet_argsort(hiplet_context *context, const hiplet_view *keys,
                             const hiplet_sort_options *given, const hiplet_view *order) {
    hiplet_sort_options options;
    HL_TRY(hl_check_sort(context, keys, given, &options));
    HL_TRY(hl_check_result(context, order, "order", HL_DTYPE(INT, 64), hl_count(keys)));
    hl_call call;
    HL_TRY(hl_begin_queued(context, &call, "a sort"));
    return hl_end(&call, sort_views(&call, (hl_sort_job){.options = &options}, keys, NULL, order));
}

hiplet_status hiplet_sort_along(hiplet_context *context, const hiplet_view *keys, int axis,
                                const hiplet_sort_options *given, const hiplet_view *sorted,
                                const hiplet_view *order) {
    hiplet_sort_options options;
    hl_lines lines;
    HL_TRY(hl_check_sort(context, keys, given, &options));
    HL_TRY(hl_lines_of(keys, axis, &lines));
    HL_CHECK(sorted || order, "sorted and order are both null");
    hiplet_view room[2];
    HL_TRY(
        hl_output_lines(context, &lines, lines.length, keys->dtype, "sorted", &sorted, &room[0]));
    HL_TRY(hl_output_lines(context, &lines, lines.length, HL_DTYPE(INT, 64), "order", &order,
                           &room[1]));
    const hl_sort_job job = {.options = &options, .row_length = lines.length};
    hl_call call;
    HL_TRY(hl_begin_queued(context, &call, "a sort"));
    return hl_end(&call, sort_views(&call, job, &lines.rows, sorted, order));
}

hiplet_status hiplet_sort_segments(hiplet_context *context, const hiplet_view *keys,
                                   const hiplet_view *offsets, const hiplet_sort_options *given,
                                   const hiplet_view *sorted, const hiplet_view *order) {
    hiplet_sort_options options;
    HL_TRY(hl_check_sort(context, keys, given, &options));
    HL_TRY(hl_check_operand(context, offsets, "offsets", HL_DTYPE(INT, 64), -1));
    HL_CHECK(hl_count(offsets), "offsets is empty, but must begin with 0");
    HL_CHECK(sorted || order, "sorted and order are both null");
    if (sorted) HL_TRY(hl_check_result(context, sorted, "sorted", keys->dtype, hl_count(keys)));
    if (order) HL_TRY(hl_check_result(context, order, "order", HL_DTYPE(INT, 64), hl_count(keys)));
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    const hl_sort_job job = {.options = &options,
                             .offsets = hl_input(&call, offsets),
                             .segments = hl_count(offsets) - 1};
    return hl_end(&call, sort_views(&call, job, keys, sorted, order));
}

/* Outputs that overlap the inputs are staged, and written only once both are complete. */
static hiplet_status sort_pairs(hl_call *call, const hiplet_view *keys, const hiplet_view *values,
                                const hiplet_sort_options *options, const hiplet_view *keys_out,
                                const hiplet_view *values_out) {
    const int64_t count = hl_count(keys);
    if (!count) return HIPLET_OK;
    hl_sort_job job = {hl_column_of(call, keys), NULL, hl_scratch(call, hl_i64, count), options};
    const void *rows = hl_input(call, values);
    job.sorted = hl_output(call, keys_out);
    hl_expect_gather(call);
    HL_TRY(hl_sort(call, &job));
    void *sorted_rows = hl_output(call, values_out);
    hl_gather(call, hl_rows_of(rows, sorted_rows, hl_bytes_of(values) / count), job.order, count);
    return HIPLET_OK;
}

hiplet_status hiplet_sort_pairs(hiplet_context *context, const hiplet_view *keys,
                                const hiplet_view *values, const hiplet_sort_options *given,
                                const hiplet_view *keys_out, const hiplet_view *values_out) {
    hiplet_sort_options options;
    HL_TRY(hl_check_sort(context, keys, given, &options));
    HL_TRY(check_values(context, values, hl_count(keys)));
    HL_TRY(hl_check_result(context, keys_out, "keys_out", keys->dtype, hl_count(keys)));
    HL_TRY(hl_check_result(context, values_out, "values_out", values->dtype, hl_count(values)));
    hl_call call;
    HL_TRY(hl_begin_queued(context, &call, "a sort"));
    return hl_end(&call, sort_pairs(&call, keys, values, &options, keys_out, values_out));
}

static hiplet_status check_rows(const hiplet_context *context, const hiplet_view *keys,
                                const hiplet_view *values, const hiplet_view *out) {
    HL_TRY(hl_check_sortable(context, keys, "keys"));
    HL_TRY(check_values(context, values, hl_count(keys)));
    return hl_check_result(context, out, "out", values->dtype, hl_count(values));
}

static hl_rows rows_of(hl_call *call, const hiplet_view *values, const hiplet_view *out) {
    const void *from = hl_input(call, values);
    return hl_rows_of(from, hl_output(call, out),
                      hl_bytes_of(values) / hl_max(values->shape[0], 1));
}

hiplet_status hiplet_partition(hiplet_context *context, const hiplet_view *keys,
                               const hiplet_view *values, const hiplet_view *splitters,
                               const hiplet_view *ties, const hiplet_sort_options *given,
                               const hiplet_view *out, int64_t *counts) {
    hiplet_sort_options options = hl_sort_defaults;
    HL_TRY(hl_take_options(&options, sizeof options, given));
    HL_TRY(check_rows(context, keys, values, out));
    HL_TRY(hl_check_operand(context, splitters, "splitters", keys->dtype, -1));
    HL_TRY(hl_check_operand(context, ties, "ties", HL_DTYPE(INT, 64), hl_count(splitters)));
    HL_CHECK(hl_count(splitters) < HIPLET_MAX_BUCKETS,
             "%" PRId64 " splitters make more than %d buckets", hl_count(splitters),
             HIPLET_MAX_BUCKETS);
    HL_REQUIRE(counts);
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    const hl_column column = hl_column_of(&call, keys), bounds = hl_column_of(&call, splitters);
    const hl_i64 *tie_places = hl_input(&call, ties);
    const hl_key_order order = hl_key_order_for(column, &options);
    return hl_end(&call, hl_partition(&call, column, bounds, tie_places, order,
                                      rows_of(&call, values, out), counts));
}

hiplet_status hiplet_distinct(hiplet_context *context, const hiplet_view *keys,
                              const hiplet_view *values, const hiplet_view *out, int64_t *count) {
    HL_TRY(check_rows(context, keys, values, out));
    HL_REQUIRE(count);
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    hl_distinct distinct;
    hl_find_distinct(&call, hl_column_of(&call, keys), &distinct);
    hl_write_distinct(&call, &distinct, rows_of(&call, values, out), true);
    HL_TRY(hl_end(&call, HIPLET_OK));
    *count = distinct.count;
    return HIPLET_OK;
}
