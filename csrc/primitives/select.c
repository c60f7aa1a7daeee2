#include "primitives/select.h"
#include "primitives/scan.h"
#include "primitives/scan_args.h"

static const char SELECT[] = "primitives/select.hip";

void hl_expect_select(hl_call *call) {
    static const char *const kernels[] = {"count_distinct", "write_distinct"};
    hl_compile_ahead(call, SELECT, kernels, HL_COUNT(kernels));
    hl_expect_scan(call);
}

static void launch(hl_call *call, const char *name, const hl_select_args *a) {
    hl_launch(call, hl_builtin(call, SELECT, name), hl_divide_up(a->keys.count, a->stretch),
              HL_BLOCK, 0, a);
}

hiplet_status hl_select_distinct(hl_call *call, hl_column keys, hl_selection *selection) {
    *selection = (hl_selection){.a = {keys, hl_order_of(keys.code, keys.bits, false, false)}};
    if (!keys.count) return call->status;
    hl_expect_select(call);
    hl_select_args *a = &selection->a;
    a->stretch = hl_divide_up(keys.count, hl_min(hl_blocks_for(call, keys.count), HL_SCAN_TILE));
    const int64_t stretches = hl_divide_up(keys.count, a->stretch);
    a->starts = hl_scratch(call, hl_u64, stretches + 1);
    HL_TRY(call->status);
    launch(call, "count_distinct", a);
    hl_scan(call, a->starts, stretches, a->starts + stretches);
    return hl_download(call, &selection->count, a->starts + stretches, sizeof selection->count);
}

void hl_write_selected(hl_call *call, const hl_selection *selection, hl_rows rows, bool with_rest) {
    hl_select_args a = selection->a;
    a.rows = rows;
    a.rest_start = with_rest ? selection->count : -1;
    if (a.keys.count) launch(call, "write_distinct", &a);
}
