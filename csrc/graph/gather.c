#include "graph/gather.h"

#include "graph/strips.h"

hl_gather_scratch hl_make_gather_scratch(hl_call *call, const hl_graph *g, bool with_fractions) {
    const int64_t sums = g->vertices << with_fractions;
    hl_u64 *zeros = hl_zeroed(call, hl_u64, sums + hl_divide_up(hl_strip_count(g), 2));
    if (!zeros) return (hl_gather_scratch){0};
    return (hl_gather_scratch){zeros, with_fractions ? zeros + g->vertices : NULL,
                               (hl_u32 *)(zeros + sums)};
}

void hl_launch_gather(hl_call *call, void *kernel, const hl_graph *g,
                      const hl_gather_scratch *scratch, const void *arguments) {
    const hl_chip *chip = &call->device->chip;
    const bool tall = 1 << g->in.shift > HL_TUNED(chip, gather_strip_rows);
    hl_launch_overlapping(call, kernel, g->in.task_count,
                          tall ? HL_TUNED(chip, gather_tall_threads)
                               : HL_TUNED(chip, gather_threads),
                          hl_sum_bytes(call->device, scratch->fractions) << g->in.shift, arguments);
}
