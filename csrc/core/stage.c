/* Turns views of any place and layout into the dense device memory that kernels work on. */
#include "core/stage.h"
#include "core/copy.h"
#include "core/queued.h"

#include <stdlib.h>
#include <string.h>

typedef struct hl_staged {
    struct hl_staged *next;
    hiplet_view view;
    const void *memory;
    bool in_place, output;
} hl_staged;

static bool is_reachable(const hl_call *call, const hiplet_view *view) {
    return view->device.type == call->device->info.location.type;
}

static int word_bytes(const hiplet_view *view) {
    return hl_word_bytes(hl_dtype_bytes(view->dtype), hl_data(view), NULL);
}

bool hl_usable_in_place(const hl_call *call, const hiplet_view *view) {
    const int64_t size = hl_dtype_bytes(view->dtype);
    return is_reachable(call, view) && hl_is_dense(view) &&
           word_bytes(view) >= hl_min(size & -size, 8);
}

static hl_copy_args plan_copy(const hiplet_view *view, const void *from, void *to, bool to_view) {
    hl_copy_args a = {from, to, .ndim = view->ndim, .word_bytes = word_bytes(view)};
    const int64_t words = hl_dtype_bytes(view->dtype) / a.word_bytes;
    hl_i64 *strided = to_view ? a.to_strides : a.from_strides,
           *dense = to_view ? a.from_strides : a.to_strides;
    if (words > 1 || !a.ndim) {
        a.shape[a.ndim] = words;
        strided[a.ndim] = dense[a.ndim] = 1;
        a.ndim++;
    }
    a.count = words;
    for (int axis = view->ndim - 1; axis >= 0; axis--) {
        a.shape[axis] = view->shape[axis];
        strided[axis] = view->strides[axis] * words;
        dense[axis] = a.count;
        a.count *= view->shape[axis];
    }
    return a;
}

static void copy_on_host(const hl_copy_args *a, int axis, const char *from, char *to) {
    const int64_t from_step = a->from_strides[axis] * a->word_bytes,
                  to_step = a->to_strides[axis] * a->word_bytes;
    if (axis == a->ndim - 1 && from_step == to_step) {
        memcpy(to, from, (size_t)(a->shape[axis] * a->word_bytes));
        return;
    }
    for (int64_t i = 0; i < a->shape[axis]; i++, from += from_step, to += to_step) {
        if (axis < a->ndim - 1)
            copy_on_host(a, axis + 1, from, to);
        else
            memcpy(to, from, (size_t)a->word_bytes);
    }
}

static void move(hl_call *call, void *to, const void *from, int64_t bytes, hl_direction direction,
                 bool aside) {
    if (!aside) {
        hl_transfer(call, to, from, bytes, direction);
        return;
    }
    /* Calls that were queued earlier may still be using what is now this one's scratch. */
    if (call->context->timeline.state != HL_TIMELINE_SETTLED) hl_wait(call);
    if (!hl_refuse_capture(call, "for a copy to or from the host"))
        hl_note(call, call->device->platform->copy(call->device, to, from, (size_t)bytes, direction,
                                                   true));
}

void hl_pin_view(hl_call *call, const hiplet_view *view) {
    if (call->capture && is_reachable(call, view) && hl_count(view))
        hl_note(call, hl_capture_pin_memory(call->capture, hl_data(view)));
}

/* A queued call takes a small host array's values with it. */
static void send_view(hl_call *call, const hiplet_view *view, void *to) {
    const hl_copy_args a = plan_copy(view, NULL, NULL, false);
    char *packed = hl_host_scratch(call, hl_bytes_of(view));
    if (packed) copy_on_host(&a, 0, hl_data(view), packed);
    hl_send(call, to, packed, hl_bytes_of(view));
}

/* A strided view in host memory is packed there, so that only its elements cross the bus. */
static void exchange(hl_call *call, const hiplet_view *view, void *dense, bool to_view,
                     bool aside) {
    const int64_t bytes = hl_bytes_of(view);
    if (call->status || !bytes) return;
    const bool reachable = is_reachable(call, view);
    const hl_direction direction = reachable ? HL_ON_DEVICE : to_view ? HL_TO_HOST : HL_TO_DEVICE;
    void *from = to_view ? dense : hl_data(view), *to = to_view ? hl_data(view) : dense;
    hl_pin_view(call, view);
    if (direction == HL_TO_HOST && !aside && !hl_refuse_capture(call, "for a copy to the host"))
        hl_wait(call);
    if (direction == HL_TO_DEVICE && !aside && hl_is_queued(call) && bytes <= HL_MOST_SENT_BYTES) {
        send_view(call, view, to);
    } else if (hl_is_dense(view)) {
        move(call, to, from, bytes, direction, aside);
    } else if (reachable) {
        hl_copy_strided(call, plan_copy(view, from, to, to_view));
    } else {
        char *packed = malloc((size_t)bytes);
        const hl_copy_args a = plan_copy(view, NULL, NULL, to_view);
        if (!packed) hl_note(call, HL_NO_MEMORY());
        if (packed && !to_view) copy_on_host(&a, 0, from, packed);
        move(call, to_view ? packed : to, to_view ? from : packed, bytes, direction, aside);
        if (!(aside ? call->status : hl_wait(call)) && to_view) copy_on_host(&a, 0, packed, to);
        free(packed);
    }
}

void hl_read_view(hl_call *call, const hiplet_view *from, void *to, bool aside) {
    exchange(call, from, to, false, aside);
}

void hl_write_view(hl_call *call, const void *from, const hiplet_view *to, bool aside) {
    exchange(call, to, (void *)from, true, aside);
}

/* Returns false if a view is strided. */
static bool list_spans(hl_views views, hl_span *room, hl_spans *spans) {
    *spans = (hl_spans){room};
    for (const hiplet_view *view = views.first; view < views.first + views.count; view++) {
        if (!hl_is_dense(view)) return false;
        const hl_span span = {hl_data(view), hl_span_bytes(*spans), (size_t)hl_bytes_of(view)};
        room[spans->count++] = span;
    }
    return true;
}

static void exchange_each(hl_call *call, hl_views views, char *dense, bool to_views) {
    for (int64_t i = 0; i < views.count; dense += hl_bytes_of(&views.first[i++]))
        exchange(call, &views.first[i], dense, to_views, false);
}

void hl_swap_views(hl_call *call, void *memory, hl_views out, hl_views in) {
    if (hl_wait(call)) return;
    const hl_platform *platform = call->device->platform;
    hl_span *room = platform->swap ? malloc((size_t)(out.count + in.count) * sizeof *room) : NULL;
    hl_spans leaving, arriving;
    if (room && list_spans(out, room, &leaving) && list_spans(in, room + out.count, &arriving)) {
        hl_note(call, platform->swap(call->device, memory, leaving, arriving));
    } else {
        exchange_each(call, out, memory, true);
        exchange_each(call, in, memory, false);
        hl_wait(call);
    }
    free(room);
}

static void *stage(hl_call *call, const hiplet_view *view, bool in_place, bool input, bool output) {
    hl_staged *entry = hl_host_scratch(call, sizeof *entry);
    void *memory = in_place ? hl_data(view) : hl_scratch_bytes(call, hl_bytes_of(view));
    hl_pin_view(call, view);
    if (call->status) return NULL;
    *entry = (hl_staged){call->staged, *view, memory, in_place, output};
    call->staged = entry;
    if (input && !in_place) hl_read_view(call, view, memory, false);
    return memory;
}

const void *hl_input(hl_call *call, const hiplet_view *view) {
    return stage(call, view, hl_usable_in_place(call, view), true, false);
}

void *hl_in_and_out(hl_call *call, const hiplet_view *view) {
    return stage(call, view, hl_usable_in_place(call, view), true, true);
}

void *hl_aligned(hl_call *call, const hiplet_view *view, int alignment, bool output) {
    const bool aligned = (uintptr_t)hl_data(view) % (uintptr_t)alignment == 0;
    return stage(call, view, aligned && hl_usable_in_place(call, view), true, output);
}

void *hl_output_over(hl_call *call, const hiplet_view *view, const void *input) {
    bool in_place = hl_usable_in_place(call, view), excused = input != hl_data(view);
    for (const hl_staged *other = call->staged; other; other = other->next) {
        if (!other->in_place || !hl_overlap(view, &other->view)) continue;
        if (excused || other->memory != input) in_place = false;
        excused = true; /* only once: the same memory may be a second input too */
    }
    return stage(call, view, in_place, false, true);
}

void *hl_output(hl_call *call, const hiplet_view *view) { return hl_output_over(call, view, NULL); }

/* Not cancellable: an output that is half written may have been an input. */
void hl_write_back(hl_call *call) {
    for (const hl_staged *entry = call->staged; entry; entry = entry->next) {
        if (!entry->output || entry->in_place) continue;
        if (!call->committed && !hl_is_queued(call)) hl_wait(call);
        call->committed = true;
        hl_write_view(call, entry->memory, &entry->view, false);
    }
    call->staged = NULL;
}
