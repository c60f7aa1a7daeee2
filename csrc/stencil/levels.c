#include "stencil/levels.h"

#include "stencil/inbox.h"

const hl_stage *hl_stage_at(const hl_job *job, int level) {
    return &job->analysis->stages[level % job->stencil->stages];
}

int hl_remembered_planes(const hl_job *job) {
    int64_t most = 0;
    for (const hl_reach *r = hl_stage_at(job, 0)->reach;
         r < hl_stage_at(job, 0)->reach + job->stencil->components; r++)
        most = hl_max(most, r->sideways + r->sideways_below);
    return (int)most;
}

int hl_reach_of_levels(const hl_job *job, const hl_plan *plan, int axis, bool above,
                       bool spares_first) {
    const hl_stage *first = hl_stage_at(job, 0);
    return above ? plan->steps * job->analysis->above[axis] - spares_first * first->above[axis]
                 : plan->steps * job->analysis->below[axis] - spares_first * first->below[axis];
}

/* How far a level reaches to one side, with or without the reads that a face turns round. */
static int level_reach(const hl_stage *stage, int axis, bool above, bool turned) {
    return !turned ? stage->unturned[above][axis] : above ? stage->above[axis] : stage->below[axis];
}

static int kept_with(const hl_job *job, const hl_plan *plan, const hl_layout *layout, int axis,
                     bool turned) {
    int kept = plan->threads[axis] * plan->cells[axis];
    for (int above = 0; above < 2; above++) {
        int rim = -layout->is_framed * level_reach(hl_stage_at(job, 0), axis, above, turned);
        for (int stage = 0; stage < job->stencil->stages; stage++)
            rim += plan->steps * level_reach(hl_stage_at(job, stage), axis, above, turned);
        kept -= (int)hl_round_up(rim, axis == HL_LANES ? layout->vector : 1);
    }
    return kept;
}

/* A read that a face turns round ends near that face. So it needs no rim, unless the tile there
 * keeps hardly any cells. */
static bool needs_turned_reach(const hl_job *job, const hl_plan *plan, const hl_layout *layout,
                               int axis) {
    if (axis == HL_PLANES) return true;
    const int64_t kept = kept_with(job, plan, layout, axis, false);
    const int64_t near = hl_max(job->analysis->below[axis], job->analysis->above[axis]);
    return kept <= near || (job->a.head.extent[axis] - 1) % kept < near;
}

int64_t hl_kept_cells(const hl_job *job, const hl_plan *plan, const hl_layout *layout, int axis) {
    return kept_with(job, plan, layout, axis, needs_turned_reach(job, plan, layout, axis));
}

int hl_idle_planes(const hl_job *job, const hl_plan *plan) {
    return hl_reach_of_levels(job, plan, HL_PLANES, false, true) +
           hl_reach_of_levels(job, plan, HL_PLANES, true, true) + hl_remembered_planes(job);
}

int hl_leader_of(const hl_job *job, int c) {
    return job->stencil->stages == 1 ? job->analysis->stages->reach[c].leader : -1;
}

bool hl_is_leader(const hl_job *job, int c) {
    for (int other = 0; other < job->stencil->components; other++)
        if (hl_leader_of(job, other) == c) return true;
    return false;
}

int hl_delay_of(const hl_job *job, int stage, int c) {
    const hl_stage *all = &job->analysis->stages[stage];
    const hl_reach *reach = &all->reach[c];
    const int shown = hl_looks_around(reach, HL_ROWS) ? reach->sideways + 1 : 0;
    const int delay = all->above[HL_PLANES] - (int)hl_max(reach->above[HL_PLANES], shown);
    const int worthwhile = job->analysis->changes[c] ? 3 : 2;
    return delay >= worthwhile && hl_leader_of(job, c) < 0 ? delay : 0;
}

/* Of the rings in one step, up to a sub-step's component. */
static int ring_bytes(const hl_job *job, const hl_plan *plan, int last_stage, int last) {
    const int count = job->stencil->components;
    int words = 0;
    for (int i = 0; i < last_stage * count + last; i++)
        words += hl_delay_of(job, i / count, i % count) * hl_cell_words(job, i % count);
    return 4 * words * hl_product(plan->cells) * hl_product(plan->threads);
}

/* Whether each level shows its neighbours only planes that it was given on an earlier turn. */
static bool exchanges_old_planes(const hl_job *job) {
    const hl_stage *stage = hl_stage_at(job, 0);
    for (int c = 0; c < job->stencil->components; c++)
        if (hl_looks_around(&stage->reach[c], HL_ROWS) &&
            (stage->reach[c].sideways >= stage->above[HL_PLANES] || hl_leader_of(job, c) >= 0))
            return false;
    return job->stencil->stages == 1;
}

static hl_layout lay_out_with(const hl_job *job, const hl_plan *plan, int together) {
    hl_layout layout = hl_lay_out(job, plan, true, together);
    layout.bytes +=
        plan->steps * ring_bytes(job, plan, job->stencil->stages, 0) - ring_bytes(job, plan, 1, 0);
    return layout;
}

/* Such levels share one barrier, if there is room for all their buffers. */
hl_layout hl_lay_out_levels(const hl_job *job, const hl_plan *plan) {
    const hl_layout apart = lay_out_with(job, plan, 1);
    if (!apart.is_framed || !exchanges_old_planes(job)) return apart;
    const hl_layout together = lay_out_with(job, plan, plan->steps);
    return hl_bytes_with_inboxes(job, plan, &together) <= job->machine.block_shared_bytes ? together
                                                                                          : apart;
}

void hl_write_levels(FILE *out, const hl_job *job, const hl_plan *plan, const hl_layout *layout) {
    const int count = job->stencil->components;
    fprintf(out, "static constexpr int steps = %d, remembered_planes = %d;\n", plan->steps,
            hl_remembered_planes(job));
    const int stages = job->stencil->stages, each_step = ring_bytes(job, plan, stages, 0);
    int64_t delays[HL_STAGES * HL_COMPONENTS], rings[HL_STAGES * HL_COMPONENTS];
    for (int i = 0; i < stages * count; i++) {
        delays[i] = hl_delay_of(job, i / count, i % count);
        rings[i] =
            layout->bytes - plan->steps * each_step + ring_bytes(job, plan, i / count, i % count);
    }
    fprintf(out, "static constexpr int step_ring_bytes = %d;\n", each_step);
    hl_write_table(out, "delay", delays, stages * count);
    hl_write_table(out, "ring_start", rings, stages * count);
    int64_t reaches[HL_STAGES * 6];
    for (int i = 0; i < stages * 6; i++)
        reaches[i] = level_reach(hl_stage_at(job, i / 6), i % 3, i / 3 % 2,
                                 needs_turned_reach(job, plan, layout, i % 3));
    hl_write_table(out, "level_reach", reaches, stages * 6);
    int64_t leaders[HL_COMPONENTS], leading[HL_COMPONENTS];
    for (int c = 0; c < count; c++) {
        leaders[c] = hl_leader_of(job, c);
        leading[c] = hl_is_leader(job, c);
    }
    hl_write_table(out, "leader_of", leaders, count);
    hl_write_table(out, "is_leader", leading, count);
}
