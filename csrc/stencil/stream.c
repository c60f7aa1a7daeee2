/* Grids larger than the device's memory. A pass takes the grid several steps on, one slab of its
 * first axis at a time, with halos as deep as those steps reach. Two buffers take turns:
 * while the device steps one slab, the host fetches back the one before and sends the one after.
 *
 * Passes after the first work in place. That is safe because a slab is sent before its
 * predecessor comes back, and no halo is deeper than a slab. */
#include "stencil/stencil.h"

#include <string.h>

/* At most this share of a slab is halo. */
enum { HALO_SHARE = 4 };

typedef struct pass {
    hl_job *job;
    const hiplet_view *from[HL_FIELDS], *to;
    hiplet_view
        head[HL_FIELDS]; /* the first planes as they were, for the last slab to wrap round to */
    hl_box sets[2];
    int axis;
    int64_t length, slab, below, above, plane_cells;
} pass;

typedef struct span {
    int64_t first, last;
} span;

static hiplet_view planes_of(const hiplet_view *view, int64_t first, int64_t count) {
    hiplet_view part = *view;
    part.data = hl_data(view) + first * view->strides[0] * hl_dtype_bytes(view->dtype);
    part.byte_offset = 0;
    part.shape[0] = count;
    return part;
}

static span owned(const pass *p, int64_t slab) {
    return (span){slab * p->slab, hl_min((slab + 1) * p->slab, p->length)};
}

static span with_halo(const pass *p, int64_t slab) {
    const int32_t *faces = p->job->base.boundary[p->axis];
    const span own = owned(p, slab);
    return (span){faces[0] == HL_WRAP ? own.first - p->below : hl_max(own.first - p->below, 0),
                  faces[1] == HL_WRAP ? own.last + p->above
                                      : hl_min(own.last + p->above, p->length)};
}

static void send(pass *p, int64_t slab) {
    const span box = with_halo(p, slab);
    for (int f = 0; f < p->job->stencil->field_count; f++) {
        const int64_t inside = hl_max(box.first, 0), wrapped = inside - box.first;
        const hiplet_view pieces[] = {
            planes_of(p->from[f], p->length - wrapped, wrapped),
            planes_of(p->from[f], inside, hl_min(box.last, p->length) - inside),
            planes_of(&p->head[f], 0, hl_max(box.last - p->length, 0))};
        char *to = (char *)p->sets[slab % 2].in[f];
        for (int i = 0; i < HL_COUNT(pieces); to += hl_bytes_of(&pieces[i++]))
            hl_read_view(p->job->call, &pieces[i], to, true);
    }
}

static void fetch(pass *p, int64_t slab) {
    const span own = owned(p, slab);
    for (int f = 0; f < p->job->stencil->field_count; f++) {
        if (!p->to[f].data ||
            (!p->job->analysis.changes[f] && hl_data(&p->to[f]) == hl_data(p->from[f])))
            continue;
        const hiplet_view part = planes_of(&p->to[f], own.first, own.last - own.first);
        const int64_t skipped =
            (own.first - with_halo(p, slab).first) * p->plane_cells * hl_dtype_bytes(part.dtype);
        hl_write_view(p->job->call, (const char *)p->sets[slab % 2].in[f] + skipped, &part, true);
    }
}

static void keep_head(pass *p) {
    hl_call *call = p->job->call;
    for (int f = 0;
         f < p->job->stencil->field_count && p->job->base.boundary[p->axis][1] == HL_WRAP; f++) {
        const hiplet_view first = planes_of(p->from[f], 0, p->above);
        if (!p->head[f].data) {
            hl_dense_view(first.dtype, first.ndim, first.shape, &p->head[f]);
            p->head[f].data = hl_host_scratch(call, hl_bytes_of(&first));
        }
        hl_read_view(call, &first, (void *)p->sets[0].in[f], false);
        hl_download(call, p->head[f].data, p->sets[0].in[f], hl_bytes_of(&first));
    }
}

static hiplet_status run_pass(pass *p, int64_t steps, int64_t done) {
    hl_job *job = p->job;
    hl_call *call = job->call;
    const int64_t slabs = hl_divide_up(p->length, p->slab);
    keep_head(p);
    send(p, 0);
    for (int64_t slab = 0; slab < slabs; slab++) {
        const span box = with_halo(p, slab), own = owned(p, slab);
        const hl_block *mark = call->scratch;
        hl_box *set = &p->sets[slab % 2];
        set->owned[0] = own.first - box.first;
        set->owned[1] = own.last - box.first;
        job->a.origin[p->axis] = box.first;
        job->a.extent[p->axis] = box.last - box.first;
        job->a.step = job->a.first_step + done;
        hl_step_box(job, set, steps, false);
        if (slab > 0) fetch(p, slab - 1);
        if (slab + 1 < slabs) send(p, slab + 1);
        HL_TRY(hl_wait(call));
        hl_release_scratch(call, mark);
        HL_TRY(hl_progress(call, ((double)done + (double)(steps * (slab + 1)) / (double)slabs) /
                                     (double)hl_max(job->steps, 1)));
    }
    fetch(p, slabs - 1);
    return call->status;
}

static hiplet_status check_overlap(const hl_job *job, const hiplet_view *in,
                                   const hiplet_view *out) {
    const int count = job->stencil->field_count;
    for (int f = 0; f < count; f++)
        for (int g = 0; g < count && out[f].data; g++) {
            const bool same =
                f == g && hl_data(&out[f]) == hl_data(&in[g]) &&
                !memcmp(out[f].strides, in[g].strides, (size_t)in->ndim * sizeof *in->strides);
            HL_CHECK(same || !hl_overlap(&out[f], &in[g]),
                     "a streamed grid's output must be its own input or apart from all, but %s's "
                     "overlaps %s",
                     job->stencil->fields[f].name, job->stencil->fields[g].name);
        }
    return HIPLET_OK;
}

hiplet_status hl_stream(hl_job *job, const hiplet_view *in, const hiplet_view *out, int64_t limit) {
    HL_TRY(check_overlap(job, in, out));
    const int count = job->stencil->field_count;
    pass p = {job, .to = out, .axis = hl_kernel_axis(in->ndim, 0), .length = in->shape[0],
              .plane_cells = hl_count(in) / in->shape[0]};
    const int64_t below = job->analysis.below[p.axis], above = job->analysis.above[p.axis];
    int64_t plane_bytes = 0;
    for (int f = 0; f < count; f++)
        plane_bytes +=
            p.plane_cells * hl_dtype_bytes(in[f].dtype) * (job->analysis.changes[f] ? 3 : 2);
    const int64_t planes = hl_min(limit / plane_bytes, p.length),
                  fewest = below + above + hl_max(hl_max(below, above), 1);
    if (planes < fewest)
        return HL_FAIL(OUT_OF_MEMORY,
                       "streaming this grid takes %" PRId64
                       " planes of its first axis at once, which is "
                       "%" PRId64 " bytes, and the limit is %" PRId64,
                       fewest, fewest * plane_bytes, limit);

    /* Only one set is being stepped at a time, so they share their spare buffers. */
    for (int f = 0; f < count; f++) {
        const int64_t bytes = planes * p.plane_cells * hl_dtype_bytes(in[f].dtype);
        p.from[f] = &in[f];
        p.head[f] = (hiplet_view){.dtype = in[f].dtype, .ndim = 1};
        for (int i = 0; i < 2; i++)
            p.sets[i].in[f] = p.sets[i].out[f] = hl_scratch_bytes(job->call, bytes);
        if (job->analysis.changes[f])
            p.sets[0].spare[f] = p.sets[1].spare[f] = hl_scratch_bytes(job->call, bytes);
    }
    HL_TRY(job->call->status);
    const int64_t deepest =
        below + above ? hl_max(planes / HALO_SHARE / (below + above), 1) : job->steps;
    int64_t done = 0;
    do {
        const int64_t steps = hl_min(deepest, job->steps - done);
        p.below = steps * below;
        p.above = steps * above;
        p.slab = planes - p.below - p.above;
        HL_TRY(run_pass(&p, steps, done));
        for (int f = 0; f < count; f++)
            if (out[f].data) p.from[f] = &out[f];
        done += steps;
    } while (done < job->steps);
    return HIPLET_OK;
}
