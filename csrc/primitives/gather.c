#include "primitives/gather.h"

static const char TAKE[] = "primitives/take.hip";

void hl_expect_gather(hl_call *call) { hl_compile_ahead(call, TAKE, (const char *[]){"take"}, 1); }

void hl_take(hl_call *call, const hl_take_args *a) {
    hl_launch_over(call, TAKE, "take", a->outer * a->taken * a->rows.words, a);
}

void hl_gather(hl_call *call, hl_rows rows, const hl_i64 *order, int64_t count) {
    hl_take(call, &(hl_take_args){rows, {order, count, HL_SIGNED, 64}, 1, INT64_MAX, count});
}

void hl_gather_in_lines(hl_call *call, hl_rows rows, const hl_i64 *order, int64_t lines,
                        int64_t length) {
    const hl_column indices = {order, lines * length, HL_SIGNED, 64};
    hl_take(call, &(hl_take_args){rows, indices, lines, length, length, length});
}
