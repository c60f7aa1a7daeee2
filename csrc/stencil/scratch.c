/* The method "scratch", whose kernel is in scratch.hpp. A plan's `cells` are the most that a tile
 * has: the grid is cut into tiles of even sizes. */
#include <math.h>

#include "stencil/model.h"
#include "stencil/submit.h"

enum {
    CACHE_LINE = 64,
    MOST_STEPS = 64,
    WIDEST_REACH = 16,
    MOST_BYTES = 1 << 28,
    MOST_CELLS = 1 << 24, /* that a plan's text may give a tile */
    MOST_L3_BYTES = 6 << 20,
    SWEEP_CELLS = 2048, /* which pay for beginning a level */
    BOX_READS = 20,
    STAR_READS = 64 /* from which a rule is taken to be one long sum */
};

typedef struct tile_layout {
    hl_ring ring;
    int line, row; /* in cells */
    int64_t bytes;
} tile_layout;

/* Whether a component's cells have to be in a ring: beside their ghosts, or their sources, or to be
 * repeated along a row. The others are read where they are. */
static bool is_loaded(const hl_job *job, int c) {
    const hl_component *about = &job->analysis->components[c];
    bool any = about->has_points || hl_has_bit((uint64_t)about->lacks, HL_LANES);
    for (int stage = 0; stage < job->stencil->stages; stage++)
        any |= hl_looks_around(&job->analysis->stages[stage].reach[c], HL_PLANES);
    return any && !about->is_scratch;
}

/* Whether a follower is simply the ring that its leader has left. */
static bool trails(const hl_job *job, int c) {
    const hl_reach *reach = job->analysis->stages->reach;
    return job->stencil->stages == 1 && reach[c].leader >= 0 &&
           hl_looks_around(&reach[reach[c].leader], HL_PLANES);
}

static bool goes_round(const hl_job *job, int axis) {
    return job->analysis->wraps[axis][0] || job->analysis->wraps[axis][1] ||
           (job->setting->is_slab && axis == hl_first_axis(job));
}

/* Of one cell, in all of a component's rings. */
static int ring_bytes(const hl_job *job, int c) {
    int rings = is_loaded(job, c) || job->analysis->changes[c] ||
                job->analysis->components[c].is_scratch || goes_round(job, HL_LANES);
    for (int stage = 0; stage < job->stencil->stages; stage++) {
        const hl_reach *reach = &job->analysis->stages[stage].reach[c];
        if (reach->assigned && hl_looks_around(reach, HL_PLANES)) rings = 2;
    }
    return trails(job, c) ? 0 : rings * hl_cell_bytes(job, c);
}

/* The planes by which a sub-step follows the one before, so that it finds all that it reads and
 * overwrites nothing that the other has yet to read. Points come between two steps, and keep the
 * second of these distances themselves. */
static int lag_of(const hl_job *job, int stage) {
    const hl_stage *stages = job->analysis->stages;
    const int before = (stage ? stage : job->stencil->stages) - 1;
    return (int)hl_max(stages[stage].above[0],
                       !stage && job->setting->has_points ? 0 : stages[before].below[0]);
}

/* The more planes a sweep has, the fewer times each comes from a farther cache. */
static int64_t sweep_of(const hl_job *job, const int64_t cells[3]) {
    const int64_t wanted = job->setting->ndim == 2 ? 8 : hl_min(job->analysis->above[0], 4);
    return hl_min(cells[0], hl_max(wanted, hl_divide_up(SWEEP_CELLS, cells[1] * cells[2])));
}

static tile_layout lay_out(const hl_job *job, const hl_plan *plan) {
    const int *below = job->analysis->below, *above = job->analysis->above;
    const int64_t steps = plan->steps;
    int64_t line = 1, cell_bytes = 0, cells[3], halos[3];
    for (int c = 0; c < job->stencil->components; c++) {
        line = hl_max(line, CACHE_LINE / hl_cell_bytes(job, c));
        cell_bytes += ring_bytes(job, c);
    }
    for (int axis = 0; axis < 3; axis++) {
        const int64_t extent = hl_max(job->a.head.extent[axis], 1);
        cells[axis] = hl_divide_up(extent, hl_divide_up(extent, plan->cells[axis]));
        halos[axis] = cells[axis] < extent || goes_round(job, axis) ? steps : 1;
    }
    cells[2] = hl_round_up(cells[2], line);

    /* Rows or planes an even number of lines apart would crowd into a few of the cache's sets. In
     * three dimensions the length of a row is compiled in, so it doesn't follow the grid's. */
    const int64_t left = hl_round_up(halos[2] * below[2], line);
    const int64_t width = job->setting->ndim == 3 ? hl_round_up(plan->cells[2], line) : cells[2];
    const int64_t row = (left + hl_round_up(width + halos[2] * above[2], line)) | line;
    const int64_t plane = (cells[1] + halos[1] * (below[1] + above[1])) * row | line;

    const int last_below = job->analysis->stages[job->stencil->stages - 1].below[0];
    const int64_t sweep = sweep_of(job, cells);
    int64_t planes = sweep + last_below * (job->setting->has_points ? steps : 1);
    for (int stage = 0; stage < job->stencil->stages; stage++) planes += steps * lag_of(job, stage);
    const int64_t copy = planes * plane | line;
    const hl_ring ring = {{(int)cells[0], (int)cells[1], (int)cells[2]},
                          .planes = (int)planes,
                          .sweep = (int)sweep,
                          .plane = (int)plane,
                          .first = (int)(halos[1] * below[1] * row + left),
                          .copy = (int)copy};
    return (tile_layout){ring, (int)line, (int)row, HL_RING_HEADER + copy * cell_bytes};
}

/* The cells that the kernel updates at a time: a line, or two whose vectors it interleaves. */
static int block_of(const hl_job *job, int number, int line) {
    const hl_stage *stage = &job->analysis->stages[number];
    bool is_long = stage->reads >= STAR_READS;
    for (int c = 0; c < job->stencil->components; c++)
        is_long |= stage->usage[c].is_diagonal && stage->usage[c].reads >= BOX_READS;
    return line << (is_long && !job->analysis->is_dynamic && job->a.head.extent[2] >= 2L * line);
}

static int64_t share_out(const hl_job *job, const hl_ring *ring, hl_extent *box) {
    int64_t tiles = job->members;
    for (int axis = 0; axis < 3; axis++)
        tiles *= box->blocks[axis] =
            (hl_u32)hl_divide_up(job->a.head.extent[axis], ring->cells[axis]);
    return tiles;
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

/* Its factors were fitted on an EPYC 7003. */
static hl_estimate estimate(const hl_job *job, const hl_plan *plan) {
    enum { ROW_NS = 20, COPIED_ROW_NS = 8 };
    const hl_chip *chip = &job->machine.chip;
    const tile_layout layout = lay_out(job, plan);
    hl_extent box;
    const double tiles = (double)share_out(job, &layout.ring, &box);
    double instructions = 0, touched = 0, copied = 0, stored = 0, rows, read, written;
    for (int number = 0; number < job->stencil->stages; number++) {
        const hl_stage *stage = &job->analysis->stages[number];
        instructions += hl_stage_instructions(job, number) *
                        (1 + (double)stage->reads / (stage->operations + 1));
        for (int c = 0; c < job->stencil->components; c++) {
            const hl_reach *reach = &stage->reach[c];
            const int planes = job->setting->ndim == 3 ? reach->below[0] + reach->above[0] : 0;
            touched += hl_cell_bytes(job, c) *
                       ((stage->usage[c].reads > 0) + planes + 2 * reach->assigned);
        }
    }
    for (int c = 0; c < job->stencil->components; c++) {
        const hl_reach *last = &job->analysis->stages[job->stencil->stages - 1].reach[c];
        const bool is_stored =
            trails(job, c) ? plan->steps > 1 : job->analysis->changes[c] && !last->assigned;
        copied += is_loaded(job, c) + is_stored;
        stored += is_stored * hl_cell_bytes(job, c) * hl_all_cells(job);
    }
    const double in_l2 = fmin((HL_TUNED(chip, cpu_tile_kib) << 10) / (double)layout.bytes, 1);
    const double cell_ns = instructions / HL_TUNED(chip, instructions_per_ns) +
                           touched * (0.6 - 0.2 * in_l2) / HL_TUNED(chip, l2_bytes_per_ns);
    const double stepped = cells_needed(job, &box, &layout, (plan->steps - 1) / 2.0, &rows);
    const double steps_ns =
        plan->steps * (stepped * cell_ns + rows * job->stencil->stages * ROW_NS);
    const double loaded =
        cells_needed(job, &box, &layout, plan->steps, &rows) * tiles / hl_all_cells(job);
    hl_step_bytes(job, plan->steps, &read, &written);

    /* Prefetching overlaps all the traffic with the arithmetic, but for what is copied out of a
     * ring. */
    const double byte_ns = 1 / tiles / HL_TUNED(chip, memory_bytes_per_ns);
    const double tile_ns = hypot(steps_ns, (read * loaded + written) * byte_ns) +
                           2 * stored * byte_ns + rows * copied * COPIED_ROW_NS;
    return (hl_estimate){HL_TUNED(chip, launch_ns) +
                         ceil(tiles / job->machine.processors) * tile_ns};
}

/* A core's rings stay in its L2 and in half of its share of L3, and add little to the fields'
 * memory. Those of three dimensions are of little use unless they are larger. */
static int64_t budget_of(const hl_job *job) {
    const hl_chip *chip = &job->machine.chip;
    double read, written;
    hl_step_bytes(job, 2, &read, &written);
    const double share =
        (read + written) / job->machine.processors / (job->setting->ndim == 3 ? 4 : 32);
    const int64_t l2 = HL_TUNED(chip, cpu_tile_kib) << 10;
    return hl_max(l2, hl_min(l2 + hl_min(chip->l3_share_bytes / 2, MOST_L3_BYTES), (int64_t)share));
}

/* A tile costs no more memory for being long, so it is cut only to give every core the same work.
 */
static void cut_planes(const hl_job *job, hl_plan *plan) {
    enum { MOST_ROUNDS = 4, FEWEST_PLANES = 4, MOST_PLANES = 8192 };
    const hl_i64 *extent = job->a.head.extent;
    const int64_t columns = hl_max(job->members * hl_divide_up(extent[1], plan->cells[1]) *
                                       hl_divide_up(extent[2], plan->cells[2]),
                                   1);
    const int64_t most = hl_min(MOST_CELLS / (plan->cells[1] * plan->cells[2]), MOST_PLANES);
    hl_plan one = *plan;
    double least = INFINITY;
    for (int64_t rounds = 1; rounds <= MOST_ROUNDS; rounds++) {
        const int64_t cuts = hl_max(rounds * job->machine.processors / columns, rounds);
        one.cells[0] = (int)hl_min(hl_max(hl_divide_up(extent[0], cuts), FEWEST_PLANES), most);
        const double ns = estimate(job, &one).launch_ns;
        if (ns < least) least = ns, *plan = one;
    }
}

/* `is_needed` is for a tile so small that it is worth one step whatever the budget. */
static void propose_depths(const hl_job *job, int rows, int lanes, bool is_needed,
                           hl_consider *consider, void *chooser) {
    static const int depths[] = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64};
    const int64_t budget = budget_of(job);
    for (int i = 0; i < HL_COUNT(depths) && (!i || depths[i - 1] < job->steps); i++) {
        hl_plan plan = {&hl_scratch_method, depths[i], {1, rows, lanes}, {1, 1, 1}};
        if (job->most_fused) plan.steps = (int)hl_min(plan.steps, job->most_fused);
        if (!applies(job, &plan)) return;
        if (job->setting->ndim > 1) cut_planes(job, &plan);
        if (lay_out(job, &plan).bytes > budget && (i || !is_needed)) return;
        consider(chooser, plan);
    }
}

/* A 3-D grid's rows are short enough as they are, and are cut only if they are longer than most. */
static void propose(const hl_job *job, hl_consider *consider, void *chooser) {
    enum { MOST_ROWS = 256, LONGEST_ROW = 512, ROW_UNIT = 64 };
    const hl_i64 *extent = job->a.head.extent;
    if (job->setting->ndim < 3) {
        for (int lanes = 256; lanes <= 8192 && (lanes == 256 || lanes / 2 < extent[2]); lanes *= 2)
            propose_depths(job, 1, lanes, lanes == 256, consider, chooser);
        return;
    }
    const int64_t length = hl_max(extent[2], 1);
    const int lanes =
        (int)hl_round_up(hl_divide_up(length, hl_divide_up(length, LONGEST_ROW)), ROW_UNIT);
    const int64_t fewest = hl_max(4L * (job->analysis->below[1] + job->analysis->above[1]), 8);
    for (int rows = 8; rows <= MOST_ROWS && (rows == 8 || rows / 2 < extent[1]); rows *= 2)
        propose_depths(job, rows, lanes, rows <= fewest, consider, chooser);
}

static void emit(FILE *out, const hl_job *job, const hl_plan *plan, hl_bounds *bounds) {
    const tile_layout layout = lay_out(job, plan);
    const int components = job->stencil->components, stages = job->stencil->stages;
    int64_t bytes_before[HL_COMPONENTS], loaded[HL_COMPONENTS], trailing[HL_COMPONENTS];
    int64_t lags[HL_STAGES], blocks[HL_STAGES];
    for (int c = 0; c < components; c++) {
        bytes_before[c] = c ? bytes_before[c - 1] + ring_bytes(job, c - 1) : 0;
        loaded[c] = is_loaded(job, c);
        trailing[c] = trails(job, c);
    }
    for (int stage = 0; stage < stages; stage++) {
        blocks[stage] = block_of(job, stage, layout.line);
        lags[stage] = lag_of(job, stage);
    }
    *bounds = (hl_bounds){1, 1};
    fprintf(out, "static constexpr int vector = 1, line_cells = %d, row_cells = %d;\n", layout.line,
            job->setting->ndim == 3 ? layout.row : 0);
    hl_write_table(out, "bytes_before", bytes_before, components);
    hl_write_table(out, "is_loaded", loaded, components);
    hl_write_table(out, "trails", trailing, components);
    hl_write_table(out, "block_cells", blocks, stages);
    hl_write_table(out, "lag", lags, stages);
}

static void launch(hl_job *job, const hl_plan *plan, const hl_code *code, int stage) {
    hl_step_args *a = &job->a.head;
    const hl_block *mark = job->call->scratch;
    const tile_layout layout = lay_out(job, plan);
    const int64_t blocks = hl_min(share_out(job, &layout.ring, &a->whole), job->machine.processors);
    a->ring = layout.ring;
    a->scratch_bytes = layout.bytes;
    a->scratch = hl_scratch_bytes(job->call, blocks * a->scratch_bytes);
    hl_submit(job, code->step[stage], blocks, 1, 0);
    hl_release_scratch(job->call, mark);
}

const hl_method hl_scratch_method = {"scratch", "scratch", false, true,  propose,
                                     applies,   estimate,  emit,  launch};
