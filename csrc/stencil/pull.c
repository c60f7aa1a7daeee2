/* Running an adjoint backwards through a history. */
#include "stencil/adjoint_args.h"
#include "stencil/history.h"
#include "stencil/points.h"
#include "stencil/reads.h"
#include "stencil/reductions.h"
#include "stencil/setting.h"
#include "stencil/tapes.h"
#include "stencil/variant.h"

_Static_assert((int)HL_SEEDED_COMPONENTS == HL_COMPONENTS, "the kernel's name for it");

/* The grid, the parameters and the fields that never changed are the run's. */
static hiplet_status inherit(hl_job *job, const hiplet_history *history,
                             const hiplet_run_options *options, hl_setting *setting) {
    const hl_job *run = &history->job;
    const hl_setting *before = run->setting;
    int64_t shape[4] = {run->members};
    for (int i = 0; i < before->ndim; i++)
        shape[before->is_batch + i] = run->a.head.shape[hl_kernel_axis(before->ndim, i)];
    HL_TRY(hl_take_grid(job, options, before->is_batch + before->ndim, shape, setting));
    job->a.head.step = job->a.head.first_step = run->a.head.first_step;
    job->a.head.seed = run->a.head.seed;
    setting->by_step = before->by_step;
    setting->by_member = before->by_member;
    setting->in_memory = before->in_memory;
    setting->uses_tapes = job->stencil->tape_count > 0;
    for (int i = 0; i < job->stencil->param_count; i++)
        job->a.words[hl_param_word(job->stencil, i)] = run->a.words[hl_param_word(run->stencil, i)];
    for (int f = 0; f < job->stencil->field_count; f++) {
        const int shared = hl_shared_field(job->stencil, f), same = hl_namesake(job->stencil, f);
        if (shared >= 0) setting->lacks[f] = before->lacks[shared];
        if (same >= 0) job->tap_faces[f] = before->boundary[same];
    }
    return HIPLET_OK;
}

static bool is_own(const hiplet_stencil *adjoint, int f) {
    return !adjoint->fields[f].is_scratch && hl_shared_field(adjoint, f) < 0;
}

/* A whole field, in dense memory at `cells`. */
static hiplet_view field_view(const hl_job *job, int f, void *cells) {
    const hl_variable *field = &job->stencil->fields[f];
    const int lead = hl_leading_axes(job->setting, field), ndim = job->setting->ndim;
    int64_t shape[5] = {job->setting->is_batch ? job->members : field->count, field->count};
    for (int i = 0; i < ndim; i++) shape[lead + i] = job->a.head.shape[hl_kernel_axis(ndim, i)];
    hiplet_view view = {0};
    hl_dense_view(field->dtype, lead + ndim, shape, &view);
    view.data = cells;
    view.device = job->stencil->context->device->info.location;
    return view;
}

static hiplet_status check_view(const hl_job *job, int f, const hiplet_view *view, bool is_out) {
    const hl_variable *field = &job->stencil->fields[f];
    if (!view->data) return HIPLET_OK;
    HL_TRY((is_out ? hl_check_result : hl_check_operand)(job->stencil->context, view, field->name,
                                                         field->dtype, -1));
    const hiplet_view whole = field_view(job, f, NULL);
    bool fits = view->ndim == whole.ndim;
    for (int axis = 0; axis < whole.ndim && fits; axis++)
        fits = view->shape[axis] == whole.shape[axis] || view->shape[axis] == 1;
    HL_CHECK(fits, "the gradient of %s has shape %s, but the run's grid makes that %s", field->name,
             hl_shape_name(view->ndim, view->shape).text,
             hl_shape_name(whole.ndim, whole.shape).text);
    HL_CHECK_TYPE(!is_out || hl_same_shape(view, &whole) || field->dtype.code == HIPLET_FLOAT,
                  "%s can't be summed, as it holds no floats", field->name);
    return HIPLET_OK;
}

static void *load_field(const hl_job *job, int f, const hiplet_view *in) {
    hl_call *call = job->call;
    hiplet_view corner = field_view(job, f, hl_scratch_bytes(call, hl_field_bytes(job, f)));
    if (in->data && hl_same_shape(in, &corner)) {
        hl_read_view(call, in, corner.data, false);
        return corner.data;
    }
    hl_fill(call, corner.data, 0, hl_field_bytes(job, f));
    if (!in->data) return corner.data;
    memcpy(corner.shape, in->shape, (size_t)in->ndim * sizeof *in->shape);
    hl_write_view(call, hl_input(call, in), &corner, false);
    return corner.data;
}

/* Sums the axes along which `out` has a length of 1, from the last, a few terms in each pass. */
static void store_field(const hl_job *job, int f, const void *cells, const hiplet_view *out) {
    hl_call *call = job->call;
    hiplet_view left = field_view(job, f, NULL);
    hl_sum_args a = {.to = (void *)cells, .to_bytes = (int)hl_dtype_bytes(left.dtype), .inner = 1};
    for (int axis = left.ndim - 1; axis >= 0; a.inner *= left.shape[axis--])
        while (left.shape[axis] != out->shape[axis]) {
            a.from = a.to, a.from_bytes = a.to_bytes, a.length = left.shape[axis];
            left.shape[axis] = a.sums = hl_divide_up(a.length, HL_SUM_TERMS);
            a.count = hl_count(&left);
            a.to_bytes = hl_same_shape(&left, out) ? (int)hl_dtype_bytes(left.dtype) : 8;
            a.to = hl_scratch_bytes(call, a.count * a.to_bytes);
            hl_launch_over(call, "stencil/adjoint.hip", "sum_axis", a.count, &a);
        }
    hl_write_view(call, a.to, out, false);
}

/* Each step of the adjoint ends with the points of the step before. So the last's come first. */
static void apply_last_points(const hl_stepper *stepper) {
    const hl_job *job = stepper->job;
    const hl_step_args *head = &job->a.head;
    if (!head->point_count || !job->steps) return;
    hl_last_points_args a = {head->points, head->point_count, job->steps - 1,
                             head->shape[0] * head->shape[1] * head->shape[2]};
    for (int c = 0; c < job->stencil->components; c++) {
        a.components[c] = (void *)stepper->buffers.now[c];
        a.siblings[c] = (unsigned char)hl_field_of(job->stencil, c)->count;
        a.bytes[c] = (unsigned char)hl_cell_bytes(job, c);
    }
    hl_launch_over(job->call, "stencil/adjoint.hip", "apply_last_points", a.count, &a);
}

static hiplet_status check_pull(hl_job *job, const hiplet_history *history, const hiplet_view *in,
                                const hiplet_view *out, const hiplet_run_options *options) {
    const hiplet_stencil *adjoint = job->stencil;
    hl_setting setting;
    HL_TRY(inherit(job, history, options, &setting));
    for (int i = 0; i < options->reduction_count && options->reductions; i++) {
        const hiplet_reduction *one = &options->reductions[i];
        HL_CHECK(one->every == 1 && !one->stop_below && one->feeds == -1,
                 "an adjoint's reduction is of every step, and neither stops it nor feeds it");
    }
    HL_TRY(hl_check_reductions(job, options, &setting));
    HL_TRY(hl_check_points(job, options, setting.ndim, &setting.has_points));
    HL_TRY(hl_choose_variant(job, &setting, &job->stencil->variants));
    for (int f = 0; f < adjoint->field_count; f++) {
        HL_CHECK_TYPE(!hl_has_bit(setting.has_points, f) ||
                          (is_own(adjoint, f) && adjoint->fields[f].dtype.code == HIPLET_FLOAT),
                      "an adjoint's points must be on its own floats, which %s is not",
                      adjoint->fields[f].name);
        if (!is_own(adjoint, f)) continue;
        HL_TRY(check_view(job, f, &in[f], false));
        HL_TRY(check_view(job, f, &out[f], true));
    }
    return HIPLET_OK;
}

static hiplet_status pull(hl_job *job, hiplet_history *history, const hiplet_view *in,
                          const hiplet_view *out, const hiplet_run_options *options) {
    hl_call *call = job->call;
    const hiplet_stencil *adjoint = job->stencil;
    const hl_schedule *schedule = &history->schedule;
    hl_pending_probes *pending = NULL;
    hl_box box = {0};
    HL_TRY(check_pull(job, history, in, out, options));
    HL_TRY(hl_place_points(job, options, &pending));
    for (int f = 0; f < adjoint->field_count; f++) {
        const int shared = hl_shared_field(adjoint, f);
        if (shared >= 0) box.in[f] = history->constants[shared];
        if (is_own(adjoint, f)) box.in[f] = box.out[f] = load_field(job, f, &in[f]);
    }
    hl_expect_bad_reads(job);
    HL_TRY(call->status);

    hl_stepper stepper;
    hl_consider_fixing(job);
    hl_begin_stepping(&stepper, job, &box, job->steps, true);
    hl_reductions *reductions = hl_begin_reductions(&stepper, options);
    apply_last_points(&stepper);
    for (int64_t stretch = schedule->stretches - 1; stretch >= 0 && !call->status; stretch--) {
        const int64_t before = hl_stretch_start(schedule, stretch);
        hl_retrace(history, call, stretch);
        hl_load_tapes(job, history->tapes, job->a.head.first_step + before);
        HL_TRY(hl_step_and_reduce(&stepper, reductions,
                                  hl_stretch_start(schedule, stretch + 1) - before));
    }
    hl_end_stepping(&stepper);
    hl_finish_probes(call, pending, job->steps);
    HL_TRY(hl_check_reads(job));
    for (int f = 0; f < adjoint->field_count; f++)
        if (is_own(adjoint, f) && out[f].data) store_field(job, f, box.out[f], &out[f]);
    return call->status;
}

hiplet_status hiplet_history_pull(hiplet_history *history, const hiplet_view *in,
                                  const hiplet_view *out, const hiplet_run_options *given) {
    HL_REQUIRE(history);
    HL_REQUIRE(in);
    HL_REQUIRE(out);
    hl_call call;
    hl_job job;
    hiplet_run_options options;
    hl_begin_job(&job, history->adjoint, NULL, history->schedule.steps);
    HL_TRY(hl_take_run_options(&job, given, &options));
    HL_CHECK(!options.grid_length && !options.first_step,
             "a pull has the grid and the steps of its history, and so no slab or first_step");
    HL_TRY(hl_begin(history->context, job.call = &call));
    options.batch = history->job.setting->is_batch;
    return hl_end(&call, pull(&job, history, in, out, &options));
}
