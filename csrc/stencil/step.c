/* Steps a box that is on the device. */
#include "stencil/stencil.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The last teams of a launch leave the device idle for about this share of a segment's time. */
static const double TAIL = 0.5;

enum { PATCH_BLOCKS_PER_PROCESSOR = 2, STRIPS_PER_LAUNCH = 1 << 21 };

/* How much work is queued between two looks at the progress callback. */
static const int64_t CELL_STEPS_PER_REPORT = INT64_C(1) << 35, LAUNCHES_PER_REPORT = 1024;

static void *kernel_for(hl_job *job, const hl_plan *plan, const char *name, int number) {
    hl_call *call = job->call;
    hiplet_stencil *stencil = job->stencil;
    hl_compiled *known = stencil->compiled;
    while (known && memcmp(&known->plan, plan, sizeof *plan) != 0) known = known->next;
    if (!known && !call->status) {
        char *text = NULL;
        hl_note(call, hl_stencil_source(stencil, plan, &job->analysis, &text));
        hl_module *module = hl_module_create(call, &(hl_source){text, .fma = stencil->fma}, NULL);
        free(text);
        hl_explain_unknown_name(stencil, call->status);
        if (module && (known = malloc(sizeof *known))) {
            *known = (hl_compiled){stencil->compiled, *plan, module};
            stencil->compiled = known;
        } else {
            hl_module_retire(call->context, module);
            if (module) hl_note(call, HL_NO_MEMORY());
        }
    }
    char symbol[32];
    snprintf(symbol, sizeof symbol, "hl_%s%d", name, number);
    return known ? hl_module_function(call, known->module, symbol) : NULL;
}

static int64_t cut(hl_step_args *a, int64_t planes, int64_t rows, int64_t cells) {
    a->units[0] = hl_divide_up(a->extent[0], planes);
    a->units[1] = hl_divide_up(a->extent[1], rows);
    a->units[2] = hl_divide_up(a->extent[2], cells);
    return a->units[0] * a->units[1] * a->units[2];
}

static void launch_strips(hl_job *job, const hl_plan *plan) {
    hl_step_args *a = &job->a;
    const int *below = job->analysis.below, *above = job->analysis.above;
    const int threads = hl_strip_threads(plan),
              lanes = plan->ndim == 3 ? HL_BAND_LANES : job->call->device->info.wave_size;
    const int64_t steps = plan->steps, width = plan->width,
                  teams = threads / lanes / plan->thread_rows;
    void *kernel = kernel_for(job, plan, "step", 0);
    const int64_t columns =
        cut(a, a->extent[0],
            (int64_t)plan->thread_rows * plan->rows - steps * (below[HL_ROWS] + above[HL_ROWS]),
            lanes * width - hl_round_up(steps * below[HL_LANES], width) -
                hl_round_up(steps * above[HL_LANES], width));

    /* The first and last segments are short, because they need boundary logic throughout. The
     * others balance the planes spent priming each against the launch's tail. */
    a->margin = hl_max(steps * hl_max(below[HL_PLANES], above[HL_PLANES]), 1);
    const int64_t inner = a->extent[0] - 2 * a->margin,
                  resident = teams * hl_resident_blocks(job->call, kernel, threads, 0);
    const double planes_each = (double)hl_max(inner, 1) * (double)columns / (double)resident;
    const int64_t best = (int64_t)sqrt(planes_each * 2 * (double)a->margin / TAIL) + 1;
    const int64_t segments = hl_divide_up(inner, hl_min(best, INT32_MAX / 2));
    a->segment = inner > 0 ? hl_divide_up(inner, segments) : 0;
    a->units[0] = inner > 0 ? hl_divide_up(inner, a->segment) + 2 : 1;
    const int64_t units = a->units[0] * columns;
    for (int64_t done = 0; done < units; done += STRIPS_PER_LAUNCH) {
        a->first_unit = (hl_u32)done;
        hl_launch(job->call, kernel, hl_divide_up(hl_min(units - done, STRIPS_PER_LAUNCH), teams),
                  threads, 0, a);
    }
}

static void launch_leaps(hl_job *job, const hl_plan *plan) {
    hl_step_args *a = &job->a;
    const hl_leaps leaps = hl_plan_leaps(job, plan->leap_reach);
    a->units[1] = leaps.down;
    a->units[2] = leaps.across;
    a->segment = leaps.segment;
    hl_launch(job->call, kernel_for(job, plan, "step", 0),
              hl_divide_up(a->extent[0], leaps.segment) * leaps.down * leaps.across,
              HL_LEAP_LANES * HL_LEAP_ROWS, HL_LEAP_BYTES, a);
}

static void launch_tiles(hl_job *job, const hl_plan *plan, int steps) {
    hl_call *call = job->call;
    hl_step_args a = job->a;
    a.tile_steps = steps;
    const int64_t all = cut(&a, plan->planes, plan->rows, plan->width),
                  size[] = {plan->planes, plan->rows, plan->width};
    if (!a.tiles) a.tile_count = all;
    int64_t volume = 1;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t levels = plan->steps, line = axis == HL_LANES ? plan->line_cells : 1;
        volume *= hl_round_up(levels * job->analysis.below[axis], line) + size[axis] +
                  hl_round_up(levels * job->analysis.above[axis], line);
    }
    a.tile_bytes = 0;
    for (int f = 0; f < job->stencil->field_count; f++)
        a.tile_bytes += 2 * hl_round_up(volume * hl_dtype_bytes(job->stencil->fields[f].dtype), 64);

    const hl_block *mark = call->scratch;
    const int64_t blocks =
        hl_min(a.tile_count, (int64_t)call->device->info.processors *
                                 (call->device->serial ? 1 : PATCH_BLOCKS_PER_PROCESSOR));
    a.tile_memory = hl_scratch_bytes(call, blocks * a.tile_bytes);
    hl_launch(call, kernel_for(job, plan, "step", 0), blocks, HL_TILE_BLOCK, 0, &a);
    hl_release_scratch(call, mark);
}

/* Each field goes back and forth between two buffers, starting so that it ends in `out` unless
 * the input is one of the two. */
typedef struct buffers {
    const void *now;
    void *next, *later;
} buffers;

/* Between a run's first step and its last, the two fields are in buffers of our own. */
static void swap_follower(hl_job *job, buffers *fields) {
    const int follower = job->analysis.follower, leader = job->analysis.leader;
    job->a.in[leader] = fields[leader].now;
    job->a.in[follower] = job->a.out[leader] = (void *)fields[follower].now;
    job->a.out[follower] = NULL;
    fields[leader].now = job->a.in[follower];
    fields[follower].now = job->a.in[leader];
}

static bool swaps(const hl_job *job, int field) {
    return job->analysis.follower >= 0 &&
           (field == job->analysis.follower || field == job->analysis.leader);
}

static void turn(hl_job *job, buffers *fields, int stage, bool swapping) {
    if (swapping) swap_follower(job, fields);
    for (int f = 0; f < job->stencil->field_count; f++) {
        if (swapping && swaps(job, f)) continue;
        buffers *field = &fields[f];
        job->a.in[f] = field->now;
        job->a.out[f] = (void *)field->now;
        if (stage < 0 ? !job->analysis.changes[f] : !job->analysis.reach[stage][f].assigned)
            continue;
        job->a.out[f] = field->next;
        *field = (buffers){field->next, field->later, field->next};
    }
}

/* `patches` is the plan for the tiles that sources and probes touch. */
static void launch(hl_job *job, const hl_plan *plan, const hl_plan *patches, int steps,
                   buffers *fields, bool swapping) {
    hl_step_args *a = &job->a;
    const bool has_points = a->source_count + a->probe_count > 0;
    if (plan->method == HL_DIRECT) {
        const int64_t units = cut(a, (int64_t)plan->planes * plan->column_planes, plan->rows,
                                  (int64_t)HL_DIRECT_BLOCK / plan->rows * plan->width),
                      blocks = hl_min(
                          units, hl_most_blocks(HL_DIRECT_BLOCK)); /* a block loops over units */
        for (int stage = 0; stage < job->stencil->stages; stage++) {
            turn(job, fields, stage, swapping);
            hl_launch(job->call, kernel_for(job, plan, "step", stage), blocks, HL_DIRECT_BLOCK, 0,
                      a);
        }
        if (swapping) a->out[job->analysis.follower] = (void *)fields[job->analysis.follower].now;
        if (has_points)
            hl_launch(job->call, kernel_for(job, plan, "points", 0), 1, HL_DIRECT_BLOCK, 0, a);
        return;
    }
    turn(job, fields, -1, false);
    if (plan->method == HL_TILE) {
        launch_tiles(job, plan, steps);
        return;
    }
    if (plan->method == HL_LEAPFROG) {
        launch_leaps(job, plan);
        if (has_points)
            hl_launch(job->call, kernel_for(job, plan, "points", 0), 1, HL_DIRECT_BLOCK, 0, a);
        return;
    }
    launch_strips(job, plan);
    if (has_points && a->tile_count) launch_tiles(job, patches, steps);
}

static int64_t count_writes(const hl_job *job, int field, int64_t steps, uintptr_t addresses) {
    int64_t writes = 0, in_a_step = 0;
    for (int stage = 0; stage < job->stencil->stages; stage++)
        in_a_step += job->analysis.reach[stage][field].assigned;
    while (steps && in_a_step) {
        const hl_plan plan = hl_plan_steps(job, steps, addresses);
        const int64_t each = hl_min(plan.steps, steps);
        if (!writes && plan.method == HL_DIRECT && swaps(job, field)) return hl_min(steps, 2);
        writes += steps / each * (plan.method == HL_DIRECT ? in_a_step : 1);
        steps %= each;
    }
    return writes;
}

void hl_step_box(hl_job *job, hl_box *box, int64_t steps, bool report) {
    hl_call *call = job->call;
    hl_step_args *a = &job->a;
    const int count = job->stencil->field_count;
    const int64_t cells = a->extent[0] * a->extent[1] * a->extent[2];
    uintptr_t addresses = 0;
    for (int f = 0; f < count; f++) addresses |= (uintptr_t)box->in[f] | (uintptr_t)box->out[f];

    buffers fields[HL_FIELDS];
    for (int f = 0; f < count; f++) {
        const int64_t writes = count_writes(job, f, steps, addresses);
        const bool in_place = box->in[f] == box->out[f];
        if (writes > !in_place && !box->spare[f])
            box->spare[f] =
                hl_scratch_bytes(call, cells * hl_dtype_bytes(job->stencil->fields[f].dtype));
        const bool out_first = !in_place && (writes % 2 || box->spare[f] == box->in[f]);
        fields[f] = out_first ? (buffers){box->in[f], box->out[f], box->spare[f]}
                              : (buffers){box->in[f], box->spare[f], box->out[f]};
    }

    hl_plan plan = hl_plan_steps(job, hl_max(steps, 1), addresses);
    hl_point *points = NULL;
    hl_place_points(job, box, plan.steps, &points);
    const hl_plan patches = hl_plan_patches(job, plan.steps);
    a->tiles = NULL;
    if (plan.method == HL_STRIP) hl_find_patches(job, &patches, points);

    const bool can_swap = plan.method == HL_DIRECT && job->analysis.follower >= 0;
    const int64_t launches_per_report =
        hl_max(hl_min(CELL_STEPS_PER_REPORT / cells / plan.steps, LAUNCHES_PER_REPORT), 1);
    for (int64_t done = 0, launches = 1; done < steps && !call->status; launches++) {
        if (steps - done < plan.steps) plan = hl_plan_steps(job, steps - done, addresses);
        if (report) hl_progress(call, (double)done / (double)steps);
        const int now = (int)hl_min(plan.steps, steps - done);
        launch(job, &plan, &patches, now, fields, can_swap && done > 0 && done + 1 < steps);
        if (launches % launches_per_report == 0 && report) hl_wait(call);
        a->step += now;
        done += now;
    }
    for (int f = 0; f < count; f++)
        if (box->out[f] && fields[f].now != box->out[f])
            hl_transfer(call, box->out[f], fields[f].now,
                        cells * hl_dtype_bytes(job->stencil->fields[f].dtype), HL_ON_DEVICE);
}
