#include "stencil/block.h"

#include <math.h>

#include "stencil/tapes.h"

enum { MOST_THREAD_CELLS = 32, WIDEST_REACH = 16, WIDEST_ACCESS = 16 };

static bool is_folded(const hl_job *job, const hl_layout *layout, int stage, int c) {
    const hl_reach *reach = &job->analysis->stages[stage].reach[c];
    for (int axis = layout->first_axis; axis < 3; axis++)
        if (reach->below[axis] + reach->above[axis] &&
            hl_folds(job->analysis->components[c].boundary[axis]))
            return true;
    return false;
}

/* Of all its buffers. */
static int shared_bytes_of(const hl_job *job, const hl_layout *layout, int c) {
    for (int stage = 0; stage < job->stencil->stages; stage++)
        if (layout->shuffles
                ? is_folded(job, layout, stage, c)
                : hl_looks_around(&job->analysis->stages[stage].reach[c], layout->first_axis))
            return (int)hl_round_up((int64_t)2 * layout->together * layout->buffer_packs *
                                        layout->pack * 4 * hl_cell_words(job, c),
                                    16);
    return 0;
}

static int farthest(const hl_job *job, int axis, bool above) {
    int64_t most = 0;
    for (const hl_stage *stage = job->analysis->stages;
         stage < job->analysis->stages + job->stencil->stages; stage++)
        most = hl_max(most, above ? stage->above[axis] : stage->below[axis]);
    return (int)most;
}

/* Packs take fewer instructions, but a thread that wants one cell of its neighbour's pays for all.
 */
static int pack_for(const hl_job *job, const hl_plan *plan, const hl_layout *layout) {
    int pack = hl_widest_pack(plan);
    for (int c = 0; c < job->stencil->components; c++)
        pack = (int)hl_min(pack, WIDEST_ACCESS / 4 / hl_cell_words(job, c));
    const int reach = (int)hl_max(farthest(job, HL_LANES, false), farthest(job, HL_LANES, true));
    while (pack > 1 && (layout->shuffles || 4 * reach < 3 * pack)) pack /= 2;
    return pack;
}

hl_layout hl_lay_out(const hl_job *job, const hl_plan *plan, bool marches, int together) {
    hl_layout layout = {marches ? HL_ROWS : HL_PLANES, .together = together};
    layout.shuffles =
        marches && job->setting->ndim == 2 && hl_product(plan->threads) == job->machine.wave_size;
    layout.is_framed = marches && !layout.shuffles;
    layout.stays_inside = layout.is_framed && plan->steps * job->stencil->stages == 1;
    for (int axis = HL_ROWS; axis < 3; axis++)
        layout.stays_inside &= plan->cells[axis] * plan->threads[axis] <= job->a.head.extent[axis];
    layout.vector = (int)hl_min(hl_widest_pack(plan), job->vector);
    layout.pack = pack_for(job, plan, &layout);

    /* A frame has places of its own round the threads'. Without one, what the rim reads past an
     * edge is some other cell, or lies in a margin at either end of the buffer. */
    int before = 0, after = 0;
    for (int axis = 0; axis < 3; axis++) {
        const bool spans = axis >= layout.first_axis && !layout.shuffles;
        const int below = spans * (int)hl_divide_up(farthest(job, axis, false), plan->cells[axis]),
                  above = spans * (int)hl_divide_up(farthest(job, axis, true), plan->cells[axis]);
        layout.pitch[axis] = plan->threads[axis] + layout.is_framed * (below + above);
        before = before * layout.pitch[axis] + below;
        after = after * layout.pitch[axis] + above;
    }
    layout.slice_packs = hl_product(layout.pitch);
    layout.first_pack = before;
    layout.buffer_packs = hl_product(plan->cells) / layout.pack * layout.slice_packs +
                          (layout.is_framed ? 0 : before + after);
    for (int c = 0; c < job->stencil->components; c++)
        layout.bytes += shared_bytes_of(job, &layout, c);
    return layout;
}

bool hl_can_step_blocks(const hl_job *job, const hl_plan *plan) {
    const hl_analysis *analysis = job->analysis;
    for (int axis = 0; axis < 3; axis++)
        if (analysis->is_mixed[axis] ||
            hl_max(analysis->below[axis], analysis->above[axis]) > WIDEST_REACH)
            return false;
    return !hl_is_serial(job) && !job->setting->is_tiny &&
           hl_product(plan->threads) <= HL_MAX_BLOCK_THREADS &&
           hl_product(plan->cells) <= MOST_THREAD_CELLS;
}

bool hl_suits_blocks(const hl_job *job, const hl_plan *plan) {
    return hl_can_step_blocks(job, plan) && hl_product(plan->threads) % job->machine.wave_size == 0;
}

void hl_add_exchange(const hl_job *job, const hl_plan *plan, const hl_layout *layout, int stage,
                     double near_face, hl_work *work) {
    const double own = hl_product(plan->cells);
    const bool rows_collide = layout->is_framed && plan->threads[HL_LANES] * layout->pack < 32;
    bool any = false, any_folded = false;
    for (int c = 0; c < job->stencil->components; c++) {
        const hl_reach *reach = &job->analysis->stages[stage].reach[c];
        if (!hl_looks_around(reach, layout->first_axis)) continue;
        double inner = 1;
        for (int axis = layout->first_axis; axis < 3; axis++)
            inner *=
                fmax(1 - (double)(reach->below[axis] + reach->above[axis]) / plan->cells[axis], 0);
        const double moved = hl_neighbours(job, stage, c, plan->cells, layout->first_axis) +
                             (layout->shuffles ? 0 : own * (1 - inner));
        const bool folded = is_folded(job, layout, stage, c);
        work->instructions +=
            (layout->shuffles ? moved * hl_cell_words(job, c) : moved / layout->pack) +
            near_face * own * (folded ? 8 : 1.5);
        work->shared_words +=
            (moved * (1 + 0.5 * rows_collide) + near_face * folded * own) * hl_cell_words(job, c);
        any = true;
        any_folded |= folded;
    }
    work->barriers += any * (layout->shuffles ? 0.3 : 1) + 2 * near_face * any_folded;
}

/* Where every block has a processor to itself, the slowest one sets the time. Marching blocks
 * are never many more than that, so it often does. */
double hl_share_near_faces(const hl_job *job, const hl_layout *layout, const hl_u32 blocks[3],
                           double count) {
    if (layout->stays_inside) return 0;
    double clear = 1;
    for (int axis = layout->first_axis; axis < 3; axis++)
        if (hl_axis_exists(job, axis) && !job->analysis->wraps[axis][0])
            clear *= fmax(1 - 2.0 / blocks[axis], 0);
    if (clear == 1 || count <= 2 * job->machine.processors) return clear < 1;
    return 1 - clear * (layout->is_framed ? 0.6 : 1);
}

/* Lanes that each take several cells one by one are strided, and touch each sector several times.
 */
void hl_add_transfers(const hl_job *job, const hl_plan *plan, const hl_layout *layout, double times,
                      hl_work *work) {
    for (int c = 0; c < job->stencil->components; c++) {
        if (job->analysis->components[c].is_scratch) continue;
        const int bytes = hl_cell_bytes(job, c), width = plan->cells[HL_LANES];
        const double access = fmin(layout->vector * bytes, WIDEST_ACCESS);
        const double accesses = times * hl_product(plan->cells) * bytes / access;
        const double spread = fmin(width * bytes, 32) / access;
        const bool changes = job->analysis->changes[c];
        work->instructions += accesses * (2.5 + 3 * changes);
        work->shared_words += accesses * fmax(width * bytes / 4.0, 1) * (1 + changes);
        work->l2_bytes += work->blocks * work->threads * accesses * access * (1 + changes * spread);
    }
}

/* Entries move one by one, so lanes with several cells write each sector in parts. Nothing is
 * loaded ahead, so an adjoint waits for memory in every step. */
void hl_add_tapes(const hl_job *job, const hl_plan *plan, double steps, hl_work *work) {
    const double cells = steps * hl_product(plan->cells), width = plan->cells[HL_LANES];
    const bool loads = job->stencil->forward;
    work->instructions += 6 * cells * hl_used_tapes(job);
    work->shared_words += width * cells * hl_used_tapes(job);
    work->l2_bytes += work->blocks * work->threads * cells * (loads ? 1 : 2 * width) *
                      (double)hl_taped_bytes(job) / hl_all_cells(job);
    if (loads && hl_used_tapes(job)) work->trips += steps;
}

void hl_write_layout(FILE *out, const hl_job *job, const hl_plan *plan, const hl_layout *layout) {
    fprintf(
        out,
        "static constexpr int marches = %d, shuffles = %d, is_framed = %d, block_threads = %d;\n"
        "static constexpr int vector = %d, shared_pack = %d, shared_bytes = %d;\n"
        "static constexpr int slice_packs = %d, first_pack = %d, buffer_packs = %d, together = "
        "%d;\n",
        layout->first_axis == HL_ROWS, layout->shuffles, layout->is_framed,
        hl_product(plan->threads), layout->vector, layout->pack, layout->bytes, layout->slice_packs,
        layout->first_pack, layout->buffer_packs, layout->together);
    fprintf(out, "static constexpr bool stays_inside = %d;\n", layout->stays_inside);
    hl_write_by_axis(out, "cells", plan->cells);
    hl_write_by_axis(out, "threads", plan->threads);
    hl_write_by_axis(out, "pitch", layout->pitch);
    int64_t starts[HL_COMPONENTS];
    for (int c = 0; c < job->stencil->components; c++)
        starts[c] = c ? starts[c - 1] + shared_bytes_of(job, layout, c - 1) : 0;
    hl_write_table(out, "shared_start", starts, job->stencil->components);
}
