/* A run: check its arguments, then step the grid whole or stream it. */
#include "stencil/run.h"

#include "stencil/reads.h"
#include "stencil/reductions.h"
#include "stencil/setting.h"
#include "stencil/stream.h"
#include "stencil/tuner.h"
#include "stencil/variant.h"

/* Below this, asking the driver what is free would cost more than the run. */
enum { SURELY_FITS = 64 << 20 };

/* The limit to stream under, or -1 if the grids should be stepped whole. */
static int64_t streaming_limit(const hl_job *job, const hiplet_view *in, const hiplet_view *out,
                               int64_t limit) {
    const hiplet_stencil *stencil = job->stencil;
    int64_t needed = 0;
    for (int f = 0; f < stencil->field_count; f++) {
        const hl_variable *field = &stencil->fields[f];
        if (!field->is_scratch && (in[f].device.type != HIPLET_HOST ||
                                   (out[f].data && out[f].device.type != HIPLET_HOST)))
            return -1;
        needed += hl_field_bytes(job, f) * (1 + hl_is_assigned(stencil, field));
    }
    if (limit < 0)
        limit = needed < SURELY_FITS ? needed : hl_pool_available(job->call->context) / 10 * 9;
    return needed > limit ? limit : -1;
}

/* An input that had to be staged is ours to overwrite, and so serves as the spare copy. */
static hiplet_status step_whole(hl_job *job, const hiplet_view *in, const hiplet_view *out,
                                const hiplet_run_options *options) {
    const hiplet_stencil *stencil = job->stencil;
    hl_box box = {0};
    for (int f = 0; f < stencil->field_count; f++)
        if (!stencil->fields[f].is_scratch) box.in[f] = hl_input(job->call, &in[f]);
    for (int f = 0; f < stencil->field_count; f++) {
        if (stencil->fields[f].is_scratch) continue;
        if (out[f].data) box.out[f] = hl_output_over(job->call, &out[f], box.in[f]);
        if (box.in[f] != hl_data(&in[f])) box.spare[f] = (void *)box.in[f];
    }
    HL_TRY(job->call->status);
    hl_stepper stepper;
    hl_consider_fixing(job);
    hl_begin_stepping(&stepper, job, &box, job->steps, !hl_is_queued(job->call));
    HL_TRY(hl_step_and_reduce(&stepper, hl_begin_reductions(&stepper, options), job->steps));
    hl_end_stepping(&stepper);
    return job->call->status;
}

hiplet_status hl_take_run(hl_job *job, const hiplet_view *in, const hiplet_view *out,
                          const hiplet_run_options *options, hl_run *run) {
    hl_call *call = job->call;
    *run = (hl_run){hl_host_scratch(call, job->stencil->field_count * (int64_t)sizeof *in)};
    hl_setting setting;
    HL_TRY(call->status);
    HL_CHECK(!job->stencil->forward, "an adjoint runs only in hiplet_history_pull");
    HL_CHECK(!call->capture || !job->stencil->draws,
             "a rule that uses rng can't be captured in a graph, as every replay would draw the "
             "same numbers");
    HL_TRY(hl_take_fields(job, options, in, out, run->inputs, &setting));
    HL_TRY(hl_check_reductions(job, options, &setting));
    HL_TRY(hl_take_params(job, options, &setting));
    HL_TRY(hl_check_points(job, options, setting.ndim, &setting.has_points));
    HL_TRY(hl_choose_variant(job, &setting, &job->stencil->variants));
    HL_TRY(hl_place_points(job, options, &run->pending));
    if (options->steps_taken) *options->steps_taken = job->steps;
    return HIPLET_OK;
}

static hiplet_status run(hl_job *job, const hiplet_view *in, const hiplet_view *out,
                         const hiplet_run_options *options) {
    hl_run taken;
    HL_TRY(hl_take_run(job, in, out, options, &taken));
    if (!hl_has_cells(job)) {
        HL_CHECK(!options->reduction_count, "a grid with no cells can't be reduced");
        return HIPLET_OK;
    }

    hl_expect_bad_reads(job);
    const hiplet_view *inputs = taken.inputs;
    const int64_t limit =
        options->grid_length ? -1 : streaming_limit(job, inputs, out, options->memory_limit);
    HL_TRY(limit < 0 ? step_whole(job, inputs, out, options)
                     : hl_stream(job, inputs, out, options, limit));
    const int64_t steps_taken = limit < 0 ? job->a.head.step - options->first_step : job->steps;
    hl_finish_probes(job->call, taken.pending, steps_taken);
    if (options->steps_taken) *options->steps_taken = steps_taken;
    if (options->used) {
        int64_t interval = job->steps;
        for (int i = 0; i < options->reduction_count; i++)
            interval = hl_min(interval, options->reductions[i].every);
        HL_TRY(hl_report_plan(job, interval, options->used));
    }
    return hl_check_reads(job);
}

hiplet_status hiplet_stencil_run(hiplet_stencil *stencil, const hiplet_view *in,
                                 const hiplet_view *out, int64_t steps,
                                 const hiplet_run_options *given) {
    HL_REQUIRE(stencil);
    HL_REQUIRE(in);
    HL_REQUIRE(out);
    hl_call call;
    hl_job job;
    hiplet_run_options options;
    hl_begin_job(&job, stencil, NULL, steps);
    HL_TRY(hl_take_run_options(&job, given, &options));
    HL_TRY(hl_begin_queued(stencil->context, job.call = &call, "a stencil's run"));
    return hl_end(&call, run(&job, in, out, &options));
}
