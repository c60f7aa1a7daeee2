#include "stencil/regions.h"

static int64_t bound_of(int64_t given, int64_t length) {
    return hl_min(hl_max(given < 0 ? given + length : given, 0), length);
}

static bool is_empty(const hl_extent *box) {
    return box->from[0] >= box->to[0] || box->from[1] >= box->to[1] || box->from[2] >= box->to[2];
}

/* Adds what is left of `box` outside parts[first ... earlier - 1]. False if there is no room. */
static bool add_remainder(hl_extent box, hl_extent *parts, int first, int earlier, int *count) {
    if (is_empty(&box)) return true;
    if (first == earlier) {
        if (*count < HL_MOST_PARTS) parts[*count] = box;
        return ++*count <= HL_MOST_PARTS;
    }
    const hl_extent *other = &parts[first];
    for (int axis = 0; axis < 3; axis++)
        if (box.to[axis] <= other->from[axis] || box.from[axis] >= other->to[axis])
            return add_remainder(box, parts, first + 1, earlier, count);
    for (int axis = 0; axis < 3; axis++) {
        hl_extent before = box, after = box;
        box.from[axis] = before.to[axis] = hl_max(box.from[axis], other->from[axis]);
        box.to[axis] = after.from[axis] = hl_min(box.to[axis], other->to[axis]);
        if (!add_remainder(before, parts, first + 1, earlier, count) ||
            !add_remainder(after, parts, first + 1, earlier, count))
            return false;
    }
    return true;
}

int hl_region_parts(const hl_job *job, int stage, hl_extent parts[HL_MOST_PARTS]) {
    const hiplet_stencil *stencil = job->stencil;
    const hl_step_args *a = &job->a.head;
    const int ndim = job->setting->ndim, slab_axis = hl_first_axis(job);
    const bool has_seam = a->origin[slab_axis] < 0 ||
                          a->origin[slab_axis] + a->extent[slab_axis] > a->shape[slab_axis];
    if (!stencil->rules[stage].has_region || has_seam) return -1;
    int count = 0;
    for (const hiplet_region *one = stencil->regions;
         one < stencil->regions + stencil->region_count; one++) {
        hl_extent box = {.to = {1, 1, 1}};
        for (int i = 0; i < ndim; i++) {
            const int axis = hl_kernel_axis(ndim, i);
            box.from[axis] = hl_max(bound_of(one->first[i], a->shape[axis]) - a->origin[axis], 0);
            box.to[axis] =
                hl_min(bound_of(one->end[i], a->shape[axis]) - a->origin[axis], a->extent[axis]);
        }
        if (one->rule == stage && !add_remainder(box, parts, 0, count, &count)) return -1;
    }
    return count;
}

int64_t hl_cells_of_boxes(const hl_job *job, const hiplet_stencil *stencil, int stage) {
    int64_t sum = 0;
    for (const hiplet_region *one = stencil->regions;
         one < stencil->regions + stencil->region_count; one++) {
        int64_t cells = one->rule == stage;
        for (int i = 0; i < job->setting->ndim; i++) {
            const int64_t length = job->a.head.shape[hl_kernel_axis(job->setting->ndim, i)];
            cells *= hl_max(bound_of(one->end[i], length) - bound_of(one->first[i], length), 0);
        }
        sum += cells;
    }
    return sum;
}

static void write_bound(FILE *out, int axis, const char *comparison, int64_t bound) {
    fprintf(out, " && pos[%d] %s ", axis, comparison);
    if (bound < 0) fprintf(out, "shape[%d] + ", axis);
    fprintf(out, "%" PRId64, bound);
}

void hl_write_region_test(FILE *out, const hl_job *job, int stage) {
    const hiplet_stencil *stencil = job->stencil;
    fputs("false", out);
    for (const hiplet_region *one = stencil->regions;
         one < stencil->regions + stencil->region_count; one++) {
        if (one->rule != stage) continue;
        fputs(" || (true", out);
        for (int axis = 0; axis < job->setting->ndim; axis++) {
            if (one->first[axis]) write_bound(out, axis, ">=", one->first[axis]);
            if (one->end[axis] < HL_MAX_BYTES) write_bound(out, axis, "<", one->end[axis]);
        }
        fputs(")", out);
    }
}
