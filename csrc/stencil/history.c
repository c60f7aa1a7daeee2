/* Recording a run, and taking its steps again. */
#include "stencil/history.h"

#include "stencil/reads.h"
#include "stencil/run.h"
#include "stencil/setting.h"
#include "stencil/step.h"
#include "stencil/tapes.h"
#include "stencil/variant.h"

static bool changes(const hiplet_stencil *stencil, int f) {
    return !stencil->fields[f].is_scratch && hl_is_assigned(stencil, &stencil->fields[f]);
}

/* Takes stretches `first` to `end` - 1 from one set of fields to another, which may be the same. */
static void take_stretches(hiplet_history *self, hl_variant *variant, int64_t first, int64_t end,
                           void *const *from, void *const *to) {
    hl_job *job = &self->job;
    const int64_t before = hl_stretch_start(&self->schedule, first),
                  steps = hl_stretch_start(&self->schedule, end) - before;
    const hl_block *mark = job->call->scratch;
    hl_box box = {0};
    for (int f = 0; f < job->stencil->field_count; f++) {
        box.in[f] = self->constants[f] ? self->constants[f] : from[f];
        box.out[f] = to[f];
    }
    hl_use_variant(job, variant);
    hl_consider_fixing(job);
    job->a.head.step = job->a.head.first_step + before;
    if (variant == self->taping) hl_load_tapes(job, self->tapes, job->a.head.step);
    hl_stepper stepper;
    hl_begin_stepping(&stepper, job, &box, steps, true);
    hl_take_steps(&stepper, steps, 0);
    hl_end_stepping(&stepper);
    hl_release_scratch(job->call, mark);
}

/* From the last checkpoint that is not past it, leaving others on the way. `to` gets its end. */
static void tape_stretch(hiplet_history *self, int64_t stretch, void *const *to) {
    const hl_call *call = self->job.call;
    self->taped = -1;
    while (self->checkpoints[self->checkpoints_held - 1].stretch > stretch)
        self->checkpoints_held--;
    hl_checkpoint *last = &self->checkpoints[self->checkpoints_held - 1];
    for (int spare; (spare = self->schedule.checkpoints - self->checkpoints_held); last++) {
        if (last->stretch == stretch) break;
        last[1].stretch =
            last->stretch + hl_next_checkpoint(stretch + 1 - last->stretch, spare + 1);
        if (last[1].stretch == stretch) break;
        take_stretches(self, self->plain, last->stretch, last[1].stretch, last->fields,
                       last[1].fields);
        if (call->status) return;
        self->checkpoints_held++;
    }
    const bool is_there = last->stretch == stretch;
    if (!is_there) take_stretches(self, self->plain, last->stretch, stretch, last->fields, to);
    take_stretches(self, self->taping, stretch, stretch + 1, is_there ? last->fields : to, to);
    if (!call->status) self->taped = stretch;
}

static void hold_state(hl_job *job, hl_block **chain, void **fields) {
    for (int f = 0; f < job->stencil->field_count; f++)
        if (changes(job->stencil, f))
            fields[f] = hl_hold(job->call, chain, char, hl_field_bytes(job, f));
}

void hl_retrace(hiplet_history *self, hl_call *call, int64_t stretch) {
    if (self->taped == stretch || call->status) return;
    const hl_block *mark = call->scratch;
    void *cells[HL_FIELDS] = {0};
    self->job.call = call;
    hl_expect_bad_reads(&self->job);
    hold_state(&self->job, &call->scratch, cells);
    if (!call->status) tape_stretch(self, stretch, cells);
    hl_release_scratch(call, mark);
}

/* What a pull works in: at most two copies of each field, of both stencils. */
static int64_t working_bytes(const hiplet_history *self) {
    const hl_job *job = &self->job;
    const hl_i64 *shape = job->a.head.shape;
    int64_t bytes = 0;
    for (int f = 0; f < job->stencil->field_count; f++)
        if (!self->constants[f]) bytes += 2 * hl_field_bytes(job, f);
    for (int f = 0; f < self->adjoint->field_count; f++) {
        const hl_variable *field = &self->adjoint->fields[f];
        if (hl_shared_field(self->adjoint, f) < 0)
            bytes += 2 * job->members * shape[0] * shape[1] * shape[2] * field->count *
                     hl_dtype_bytes(field->dtype);
    }
    return bytes;
}

static hiplet_status make_schedule(hiplet_history *self, int64_t limit) {
    const hl_job *job = &self->job;
    int64_t held = 0, state = 0;
    for (const hl_block *block = self->memory; block; block = block->next) held += block->bytes;
    for (int f = 0; f < job->stencil->field_count; f++)
        if (changes(job->stencil, f)) state += hl_field_bytes(job, f);
    const int64_t fixed = held + working_bytes(self), taped = hl_taped_bytes(job),
                  least = fixed + hl_least_schedule_bytes(job->steps, state, taped);
    if (limit < 0) limit = hl_max(held + hl_pool_available(self->context) / 2, least);
    if (limit < least)
        return HL_FAIL(OUT_OF_MEMORY,
                       "this gradient needs at least %" PRId64
                       " bytes, but memory_limit is %" PRId64,
                       least, limit);
    self->schedule = hl_schedule_for(job->steps, state, taped, limit - fixed);
    self->peak_bytes = fixed + self->schedule.checkpoints * state + self->schedule.stretch * taped;
    return HIPLET_OK;
}

/* The caller's arrays may change before a pull. */
static hiplet_status keep_arguments(hiplet_history *self, const hiplet_view *in,
                                    const hiplet_view *out, const hiplet_run_options *options,
                                    hl_run *run) {
    hl_job *job = &self->job;
    hl_call *call = job->call;
    job->copies_inputs = true;
    HL_TRY(hl_take_run(job, in, out, options, run));
    HL_CHECK(hl_has_cells(job), "a grid with no cells has no gradient");
    if (job->pinned && !(job->pinned = self->pinned = strdup(job->pinned))) return HL_NO_MEMORY();
    for (int f = 0; f < job->stencil->field_count; f++)
        if (!job->stencil->fields[f].is_scratch && !changes(job->stencil, f))
            self->constants[f] = hl_job_input(job, &run->inputs[f]);
    hl_setting setting = *job->setting;
    self->plain = job->variant;
    setting.uses_tapes = job->stencil->tape_count > 0;
    HL_TRY(hl_choose_variant(job, &setting, &job->stencil->variants));
    self->taping = job->variant;
    return call->status;
}

static hiplet_status record(hiplet_history *self, const hiplet_view *in, const hiplet_view *out,
                            const hiplet_run_options *options) {
    hl_job *job = &self->job;
    hl_call *call = job->call;
    const hiplet_stencil *stencil = job->stencil;
    const hl_schedule *schedule = &self->schedule;
    hl_run run = {0};
    HL_TRY(keep_arguments(self, in, out, options, &run));
    self->memory = call->scratch;
    call->scratch = NULL;
    HL_TRY(make_schedule(self, options->memory_limit));

    self->checkpoints = calloc((size_t)schedule->checkpoints + 1, sizeof *self->checkpoints);
    if (!self->checkpoints) return HL_NO_MEMORY();
    self->checkpoints_held = 1;
    for (int i = 0; i < schedule->checkpoints; i++)
        hold_state(job, &self->memory, self->checkpoints[i].fields);
    for (int i = 0; i < stencil->tape_count; i++)
        self->tapes[i] =
            hl_hold(call, &self->memory, char, schedule->stretch *hl_tape_bytes(job, i));

    void **start = self->checkpoints->fields, *end[HL_FIELDS] = {0};
    for (int f = 0; f < stencil->field_count; f++) {
        if (!changes(stencil, f)) continue;
        if (schedule->checkpoints)
            hl_read_view(call, &run.inputs[f], start[f], false);
        else
            start[f] = (void *)hl_input(call, &run.inputs[f]);
    }
    for (int f = 0; f < stencil->field_count; f++)
        if (!stencil->fields[f].is_scratch && out[f].data)
            end[f] = hl_output_over(call, &out[f], start[f]);
    hl_expect_bad_reads(job);
    HL_TRY(call->status);
    if (schedule->checkpoints)
        tape_stretch(self, schedule->stretches - 1, end);
    else
        take_stretches(self, self->taping, 0, 1, start, end);
    hl_finish_probes(call, run.pending, job->steps);
    job->a.head.owned[1] = 0; /* the probes are not recorded again */
    return hl_check_reads(job);
}

hiplet_status hiplet_stencil_record(hiplet_stencil *stencil, hiplet_stencil *adjoint,
                                    const hiplet_view *in, const hiplet_view *out, int64_t steps,
                                    const hiplet_run_options *given, hiplet_history **history) {
    HL_REQUIRE(stencil);
    HL_REQUIRE(adjoint);
    HL_REQUIRE(in);
    HL_REQUIRE(out);
    HL_REQUIRE(history);
    HL_CHECK(adjoint->forward == stencil, "the adjoint's options.forward is not this stencil");
    hl_job job;
    hiplet_run_options options;
    hl_begin_job(&job, stencil, NULL, steps);
    HL_TRY(hl_take_run_options(&job, given, &options));
    HL_CHECK(!options.reduction_count, "a run with reductions can't be recorded");
    HL_CHECK(!options.grid_length, "a slab of a grid can't be recorded");

    hiplet_history *self = malloc(sizeof *self);
    if (!self) return HL_NO_MEMORY();
    *self = (hiplet_history){hl_retain(stencil->context), adjoint, .job = job};
    hl_call call;
    hiplet_status status = hl_begin(self->context, self->job.call = &call);
    if (!status) status = hl_end(&call, record(self, in, out, &options));
    self->job.call = NULL;
    if (status) hiplet_history_destroy(self);
    *history = status ? NULL : self;
    return status;
}

hiplet_status hiplet_history_describe(const hiplet_history *history, hiplet_history_info *info,
                                      size_t size) {
    HL_REQUIRE(history);
    HL_REQUIRE(info);
    const hl_schedule *schedule = &history->schedule;
    const hiplet_history_info about = {history->peak_bytes, schedule->stretch,
                                       schedule->checkpoints, hl_repeated_steps(schedule)};
    hl_give_struct(info, size, &about, sizeof about);
    return HIPLET_OK;
}

void hiplet_history_destroy(hiplet_history *history) {
    if (!history) return;
    hl_pool_give(history->context, &history->memory, NULL);
    hiplet_context_destroy(history->context);
    free(history->checkpoints);
    free(history->pinned);
    free(history);
}
