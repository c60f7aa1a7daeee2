#include "stencil/reductions.h"

#include <math.h>

#include "stencil/summary_args.h"

enum { MOST_REDUCTIONS = 16 };
_Static_assert((int)HL_REDUCED_COMPONENTS == HL_COMPONENTS && (int)HL_SUM == HIPLET_SUM,
               "the kernel's names for them");

/* A reduction in a run. */
typedef struct reducing {
    const hiplet_reduction *given;
    const hl_variable *field;
    hl_reduce_args a; /* `results` is the next row of the trace, or the only one */
    bool has_trace;
} reducing;

struct hl_reductions {
    int count;
    hl_u64 *on_host; /* a result for each member */
    reducing all[];
};

static hiplet_dtype result_type(const hl_variable *field) {
    return field->dtype.code == HIPLET_FLOAT                 ? HL_DTYPE(FLOAT, 64)
           : hl_same_dtype(field->dtype, HL_DTYPE(UINT, 64)) ? field->dtype
                                                             : HL_DTYPE(INT, 64);
}

static hl_number_type number_type(hiplet_dtype dtype) {
    return (hl_number_type){dtype.code == HIPLET_BOOL ? HL_UNSIGNED : dtype.code, dtype.bits / 8};
}

static hiplet_status check_feeding(const hl_job *job, const hiplet_reduction *one,
                                   hl_setting *setting) {
    const hiplet_stencil *stencil = job->stencil;
    HL_CHECK(one->feeds >= 0 && one->feeds < stencil->param_count,
             "a reduction feeds parameter %d, which does not exist", one->feeds);
    const hl_variable *param = &stencil->params[one->feeds], *field = &stencil->fields[one->field];
    const uint64_t bit = UINT64_C(1) << one->feeds;
    HL_CHECK(param->count && !(setting->in_memory & bit),
             "%s can't take a reduction's result, as it is a table or takes another's",
             param->name);
    HL_CHECK_TYPE(param->dtype.code == HIPLET_FLOAT ||
                      (field->dtype.code != HIPLET_FLOAT && param->dtype.code != HIPLET_BOOL),
                  "%s is %s, and can't hold a reduction of %s", param->name,
                  hl_dtype_name(param->dtype).text, field->name);
    setting->in_memory |= bit;
    if (setting->is_batch) setting->by_member |= bit;
    return HIPLET_OK;
}

hiplet_status hl_check_reductions(const hl_job *job, const hiplet_run_options *options,
                                  hl_setting *setting) {
    const hiplet_stencil *stencil = job->stencil;
    const int count = options->reduction_count;
    HL_CHECK(count >= 0 && count <= MOST_REDUCTIONS && (options->reductions || !count),
             "reductions must hold 0 to %d", MOST_REDUCTIONS);
    HL_CHECK(!count || !options->grid_length, "a slab of a grid can't have reductions");
    for (int i = 0; i < count; i++) {
        const hiplet_reduction *one = &options->reductions[i];
        HL_CHECK(one->field >= 0 && one->field < stencil->field_count,
                 "a reduction is of field %d, which does not exist", one->field);
        const hl_variable *field = &stencil->fields[one->field];
        HL_CHECK(one->reducer >= HIPLET_MAX && one->reducer <= HIPLET_SUM, "there is no reducer %d",
                 one->reducer);
        HL_CHECK(one->every > 0, "a reduction's `every` must be at least 1, not %" PRId64,
                 one->every);
        HL_CHECK(hl_is_assigned(stencil, field),
                 "a reduction of %s would never change, as no rule assigns it", field->name);
        HL_CHECK(!one->stop_below || !isnan(*one->stop_below), "stop_below can't be NaN");
        if (one->feeds != -1) HL_TRY(check_feeding(job, one, setting));
        if (!one->trace) continue;
        const int64_t first = job->a.head.first_step,
                      wanted[] = {(first + job->steps) / one->every - first / one->every,
                                  job->members};
        HL_TRY(hl_check_result(stencil->context, one->trace, "a reduction's trace",
                               result_type(field), -1));
        HL_CHECK(one->trace->ndim == 1 + setting->is_batch &&
                     !memcmp(one->trace->shape, wanted, (size_t)one->trace->ndim * sizeof *wanted),
                 "a reduction's trace must have shape %s, not %s",
                 hl_shape_name(1 + setting->is_batch, wanted).text,
                 hl_shape_name(one->trace->ndim, one->trace->shape).text);
    }
    return HIPLET_OK;
}

/* A scratch component that no launch has written is all zeros. */
static void reduce(hl_stepper *stepper, reducing *self, hl_u64 *results) {
    hl_job *job = stepper->job;
    hl_reduce_args a = self->a;
    const hl_block *mark = job->call->scratch;
    const void *zeros = NULL;
    for (int q = 0; q < a.count; q++) {
        const void *cells = stepper->buffers.now[self->field->first + q];
        if (!cells && !zeros)
            zeros = hl_zeroed_bytes(job->call, hl_field_bytes(job, self->given->field));
        a.components[q] = cells ? cells : zeros;
    }
    a.results = results;
    hl_launch(job->call, hl_builtin(job->call, "stencil/summary.hip", "reduce_field"),
              job->members * a.chunks, HL_BLOCK, 0, &a);
    hl_release_scratch(job->call, mark);
}

static void begin_feeding(hl_stepper *stepper, reducing *self, const hiplet_view *initial) {
    hl_job *job = stepper->job;
    const hiplet_dtype dtype = job->stencil->params[self->given->feeds].dtype;
    self->a.fed_type = number_type(dtype);
    self->a.fed = hl_scratch_bytes(job->call, job->members * hl_dtype_bytes(dtype));
    job->a.words[hl_param_word(job->stencil, self->given->feeds)].in = self->a.fed;
    if (!self->given->has_initial) {
        reduce(stepper, self, hl_scratch(job->call, hl_u64, job->members));
        return;
    }
    hiplet_view each = *initial;
    if (!each.ndim) each.strides[0] = 0;
    each.ndim = 1;
    each.shape[0] = job->members;
    hl_read_view(job->call, &each, self->a.fed, false);
}

static void begin(hl_stepper *stepper, const hiplet_run_options *options,
                  const hiplet_reduction *given, reducing *self) {
    hl_job *job = stepper->job;
    hl_call *call = job->call;
    const hl_variable *field = &job->stencil->fields[given->field];
    const int64_t cells = hl_cells_of(job, given->field);
    const int64_t chunk = hl_round_up(hl_divide_up(cells, HL_MOST_CHUNKS), HL_SHORTEST_CHUNK),
                  chunks = hl_divide_up(cells, chunk);
    *self = (reducing){given,
                       field,
                       {.cells = cells,
                        chunk,
                        field->count,
                        (int)chunks,
                        given->reducer,
                        number_type(field->dtype),
                        .partial = hl_scratch(call, hl_u64, job->members * chunks),
                        hl_zeroed(call, hl_u32, job->members)},
                       given->trace};
    self->a.results =
        given->trace ? hl_output(call, given->trace) : hl_scratch(call, hl_u64, job->members);
    if (given->feeds >= 0) begin_feeding(stepper, self, &options->params[given->feeds]);
}

static hiplet_status has_converged(const hl_job *job, const reducing *self, hl_u64 *on_host,
                                   bool *converged) {
    const hiplet_dtype type = result_type(self->field);
    HL_TRY(
        hl_download(job->call, on_host, self->a.results, job->members * (int64_t)sizeof *on_host));
    bool all = true;
    for (int64_t i = 0; i < job->members; i++) {
        double result = type.code == HIPLET_INT ? (double)(int64_t)on_host[i] : (double)on_host[i];
        if (type.code == HIPLET_FLOAT) memcpy(&result, &on_host[i], sizeof result);
        if (isnan(result))
            return HL_FAIL(NOT_CONVERGED,
                           "%s holds a NaN after step %" PRId64 ", so the run would never converge",
                           self->field->name, (int64_t)job->a.head.step - 1);
        all &= result < *self->given->stop_below;
    }
    *converged |= all;
    return HIPLET_OK;
}

hl_reductions *hl_begin_reductions(hl_stepper *stepper, const hiplet_run_options *options) {
    hl_job *job = stepper->job;
    const int count = options->reduction_count;
    if (!count) return NULL;
    hl_reductions *self =
        hl_host_scratch(job->call, (int64_t)(sizeof *self + (size_t)count * sizeof *self->all));
    if (!self) return NULL;
    self->count = count;
    self->on_host = hl_host_scratch(job->call, job->members * (int64_t)sizeof *self->on_host);
    for (int i = 0; i < count && !job->call->status; i++)
        begin(stepper, options, &options->reductions[i], &self->all[i]);
    return self;
}

hiplet_status hl_step_and_reduce(hl_stepper *stepper, hl_reductions *self, int64_t most) {
    hl_job *job = stepper->job;
    const int count = self ? self->count : 0;
    reducing *all = self ? self->all : NULL;
    const hl_i64 *step = &job->a.head.step, end = *step + most;
    for (bool converged = false; *step < end && !converged && !job->call->status;) {
        int64_t steps = end - *step;
        uint64_t kept = 0;
        for (int i = 0; i < count; i++)
            steps = hl_min(steps, all[i].given->every - *step % all[i].given->every);
        for (int i = 0; i < count; i++)
            kept |= (uint64_t)((*step + steps) % all[i].given->every == 0) << all[i].given->field;
        hl_take_steps(stepper, steps, kept);
        for (int i = 0; i < count && !job->call->status; i++) {
            if (*step % all[i].given->every) continue;
            reduce(stepper, &all[i], all[i].a.results);
            if (all[i].given->stop_below)
                HL_TRY(has_converged(job, &all[i], self->on_host, &converged));
            if (all[i].has_trace) all[i].a.results += job->members;
        }
    }
    return job->call->status;
}
