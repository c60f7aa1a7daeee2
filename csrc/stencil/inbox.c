#include "stencil/inbox.h"

static bool is_loaded(const hl_job *job, int c) {
    bool is_read = false;
    for (int stage = 0; stage < job->stencil->stages; stage++)
        is_read |= job->analysis->stages[stage].usage[c].reads > 0;
    return is_read && !job->analysis->components[c].is_scratch;
}

/* A copy is of whole words that lie side by side in memory. What seems never to be read is left to
 * an ordinary load, which the compiler can drop. */
static bool has_inbox(const hl_job *job, const hl_plan *plan, int c) {
    return hl_inbox_depth(plan) && is_loaded(job, c) && hl_cell_bytes(job, c) >= 4 &&
           !hl_has_bit(job->analysis->components[c].lacks, HL_LANES);
}

double hl_inbox_share(const hl_job *job, const hl_plan *plan) {
    int copied = 0, loaded = 0;
    for (int c = 0; c < job->stencil->components; c++) {
        copied += has_inbox(job, plan, c) * hl_cell_bytes(job, c);
        loaded += is_loaded(job, c) * hl_cell_bytes(job, c);
    }
    return copied ? (double)copied / loaded : 0;
}

static int64_t inbox_bytes(const hl_job *job, const hl_plan *plan, const hl_layout *layout, int c) {
    if (!has_inbox(job, plan, c)) return 0;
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

bool hl_has_narrow_copies(const hl_job *job, const hl_plan *plan, const hl_layout *layout) {
    for (int c = 0; c < job->stencil->components; c++)
        if (has_inbox(job, plan, c) && layout->vector * hl_cell_bytes(job, c) < 16) return true;
    return false;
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
