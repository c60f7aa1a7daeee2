/* The method "tile", whose kernel is in tile.hpp. */
#include <math.h>

#include "stencil/block.h"
#include "stencil/submit.h"
#include "stencil/tapes.h"

enum { MOST_STEPS = 64, SPARE_REGISTERS = 30, MOST_TEMPORARIES = 40 };

/* The cells along an axis that a block stores. As Tile::rim has it. */
static int64_t kept_cells(const hl_job *job, const hl_plan *plan, const hl_layout *layout,
                          int steps, int axis) {
    const int unit = axis == HL_LANES ? layout->vector : 1;
    return (int64_t)plan->threads[axis] * plan->cells[axis] -
           hl_round_up((int64_t)steps * job->analysis->below[axis], unit) -
           hl_round_up((int64_t)steps * job->analysis->above[axis], unit);
}

static int64_t share_out(const hl_job *job, const hl_plan *plan, const hl_layout *layout, int steps,
                         hl_extent *box) {
    int64_t blocks = job->members;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t count =
            hl_divide_up(job->a.head.extent[axis], kept_cells(job, plan, layout, steps, axis));
        box->blocks[axis] = (hl_u32)count;
        blocks *= count;
    }
    return blocks;
}

/* Some of a sub-step's results are ready while the cells that they replace are still needed. */
static int registers_for(const hl_job *job, const hl_plan *plan) {
    const double own = hl_product(plan->cells);
    double held = 0, busiest = 0;
    for (int c = 0; c < job->stencil->components; c++) held += own * hl_cell_words(job, c);
    for (int stage = 0; stage < job->stencil->stages; stage++) {
        double results = 0, neighbours = 0;
        for (int c = 0; c < job->stencil->components; c++) {
            const hl_reach *reach = &job->analysis->stages[stage].reach[c];
            results += own * hl_cell_words(job, c) * (reach->assigned && hl_looks_around(reach, 0));
            neighbours += hl_neighbours(job, stage, c, plan->cells, 0) * hl_cell_words(job, c);
        }
        busiest = fmax(busiest, 0.7 * results + fmin(neighbours / 2, MOST_TEMPORARIES));
    }
    return (int)(held + busiest + 2 * own * hl_used_tapes(job)) + SPARE_REGISTERS;
}

static int resident_for(const hl_job *job, const hl_plan *plan, const hl_layout *layout) {
    return hl_resident_for(job, plan, registers_for(job, plan), layout->bytes);
}

static void propose(const hl_job *job, hl_consider *consider, void *chooser) {
    static const int depths[] = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64};
    static const int cells[3][9][3] = {{{1, 1, 1}, {1, 1, 2}, {1, 1, 4}, {1, 1, 8}, {1, 1, 16}},
                                       {{1, 1, 1},
                                        {2, 1, 1},
                                        {4, 1, 1},
                                        {8, 1, 1},
                                        {1, 1, 4},
                                        {2, 1, 2},
                                        {4, 1, 2},
                                        {2, 1, 4},
                                        {4, 1, 4}},
                                       {{1, 1, 1},
                                        {2, 1, 1},
                                        {2, 2, 1},
                                        {4, 1, 1},
                                        {4, 2, 1},
                                        {2, 2, 2},
                                        {4, 4, 1},
                                        {2, 2, 4},
                                        {4, 2, 2}}};
    static const int threads[3][10][3] = {{{1, 1, 128}, {1, 1, 256}, {1, 1, 512}, {1, 1, 1024}},
                                          {{8, 1, 16},
                                           {16, 1, 16},
                                           {32, 1, 16},
                                           {8, 1, 32},
                                           {12, 1, 32},
                                           {16, 1, 32},
                                           {24, 1, 32},
                                           {32, 1, 32},
                                           {8, 1, 64},
                                           {16, 1, 64}},
                                          {{4, 4, 16},
                                           {4, 8, 8},
                                           {8, 8, 8},
                                           {4, 8, 16},
                                           {6, 8, 16},
                                           {8, 8, 16},
                                           {4, 4, 32},
                                           {4, 8, 32},
                                           {6, 6, 16}}};
    const int kind = job->setting->ndim - 1;
    for (const int(*own)[3] = cells[kind]; own < cells[kind] + HL_COUNT(*cells) && **own; own++)
        for (const int(*block)[3] = threads[kind];
             block < threads[kind] + HL_COUNT(*threads) && **block; block++)
            for (int i = 0; i < HL_COUNT(depths); i++) {
                const hl_plan plan = {&hl_tile_method,
                                      depths[i],
                                      {(*own)[0], (*own)[1], (*own)[2]},
                                      {(*block)[0], (*block)[1], (*block)[2]}};
                if (kept_cells(job, &plan, &(hl_layout){.vector = 1}, plan.steps,
                               hl_first_axis(job)) <= 0)
                    break;
                consider(chooser, plan);
                if (plan.steps >= job->steps) break;
            }
}

static bool applies(const hl_job *job, const hl_plan *plan) {
    if (!hl_suits_blocks(job, plan) || plan->steps > MOST_STEPS) return false;
    const hl_layout layout = hl_lay_out(job, plan, false, 1);
    for (int axis = 0; axis < 3; axis++)
        if (kept_cells(job, plan, &layout, plan->steps, axis) <= 0) return false;
    return resident_for(job, plan, &layout);
}

static hl_estimate estimate(const hl_job *job, const hl_plan *plan) {
    const hl_layout layout = hl_lay_out(job, plan, false, 1);
    const int threads = hl_product(plan->threads);
    hl_extent box;
    const double blocks = (double)share_out(job, plan, &layout, plan->steps, &box);
    const double near_face = hl_share_near_faces(job, &layout, box.blocks, blocks);
    hl_work work = {blocks, threads, resident_for(job, plan, &layout), .instructions = 6};
    for (int stage = 0; stage < job->stencil->stages; stage++) {
        work.instructions += hl_product(plan->cells) * hl_stage_instructions(job, stage);
        hl_add_exchange(job, plan, &layout, stage, near_face, &work);
    }
    const double code = work.instructions;
    work.instructions =
        1.25 * (work.instructions * plan->steps + 120 + 3 * layout.bytes / 16.0 / threads);
    work.shared_words = work.shared_words * plan->steps + layout.bytes / 4.0 / threads;
    work.barriers = work.barriers * plan->steps + 1;
    work.trips = 1.5;
    hl_add_transfers(job, plan, &layout, 1, &work);
    hl_add_tapes(job, plan, plan->steps, &work);
    double read, written;
    hl_step_bytes(job, plan->steps, &read, &written);
    /* The memory rests while a block computes, and serves short pieces of many rows badly. */
    work.memory_bytes = 2.4 * (read + written);
    return (hl_estimate){hl_launch_ns(job, &work), code};
}

static void emit(FILE *out, const hl_job *job, const hl_plan *plan, hl_bounds *bounds) {
    const hl_layout layout = hl_lay_out(job, plan, false, 1);
    *bounds =
        (hl_bounds){hl_product(plan->threads), resident_for(job, plan, &layout), layout.bytes};
    hl_write_layout(out, job, plan, &layout);
}

static void launch(hl_job *job, const hl_plan *plan, const hl_code *code, int stage) {
    const hl_layout layout = hl_lay_out(job, plan, false, 1);
    hl_step_args *a = &job->a.head;
    a->whole = (hl_extent){0};
    hl_submit(job, code->step[stage], share_out(job, plan, &layout, a->steps, &a->whole),
              hl_product(plan->threads), layout.bytes);
}

const hl_method hl_tile_method = {"tile",  "tile",   false, true,  propose,
                                  applies, estimate, emit,  launch};
