#include "primitives/distinct.h"
#include "primitives/scan.h"

static const char DISTINCT[] = "primitives/distinct.hip";

enum { STRETCH_UNIT = 256 }; /* keys: whole batches of a wave's loads */

void hl_expect_distinct(hl_call *call) {
    static const char *const kernels[] = {"count_distinct", "write_distinct"};
    hl_compile_ahead(call, DISTINCT, kernels, HL_COUNT(kernels));
    hl_expect_scan(call);
}

static void launch(hl_call *call, const char *name, const hl_distinct_args *a) {
    hl_launch(call, hl_builtin(call, DISTINCT, name),
              hl_divide_up(a->stretches, hl_waves_in(call, HL_BLOCK)), HL_BLOCK, 0, a);
}

static hiplet_status count_runs(hl_call *call, hl_distinct *found) {
    const hl_column keys = found->a.keys;
    if (!keys.count) return call->status;
    hl_expect_distinct(call);
    hl_distinct_args *a = &found->a;
    const int64_t even =
        hl_divide_up(keys.count, hl_blocks_for(call, keys.count) * hl_waves_in(call, HL_BLOCK));
    a->stretch = hl_round_up(even, STRETCH_UNIT);
    a->stretches = hl_divide_up(keys.count, a->stretch);
    a->starts = hl_scratch(call, hl_u64, a->stretches + 1);
    HL_TRY(call->status);
    launch(call, "count_distinct", a);
    hl_scan(call, a->starts, a->stretches, a->starts + a->stretches);
    return hl_download(call, &found->count, a->starts + a->stretches, sizeof found->count);
}

hiplet_status hl_find_distinct(hl_call *call, hl_column keys, hl_distinct *found) {
    *found = (hl_distinct){.a = {keys, hl_order_of(keys.code, keys.bits, false, false)}};
    return count_runs(call, found);
}

static hl_distinct with_nans_apart(hl_column keys, bool least_is_missing) {
    const hl_key_order order = hl_order_of(keys.code, keys.bits, false, least_is_missing);
    const hl_u64 nan = order.fold ? order.fold : order.flip;
    return (hl_distinct){.a = {keys, order, .has_loner = order.rotate != 0,
                               .loner = hl_ordinal_of_aligned(nan, keys.bits, order)}};
}

hiplet_status hl_find_distinct_with_nans_apart(hl_call *call, hl_column keys, bool least_is_missing,
                                               hl_distinct *found) {
    *found = with_nans_apart(keys, least_is_missing);
    return count_runs(call, found);
}

hiplet_status hl_find_distinct_rows(hl_call *call, hl_column first, int64_t width,
                                    const hl_i64 *order, bool least_is_missing,
                                    hl_distinct *found) {
    *found = with_nans_apart(first, least_is_missing);
    found->a.through = order;
    found->a.width = width;
    return count_runs(call, found);
}

void hl_write_distinct(hl_call *call, const hl_distinct *found, hl_rows rows, bool with_rest) {
    hl_distinct_args a = found->a;
    a.rows = rows;
    a.rest_start = with_rest ? found->count : -1;
    if (a.keys.count) launch(call, "write_distinct", &a);
}

void hl_tabulate_distinct(hl_call *call, const hl_distinct *found, hl_rows rows,
                          hl_run_tables tables) {
    hl_distinct tabulated = *found;
    if (tables.counts) tables.starts = hl_scratch(call, hl_i64, found->count + 1);
    tabulated.a.tables = tables;
    tabulated.a.runs = found->count;
    hl_write_distinct(call, &tabulated, rows, false);
    if (tables.counts) hl_launch_over(call, DISTINCT, "measure_runs", found->count, &tabulated.a);
}
