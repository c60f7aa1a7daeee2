/* The distinct keys: a sort, and then a pass over its runs. */
#include "cdf/index.h"
#include "cdf/lexsort.h"
#include "cdf/lines.h"
#include "primitives/distinct.h"

typedef struct outputs {
    const hiplet_view *values, *firsts, *inverse, *counts;
} outputs;

static hiplet_status check_room(const hiplet_context *context, const hiplet_view *view,
                                const char *name, hiplet_dtype dtype, int64_t keys) {
    HL_TRY(hl_check_result(context, view, name, dtype, keys));
    HL_CHECK(view->ndim == 1, "%s must have one dimension, not %d", name, view->ndim);
    return HIPLET_OK;
}

/* The first `count` elements of an optional output. */
static void *head_of(hl_call *call, const hiplet_view *view, int64_t count) {
    if (!view) return NULL;
    hiplet_view head = *view;
    head.shape[0] = count;
    return hl_output(call, &head);
}

static hiplet_status find_unique(hl_call *call, const hiplet_view *keys,
                                 const hiplet_sort_options *options, bool equal_nan, outputs out,
                                 hl_distinct *found) {
    hl_sort_job job = {hl_column_of(call, keys), hl_scratch_bytes(call, hl_bytes_of(keys)),
                       .options = options};

    /* Searching the values for each key costs less than carrying indices through the sort, and
     * scattering by them. But a search knows only the plain ascending order. */
    const bool searches = out.inverse && !out.firsts && equal_nan && !options->descending &&
                          !options->least_is_missing;
    if (out.firsts || (out.inverse && !searches))
        job.order = hl_scratch(call, hl_i64, job.keys.count);
    HL_TRY(hl_sort(call, &job));
    hl_column sorted = job.keys;
    sorted.data = job.sorted;
    HL_TRY(equal_nan
               ? hl_find_distinct(call, sorted, found)
               : hl_find_distinct_with_nans_apart(call, sorted, options->least_is_missing, found));
    const hl_rows rows =
        hl_rows_of(sorted.data, head_of(call, out.values, found->count), sorted.bits / 8);
    hl_run_tables tables = {job.order, head_of(call, out.firsts, found->count)};
    tables.counts = head_of(call, out.counts, found->count);
    hl_i64 *inverse = out.inverse ? hl_output(call, out.inverse) : NULL;
    if (!searches) tables.inverse = inverse;
    hl_tabulate_distinct(call, found, rows, tables);
    if (!searches) return HIPLET_OK;
    const hl_column values = {rows.to, found->count, sorted.code, sorted.bits};
    const hl_column queries = hl_widened(call, job.keys, &call->scratch);
    return hl_find_places(call, hl_widened(call, values, &call->scratch), queries, inverse);
}

hiplet_status hiplet_unique(hiplet_context *context, const hiplet_view *keys,
                            const hiplet_sort_options *given, int equal_nan,
                            const hiplet_view *values, const hiplet_view *firsts,
                            const hiplet_view *inverse, const hiplet_view *counts, int64_t *count) {
    hiplet_sort_options options;
    HL_TRY(hl_check_sort(context, keys, given, &options));
    const hiplet_dtype int64 = HL_DTYPE(INT, 64);
    HL_TRY(check_room(context, values, "values", keys->dtype, hl_count(keys)));
    if (firsts) HL_TRY(check_room(context, firsts, "firsts", int64, hl_count(keys)));
    if (counts) HL_TRY(check_room(context, counts, "counts", int64, hl_count(keys)));
    if (inverse) HL_TRY(hl_check_result(context, inverse, "inverse", int64, hl_count(keys)));
    HL_REQUIRE(count);
    const outputs out = {values, firsts, inverse, counts};
    hl_distinct found = {0};
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    HL_TRY(hl_end(&call, find_unique(&call, keys, &options, equal_nan, out, &found)));
    *count = found.count;
    return HIPLET_OK;
}

/* With no columns all rows are equal, as they are with one of zeros. */
static hiplet_status find_unique_rows(hl_call *call, const hl_lines *columns,
                                      const hiplet_sort_options *options, outputs out,
                                      hl_distinct *found) {
    const int64_t rows = columns->length, width = hl_max(columns->rows.shape[0], 1);
    hl_sort_key *keys = hl_host_scratch(call, width * (int64_t)sizeof *keys);
    if (!keys || !rows) return call->status;
    hl_column first = hl_column_of(call, &columns->rows);
    const int64_t bytes = rows * (first.bits / 8);
    if (!first.count) first.data = hl_zeroed_bytes(call, bytes);
    first.count = rows;
    hl_i64 *order = hl_scratch(call, hl_i64, rows);
    HL_TRY(call->status);
    for (int64_t i = 0; i < width; i++) {
        keys[i] = (hl_sort_key){first, *options};
        keys[i].column.data = (const char *)first.data + (width - 1 - i) * bytes;
    }
    HL_TRY(hl_lexsort(call, keys, width, rows, order));
    HL_TRY(hl_find_distinct_rows(call, first, width, order, options->least_is_missing, found));
    hl_run_tables tables = {order, head_of(call, out.firsts, found->count)};
    tables.inverse = head_of(call, out.inverse, rows);
    tables.counts = head_of(call, out.counts, found->count);
    hl_tabulate_distinct(call, found, (hl_rows){0}, tables);
    return HIPLET_OK;
}

hiplet_status hiplet_unique_rows(hiplet_context *context, const hiplet_view *keys,
                                 const hiplet_sort_options *given, const hiplet_view *firsts,
                                 const hiplet_view *inverse, const hiplet_view *counts,
                                 int64_t *count) {
    hiplet_sort_options options;
    hl_lines columns;
    HL_TRY(hl_check_sort(context, keys, given, &options));
    HL_CHECK(keys->ndim == 2, "keys must have two dimensions, not %d", keys->ndim);
    HL_TRY(hl_lines_of(keys, 0, &columns));
    const hiplet_dtype int64 = HL_DTYPE(INT, 64);
    HL_TRY(check_room(context, firsts, "firsts", int64, columns.length));
    if (inverse) HL_TRY(check_room(context, inverse, "inverse", int64, columns.length));
    if (counts) HL_TRY(check_room(context, counts, "counts", int64, columns.length));
    HL_REQUIRE(count);
    const outputs out = {NULL, firsts, inverse, counts};
    hl_distinct found = {0};
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    HL_TRY(hl_end(&call, find_unique_rows(&call, &columns, &options, out, &found)));
    *count = found.count;
    return HIPLET_OK;
}
