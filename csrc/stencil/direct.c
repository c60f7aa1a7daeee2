/* The methods "plain" and "direct", whose kernel is in direct.hpp. */
#include "stencil/direct.h"

#include <math.h>

#include "stencil/model.h"
#include "stencil/regions.h"
#include "stencil/submit.h"
#include "stencil/tapes.h"

enum {
    LONGEST_COLUMN = 16,
    FEW_CELLS_A_THREAD = 16, /* of all the threads that the device can hold */
    SHORT_ROW_WAVES = 8,
    SHORT_HEAVY_ROW_WAVES = 64,
    HEAVY_READS = 320,    /* in a column */
    MOST_HELD_WORDS = 64, /* that a column can read and write in its own cells, and not spill */
    CPU_RUN = 128         /* cells of a row that stand for one thread on the CPU */
};

static int bits_for(int64_t count) { return count > 1 ? hl_bits_in((uint64_t)count - 1) : 0; }
static int lane_cells(const hl_job *job) { return hl_is_serial(job) ? CPU_RUN : 1; }

/* As cells_of_a_thread has it. */
static hl_plan in_region(hl_plan plan) {
    plan.cells[HL_PLANES] = (int)hl_min(plan.cells[HL_PLANES], HL_REGION_COLUMN);
    return plan;
}

static hl_plan for_stage(const hl_job *job, const hl_plan *plan, int stage) {
    return job->stencil->rules[stage].has_region ? in_region(*plan) : *plan;
}

/* A block that would stick far out of a thin box gives those threads to the axis before. */
static int64_t share_out(const hl_job *job, const hl_plan *plan, hl_extent *box) {
    const int64_t lengths[] = {hl_divide_up(box->to[0] - box->from[0], plan->cells[0]),
                               box->to[1] - box->from[1],
                               hl_divide_up(box->to[2] - box->from[2], lane_cells(job))};
    const int wanted = bits_for(plan->threads[2]), ndim = job->setting->ndim;
    box->lane_bits = ndim == 1 ? HL_DIRECT_BITS : (int)hl_min(wanted, bits_for(lengths[2]));
    box->row_bits =
        (int)hl_min(bits_for(plan->threads[1]) + wanted - box->lane_bits, bits_for(lengths[1]));
    const int bits[] = {HL_DIRECT_BITS - box->lane_bits - box->row_bits, box->row_bits,
                        box->lane_bits};
    int64_t blocks = job->members;
    for (int axis = 0; axis < 3; axis++) {
        box->blocks[axis] = (hl_u32)hl_divide_up(lengths[axis], 1 << bits[axis]);
        blocks *= hl_divide_up(lengths[axis], 1 << bits[axis]);
    }
    return blocks;
}

static hl_extent whole_box(const hl_job *job) {
    const hl_i64 *extent = job->a.head.extent;
    return (hl_extent){.to = {extent[0], extent[1], extent[2]}};
}

/* A grid of three dimensions spares each thread two divisions. It takes a block of a known shape,
 * so kernels for any shape of grid do without, as does one that is too long for it. */
static bool is_flat(const hl_job *job, const hl_extent *box) {
    return !job->is_fixed || box->blocks[1] > UINT16_MAX ||
           box->blocks[0] * job->members > UINT16_MAX ||
           box->blocks[2] > hl_most_blocks(HL_DIRECT_BLOCK);
}

static void propose_columns(const hl_job *job, const hl_method *method, int column,
                            hl_consider *consider, void *chooser) {
    static const int shapes[3][4][3] = {{{1, 1, 256}},
                                        {{2, 1, 128}, {4, 1, 64}, {8, 1, 32}},
                                        {{1, 8, 32}, {1, 4, 64}, {2, 4, 32}, {1, 2, 128}}};
    for (int i = 0; i < HL_COUNT(*shapes) && *shapes[job->setting->ndim - 1][i]; i++) {
        const int *threads = hl_is_serial(job) && job->setting->ndim == 3
                                 ? (const int[]){4, 16, 4}
                                 : shapes[job->setting->ndim - 1][i];
        consider(chooser,
                 (hl_plan){method, 1, {column, 1, 1}, {threads[0], threads[1], threads[2]}});
    }
}

static void propose_plain(const hl_job *job, hl_consider *consider, void *chooser) {
    propose_columns(job, &hl_plain_method, 1, consider, chooser);
}

/* Where the blocks fill the device only a few times over, the columns' length decides how full it
 * is the last time, so every length is worth weighing. */
static void propose_direct(const hl_job *job, hl_consider *consider, void *chooser) {
    const double threads =
        (double)job->machine.processors * HL_TUNED(&job->machine.chip, processor_threads);
    const bool is_small = hl_all_cells(job) <= FEW_CELLS_A_THREAD * threads;
    for (int column = 2; column <= 8; column += is_small ? 1 : column)
        propose_columns(job, &hl_direct_method, column, consider, chooser);
}

static bool applies(const hl_job *job, const hl_plan *plan) {
    const int column = plan->cells[0];
    if (plan->steps != 1 || plan->cells[1] * plan->cells[2] != 1 ||
        hl_product(plan->threads) != HL_DIRECT_BLOCK)
        return false;
    if (plan->method == &hl_plain_method) return column == 1;

    /* A column has one distance to the faces, so it can't lie across a slab's seam. */
    return !hl_is_serial(job) && !job->setting->is_tiny && column > 1 &&
           column <= hl_min(LONGEST_COLUMN, job->a.head.extent[0]) &&
           !(job->setting->is_slab && job->analysis->is_mixed[HL_PLANES]);
}

static bool is_heavy(const hl_job *job, const hl_plan *plan) {
    int reads = 0;
    for (int stage = 0; stage < job->stencil->stages; stage++)
        reads = (int)hl_max(reads, job->analysis->stages[stage].reads);
    return plan->cells[0] > 1 && (int64_t)reads * plan->cells[0] > HEAVY_READS;
}

/* That takes a register or two for each lane that the rule reads, and needs constant strides. It
 * pays on longer rows for a wide box, whose cells near a face would share none of their reads. */
static bool looks_up_lanes(const hl_job *job, const hl_plan *plan) {
    const int ndim = job->setting->ndim;
    const int64_t waves =
        ndim == 2 && is_heavy(job, plan) ? SHORT_HEAVY_ROW_WAVES : SHORT_ROW_WAVES;
    return job->is_fixed && ndim > 1 && plan->cells[0] > 1 && !job->analysis->is_dynamic &&
           job->a.head.extent[HL_LANES] <= waves * job->machine.wave_size;
}

static int resident_for(const hl_job *job, const hl_plan *plan) {
    double most = 0;
    for (int stage = 0; stage < job->stencil->stages; stage++) {
        double words = 0;
        for (int c = 0; c < job->stencil->components; c++)
            if (job->analysis->stages[stage].usage[c].reads)
                words += (plan->cells[0] + hl_neighbours(job, stage, c, plan->cells, 0)) *
                         hl_cell_words(job, c);
        most = fmax(most, words);
    }
    return hl_resident_for(job, plan, fmin(26 + most / 2, 128), 0);
}

/* The share of the waves that read across a face. */
static double share_near_faces(const hl_job *job, const hl_plan *plan, const hl_stage *stage) {
    double clear = 1;
    for (int axis = 0; axis < 3; axis++) {
        const int unit =
            axis == HL_LANES ? (hl_is_serial(job) ? 1 : job->machine.wave_size) : plan->cells[axis];
        const int64_t near =
            hl_round_up(stage->below[axis], unit) + hl_round_up(stage->above[axis], unit);
        clear *= fmax(1 - (double)near / (double)job->a.head.extent[axis], 0);
    }
    return 1 - clear;
}

static double share_in_region(const hl_job *job, int stage) {
    hl_extent parts[HL_MOST_PARTS];
    const int count = hl_region_parts(job, stage, parts);
    double cells = 0;
    for (const hl_extent *box = parts; box < parts + count; box++)
        cells += (double)((box->to[0] - box->from[0]) * (box->to[1] - box->from[1]) *
                          (box->to[2] - box->from[2]));
    return count < 0 ? 1 : cells * (double)job->members / hl_all_cells(job);
}

static hl_estimate estimate_stage(const hl_job *job, const hl_plan *plan, int number) {
    const hl_stage *stage = &job->analysis->stages[number];
    const int column = plan->cells[0];
    const int tile[] = {column * plan->threads[0], plan->threads[1], plan->threads[2]};
    const double share = share_in_region(job, number), near = share_near_faces(job, plan, stage);
    hl_extent box = whole_box(job);
    hl_work work = {fmax(share * (double)share_out(job, plan, &box), 1), HL_DIRECT_BLOCK,
                    .trips = 1.5};
    double loads = 0, words = 0, stores = 0, held = 0;
    work.memory_bytes = work.l2_bytes = (double)hl_taped_bytes(job) / job->stencil->stages;
    for (int c = 0; c < job->stencil->components; c++) {
        const bool reads = stage->usage[c].reads,
                   writes = stage->reach[c].assigned && stage->reach[c].leader < 0;
        const double own_loads = reads
                                     ? fmin(column + hl_neighbours(job, number, c, plan->cells, 0),
                                            (double)column * stage->usage[c].reads)
                                     : 0;
        const int f = job->stencil->field_of[c];
        const double bytes = share * (double)hl_field_bytes(job, f) / job->stencil->fields[f].count;
        loads += own_loads;
        words += own_loads * hl_cell_words(job, c);
        stores += writes * column;
        work.memory_bytes += bytes * (reads + writes);
        held += column * hl_cell_words(job, c) * (reads + writes);
        work.l2_bytes += bytes * (reads + writes +
                                  fmin(hl_neighbours(job, number, c, tile, 0) / hl_product(tile),
                                       stage->usage[c].reads));
    }
    const double arithmetic = column * hl_stage_instructions(job, number);
    const double clear = arithmetic + 1.4 * loads + 3 * stores + 45;
    const double near_loads = is_heavy(job, plan) ? (double)column * stage->reads : loads;
    const double near_face = arithmetic + 4.5 * near_loads + 3 * stores + 70;
    const double code =
        job->analysis->is_dynamic ? 0 : clear + near_face / (is_heavy(job, plan) ? column : 1);
    if (hl_is_serial(job)) {
        const hl_chip *chip = &job->machine.chip;
        const double each = (arithmetic + 2 * words + near * 12 * (near_face - 60)) /
                            HL_TUNED(chip, instructions_per_ns);
        const double ns = share * hl_all_cells(job) * each +
                          0.6 * work.memory_bytes / HL_TUNED(chip, memory_bytes_per_ns);
        return (hl_estimate){HL_TUNED(chip, launch_ns) + ns / job->machine.processors, code};
    }
    work.instructions = (1 - near) * clear + near * near_face;
    work.shared_words = (1.3 * words + stores) * ((1 - near) + near * near_loads / fmax(loads, 1));
    work.resident = resident_for(job, plan);
    work.memory_bytes *=
        hl_scatter(job, plan) * (1 - hl_l2_share(job)); /* as launches go to and fro */
    const double spills = column > 1 ? fmax(held / MOST_HELD_WORDS, 1) : 1;
    return (hl_estimate){spills * hl_launch_ns(job, &work), code};
}

static hl_estimate estimate(const hl_job *job, const hl_plan *plan) {
    hl_estimate sum = {hl_points_ns(job)};
    for (int stage = 0; stage < job->stencil->stages; stage++) {
        const hl_plan own = for_stage(job, plan, stage);
        const hl_estimate one = estimate_stage(job, &own, stage);
        sum.launch_ns += one.launch_ns;
        sum.code += one.code;
    }
    return sum;
}

static void emit(FILE *out, const hl_job *job, const hl_plan *plan, hl_bounds *bounds) {
    hl_extent box = whole_box(job);
    share_out(job, plan, &box);
    const bool flat = is_flat(job, &box);
    const hl_plan regional = in_region(*plan);
    *bounds = (hl_bounds){HL_DIRECT_BLOCK, resident_for(job, plan),
                          .region_blocks = resident_for(job, &regional)};
    fprintf(out, "static constexpr bool is_flat = %d, looks_up_lanes = %d;\n", flat,
            looks_up_lanes(job, plan));
    hl_write_by_axis(out, "thread_bits",
                     (const int[]){0, !flat * box.row_bits, !flat * box.lane_bits});
    fprintf(out, "static constexpr int vector = 1, is_heavy = %d, is_dynamic = %d;\n",
            is_heavy(job, plan), job->analysis->is_dynamic);
    hl_write_by_axis(out, "cells", (const int[]){plan->cells[0], 1, lane_cells(job)});
}

/* Every other launch goes backwards, and so begins with the cells that the last left in L2. */
static void launch(hl_job *job, const hl_plan *plan, const hl_code *code, int stage) {
    hl_step_args *a = &job->a.head;
    a->whole = whole_box(job);
    const hl_plan own = for_stage(job, plan, stage);
    const int64_t blocks = share_out(job, &own, &a->whole);
    const hl_u32 *across = a->whole.blocks;
    a->goes_backwards = (a->step % 2 * job->stencil->stages + stage) % 2 != 0;
    if (is_flat(job, &a->whole) || job->stencil->rules[stage].has_region)
        hl_submit(job, code->step[stage], blocks, HL_DIRECT_BLOCK, 0);
    else
        hl_submit_grid(job, code->step[stage],
                       (const uint32_t[]){across[2], across[1], across[0] * (hl_u32)job->members},
                       HL_DIRECT_BLOCK, 0);
}

void hl_place_regions(hl_job *job, const hl_plan *plan, hl_placed_region *regions) {
    for (int stage = 0; stage < job->stencil->stages; stage++) {
        hl_extent parts[HL_MOST_PARTS];
        const hl_plan own = for_stage(job, plan, stage);
        hl_placed_region *region = &regions[stage];
        *region = (hl_placed_region){.count = hl_region_parts(job, stage, parts)};
        for (int i = 0; i < region->count; i++) {
            parts[i].first_block = (hl_u32)region->blocks;
            region->blocks += share_out(job, &own, &parts[i]);
        }
        if (region->count > 0)
            region->parts = hl_upload(job->call, parts, region->count * (int64_t)sizeof *parts);
    }
}

void hl_launch_region(hl_job *job, void *function, const hl_placed_region *region) {
    hl_step_args *a = &job->a.head;
    a->parts = region->parts;
    a->part_count = (hl_u32)region->count;
    hl_submit(job, function, region->blocks, HL_DIRECT_BLOCK, 0);
    a->parts = NULL;
    a->part_count = 0;
}

const hl_method hl_plain_method = {"plain", "direct", true, false,  propose_plain,
                                   applies, estimate, emit, launch, .visits_regions = true};
const hl_method hl_direct_method = {"direct", "direct", true, false,  propose_direct,
                                    applies,  estimate, emit, launch, .visits_regions = true};
