#include "stencil/inbox.h"

/* A copy is of whole words that lie side by side in memory. */
bool hl_has_inbox(const hl_job *job, const hl_plan *plan, int c) {
    const hl_component *about = &job->analysis->components[c];
    return hl_inbox_depth(plan) && hl_cell_bytes(job, c) >= 4 && !about->is_scratch &&
           !hl_has_bit(about->lacks, HL_LANES);
}

static int64_t inbox_bytes(const hl_job *job, const hl_plan *plan, const hl_layout *layout, int c) {
    if (!hl_has_inbox(job, plan, c)) return 0;
    const hl_reach *reach = &job->analysis->stages->reach[c];
    const int threads = hl_product(plan->threads), own = hl_product(plan->cells);
    int64_t with_frame = 1;
    for (int axis = HL_ROWS; axis < 3; axis++)
        with_frame *=
            reach->below[axis] + plan->threads[axis] * plan->cells[axis] + reach->above[axis];
    const int64_t in_frame = layout->is_framed ? hl_divide_up(with_frame, threads) - own : 0;
    const int frame_lead = reach->above[HL_PLANES] - reach->sideways;
    return ((own + in_frame) * hl_inbox_depth(plan) + in_frame * frame_lead) * threads *
           hl_cell_bytes(job, c);
}

int hl_bytes_with_inboxes(const hl_job *job, const hl_plan *plan, const hl_layout *layout) {
    int64_t bytes = layout->bytes;
    for (int c = 0; c < job->stencil->components; c++) bytes += inbox_bytes(job, plan, layout, c);
    return (int)hl_min(bytes, INT32_MAX);
}

void hl_write_inboxes(FILE *out, const hl_job *job, const hl_plan *plan, const hl_layout *layout) {
    int64_t starts[HL_COMPONENTS + 1] = {layout->bytes};
    for (int c = 0; c < job->stencil->components; c++)
        starts[c + 1] = starts[c] + inbox_bytes(job, plan, layout, c);
    fprintf(out, "static constexpr int inbox_depth = %d;\n", hl_inbox_depth(plan));
    hl_write_table(out, "inbox_start", starts, job->stencil->components + 1);
}
