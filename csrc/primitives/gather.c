#include "primitives/gather.h"

static const char GATHER[] = "primitives/gather.hip";

void hl_expect_gather(hl_call *call) {
    hl_compile_ahead(call, GATHER, (const char *[]){"gather"}, 1);
}

void hl_gather(hl_call *call, hl_rows rows, const hl_i64 *order, int64_t count) {
    hl_launch_over(call, GATHER, "gather", count * rows.words,
                   &(hl_gather_args){rows, order, count});
}
