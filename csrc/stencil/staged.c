/* The method "staged", whose kernel is in staged.hpp. */
#include <math.h>

#include "stencil/block.h"
#include "stencil/submit.h"
#include "stencil/tapes.h"

/* The cells that a thread reads from shared memory at once. A computed offset can't pick one. */
static int pack_for(const hl_job *job, const hl_plan *plan) {
    int pack = job->analysis->is_dynamic ? 1 : hl_widest_pack(plan);
    for (int c = 0; c < job->stencil->components; c++)
        pack = (int)hl_min(pack, 4 / hl_cell_words(job, c));
    return pack;
}

/* Of a component's tile in shared memory, as SharedTile has it. Or else the turns that a block's
 * threads take to copy it. */
static int64_t tile_cells(const hl_job *job, const hl_plan *plan, int stage, int c, bool in_turns) {
    const hl_reach *reach = &job->analysis->stages[stage].reach[c];
    int64_t cells = hl_looks_around(reach, HL_PLANES);
    for (int axis = 0; axis < 3; axis++) {
        const int pack = axis == HL_LANES ? pack_for(job, plan) : 1;
        const int64_t length = hl_round_up(reach->below[axis], pack) +
                               (int64_t)plan->threads[axis] * plan->cells[axis] +
                               hl_round_up(reach->above[axis], pack);
        cells *= in_turns ? hl_divide_up(length, plan->threads[axis]) : length;
    }
    return cells;
}

/* Where a component's tile begins, or with the number of components where the last one ends. */
static int64_t shared_start(const hl_job *job, const hl_plan *plan, int stage, int last) {
    int64_t bytes = 0;
    for (int c = 0; c < last; c++)
        bytes +=
            hl_round_up(tile_cells(job, plan, stage, c, false) * 4 * hl_cell_words(job, c), 16);
    return bytes;
}

static int shared_bytes(const hl_job *job, const hl_plan *plan) {
    int64_t most = 0;
    for (int stage = 0; stage < job->stencil->stages; stage++)
        most = hl_max(most, shared_start(job, plan, stage, job->stencil->components));
    return (int)hl_min(most, INT32_MAX);
}

static int resident_for(const hl_job *job, const hl_plan *plan) {
    double most = 0;
    for (int stage = 0; stage < job->stencil->stages; stage++) {
        double loaded = 0;
        for (int c = 0; c < job->stencil->components; c++)
            loaded += fmax((double)tile_cells(job, plan, stage, c, true), hl_product(plan->cells)) *
                      hl_cell_words(job, c);
        most = fmax(most, loaded);
    }
    return hl_resident_for(job, plan, fmin(fmax(24 + most, 64), 128), shared_bytes(job, plan));
}

static int64_t share_out(const hl_job *job, const hl_plan *plan, hl_extent *box) {
    int64_t blocks = job->members;
    *box = (hl_extent){0};
    for (int axis = 0; axis < 3; axis++)
        blocks *= box->blocks[axis] = (hl_u32)hl_divide_up(
            job->a.head.extent[axis], (int64_t)plan->threads[axis] * plan->cells[axis]);
    return blocks;
}

/* The larger box of cells pays only while its code is short. */
static void propose(const hl_job *job, hl_consider *consider, void *chooser) {
    enum { MOST_TALL_READS = 100 };
    int reads = 0;
    for (int stage = 0; stage < job->stencil->stages; stage++)
        reads = (int)hl_max(reads, job->analysis->stages[stage].reads);
    if (job->setting->ndim != 2) return;
    for (int height = 2; height <= (reads <= MOST_TALL_READS ? 4 : 2); height *= 2)
        for (int lanes = 16; lanes <= 32; lanes *= 2)
            consider(chooser,
                     (hl_plan){&hl_staged_method, 1, {height, 1, 2}, {128 / lanes, 1, lanes}});
}

static bool applies(const hl_job *job, const hl_plan *plan) {
    for (int axis = 0; axis < 3; axis++)
        if (!hl_axis_exists(job, axis) && plan->cells[axis] * plan->threads[axis] > 1) return false;
    return plan->steps == 1 && hl_suits_blocks(job, plan) && !job->setting->is_slab &&
           !job->setting->is_huge && resident_for(job, plan);
}

static hl_work work_of(const hl_job *job, const hl_plan *plan, int number) {
    const hl_stage *stage = &job->analysis->stages[number];
    const int own = hl_product(plan->cells), pack = pack_for(job, plan);
    const int strided = (int)hl_max(plan->cells[HL_LANES] / job->vector, 1);
    hl_extent box;
    hl_work work = {(double)share_out(job, plan, &box),
                    hl_product(plan->threads),
                    resident_for(job, plan),
                    own * hl_stage_instructions(job, number) + 80,
                    .barriers = 1,
                    .trips = 1.5};
    work.memory_bytes = work.l2_bytes = (double)hl_taped_bytes(job) / job->stencil->stages;
    for (int c = 0; c < job->stencil->components; c++) {
        const int f = job->stencil->field_of[c], words = hl_cell_words(job, c);
        const double bytes = (double)hl_field_bytes(job, f) / job->stencil->fields[f].count;
        const double copied = (double)tile_cells(job, plan, number, c, false) / work.threads;
        const double read = copied ? own + hl_neighbours(job, number, c, plan->cells, 0) : 0;
        const bool reads = stage->usage[c].reads,
                   writes = stage->reach[c].assigned && stage->reach[c].leader < 0;
        const int moved = own * ((reads && !copied) + writes);
        work.instructions +=
            4 * (double)tile_cells(job, plan, number, c, true) + read / pack + 2 * moved;
        work.shared_words += words * (3 * copied + read + strided * moved);
        work.l2_bytes += bytes * (fmax(copied / own, reads) + strided * writes);
        work.memory_bytes += bytes * (reads + writes);
    }
    return work;
}

static hl_estimate estimate(const hl_job *job, const hl_plan *plan) {
    hl_estimate sum = {hl_points_ns(job)};
    for (int stage = 0; stage < job->stencil->stages; stage++) {
        hl_work work = work_of(job, plan, stage);
        sum.code += work.instructions;
        work.instructions *= 0.78;
        sum.launch_ns += hl_launch_ns(job, &work);
    }
    return sum;
}

/* The compiler interleaves a thread's cells, and so needs few registers, more often if it is not
 * told to fit several blocks. */
static void emit(FILE *out, const hl_job *job, const hl_plan *plan, hl_bounds *bounds) {
    const int count = job->stencil->components, stages = job->stencil->stages;
    *bounds = (hl_bounds){hl_product(plan->threads), (int)hl_max(plan->resident, 1),
                          shared_bytes(job, plan)};
    fprintf(out, "static constexpr int vector = %d, shared_pack = %d;\n",
            (int)hl_min(hl_widest_pack(plan), job->vector), pack_for(job, plan));
    hl_write_by_axis(out, "cells", plan->cells);
    hl_write_by_axis(out, "threads", plan->threads);
    int64_t starts[HL_STAGES * HL_COMPONENTS];
    for (int i = 0; i < stages * count; i++)
        starts[i] = shared_start(job, plan, i / count, i % count);
    hl_write_table(out, "shared_start", starts, stages * count);
}

static void launch(hl_job *job, const hl_plan *plan, const hl_code *code, int stage) {
    hl_submit(job, code->step[stage], share_out(job, plan, &job->a.head.whole),
              hl_product(plan->threads),
              (int)shared_start(job, plan, stage, job->stencil->components));
}

const hl_method hl_staged_method = {"staged", "staged", true, false, propose,
                                    applies,  estimate, emit, launch};
