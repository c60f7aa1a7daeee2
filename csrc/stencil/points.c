#include "stencil/points.h"

#include <math.h>

#include "stencil/interpolate.h"
#include "stencil/summary_args.h"

enum { MOST_POINTS = 1 << 30 };

/* One set of the user's. */
typedef struct point_set {
    const hiplet_points *given;
    const hl_variable *field;
    const char *kind;
    bool is_probe;
    int interpolation;
} point_set;

struct hl_pending_probes {
    struct hl_pending_probes *next;
    hl_blend_args blend;
};

typedef struct ordered_point {
    hl_point point;
    int64_t order;
} ordered_point;

static point_set set_number(const hl_job *job, const hiplet_run_options *options, int i) {
    const bool is_probe = i >= options->source_count;
    const int own = is_probe ? i - options->source_count : i;
    const hiplet_points *given = &(is_probe ? options->probes : options->sources)[own];
    const int32_t *modes = is_probe ? options->probe_interpolation : options->source_interpolation;
    const bool exists = given->field >= 0 && given->field < job->stencil->field_count;
    return (point_set){given, exists ? &job->stencil->fields[given->field] : NULL,
                       is_probe ? "probe" : "source", is_probe,
                       modes ? modes[own] : HIPLET_ON_CELLS};
}

bool hl_steps_of_run(const hl_job *job, hiplet_view *values, int axis) {
    const int64_t skipped = values->shape[axis] == job->steps ? 0 : job->a.head.first_step;
    if (values->shape[axis] < skipped + job->steps) return false;
    values->data =
        hl_data(values) + skipped * values->strides[axis] * hl_dtype_bytes(values->dtype);
    values->byte_offset = 0;
    values->shape[axis] = job->steps;
    return true;
}

static hiplet_status check_set(const hl_job *job, const point_set *set, int axes) {
    const hiplet_context *context = job->stencil->context;
    const hl_variable *field = set->field;
    const hiplet_view *cells = set->given->cells, *values = set->given->values;
    HL_CHECK(field, "a %s is for field %d, which does not exist", set->kind, set->given->field);
    HL_CHECK(!field->is_scratch, "a %s can't be on %s, which is scratch", set->kind, field->name);
    HL_CHECK(set->is_probe || hl_is_assigned(job->stencil, field),
             "a source can't feed %s, which no rule assigns", field->name);
    HL_CHECK(set->interpolation >= HIPLET_ON_CELLS && set->interpolation <= HIPLET_SINC,
             "there is no interpolation %d", set->interpolation);
    HL_CHECK_TYPE(!set->interpolation || field->dtype.code == HIPLET_FLOAT,
                  "a %s between cells needs a field of floats, which %s is not", set->kind,
                  field->name);
    if (!job->call) return HIPLET_OK;

    HL_TRY(hl_check_operand(context, cells, "cells",
                            set->interpolation ? HL_DTYPE(FLOAT, 64) : HL_DTYPE(INT, 64), -1));
    axes += field->count > 1;
    HL_CHECK(cells->ndim == 2 && cells->shape[1] == axes,
             "a %s's cells must have shape (points, %d), not %s", set->kind, axes,
             hl_shape_name(cells->ndim, cells->shape).text);
    HL_TRY((set->is_probe ? hl_check_result : hl_check_operand)(context, values, "values",
                                                                field->dtype, -1));
    const int64_t wanted[] = {job->steps, cells->shape[0]};
    HL_CHECK(values->ndim == 2 && values->shape[1] == wanted[1] &&
                 (set->is_probe ? values->shape[0] == job->steps
                                : hl_steps_of_run(job, &(hiplet_view[]){*values}[0], 0)),
             "a %s's values must have shape %s, not %s", set->kind, hl_shape_name(2, wanted).text,
             hl_shape_name(values->ndim, values->shape).text);
    return HIPLET_OK;
}

hiplet_status hl_check_points(const hl_job *job, const hiplet_run_options *options, int ndim,
                              uint64_t *fields) {
    HL_CHECK(options->source_count >= 0 && (options->sources || !options->source_count),
             "sources is null");
    HL_CHECK(options->probe_count >= 0 && (options->probes || !options->probe_count),
             "probes is null");
    for (int64_t i = 0; i < (int64_t)options->source_count + options->probe_count; i++) {
        const point_set set = set_number(job, options, (int)i);
        HL_TRY(check_set(job, &set, ndim + (options->batch != 0)));
        *fields |= UINT64_C(1) << set.given->field;
    }
    return HIPLET_OK;
}

/* As doubles, which hold any cell's coordinates. Host memory is read where it is, with no wait. */
static double *read_coordinates(hl_call *call, const point_set *set) {
    hiplet_view view = *set->given->cells;
    const int64_t count = hl_count(&view), axes = view.shape[1];
    double *places = hl_host_scratch(call, count * (int64_t)sizeof *places);
    if (view.device.type != HIPLET_HOST) {
        hl_download(call, places, hl_input(call, &view), hl_bytes_of(&view));
        view = (hiplet_view){places, .strides = {axes, 1}};
    }
    for (int64_t i = 0; i < count && !call->status; i++) {
        union {
            double real;
            int64_t whole;
        } word;
        memcpy(&word,
               hl_data(&view) + 8 * (i / axes * view.strides[0] + i % axes * view.strides[1]), 8);
        places[i] = set->interpolation ? word.real : (double)word.whole;
    }
    return places;
}

static hiplet_status refuse_place(const point_set *set, const double *place, const int64_t *shape,
                                  int axes) {
    char text[256];
    int length = 0;
    for (int i = 0; i < axes; i++)
        length += snprintf(text + length, sizeof text - (size_t)length, "%s%.16g", i ? ", " : "",
                           place[i]);
    return HL_FAIL(INVALID_VALUE, "the %s at (%s%s) is outside the grid of shape %s", set->kind,
                   text, axes == 1 ? "," : "", hl_shape_name(axes, shape).text);
}

/* A point's cells, as the taps along each axis of the kernels', and what comes before those. */
typedef struct spot {
    hl_taps taps[3];
    int64_t member;
    int component;
} spot;

static hiplet_status locate(const hl_job *job, const point_set *set, const double *place,
                            spot *found) {
    const int ndim = job->setting->ndim, is_batch = job->setting->is_batch;
    /* NOLINTNEXTLINE(*.NullDereference): hl_check_points has refused a set with no field */
    const int lead = is_batch + (set->field->count > 1);
    int64_t shape[5] = {is_batch ? job->members : set->field->count, set->field->count};
    for (int i = 0; i < ndim; i++) shape[lead + i] = job->a.head.shape[hl_kernel_axis(ndim, i)];
    const uint8_t(*boundary)[2] = job->tap_faces[set->given->field];
    if (!boundary) boundary = job->setting->boundary[set->given->field];
    *found = (spot){{{1, {0}, {1}}, {1, {0}, {1}}, {1, {0}, {1}}}};
    for (int i = 0; i < lead + ndim; i++) {
        const int axis = hl_kernel_axis(ndim, i - lead);
        const uint8_t *faces = i < lead ? NULL : boundary[axis];
        const bool is_inside =
            place[i] >= 0 && (faces && faces[1] == HL_WRAP ? place[i] < (double)shape[i]
                                                           : place[i] <= (double)(shape[i] - 1));
        if (!is_inside || (!faces && place[i] != floor(place[i])))
            return refuse_place(set, place, shape, lead + ndim);
        if (faces) found->taps[axis] = hl_taps_at(place[i], set->interpolation, shape[i], faces);
    }
    found->member = is_batch ? (int64_t)place[0] : 0;
    found->component = set->field->first + (set->field->count > 1 ? (int)place[is_batch] : 0);
    HL_CHECK(set->is_probe || job->analysis->changes[found->component],
             "a source can't feed component %d of %s, which no rule assigns",
             found->component - set->field->first, set->field->name);
    return HIPLET_OK;
}

/* Lists a set's taps from `out` on, without their values. `starts` gets where each point's begin.
 * With a null `out`, only checks and counts them. */
static hiplet_status list_taps(const hl_job *job, const point_set *set, const double *places,
                               ordered_point *out, int *starts) {
    const hl_i64 *shape = job->a.head.shape;
    const int64_t *given = set->given->cells->shape;
    for (int64_t i = 0; i < given[0]; i++) {
        spot at;
        HL_TRY(locate(job, set, places + i * given[1], &at));
        const hl_taps *z = &at.taps[0], *y = &at.taps[1], *x = &at.taps[2];
        const int count = z->count * y->count * x->count;
        HL_CHECK((starts[i + 1] = starts[i] + count) <= MOST_POINTS,
                 "a run has at most 2^30 cells of points");
        for (int k = 0; out && k < count; k++) {
            const int iz = k / x->count / y->count, iy = k / x->count % y->count, ix = k % x->count;
            const int64_t cell =
                ((at.member * shape[0] + z->cells[iz]) * shape[1] + y->cells[iy]) * shape[2] +
                x->cells[ix];
            out[starts[i] + k].point =
                (hl_point){cell, .weight = z->weights[iz] * y->weights[iy] * x->weights[ix],
                           at.component, set->is_probe};
        }
    }
    return HIPLET_OK;
}

/* The taps of a probe between cells each get a column of their own, to be blended afterwards. */
static char *record_apart(hl_job *job, const point_set *set, const ordered_point *taps,
                          const int *starts, void *trace, hl_pending_probes **pending) {
    hl_call *call = job->call;
    const int64_t points = set->given->cells->shape[0], count = starts[points],
                  bytes = hl_dtype_bytes(set->field->dtype);
    hl_pending_probes *entry = hl_host_scratch(call, sizeof *entry);
    double *weights = hl_host_scratch(call, count * (int64_t)sizeof *weights);
    char *columns = hl_scratch_bytes(call, job->steps * count * bytes);
    if (call->status) return NULL;
    for (int64_t k = 0; k < count; k++) weights[k] = taps[k].point.weight;
    *entry = (hl_pending_probes){*pending,
                                 {columns, trace,
                                  hl_upload(call, weights, count * (int64_t)sizeof *weights),
                                  hl_upload(call, starts, (points + 1) * (int64_t)sizeof *starts),
                                  points, .bytes = (int)bytes}};
    *pending = entry;
    return columns;
}

static void connect_values(hl_job *job, const point_set *set, ordered_point *taps,
                           const int *starts, hl_pending_probes **pending) {
    hiplet_view view = *set->given->values;
    hl_steps_of_run(job, &view, 0);
    const int64_t points = view.shape[1], bytes = hl_dtype_bytes(view.dtype);
    const bool is_apart = set->is_probe && set->interpolation;
    char *values = set->is_probe ? hl_output(job->call, &view) : (char *)hl_job_input(job, &view);
    if (is_apart) values = record_apart(job, set, taps, starts, values, pending);
    for (int64_t i = 0; i < points && values; i++)
        for (int k = starts[i]; k < starts[i + 1]; k++) {
            taps[k].point.values = values + (is_apart ? k : i) * bytes;
            taps[k].point.stride = is_apart ? starts[points] : points;
        }
}

static int compare_points(const void *left, const void *right) {
    const ordered_point *a = left, *b = right;
    if (a->point.cell != b->point.cell) return a->point.cell < b->point.cell ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static void upload(hl_job *job, ordered_point *listed, int count) {
    hl_step_args *a = &job->a.head;
    for (int i = 0; i < count; i++) listed[i].order = i;
    qsort(listed, (size_t)count, sizeof *listed, compare_points);
    hl_point *points = hl_host_scratch(job->call, count * (int64_t)sizeof *points);
    int *buckets = hl_host_scratch(job->call, (HL_POINT_BUCKETS + 1) * (int64_t)sizeof *buckets);
    if (job->call->status) return;
    const int64_t last_cell = hl_max(job->members * a->shape[0] * a->shape[1] * a->shape[2] - 1, 0);
    while (last_cell >> a->bucket_bits >= HL_POINT_BUCKETS) a->bucket_bits++;
    for (int i = 0; i < count; i++) {
        points[i] = listed[i].point;
        buckets[(points[i].cell >> a->bucket_bits) + 1]++;
    }
    for (int i = 0; i < HL_POINT_BUCKETS; i++) buckets[i + 1] += buckets[i];
    a->point_count = count;
    a->points = hl_upload(job->call, points, count * (int64_t)sizeof *points);
    a->buckets = hl_upload(job->call, buckets,
                           ((last_cell >> a->bucket_bits) + 2) * (int64_t)sizeof *buckets);
}

hiplet_status hl_place_points(hl_job *job, const hiplet_run_options *options,
                              hl_pending_probes **pending) {
    hl_call *call = job->call;
    const int sets = options->source_count + options->probe_count;
    if (!sets) return HIPLET_OK;
    struct {
        double *places;
        int *starts;
    } *read = hl_host_scratch(call, sets * (int64_t)sizeof *read);
    int64_t count = 0;
    HL_TRY(call->status);
    for (int i = 0; i < sets; i++) {
        const point_set set = set_number(job, options, i);
        const int64_t points = set.given->cells->shape[0];
        read[i].places = read_coordinates(call, &set);
        read[i].starts = hl_host_scratch(call, (points + 1) * (int64_t)sizeof(int));
        HL_TRY(call->status);
        HL_TRY(list_taps(job, &set, read[i].places, NULL, read[i].starts));
        HL_CHECK((count += read[i].starts[points]) <= MOST_POINTS,
                 "a run has at most 2^30 cells of points");
    }
    ordered_point *listed = hl_host_scratch(call, count * (int64_t)sizeof *listed), *next = listed;
    for (int i = 0; i < sets && !call->status; i++) {
        const point_set set = set_number(job, options, i);
        HL_TRY(list_taps(job, &set, read[i].places, next, read[i].starts));
        connect_values(job, &set, next, read[i].starts, pending);
        next += read[i].starts[set.given->cells->shape[0]];
    }
    if (!call->status) upload(job, listed, (int)count);
    return call->status;
}

void hl_finish_probes(hl_call *call, const hl_pending_probes *pending, int64_t steps_taken) {
    for (; pending; pending = pending->next) {
        hl_blend_args a = pending->blend;
        a.steps = steps_taken;
        hl_launch_over(call, "stencil/summary.hip", "blend_taps", a.steps * a.points, &a);
    }
}
