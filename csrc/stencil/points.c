/* Sources and probes: from the user's lists to what a box's kernels need. */
#include "stencil/stencil.h"

#include <stdlib.h>
#include <string.h>

static hiplet_status check_set(const hl_job *job, const hiplet_points *set, bool is_source) {
    const hiplet_stencil *stencil = job->stencil;
    const char *kind = is_source ? "a source" : "a probe";
    HL_CHECK(set->field >= 0 && set->field < stencil->field_count,
             "%s is for field %d, which does not exist", kind, set->field);
    const hl_variable *field = &stencil->fields[set->field];
    HL_CHECK(!is_source || job->analysis.changes[set->field],
             "a source can't feed %s, which no rule assigns", field->name);
    HL_TRY(hl_check_operand(stencil->context, set->cells, "cells", HL_DTYPE(INT, 64), -1));
    HL_CHECK(set->cells->ndim == 2 && set->cells->shape[1] == job->base.ndim,
             "%s's cells must have shape (points, %d), not %s", kind, job->base.ndim,
             hl_shape_name(set->cells->ndim, set->cells->shape).text);
    HL_TRY((is_source ? hl_check_operand : hl_check_result)(stencil->context, set->values, "values",
                                                            field->dtype, -1));
    const int64_t wanted[] = {job->steps, set->cells->shape[0]};
    HL_CHECK(set->values->ndim == 2 && !memcmp(set->values->shape, wanted, sizeof wanted),
             "%s's values must have shape %s, not %s", kind, hl_shape_name(2, wanted).text,
             hl_shape_name(set->values->ndim, set->values->shape).text);
    return HIPLET_OK;
}

static hiplet_status take_sets(hl_job *job, const hiplet_points *sets, int set_count,
                               bool is_source, const hiplet_view *grid, hl_point **taken,
                               int64_t *count) {
    hl_call *call = job->call;
    HL_CHECK(set_count >= 0 && (sets || !set_count), "%s is null",
             is_source ? "sources" : "probes");
    for (int i = 0; i < set_count; i++) {
        HL_TRY(check_set(job, &sets[i], is_source));
        *count += sets[i].cells->shape[0];
    }
    hl_point *point = *taken =
        *count ? hl_host_scratch(call, *count * (int64_t)sizeof *point) : NULL;
    for (const hiplet_points *set = sets; *count && set < sets + set_count; set++) {
        int64_t *cell = hl_host_scratch(call, hl_bytes_of(set->cells));
        char *values =
            is_source ? (char *)hl_input(call, set->values) : hl_output(call, set->values);
        HL_TRY(hl_download(call, cell, hl_input(call, set->cells), hl_bytes_of(set->cells)));
        for (int64_t i = 0; i < set->cells->shape[0]; i++, point++, cell += grid->ndim) {
            *point = (hl_point){{0},
                                values + i * hl_dtype_bytes(set->values->dtype),
                                set->cells->shape[0],
                                set->field};
            for (int axis = 0; axis < grid->ndim; axis++) {
                HL_CHECK(cell[axis] >= 0 && cell[axis] < grid->shape[axis],
                         "the %s at %s is outside the grid of shape %s",
                         is_source ? "source" : "probe", hl_shape_name(grid->ndim, cell).text,
                         hl_shape_name(grid->ndim, grid->shape).text);
                point->at[hl_kernel_axis(grid->ndim, axis)] = cell[axis];
            }
        }
    }
    return call->status;
}

hiplet_status hl_take_points(hl_job *job, const hiplet_run_options *options,
                             const hiplet_view *grid) {
    HL_TRY(take_sets(job, options->sources, options->source_count, true, grid, &job->sources,
                     &job->source_count));
    return take_sets(job, options->probes, options->probe_count, false, grid, &job->probes,
                     &job->probe_count);
}

/* By cell, and then as the user listed them. */
static int compare_points(const void *left, const void *right) {
    const hl_point *a = left, *b = right;
    for (int axis = 0; axis < 3; axis++)
        if (a->at[axis] != b->at[axis]) return a->at[axis] < b->at[axis] ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

/* Lists a source at each of its periodic images near the box. With a null `out`, only counts. */
static int64_t list_images(const hl_job *job, hl_point point, int axis, int64_t steps,
                           hl_point *out) {
    if (axis == 3) {
        if (out) *out = point;
        return 1;
    }
    const hl_step_args *a = &job->a;
    const int32_t *faces = job->base.boundary[axis];
    const int64_t period = a->shape[axis], first = -steps * job->analysis.below[axis];
    const int64_t last = a->extent[axis] + steps * job->analysis.above[axis],
                  own = point.at[axis] - a->origin[axis];
    int64_t count = 0;
    for (int64_t at = first + ((own - first) % period + period) % period; at < last; at += period) {
        point.at[axis] = at;
        if (at == own || faces[at > own] == HL_WRAP)
            count += list_images(job, point, axis + 1, steps, out ? out + count : NULL);
    }
    return count;
}

void hl_place_points(hl_job *job, const hl_box *box, int steps, hl_point **on_host) {
    hl_step_args *a = &job->a;
    int64_t images = 0;
    a->source_count = a->probe_count = 0;
    for (int64_t i = 0; i < job->source_count; i++)
        images += list_images(job, job->sources[i], 0, steps, NULL);
    if (!images && !job->probe_count) return;
    hl_point *points = *on_host =
        hl_host_scratch(job->call, (images + job->probe_count) * (int64_t)sizeof *points);
    if (!points) return;

    for (int64_t i = 0; i < job->source_count; i++) {
        job->sources[i].order = (int)i;
        a->source_count += list_images(job, job->sources[i], 0, steps, points + a->source_count);
    }
    qsort(points, (size_t)images, sizeof *points, compare_points);
    const int axis = hl_kernel_axis(job->base.ndim, 0);
    for (int64_t i = 0; i < job->probe_count; i++) {
        hl_point probe = job->probes[i];
        probe.at[axis] -= a->origin[axis];
        if (probe.at[axis] >= box->owned[0] && probe.at[axis] < box->owned[1])
            points[images + a->probe_count++] = probe;
    }
    a->sources = hl_upload(job->call, points, (images + a->probe_count) * (int64_t)sizeof *points);
    a->probes = a->sources ? a->sources + images : NULL;
}

void hl_find_patches(hl_job *job, const hl_plan *plan, const hl_point *points) {
    hl_step_args *a = &job->a;
    a->tile_count = 0;
    if (!points) return;
    const int64_t size[] = {plan->planes, plan->rows, plan->width};
    int64_t tiles[3];
    for (int axis = 0; axis < 3; axis++) tiles[axis] = hl_divide_up(a->extent[axis], size[axis]);
    const int64_t all = tiles[0] * tiles[1] * tiles[2];
    bool *marked = hl_host_scratch(job->call, all);
    if (!marked) return;

    /* A source matters to the cells that read it, which lie the opposite way from their reach. */
    for (int64_t i = 0; i < a->source_count + a->probe_count; i++) {
        const int64_t steps = i < a->source_count ? plan->steps - 1 : 0;
        int64_t from[3], to[3];
        for (int axis = 0; axis < 3; axis++) {
            from[axis] =
                hl_max(points[i].at[axis] - steps * job->analysis.above[axis], 0) / size[axis];
            to[axis] = hl_divide_up(
                hl_max(hl_min(points[i].at[axis] + steps * job->analysis.below[axis] + 1,
                              a->extent[axis]),
                       0),
                size[axis]);
        }
        for (int64_t z = from[0]; z < to[0]; z++)
            for (int64_t y = from[1]; y < to[1]; y++)
                for (int64_t x = from[2]; x < to[2]; x++) {
                    bool *mark = &marked[(z * tiles[1] + y) * tiles[2] + x];
                    a->tile_count += !*mark;
                    *mark = true;
                }
    }
    hl_i64 *list = hl_host_scratch(job->call, a->tile_count * (int64_t)sizeof *list);
    for (int64_t tile = 0, listed = 0; list && listed < a->tile_count; tile++)
        if (marked[tile]) list[listed++] = tile;
    a->tiles = hl_upload(job->call, list, a->tile_count * (int64_t)sizeof *list);
}
