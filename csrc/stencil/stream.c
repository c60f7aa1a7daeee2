/* Grids larger than the device's memory. A pass takes the grid several steps on, one slab of its
 * first axis at a time, with halos as deep as those steps reach. Two buffers take turns:
 * while the device steps one slab, the host fetches back the one before and sends the one after.
 *
 * Passes after the first work in place. That is safe because a slab is sent before its
 * predecessor comes back, and no halo is deeper than a slab. */
#include "stencil/stream.h"

#include "stencil/setting.h"
#include "stencil/step.h"
#include "stencil/variant.h"

/* At most this share of a slab is halo. */
enum { HALO_SHARE = 4 };

typedef struct pass {
    hl_job *job;
    const hiplet_view *from[HL_FIELDS], *to;
    hiplet_view
        head[HL_FIELDS]; /* the first planes as they were, for the last slab to wrap round to */
    hl_box sets[2];
    const bool *wraps;
    int axis;
    int64_t length, slab, below, above;
} pass;

typedef struct span {
    int64_t first, last;
} span;

static const hl_variable *field_of(const pass *p, int f) { return &p->job->stencil->fields[f]; }
static int leading_axes(const pass *p, int f) {
    return hl_leading_axes(p->job->setting, field_of(p, f));
}
static bool has_planes(const pass *p, int f) {
    return !hl_has_bit(p->job->setting->lacks[f], p->axis);
}

/* A field's view holds one grid for each member and component. */
static int64_t count_grids(const hiplet_view *view, int lead) {
    return (lead > 0 ? view->shape[0] : 1) * (lead > 1 ? view->shape[1] : 1);
}

/* Some planes of one of those. */
static hiplet_view planes_of(const hiplet_view *view, int lead, int64_t grid, int64_t first,
                             int64_t count) {
    hiplet_view part = *view;
    int64_t offset = first * view->strides[lead];
    for (int axis = lead - 1; axis >= 0; grid /= view->shape[axis--]) {
        offset += grid % view->shape[axis] * view->strides[axis];
        part.shape[axis] = 1;
    }
    part.data = hl_data(view) + offset * hl_dtype_bytes(view->dtype);
    part.byte_offset = 0;
    part.shape[lead] = count;
    return part;
}

static span owned(const pass *p, int64_t slab) {
    return (span){slab * p->slab, hl_min((slab + 1) * p->slab, p->length)};
}

static span with_halo(const pass *p, int64_t slab) {
    const span own = owned(p, slab);
    return (span){p->wraps[0] ? own.first - p->below : hl_max(own.first - p->below, 0),
                  p->wraps[1] ? own.last + p->above : hl_min(own.last + p->above, p->length)};
}

static void send(pass *p, int64_t slab) {
    const span box = with_halo(p, slab);
    const int64_t inside = hl_max(box.first, 0), wrapped = inside - box.first;
    for (int f = 0; f < p->job->stencil->field_count; f++) {
        const int lead = leading_axes(p, f);
        char *to = (char *)p->sets[slab % 2].in[f];
        for (int64_t grid = 0; p->from[f] && grid < count_grids(p->from[f], lead); grid++) {
            const hiplet_view pieces[] = {
                planes_of(p->from[f], lead, grid, p->length - wrapped, wrapped),
                planes_of(p->from[f], lead, grid, inside, hl_min(box.last, p->length) - inside),
                planes_of(&p->head[f], lead, grid, 0, hl_max(box.last - p->length, 0))};
            for (int i = 0; i < HL_COUNT(pieces); to += hl_bytes_of(&pieces[i++]))
                hl_read_view(p->job->call, &pieces[i], to, true);
        }
    }
}

static void fetch(pass *p, int64_t slab) {
    const span own = owned(p, slab), box = with_halo(p, slab);
    for (int f = 0; f < p->job->stencil->field_count; f++) {
        const hiplet_view *to = &p->to[f];
        if (!p->from[f] || !to->data ||
            (!hl_is_assigned(p->job->stencil, field_of(p, f)) &&
             hl_data(to) == hl_data(p->from[f])))
            continue;
        for (int64_t grid = 0; grid < count_grids(to, leading_axes(p, f)); grid++) {
            const hiplet_view part =
                planes_of(to, leading_axes(p, f), grid, own.first, own.last - own.first);
            const int64_t skipped = grid * (box.last - box.first) + own.first - box.first;
            hl_write_view(p->job->call,
                          (const char *)p->sets[slab % 2].in[f] +
                              skipped * (hl_bytes_of(&part) / (own.last - own.first)),
                          &part, true);
        }
    }
}

static void keep_head(pass *p) {
    hl_call *call = p->job->call;
    for (int f = 0; f < p->job->stencil->field_count; f++) {
        if (!p->from[f]) continue;
        hiplet_view first = *p->from[f];
        first.shape[leading_axes(p, f)] = p->wraps[1] ? p->above : 0;
        void *kept = p->head[f].data ? p->head[f].data : hl_host_scratch(call, hl_bytes_of(&first));
        hl_dense_view(first.dtype, first.ndim, first.shape, &p->head[f]);
        p->head[f].data = kept;
        hl_read_view(call, &first, (void *)p->sets[0].in[f], false);
        hl_download(call, kept, p->sets[0].in[f], hl_bytes_of(&first));
    }
}

static hiplet_status step_slab(pass *p, int64_t slab, int64_t steps) {
    hl_job *job = p->job;
    hl_step_args *a = &job->a.head;
    const span box = with_halo(p, slab), own = owned(p, slab);
    a->owned[0] = own.first - box.first;
    a->owned[1] = own.last - box.first;
    a->origin[p->axis] = box.first;
    a->extent[p->axis] = box.last - box.first;
    hl_setting setting = *job->setting;
    setting.is_slab = true;
    HL_TRY(hl_choose_variant(job, &setting, &job->stencil->variants));
    hl_stepper stepper;
    hl_begin_stepping(&stepper, job, &p->sets[slab % 2], steps, false);
    hl_take_steps(&stepper, steps, 0);
    hl_end_stepping(&stepper);
    return HIPLET_OK;
}

static hiplet_status run_pass(pass *p, int64_t steps, int64_t done) {
    hl_job *job = p->job;
    hl_call *call = job->call;
    const int64_t slabs = hl_divide_up(p->length, p->slab);
    keep_head(p);
    HL_TRY(call->status);
    send(p, 0);
    for (int64_t slab = 0; slab < slabs; slab++) {
        const hl_block *mark = call->scratch;
        job->a.head.step = job->a.head.first_step + done;
        HL_TRY(step_slab(p, slab, steps));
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

/* An output is written while the inputs are still being read. */
static hiplet_status check_overlap(const hl_job *job, const hiplet_view *in, const hiplet_view *out,
                                   int f, const hiplet_run_options *options) {
    const hiplet_stencil *stencil = job->stencil;
    static const char message[] =
        "a streamed grid's output must be its own input or apart from all, but %s's overlaps %s";
    const char *name = stencil->fields[f].name;
    for (int g = 0; g < stencil->field_count; g++) {
        const bool same =
            f == g && hl_data(&out[f]) == hl_data(&in[g]) &&
            !memcmp(out[f].strides, in[g].strides, (size_t)in[g].ndim * sizeof *in->strides);
        HL_CHECK(same || stencil->fields[g].is_scratch || !hl_overlap(&out[f], &in[g]), message,
                 name, stencil->fields[g].name);
    }
    for (int i = 0; i < stencil->param_count; i++)
        HL_CHECK(!options->params[i].ndim || !hl_overlap(&out[f], &options->params[i]), message,
                 name, stencil->params[i].name);
    for (int i = 0; i < options->source_count; i++)
        HL_CHECK(!hl_overlap(&out[f], options->sources[i].values), message, name,
                 "a source's values");
    return HIPLET_OK;
}

/* Only one set is being stepped at a time, so they share their spare buffers. A field that has no
 * first axis is sent once. */
static void take_buffers(pass *p, const hiplet_view *in, int64_t planes) {
    hl_job *job = p->job;
    for (int f = 0; f < job->stencil->field_count; f++) {
        const int64_t bytes = hl_field_bytes(job, f) / p->length * planes;
        if (!has_planes(p, f)) {
            p->sets[0].in[f] = p->sets[1].in[f] = hl_input(job->call, &in[f]);
        } else if (field_of(p, f)->is_scratch) {
            p->sets[0].out[f] = p->sets[1].out[f] = hl_scratch_bytes(job->call, bytes);
        } else {
            p->from[f] = &in[f];
            for (int i = 0; i < 2; i++) p->sets[i].in[f] = hl_scratch_bytes(job->call, bytes);
            for (int i = 0; i < 2 && hl_is_assigned(job->stencil, field_of(p, f)); i++)
                p->sets[i].out[f] = (void *)p->sets[i].in[f];
        }
        if (hl_is_assigned(job->stencil, field_of(p, f)))
            p->sets[0].spare[f] = p->sets[1].spare[f] = hl_scratch_bytes(job->call, bytes);
    }
}

hiplet_status hl_stream(hl_job *job, const hiplet_view *in, const hiplet_view *out,
                        const hiplet_run_options *options, int64_t limit) {
    const hiplet_stencil *stencil = job->stencil;
    const int axis = hl_first_axis(job);
    HL_CHECK(!options->reduction_count,
             "a run with reductions can't be streamed, and this grid needs more than %" PRId64
             " bytes",
             limit);
    pass *p = hl_host_scratch(job->call, sizeof *p);
    HL_TRY(job->call->status);
    *p =
        (pass){job, .to = out, .wraps = job->analysis->wraps[axis], axis, job->a.head.extent[axis]};
    int64_t plane_bytes = 0;
    for (int f = 0; f < stencil->field_count; f++) {
        const hl_variable *field = &stencil->fields[f];
        if (!field->is_scratch && out[f].data) HL_TRY(check_overlap(job, in, out, f, options));
        if (has_planes(p, f))
            plane_bytes += hl_field_bytes(job, f) / p->length *
                           (2 + hl_is_assigned(stencil, field) - field->is_scratch);
    }
    const int64_t below = job->analysis->below[axis], above = job->analysis->above[axis];
    const int64_t planes = hl_min(limit / hl_max(plane_bytes, 1), p->length),
                  fewest = below + above + hl_max(hl_max(below, above), 1);
    if (planes < fewest)
        return HL_FAIL(OUT_OF_MEMORY,
                       "streaming this grid takes %" PRId64
                       " planes of its first axis at once, which is %" PRId64
                       " bytes, and the limit is %" PRId64,
                       fewest, fewest * plane_bytes, limit);

    take_buffers(p, in, planes);
    HL_TRY(job->call->status);
    const int64_t deepest =
        below + above ? hl_max(planes / HALO_SHARE / (below + above), 1) : job->steps;
    int64_t done = 0;
    do {
        const int64_t steps = hl_min(deepest, job->steps - done);
        p->below = steps * below;
        p->above = steps * above;
        p->slab = planes - p->below - p->above;
        HL_TRY(run_pass(p, steps, done));
        for (int f = 0; f < stencil->field_count; f++)
            if (p->from[f] && out[f].data) p->from[f] = &out[f];
        done += steps;
    } while (done < job->steps);
    return HIPLET_OK;
}
