/* The method "scratch", whose kernel is in scratch.hpp. A plan's `cells` are a whole tile's. */
#include <math.h>

#include "stencil/model.h"
#include "stencil/submit.h"

enum {
    CACHE_LINE = 64,
    MOST_STEPS = 64,
    WIDEST_REACH = 16,
    MOST_BYTES = 1 << 28,
    HEAVY_READS = 40
};

/* In cells, except the last. */
typedef struct tile_layout {
    int64_t line, row, plane, copy, first, bytes;
} tile_layout;

static int64_t bytes_of(const hl_job *job, const tile_layout *layout, int c) {
    return hl_round_up(layout->copy * hl_cell_bytes(job, c) * (1 + job->analysis->changes[c]),
                       CACHE_LINE);
}

static tile_layout lay_out(const hl_job *job, const hl_plan *plan) {
    const int *below = job->analysis->below, *above = job->analysis->above;
    const int64_t steps = plan->steps;
    tile_layout layout = {1};
    for (int c = 0; c < job->stencil->components; c++)
        layout.line = hl_max(layout.line, CACHE_LINE / hl_cell_bytes(job, c));
    const int64_t left = hl_round_up(steps * below[2], layout.line);
    layout.row = left + hl_round_up(plan->cells[2] + steps * above[2], layout.line);
    layout.plane = (plan->cells[1] + steps * (below[1] + above[1])) * layout.row;

    /* Planes that lie an even number of lines apart would crowd into a few of the cache's sets. */
    if (layout.plane / layout.line % 2 == 0) layout.plane += layout.line;
    layout.copy = (plan->cells[0] + steps * (below[0] + above[0])) * layout.plane;
    layout.first = steps * (below[0] * layout.plane + below[1] * layout.row) + left;
    for (int c = 0; c < job->stencil->components; c++) layout.bytes += bytes_of(job, &layout, c);
    return layout;
}

static int64_t share_out(const hl_job *job, const hl_plan *plan, hl_extent *box) {
    int64_t tiles = job->members;
    for (int axis = 0; axis < 3; axis++)
        tiles *= box->blocks[axis] =
            (hl_u32)hl_divide_up(job->a.head.extent[axis], plan->cells[axis]);
    return tiles;
}

static void propose(const hl_job *job, hl_consider *consider, void *chooser) {
    static const int depths[] = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64};
    static const int tiles[3][8][3] = {{{1, 1, 512}, {1, 1, 2048}, {1, 1, 8192}},
                                       {{16, 1, 256},
                                        {32, 1, 256},
                                        {64, 1, 256},
                                        {16, 1, 1024},
                                        {32, 1, 512},
                                        {64, 1, 512},
                                        {128, 1, 512}},
                                       {{4, 8, 256},
                                        {8, 8, 256},
                                        {8, 16, 256},
                                        {16, 16, 256},
                                        {32, 16, 256},
                                        {16, 16, 128},
                                        {32, 32, 128},
                                        {16, 16, 512}}};
    const int kind = job->setting->ndim - 1;
    for (const int(*tile)[3] = tiles[kind]; tile < tiles[kind] + HL_COUNT(*tiles) && **tile; tile++)
        for (int i = 0; i < HL_COUNT(depths) && (!i || depths[i - 1] < job->steps); i++)
            consider(chooser, (hl_plan){&hl_scratch_method,
                                        depths[i],
                                        {(*tile)[0], (*tile)[1], (*tile)[2]},
                                        {1, 1, 1}});
}

static bool applies(const hl_job *job, const hl_plan *plan) {
    for (int axis = 0; axis < 3; axis++)
        if (job->analysis->below[axis] + job->analysis->above[axis] > 2 * WIDEST_REACH)
            return false;
    return hl_is_serial(job) && plan->steps <= MOST_STEPS && hl_product(plan->threads) == 1 &&
           lay_out(job, plan).bytes <= MOST_BYTES;
}

/* The cells of an average tile that `steps` steps need, and the rows that they are in. */
static double cells_needed(const hl_job *job, const hl_extent *box, const tile_layout *layout,
                           double steps, double *rows) {
    double lengths[3];
    for (int axis = 0; axis < 3; axis++) {
        const double halo = steps * (job->analysis->below[axis] + job->analysis->above[axis]);
        const double tiles = box->blocks[axis];
        lengths[axis] = (double)job->a.head.extent[axis] / tiles +
                        halo * (job->analysis->wraps[axis][0] ? 1 : 1 - 1 / tiles);
    }
    *rows = lengths[0] * lengths[1];
    return *rows * (lengths[2] + (double)layout->line);
}

static hl_estimate estimate(const hl_job *job, const hl_plan *plan) {
    enum { ROW_NS = 8 };
    const hl_chip *chip = &job->machine.chip;
    const tile_layout layout = lay_out(job, plan);
    hl_extent box;
    const double tiles = (double)share_out(job, plan, &box);
    double instructions = 0, touched = 0, rows, read, written;
    for (int number = 0; number < job->stencil->stages; number++) {
        const hl_stage *stage = &job->analysis->stages[number];
        instructions += hl_stage_instructions(job, number) *
                        (1 + (double)stage->reads / (stage->operations + 1));
        for (int c = 0; c < job->stencil->components; c++)
            touched += hl_cell_bytes(job, c) *
                       ((stage->usage[c].reads > 0) + 2 * stage->reach[c].assigned);
    }
    const double overflow =
        fmax((double)layout.bytes / (HL_TUNED(chip, cpu_tile_kib) << 10) - 1, 0);
    const double stepped = cells_needed(job, &box, &layout, (plan->steps - 1) / 2.0, &rows);
    const double cell_ns =
        fmax(instructions / HL_TUNED(chip, instructions_per_ns),
             touched * (1 + fmin(overflow, 3)) / HL_TUNED(chip, l2_bytes_per_ns) / 2);
    const double steps_ns =
        plan->steps * (stepped * cell_ns + rows * job->stencil->stages * ROW_NS);
    const double loaded =
        cells_needed(job, &box, &layout, plan->steps, &rows) * tiles / hl_all_cells(job);
    hl_step_bytes(job, plan->steps, &read, &written);
    const double copies_ns =
        (read * (1 + loaded) / 2 + written) / tiles / HL_TUNED(chip, memory_bytes_per_ns) +
        rows * job->stencil->components * ROW_NS;
    return (hl_estimate){HL_TUNED(chip, launch_ns) +
                         ceil(tiles / job->machine.processors) * (steps_ns + copies_ns)};
}

static void emit(FILE *out, const hl_job *job, const hl_plan *plan, hl_bounds *bounds) {
    const tile_layout layout = lay_out(job, plan);
    int64_t reads = 0, starts[HL_COMPONENTS];
    for (int stage = 0; stage < job->stencil->stages; stage++)
        reads += job->analysis->stages[stage].reads;
    for (int c = 0; c < job->stencil->components; c++)
        starts[c] = c ? starts[c - 1] + bytes_of(job, &layout, c - 1) : 0;
    *bounds = (hl_bounds){1, 1};
    fprintf(out,
            "static constexpr int vector = 1, is_heavy = %d, line_cells = %" PRId64
            ", row_cells = %" PRId64 ";\n"
            "static constexpr int plane_cells = %" PRId64 ", copy_cells = %" PRId64
            ", first_cell = %" PRId64 ";\n",
            reads > HEAVY_READS, layout.line, layout.row, layout.plane, layout.copy, layout.first);
    hl_write_by_axis(out, "cells", plan->cells);
    hl_write_table(out, "scratch_start", starts, job->stencil->components);
}

static void launch(hl_job *job, const hl_plan *plan, const hl_code *code, int stage) {
    hl_step_args *a = &job->a.head;
    const hl_block *mark = job->call->scratch;
    const int64_t blocks = hl_min(share_out(job, plan, &a->whole), job->machine.processors);
    a->scratch_bytes = lay_out(job, plan).bytes;
    a->scratch = hl_scratch_bytes(job->call, blocks * a->scratch_bytes);
    hl_submit(job, code->step[stage], blocks, 1, 0);
    hl_release_scratch(job->call, mark);
}

const hl_method hl_scratch_method = {"scratch", "scratch", false, true,  propose,
                                     applies,   estimate,  emit,  launch};
