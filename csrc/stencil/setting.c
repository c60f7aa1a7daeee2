#include "stencil/setting.h"

#include "stencil/points.h"

static const hiplet_run_options defaults = {sizeof defaults, .memory_limit = -1};

/* What the random streams' counter has room for. */
static const int64_t MAX_STEP = INT64_C(1) << 37;

void hiplet_run_defaults(hiplet_run_options *options, size_t size) {
    hl_give_defaults(options, size, &defaults, sizeof defaults);
}

static hl_machine typical_machine(const char *target) {
    const hl_chip chip = hl_chip_of(target);
    return (hl_machine){target,
                        chip,
                        HL_TUNED(&chip, processors),
                        chip.family == HL_CPU    ? 1
                        : chip.family == HL_CDNA ? 64
                                                 : 32,
                        HL_TUNED(&chip, block_shared_kib) << 10,
                        strncmp(target, "gfx", 3) != 0};
}

void hl_begin_job(hl_job *job, const hiplet_stencil *stencil, const char *target, int64_t steps) {
    const hl_device *device = stencil->context->device;
    memset(job, 0, offsetof(hl_job, a) + hl_argument_bytes(stencil));
    job->stencil = (hiplet_stencil *)stencil;
    job->steps = steps;
    job->machine =
        target ? typical_machine(target)
               : (hl_machine){device->info.target,    device->chip,         device->info.processors,
                              device->info.wave_size, device->shared_bytes, device->cooperates};
}

hiplet_status hl_take_run_options(hl_job *job, const hiplet_run_options *given,
                                  hiplet_run_options *options) {
    *options = defaults;
    HL_TRY(hl_take_options(options, sizeof *options, given));
    HL_CHECK(options->most_fused >= 0, "most_fused can't be negative");
    HL_CHECK(options->tuning >= HIPLET_TUNING_AUTO && options->tuning <= HIPLET_TUNING_NOW,
             "there is no tuning mode %d", options->tuning);
    HL_CHECK(
        job->steps >= 0 && options->first_step >= 0 && job->steps <= MAX_STEP - options->first_step,
        "steps are numbered from 0 to 2^37, which leaves no room for %" PRId64 " from %" PRId64,
        job->steps, options->first_step);
    job->most_fused = options->most_fused;
    job->has_memory_limit =
        options->memory_limit >= 0 || job->stencil->context->pool.used_limit < INT64_MAX;
    job->tuning = options->tuning;
    job->pinned = options->plan;
    job->a.head.step = job->a.head.first_step = options->first_step;
    job->a.head.run_steps = job->steps;
    job->a.head.seed = options->seed;
    return HIPLET_OK;
}

static hiplet_status take_faces(hl_job *job, const hiplet_run_options *options, int f,
                                hl_setting *setting) {
    const hl_variable *field = &job->stencil->fields[f];
    for (int i = 0; i < 2 * setting->ndim; i++) {
        const int given = i / 2, side = i % 2, axis = hl_kernel_axis(setting->ndim, given);
        const int mode =
            (options->faces ? options->faces[f].boundary : options->boundary)[given][side];
        const void *value = options->faces         ? options->faces[f].halo_value[given][side]
                            : options->halo_values ? options->halo_values[f]
                                                   : NULL;
        HL_CHECK(mode >= HIPLET_CONSTANT && mode <= HIPLET_ODD, "there is no boundary mode %d",
                 mode);
        HL_CHECK(mode != HIPLET_ODD || field->dtype.code != HIPLET_BOOL || !options->faces,
                 "%s is bool, and so can't have an odd boundary", field->name);
        setting->boundary[f][axis][side] =
            (uint8_t)(mode == HIPLET_ODD && field->dtype.code == HIPLET_BOOL ? HIPLET_REFLECT
                                                                             : mode);
        if (value)
            memcpy(&job->a.words[hl_halo_word(job->stencil, f, axis, side)], value,
                   (size_t)hl_dtype_bytes(field->dtype));
        setting->has_face_values |=
            job->a.words[hl_halo_word(job->stencil, f, axis, side)].bits !=
            job->a.words[hl_halo_word(job->stencil, f, hl_kernel_axis(setting->ndim, 0), 0)].bits;
    }
    return HIPLET_OK;
}

/* The box may be a slab of the grid. It may run on past a face that wraps for every field. */
static hiplet_status place_slab(hl_job *job, const hiplet_run_options *options,
                                hl_setting *setting) {
    hl_step_args *a = &job->a.head;
    const int axis = hl_kernel_axis(setting->ndim, 0);
    const int64_t origin = options->slab_origin, length = options->grid_length,
                  planes = a->extent[axis];
    bool wraps[2] = {false, false};
    for (int f = 0; f < job->stencil->field_count; f++)
        for (int side = 0; side < 2; side++)
            wraps[side] |= setting->boundary[f][axis][side] == HL_WRAP;
    setting->is_slab = length != 0;
    a->origin[axis] = origin;
    a->shape[axis] = length ? length : planes;
    a->owned[0] = -hl_min(hl_max(origin, -HL_MAX_BYTES), 0);
    HL_TRY(hl_dense_view(HL_DTYPE(INT, 8), 4,
                         (const int64_t[]){job->members, a->shape[0], a->shape[1], a->shape[2]},
                         &(hiplet_view){0}));
    HL_CHECK(length || !origin, "a slab_origin needs a grid_length");
    HL_CHECK(origin >= (wraps[0] ? -HL_MAX_BYTES : 0) && origin <= a->shape[axis] &&
                 (wraps[1] || origin + planes <= a->shape[axis]),
             "a slab of %" PRId64 " planes from plane %" PRId64 " leaves a grid of %" PRId64
             " where it doesn't wrap",
             planes, origin, length);
    a->owned[1] = a->shape[axis] - origin;
    return HIPLET_OK;
}

hiplet_status hl_take_grid(hl_job *job, const hiplet_run_options *options, int ndim,
                           const int64_t *shape, hl_setting *setting) {
    hl_step_args *a = &job->a.head;
    const bool is_batch = options->batch;
    ndim -= is_batch;
    HL_CHECK(ndim >= 1 && ndim <= 3, "a grid has 1 to 3 dimensions, not %d", ndim);
    *setting = (hl_setting){.ndim = (uint8_t)ndim, .is_batch = is_batch};
    job->members = is_batch ? *shape++ : 1;
    HL_CHECK(job->members <= INT32_MAX, "a batch has fewer than 2^31 grids");
    a->members = (hl_u32)job->members;
    for (int axis = 0; axis < 3; axis++) a->shape[axis] = a->extent[axis] = 1;
    for (int i = 0; i < ndim; i++)
        a->shape[hl_kernel_axis(ndim, i)] = a->extent[hl_kernel_axis(ndim, i)] = shape[i];
    for (int f = 0; f < job->stencil->field_count; f++)
        HL_TRY(take_faces(job, options, f, setting));
    return place_slab(job, options, setting);
}

/* A field's axis as one of the batch's and the grid's, or -1 for that of its components. */
static int common_axis(const hl_variable *field, bool is_batch, int axis) {
    return field->count == 1 || axis < is_batch ? axis : axis == is_batch ? -1 : axis - 1;
}

static bool may_broadcast(const hl_variable *field, const hiplet_view *out) {
    return field->read_only && !out->data;
}

/* The first field that can't be broadcast sets the shape. If all can, each may lengthen it. */
static hiplet_status find_shape(const hl_job *job, bool is_batch, const hiplet_view *in,
                                const hiplet_view *out, int *setter, hiplet_view *grid) {
    const hiplet_stencil *stencil = job->stencil;
    *setter = -1;
    for (int f = 0; f < stencil->field_count; f++) {
        const hl_variable *field = &stencil->fields[f];
        if (field->is_scratch) continue;
        HL_TRY(hl_check_operand(stencil->context, &in[f], field->name, field->dtype, -1));
        HL_CHECK(field->count == 1 ||
                     (in[f].ndim > is_batch && in[f].shape[is_batch] == field->count),
                 "%s has %d components, which must be axis %d of its shape %s", field->name,
                 field->count, is_batch, hl_shape_name(in[f].ndim, in[f].shape).text);
        const bool sets = *setter < 0 || (may_broadcast(&stencil->fields[*setter], &out[*setter]) &&
                                          !may_broadcast(field, &out[f]));
        if (sets) *setter = f;
        if (sets) grid->ndim = in[f].ndim - (field->count > 1);
        for (int axis = 0; axis < in[f].ndim; axis++) {
            const int common = common_axis(field, is_batch, axis);
            if (common >= 0 && (sets || (may_broadcast(&stencil->fields[*setter], &out[*setter]) &&
                                         grid->shape[common] == 1)))
                grid->shape[common] = in[f].shape[axis];
        }
    }
    return HIPLET_OK;
}

/* Whether a view has the grid's shape. With `lacks`, it may be broadcast, and is made smaller. */
static bool fits(const hl_variable *field, const hiplet_view *grid, bool is_batch,
                 hiplet_view *view, uint8_t *lacks) {
    if (view->ndim != grid->ndim + (field->count > 1)) return false;
    for (int axis = 0; axis < view->ndim; axis++) {
        const int common = common_axis(field, is_batch, axis);
        const int64_t length = common < 0 ? field->count : grid->shape[common];
        const bool is_broadcast =
            lacks && common >= 0 &&
            (view->shape[axis] == 1 || (view->shape[axis] == length && !view->strides[axis]));
        if (view->shape[axis] != length && !is_broadcast) return false;
        if (!is_broadcast || length <= 1) continue;
        view->shape[axis] = 1;
        *lacks |=
            1 << (common < is_batch ? HL_MEMBERS
                                    : hl_kernel_axis(grid->ndim - is_batch, common - is_batch));
    }
    return true;
}

hiplet_status hl_take_fields(hl_job *job, const hiplet_run_options *options, const hiplet_view *in,
                             const hiplet_view *out, hiplet_view *inputs, hl_setting *setting) {
    const hiplet_stencil *stencil = job->stencil;
    hiplet_view grid = {0};
    int setter;
    HL_TRY(find_shape(job, options->batch, in, out, &setter, &grid));
    HL_TRY(hl_take_grid(job, options, grid.ndim, grid.shape, setting));
    for (int f = 0; f < stencil->field_count; f++) {
        const hl_variable *field = &stencil->fields[f];
        inputs[f] = field->is_scratch ? (hiplet_view){0} : in[f];
        if (field->is_scratch) continue;
        const bool is_written = hl_is_assigned(stencil, field) || out[f].data;
        if (is_written) HL_TRY(hl_check_result(stencil->context, &out[f], "out", field->dtype, -1));
        const hiplet_view *odd = !fits(field, &grid, options->batch, &inputs[f],
                                       may_broadcast(field, &out[f]) ? &setting->lacks[f] : NULL)
                                     ? &in[f]
                                 : is_written && !hl_same_shape(&out[f], &in[f]) ? &out[f]
                                                                                 : NULL;
        HL_CHECK(!odd, "%s%s has shape %s, but %s has %s", odd == &in[f] ? "" : "the output for ",
                 field->name, hl_shape_name(odd->ndim, odd->shape).text,
                 stencil->fields[setter].name,
                 hl_shape_name(in[setter].ndim, in[setter].shape).text);
        for (int g = 0; g < f && out[f].data; g++)
            HL_CHECK(stencil->fields[g].is_scratch || !out[g].data ||
                         !hl_share_elements(&out[f], &out[g]),
                     "%s and %s have the same output, or outputs that overlap",
                     stencil->fields[g].name, field->name);
    }
    return HIPLET_OK;
}

static hiplet_status take_table_by_value(hl_job *job, int i, const hiplet_view *given) {
    const hl_variable *param = &job->stencil->params[i];
    HL_CHECK(given->device.type == HIPLET_HOST && given->ndim == 1 &&
                 given->shape[0] == param->entries && hl_is_dense(given),
             "%s must be %d values side by side in host memory", param->name, param->entries);
    memcpy(&job->a.words[hl_table_word(job->stencil, i)], hl_data(given),
           (size_t)hl_bytes_of(given));
    return HIPLET_OK;
}

static hiplet_status take_param(hl_job *job, int i, hiplet_view given, bool by_member,
                                hl_setting *setting) {
    const hl_variable *param = &job->stencil->params[i];
    const uint64_t bit = UINT64_C(1) << i;
    const hl_label shape = given.ndim ? hl_shape_name(given.ndim, given.shape) : (hl_label){"()"};
    const bool is_fed = setting->in_memory & bit, by_step = param->count && given.ndim > by_member;
    HL_CHECK(!by_member || (param->count && setting->is_batch),
             "%s can have a value for each grid only in a batch, and if it is no table",
             param->name);
    HL_CHECK(!by_member || (given.ndim && given.shape[0] == job->members),
             "%s must have a value for each of the %" PRId64 " grids, but has shape %s",
             param->name, job->members, shape.text);
    HL_CHECK(!by_step || (!is_fed && given.ndim == by_member + 1 &&
                          hl_steps_of_run(job, &given, by_member)),
             "%s must be one value, or one for each of the %" PRId64 " steps, but has shape %s",
             param->name, job->steps, shape.text);
    if (is_fed) return HIPLET_OK;
    if (param->entries) return take_table_by_value(job, i, &given);

    void *word = &job->a.words[hl_param_word(job->stencil, i)];
    if (given.ndim || !param->count) {
        setting->in_memory |= bit;
        setting->by_member |= by_member * bit;
        setting->by_step |= by_step * bit;
        if (job->call) *(const void **)word = hl_job_input(job, &given);
    } else if (given.device.type == HIPLET_HOST) {
        memcpy(word, hl_data(&given), (size_t)hl_bytes_of(&given));
    } else if (job->call && hl_is_queued(job->call)) { /* which must not wait for the value */
        setting->in_memory |= bit;
        *(const void **)word = hl_input(job->call, &given);
    } else if (job->call) {
        hl_download(job->call, word, hl_data(&given), hl_bytes_of(&given));
    }
    return job->call ? job->call->status : HIPLET_OK;
}

hiplet_status hl_take_params(hl_job *job, const hiplet_run_options *options, hl_setting *setting) {
    const hiplet_stencil *stencil = job->stencil;
    if (!job->call && !options->params) return HIPLET_OK;
    HL_CHECK(options->params || !stencil->param_count, "the parameter %s is missing",
             stencil->params->name);
    for (int i = 0; i < stencil->param_count; i++) {
        HL_TRY(hl_check_operand(stencil->context, &options->params[i], stencil->params[i].name,
                                stencil->params[i].dtype, -1));
        HL_TRY(take_param(job, i, options->params[i], hl_has_bit(options->per_batch, i), setting));
    }
    return HIPLET_OK;
}
