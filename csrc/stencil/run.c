/* A run: check its arguments, then step the grid whole or stream it. */
#include "stencil/stencil.h"

#include <stdlib.h>
#include <string.h>

static const hiplet_run_options defaults = {sizeof defaults, .memory_limit = -1};

/* What the random streams' counter has room for. */
static const int64_t MAX_STEP = INT64_C(1) << 37;

/* Below this, asking the driver what is free would cost more than the run. */
enum { SURELY_FITS = 64 << 20 };

/* Steps, and cells along each axis, for planning a run that has no grid yet. */
enum { LONG = 1 << 20 };

void hiplet_run_defaults(hiplet_run_options *options, size_t size) {
    hl_give_defaults(options, size, &defaults, sizeof defaults);
}

static hiplet_status take_options(hl_job *job, int ndim, const hiplet_run_options *given,
                                  hiplet_run_options *options) {
    *options = defaults;
    HL_TRY(hl_take_options(options, sizeof *options, given));
    HL_CHECK(ndim >= 1 && ndim <= 3, "a grid has 1 to 3 dimensions, not %d", ndim);
    HL_CHECK(options->most_fused >= 0, "most_fused can't be negative");
    job->most_fused = options->most_fused;
    job->base.ndim = ndim;
    for (int axis = 0; axis < ndim; axis++)
        for (int side = 0; side < 2; side++) {
            const int mode = options->boundary[axis][side];
            HL_CHECK(mode >= HIPLET_CONSTANT && mode <= HIPLET_MIRROR,
                     "there is no boundary mode %d", mode);
            job->base.boundary[hl_kernel_axis(ndim, axis)][side] = mode;
        }
    return hl_analyse(job->stencil, &job->base, &job->analysis);
}

static hiplet_status check_fields(const hl_job *job, const hiplet_view *in,
                                  const hiplet_view *out) {
    const hiplet_stencil *stencil = job->stencil;
    for (int f = 0; f < stencil->field_count; f++) {
        const hl_variable *field = &stencil->fields[f];
        const bool written = job->analysis.changes[f] || out[f].data;
        HL_TRY(hl_check_operand(stencil->context, &in[f], field->name, field->dtype, -1));
        if (written) HL_TRY(hl_check_result(stencil->context, &out[f], "out", field->dtype, -1));
        const hiplet_view *odd = !hl_same_shape(&in[f], in)               ? &in[f]
                                 : written && !hl_same_shape(&out[f], in) ? &out[f]
                                                                          : NULL;
        HL_CHECK(!odd, "%s%s has shape %s, but %s has %s", odd == &in[f] ? "" : "the output for ",
                 field->name, hl_shape_name(odd->ndim, odd->shape).text, stencil->fields->name,
                 hl_shape_name(in->ndim, in->shape).text);
        for (int g = 0; g < f && out[f].data; g++)
            HL_CHECK(!hl_count(in) || hl_data(&out[f]) != hl_data(&out[g]),
                     "%s and %s have the same output", stencil->fields[g].name, field->name);
    }
    return HIPLET_OK;
}

static hiplet_status take_params(hl_job *job, const hiplet_view *params) {
    const hiplet_stencil *stencil = job->stencil;
    HL_CHECK(params || !stencil->param_count, "the parameter %s is missing", stencil->params->name);
    for (int i = 0; i < stencil->param_count; i++) {
        const hl_variable *param = &stencil->params[i];
        const hiplet_view *given = &params[i];
        HL_TRY(hl_check_operand(stencil->context, given, param->name, param->dtype, -1));
        HL_CHECK(!given->ndim || (given->ndim == 1 && given->shape[0] == job->steps),
                 "%s must be one value, or one for each of the %" PRId64 " steps, but has shape %s",
                 param->name, job->steps, hl_shape_name(given->ndim, given->shape).text);
        if (given->ndim) {
            job->base.varying |= UINT64_C(1) << i;
            job->a.params[i] = (uintptr_t)hl_input(job->call, given);
        } else if (given->device.type == HIPLET_HOST) {
            memcpy(&job->a.params[i], hl_data(given), (size_t)hl_bytes_of(given));
        } else {
            HL_TRY(hl_download(job->call, &job->a.params[i], hl_data(given), hl_bytes_of(given)));
        }
    }
    return job->call->status;
}

/* The limit to stream under, or -1 if the grids should be stepped whole. */
static int64_t streaming_limit(const hl_job *job, const hiplet_view *in, const hiplet_view *out,
                               int64_t limit) {
    int64_t needed = 0;
    for (int f = 0; f < job->stencil->field_count; f++) {
        if (in[f].device.type != HIPLET_HOST || (out[f].data && out[f].device.type != HIPLET_HOST))
            return -1;
        needed += hl_bytes_of(&in[f]) * (1 + job->analysis.changes[f]);
    }
    if (limit < 0)
        limit = needed < SURELY_FITS ? needed : hl_pool_available(job->call->context) / 10 * 9;
    return needed > limit ? limit : -1;
}

/* An input that had to be staged is ours to overwrite, and so serves as the spare copy. */
static void step_whole(hl_job *job, const hiplet_view *in, const hiplet_view *out) {
    const int count = job->stencil->field_count;
    hl_box box = {.owned = {0, in->shape[0]}};
    for (int f = 0; f < count; f++) box.in[f] = hl_input(job->call, &in[f]);
    for (int f = 0; f < count; f++) {
        if (out[f].data) box.out[f] = hl_output_over(job->call, &out[f], box.in[f]);
        if (box.in[f] != hl_data(&in[f])) box.spare[f] = (void *)box.in[f];
    }
    hl_step_box(job, &box, job->steps, true);
}

static hiplet_status check_reads(const hl_job *job) {
    HL_TRY(hl_wait(job->call));
    const hl_bad_read bad_read = *job->a.bad_read;
    int64_t offset[3];
    for (int axis = 0; axis < job->base.ndim; axis++)
        offset[axis] = bad_read.offset[hl_kernel_axis(job->base.ndim, axis)];
    HL_CHECK(!bad_read.happened, "the rule reads %s at offset %s, which is beyond its radius of %d",
             job->stencil->fields[bad_read.field].name, hl_shape_name(job->base.ndim, offset).text,
             job->stencil->radius);
    return HIPLET_OK;
}

/* Gives `grid` the shape of the whole, of which `in` may be a slab. */
static hiplet_status place_slab(hl_job *job, const hiplet_view *in,
                                const hiplet_run_options *options, hiplet_view *grid) {
    const int64_t origin = options->slab_origin, length = options->grid_length;
    const int32_t *faces = options->boundary[0];
    int64_t shape[] = {length ? length : in->shape[0], in->shape[1], in->shape[2]};
    HL_TRY(hl_dense_view(in->dtype, in->ndim, shape, grid));
    HL_CHECK(length || !origin, "a slab_origin needs a grid_length");
    HL_CHECK(origin >= (faces[0] == HIPLET_WRAP ? -HL_MAX_BYTES : 0) && origin <= shape[0] &&
                 (faces[1] == HIPLET_WRAP || origin + in->shape[0] <= shape[0]),
             "a slab of %" PRId64 " planes from plane %" PRId64 " leaves a grid of %" PRId64
             " where it doesn't wrap",
             in->shape[0], origin, length);

    hl_step_args *a = &job->a;
    for (int axis = 0; axis < 3; axis++) a->shape[axis] = a->extent[axis] = 1;
    for (int axis = 0; axis < in->ndim; axis++) {
        a->shape[hl_kernel_axis(in->ndim, axis)] = shape[axis];
        a->extent[hl_kernel_axis(in->ndim, axis)] = in->shape[axis];
    }
    a->origin[hl_kernel_axis(in->ndim, 0)] = origin;
    return HIPLET_OK;
}

static hiplet_status run(hl_job *job, const hiplet_view *in, const hiplet_view *out,
                         const hiplet_run_options *options) {
    hl_step_args *a = &job->a;
    a->step = a->first_step = options->first_step;
    a->seed = options->seed;
    hiplet_view grid;
    HL_TRY(place_slab(job, in, options, &grid));
    for (int f = 0; options->halo_values && f < job->stencil->field_count; f++)
        if (options->halo_values[f])
            memcpy(&a->halo[f], options->halo_values[f], (size_t)hl_dtype_bytes(in[f].dtype));
    HL_TRY(take_params(job, options->params));
    HL_TRY(hl_take_points(job, options, &grid));
    if (!hl_count(in)) return HIPLET_OK;

    /* In host memory, which costs a run nothing unless a rule reads beyond its radius. */
    a->bad_read =
        hl_hold_bytes(job->call, &job->call->scratch, HL_MAPPED_MEMORY, sizeof *a->bad_read);
    HL_TRY(job->call->status);
    *a->bad_read = (hl_bad_read){0};
    const int64_t limit =
        options->grid_length ? -1 : streaming_limit(job, in, out, options->memory_limit);
    if (limit < 0)
        step_whole(job, in, out);
    else
        HL_TRY(hl_stream(job, in, out, limit));
    return check_reads(job);
}

hiplet_status hiplet_stencil_run(hiplet_stencil *stencil, const hiplet_view *in,
                                 const hiplet_view *out, int64_t steps,
                                 const hiplet_run_options *given) {
    HL_REQUIRE(stencil);
    HL_REQUIRE(in);
    HL_REQUIRE(out);
    hl_call call;
    hl_job job = {&call, stencil, stencil->context->device->chip, .steps = steps};
    hiplet_run_options options;
    HL_TRY(take_options(&job, in->ndim, given, &options));
    HL_TRY(check_fields(&job, in, out));
    HL_CHECK(steps >= 0 && options.first_step >= 0 && steps <= MAX_STEP - options.first_step,
             "steps are numbered from 0 to 2^37, which leaves no room for %" PRId64
             " from %" PRId64,
             steps, options.first_step);
    HL_TRY(hl_begin(stencil->context, &call));
    return hl_end(&call, run(&job, in, out, &options));
}

static hl_job long_job(const hiplet_stencil *stencil, hl_chip chip) {
    return (hl_job){NULL, (hiplet_stencil *)stencil, chip,
                    .a = {.extent = {LONG, LONG, LONG}, .shape = {LONG, LONG, LONG}}};
}

hiplet_status hiplet_stencil_describe(const hiplet_stencil *stencil, int ndim,
                                      const hiplet_run_options *given, hiplet_stencil_info *info,
                                      size_t size) {
    HL_REQUIRE(stencil);
    HL_REQUIRE(info);
    hl_job job = long_job(stencil, stencil->context->device->chip);
    hiplet_run_options options;
    HL_TRY(take_options(&job, ndim, given, &options));
    hiplet_stencil_info about = {.fused_steps = hl_plan_steps(&job, LONG, 0).steps};
    for (int axis = 0; axis < ndim; axis++) {
        about.below[axis] = job.analysis.below[hl_kernel_axis(ndim, axis)];
        about.above[axis] = job.analysis.above[hl_kernel_axis(ndim, axis)];
    }
    for (int f = 0; f < stencil->field_count; f++)
        about.assigned |= (uint32_t)job.analysis.changes[f] << f;
    hl_give_struct(info, size, &about, sizeof about);
    return HIPLET_OK;
}

static hiplet_status compile_plan(const hl_job *job, const hl_plan *plan, const char *target,
                                  const char *path) {
    char *text = NULL;
    hiplet_status status = hl_stencil_source(job->stencil, plan, &job->analysis, &text);
    if (!status)
        status = hl_compile_to_file(target, &(hl_source){text, .fma = job->stencil->fma}, path);
    free(text);
    return hl_explain_unknown_name(job->stencil, status);
}

hiplet_status hiplet_stencil_compile(const hiplet_stencil *stencil, const char *target, int ndim,
                                     const hiplet_run_options *given, const char *path) {
    HL_REQUIRE(stencil);
    HL_REQUIRE(target);
    hl_job job = long_job(stencil, hl_chip_of(target));
    hiplet_run_options options;
    HL_TRY(take_options(&job, ndim, given, &options));
    const hl_plan plan = hl_plan_steps(&job, LONG, 0), single = hl_plan_steps(&job, 1, 0);
    const hl_plan patches = hl_plan_patches(&job, plan.steps);
    HL_TRY(compile_plan(&job, &plan, target, path));
    if (plan.method == HL_STRIP && options.source_count + options.probe_count)
        HL_TRY(compile_plan(&job, &patches, target, NULL));
    return compile_plan(&job, &single, target, NULL);
}
