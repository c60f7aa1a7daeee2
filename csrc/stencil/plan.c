/* Chooses a kernel and its dimensions. */
#include "stencil/stencil.h"

#include <string.h>

enum {
    DEEP_STEPS = 8, /* a 2-D strip that can reach this depth is worth fewer resident blocks */
    BAND_THREAD_ROWS = 8,
    MOST_THREAD_REGISTERS = 256,
    MOST_STRIP_READS = 160, /* in all levels: bounds the code's size and the time to compile it */
    LARGEST_STRIP_RADIUS = 4,
    LIGHT_READS = 64, /* a heavier rule gets one cell a thread */
    LEAP_REACH = 4,   /* the deepest that fits, and the only one that has been timed */
    MOST_LEAP_SEGMENTS = 16,
    MOST_LEAP_SOURCES = 256, /* every block looks at each one in its planes */
    MOST_LEAP_EXTENT = 1 << 20,
    MOST_LEAP_TILES = 1 << 17,
    CACHE_LINE = 64,
    LARGEST_TILE_REACH = 16
};

static int span(const hl_analysis *analysis, int axis) {
    return analysis->below[axis] + analysis->above[axis];
}

/* Registers that a step's windows hold from one plane to the next. */
static int window_registers(const hl_job *job, const hl_plan *plan) {
    const hiplet_stencil *stencil = job->stencil;
    int registers = 0;
    for (int stage = 0; stage < stencil->stages; stage++) {
        const hl_reach *reach = job->analysis.reach[stage];
        int lag = 0;
        for (int f = 0; f < stencil->field_count; f++)
            lag = (int)hl_max(lag, reach[f].above[HL_PLANES]);
        for (int f = 0; f < stencil->field_count; f++) {
            const hl_reach *r = &reach[f];
            const int own = plan->rows * plan->width;
            const int around = (plan->rows + r->below[HL_ROWS] + r->above[HL_ROWS]) *
                                   (plan->width + r->below[HL_LANES] + r->above[HL_LANES]) -
                               own;
            const int cells =
                (r->below[HL_PLANES] + lag) * own + (r->sideways + r->sideways_below) * around;
            registers += cells * (stencil->fields[f].dtype.bits > 32 ? 2 : 1);
        }
    }
    return registers;
}

/* At most what team.hpp takes. */
static int64_t shared_tile_bytes(const hl_job *job, const hl_plan *plan) {
    const hiplet_stencil *stencil = job->stencil;
    int64_t cell_bytes = 0;
    for (int f = 0; f < stencil->field_count; f++) {
        int shared = 0;
        for (int stage = 0; stage < stencil->stages; stage++) {
            const hl_reach *r = &job->analysis.reach[stage][f];
            shared |=
                r->below[HL_ROWS] | r->above[HL_ROWS] | r->below[HL_LANES] | r->above[HL_LANES];
        }
        if (shared) cell_bytes += hl_dtype_bytes(stencil->fields[f].dtype);
    }
    return cell_bytes * plan->width * (HL_BAND_LANES + 1) *
           (2 * plan->thread_rows * plan->rows + 3 * stencil->radius);
}

/* The registers that a thread has for its windows, if its processor is to hold a strip's usual
 * number of blocks, or with `deep` the smaller number. */
static int64_t window_budget(const hl_job *job, const hl_plan *plan, bool deep) {
    const hl_chip *chip = &job->chip;
    const int blocks = deep ? HL_TUNED(chip, deep_strip_blocks) : HL_TUNED(chip, strip_blocks);
    return hl_percent_of(
        hl_min(chip->registers / (blocks * hl_strip_threads(plan)), MOST_THREAD_REGISTERS),
        deep ? HL_TUNED(chip, deep_strip_window_percent) : HL_TUNED(chip, strip_window_percent));
}

/* Where float64 is slow, a few levels already make a strip wait for arithmetic, not for memory. */
static int most_levels(const hl_job *job) {
    const int most = HL_TUNED(&job->chip, strip_most_levels);
    for (int f = 0; f < job->stencil->field_count; f++)
        if (hl_same_dtype(job->stencil->fields[f].dtype, HL_DTYPE(FLOAT, 64)))
            return (int)hl_min(most, hl_max(8 * most / job->chip.float64_ratio, 2));
    return most;
}

static bool strip_pays(const hl_job *job, const hl_plan *plan) {
    const hl_analysis *analysis = &job->analysis;
    const int64_t steps = plan->steps;
    const int64_t overlap = hl_round_up(steps * analysis->below[HL_LANES], plan->width) +
                            hl_round_up(steps * analysis->above[HL_LANES], plan->width);
    if (steps * analysis->reads > MOST_STRIP_READS || overlap > 32 * plan->width / 4 ||
        steps * analysis->above[HL_PLANES] >
            hl_min(job->a.shape[HL_PLANES], 31 - job->stencil->radius))
        return false;
    if (plan->ndim < 3)
        return steps * window_registers(job, plan) <= window_budget(job, plan, steps == DEEP_STEPS);
    return steps * window_registers(job, plan) <= window_budget(job, plan, true) &&
           steps * span(analysis, HL_ROWS) <= plan->thread_rows * plan->rows / 5 &&
           shared_tile_bytes(job, plan) <= HL_TUNED(&job->chip, strip_shared_kib) << 10;
}

static int capped(const hl_job *job, int steps) {
    return job->most_fused ? (int)hl_min(steps, job->most_fused) : steps;
}

/* Each number of steps is a kernel to compile. One that divides the run is worth being a little
 * shallower; a remainder goes in powers of two. */
static int within(int steps, int64_t left) {
    if (left % steps && steps >= 10 && left % (steps - 2) == 0) return steps - 2;
    return left >= steps ? steps : 1 << (63 - __builtin_clzll((uint64_t)left));
}

static bool plan_strip(const hl_job *job, hl_plan *plan, int64_t left) {
    const hiplet_stencil *stencil = job->stencil;
    if (stencil->radius > LARGEST_STRIP_RADIUS || job->most_fused == 1) return false;
    for (int axis = 0; axis < 3; axis++)
        if (span(&job->analysis, axis) && job->a.shape[axis] <= stencil->radius) return false;

    plan->method = HL_STRIP;
    plan->width = plan->ndim == 3 ? 2 : 4;
    plan->thread_rows = plan->ndim == 3 ? BAND_THREAD_ROWS : 1;
    plan->planes = 1;
    plan->prefetch_planes = (int[]){1, 3, 2}[plan->ndim - 1];
    for (plan->rows = plan->ndim == 3 ? 4 : 1; plan->rows; plan->rows /= 2)
        for (plan->steps = (int)hl_max(most_levels(job) / stencil->stages, 1);
             plan->steps * stencil->stages > 1; plan->steps--)
            if (strip_pays(job, plan) && (plan->steps < 4 || plan->steps % 2 == 0)) {
                plan->steps = within(capped(job, plan->steps), left);
                plan->resident = plan->ndim == 3 || plan->steps * window_registers(job, plan) >
                                                        window_budget(job, plan, false)
                                     ? HL_TUNED(&job->chip, deep_strip_blocks)
                                     : HL_TUNED(&job->chip, strip_blocks);
                return plan->steps * stencil->stages > 1;
            }
    return false;
}

/* Short segments even out the processors' shares, but each begins with 2 * reach idle planes. */
hl_leaps hl_plan_leaps(const hl_job *job, int reach) {
    const hl_i64 *extent = job->a.extent;
    const int64_t processors = job->call->device->info.processors;
    hl_leaps best = {hl_divide_up(extent[1], HL_LEAP_ROWS - 2 * reach),
                     hl_divide_up(extent[2], (HL_LEAP_LANES - 2) * HL_LEAP_WIDTH), 0, INT64_MAX};
    for (int segments = 1; segments <= MOST_LEAP_SEGMENTS; segments++) {
        const int64_t segment = hl_divide_up(extent[0], segments),
                      planes = hl_divide_up(segments * best.down * best.across, processors) *
                               (segment + 2 * reach);
        if (planes < best.planes) best.segment = segment, best.planes = planes;
    }
    return best;
}

static bool leaps_pay(const hl_job *job, int reach) {
    const hl_step_args *a = &job->a;
    for (int axis = 0; axis < 3; axis++)
        if (a->origin[axis] || a->extent[axis] != a->shape[axis] ||
            a->shape[axis] > MOST_LEAP_EXTENT)
            return false;
    if (!job->call) return true; /* there is no grid yet */
    const hl_leaps leaps = hl_plan_leaps(job, reach);
    return job->call->device->shared_bytes >= HL_LEAP_BYTES &&
           leaps.down * leaps.across <= MOST_LEAP_TILES &&
           a->extent[0] * a->extent[1] * a->extent[2] >=
               HL_TUNED(&job->chip, leapfrog_cells_per_plane) * leaps.planes *
                   job->call->device->info.processors;
}

static bool all_on(const hl_point *points, int64_t count, int field) {
    for (int64_t i = 0; i < count; i++)
        if (points[i].field != field) return false;
    return true;
}

/* What leapfrog.hpp can do. Its shared memory has room for one field besides the two. */
static bool is_leapfrog(const hl_job *job) {
    const hiplet_stencil *stencil = job->stencil;
    const hl_analysis *analysis = &job->analysis;
    if (job->base.ndim != 3 || analysis->follower < 0 || stencil->field_count > 3 ||
        analysis->reads > LIGHT_READS || job->source_count > MOST_LEAP_SOURCES)
        return false;
    for (int axis = 0; axis < 3; axis++)
        if (job->base.boundary[axis][0] != HL_CONSTANT ||
            job->base.boundary[axis][1] != HL_CONSTANT)
            return false;
    for (int f = 0; f < stencil->field_count; f++) {
        const hl_reach *r = &analysis->reach[0][f], own_cell = {.assigned = r->assigned};
        if (stencil->fields[f].dtype.bits != 32 || r->sideways || r->sideways_below ||
            (f != analysis->leader && memcmp(r, &own_cell, sizeof *r) != 0))
            return false;
    }
    return all_on(job->sources, job->source_count, analysis->leader) &&
           all_on(job->probes, job->probe_count, analysis->leader);
}

static bool plan_leapfrog(const hl_job *job, hl_plan *plan, int64_t left, uintptr_t addresses) {
    int reach = 0;
    for (int axis = 0; axis < 3; axis++)
        reach = (int)hl_max(reach, hl_max(job->analysis.below[axis], job->analysis.above[axis]));
    if (left < 2 || job->most_fused == 1 || reach != LEAP_REACH || addresses % 16 ||
        job->a.extent[HL_LANES] % HL_LEAP_WIDTH || !is_leapfrog(job) || !leaps_pay(job, reach))
        return false;
    *plan = job->base;
    plan->method = HL_LEAPFROG;
    plan->steps = 2;
    plan->leap_reach = reach;
    plan->width = HL_LEAP_WIDTH;
    return true;
}

/* A tile's kernel takes any number of steps up to its plan's. */
static bool plan_tile(const hl_job *job, hl_plan *plan) {
    static const int deepest[] = {64, 16, 3}, widest[] = {2048, 512, 256};
    const hl_analysis *analysis = &job->analysis;
    const int64_t reach = hl_max(hl_max(span(analysis, 0), span(analysis, 1)), span(analysis, 2));
    if (reach > (int64_t)2 * LARGEST_TILE_REACH) return false;
    int64_t cell_bytes = 0, narrowest = INT64_MAX;
    for (int f = 0; f < job->stencil->field_count; f++) {
        const int64_t bytes = hl_dtype_bytes(job->stencil->fields[f].dtype);
        cell_bytes += bytes * (1 + analysis->changes[f]);
        narrowest = hl_min(narrowest, bytes);
    }

    plan->method = HL_TILE;
    plan->steps = capped(job, (int)hl_max((int64_t)2 * deepest[plan->ndim - 1] /
                                              hl_max(reach, (int64_t)2 * job->stencil->stages),
                                          1));
    plan->width = widest[plan->ndim - 1];
    plan->line_cells = (int)(CACHE_LINE / narrowest);
    plan->rows = plan->ndim == 3 ? 16 : 1;
    const int64_t planes =
        (HL_TUNED(&job->chip, cpu_tile_kib) << 10) / cell_bytes / plan->width / plan->rows -
        (int64_t)deepest[plan->ndim - 1] * 2;
    plan->planes =
        plan->ndim == 1 ? 1 : (int)hl_min(hl_max(planes, plan->ndim == 3 ? 16 : 48), 128);
    return true;
}

static void plan_direct(const hl_job *job, hl_plan *plan) {
    const int first_axis = hl_kernel_axis(plan->ndim, 0);
    const int64_t origin = job->a.origin[first_axis];
    const bool seam = origin < 0 || origin + job->a.extent[first_axis] > job->a.shape[first_axis];
    const bool light = job->analysis.reads <= LIGHT_READS * job->stencil->stages && !seam;
    plan->method = HL_DIRECT;
    plan->steps = 1;
    plan->width = light ? 4 : 1;
    const int depth = span(&job->analysis, HL_PLANES);
    const bool column = light && plan->ndim == 3 && depth > 2 && depth <= 2 * LARGEST_STRIP_RADIUS;
    /* Past the table, each read repeats the boundary's code, which is slow to compile. */
    plan->planes = light && plan->ndim > 1 && !column && depth <= HL_DIRECT_TABLE ? 4 : 1;
    plan->rows = plan->ndim == 3 ? 8 : 1;
    plan->column_planes = column ? HL_TUNED(&job->chip, direct_column_planes) : 1;
    plan->resident = 2;
}

hl_plan hl_plan_steps(const hl_job *job, int64_t steps, uintptr_t addresses) {
    hl_plan plan = job->base;
    if (!(job->chip.family == HL_CPU
              ? plan_tile(job, &plan)
              : plan_strip(job, &plan, steps) || plan_leapfrog(job, &plan, steps, addresses)))
        plan_direct(job, &plan);
    plan.aligned =
        plan.method != HL_TILE && addresses % 16 == 0 && job->a.extent[HL_LANES] % plan.width == 0;
    return plan;
}

hl_plan hl_plan_patches(const hl_job *job, int steps) {
    static const int sizes[][3] = {{1, 1, 256}, {16, 1, 32}, {8, 8, 16}};
    hl_plan plan = job->base;
    plan.method = HL_TILE;
    plan.steps = steps;
    plan.planes = sizes[plan.ndim - 1][0];
    plan.rows = sizes[plan.ndim - 1][1];
    plan.width = sizes[plan.ndim - 1][2];
    plan.line_cells = 1;
    return plan;
}
