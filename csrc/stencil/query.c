/* What a run would do, without running it. */
#include "stencil/kernels.h"
#include "stencil/points.h"
#include "stencil/setting.h"
#include "stencil/step.h"
#include "stencil/tuner.h"
#include "stencil/variant.h"

enum { TYPICAL_STEPS = 240 };

/* A long run on a large grid, with a variant of its own that the caller forgets. */
static hiplet_status begin_typical_job(hl_job *job, const hiplet_stencil *stencil,
                                       const char *target, int ndim,
                                       const hiplet_run_options *given, bool has_points,
                                       hl_candidate *best) {
    static const int64_t shapes[3][4] = {{4, 1 << 26}, {4, 8192, 8192}, {4, 512, 512, 512}};
    hiplet_run_options options;
    hl_setting setting;
    hl_begin_job(job, stencil, target, TYPICAL_STEPS);
    HL_TRY(hl_take_run_options(job, given, &options));
    HL_CHECK(ndim >= 1 && ndim <= 3, "a grid has 1 to 3 dimensions, not %d", ndim);
    options.slab_origin = options.grid_length = 0;
    HL_TRY(hl_take_grid(job, &options, ndim + !!options.batch, shapes[ndim - 1] + !options.batch,
                        &setting));
    setting.uses_tapes = stencil->tape_count > 0;
    if (has_points && options.sources == NULL && options.probes == NULL)
        setting.has_points = options.source_count || options.probe_count;
    else if (has_points)
        HL_TRY(hl_check_points(job, &options, ndim, &setting.has_points));
    hl_variant *chain = NULL;
    const hiplet_status status = hl_choose_variant(job, &setting, &chain);
    job->variant = chain;
    job->vector = hl_row_vector(job);
    hl_candidate list[HL_MOST_CANDIDATES];
    if (!status && hl_shortlist(job, TYPICAL_STEPS, NULL, list)) *best = *list;
    return status;
}

hiplet_status hiplet_stencil_describe(const hiplet_stencil *stencil, int ndim,
                                      const hiplet_run_options *given, hiplet_stencil_info *info,
                                      size_t size) {
    HL_REQUIRE(stencil);
    HL_REQUIRE(info);
    hl_job job;
    hl_candidate best = {0};
    const hiplet_status status = begin_typical_job(&job, stencil, NULL, ndim, given, false, &best);
    if (!status) {
        hiplet_stencil_info about = {.fused_steps = best.plan.steps, .draws = stencil->draws};
        for (int axis = 0; axis < ndim; axis++) {
            about.below[axis] = job.analysis->below[hl_kernel_axis(ndim, axis)];
            about.above[axis] = job.analysis->above[hl_kernel_axis(ndim, axis)];
        }
        for (int f = 0; f < stencil->field_count; f++)
            about.all_assigned |= (uint64_t)hl_is_assigned(stencil, &stencil->fields[f]) << f;
        about.assigned = (uint32_t)about.all_assigned;
        hl_give_struct(info, size, &about, sizeof about);
    }
    hl_forget_variants(stencil->context, &job.variant);
    return status;
}

hiplet_status hiplet_stencil_compile(const hiplet_stencil *stencil, const char *target, int ndim,
                                     const hiplet_run_options *given, const char *path) {
    HL_REQUIRE(stencil);
    HL_REQUIRE(target);
    hl_job job;
    hl_candidate best = {0};
    hiplet_status status = begin_typical_job(&job, stencil, target, ndim, given, true, &best);
    if (!status && job.pinned) status = hl_take_pinned(&job, TYPICAL_STEPS, &best);
    if (!status) status = hl_compile_plan(&job, &best.plan, path);
    if (!status && !job.pinned) {
        hl_candidate single[HL_MOST_CANDIDATES];
        hl_shortlist(&job, 1, NULL, single);
        status = hl_compile_plan(&job, &single->plan, NULL);
    }
    hl_forget_variants(stencil->context, &job.variant);
    return status;
}

static hiplet_status find_plan(hl_job *job, int ndim, const int64_t *shape,
                               const hiplet_run_options *options, hiplet_plan *plan) {
    hl_setting setting;
    HL_TRY(hl_take_grid(job, options, ndim, shape, &setting));
    for (int axis = 0; axis < ndim; axis++)
        HL_CHECK(shape[axis], "a grid with no cells has no plan");
    HL_TRY(hl_take_params(job, options, &setting));
    HL_TRY(hl_check_points(job, options, setting.ndim, &setting.has_points));
    HL_TRY(hl_choose_variant(job, &setting, &job->stencil->variants));
    job->vector = hl_row_vector(job);
    hl_consider_fixing(job);
    return hl_report_plan(job, job->steps, plan);
}

hiplet_status hiplet_stencil_plan(hiplet_stencil *stencil, int ndim, const int64_t *shape,
                                  int64_t steps, const hiplet_run_options *given, hiplet_plan *plan,
                                  size_t size) {
    HL_REQUIRE(stencil);
    HL_REQUIRE(shape);
    HL_REQUIRE(plan);
    hl_job job;
    hiplet_run_options options;
    hiplet_plan found;
    int previous;
    hl_begin_job(&job, stencil, NULL, steps);
    HL_TRY(hl_take_run_options(&job, given, &options));
    HL_TRY(hl_lock(stencil->context, &previous));
    const hiplet_status status = find_plan(&job, ndim, shape, &options, &found);
    hl_unlock(stencil->context, previous);
    if (!status) hl_give_struct(plan, size, &found, sizeof found);
    return status;
}
