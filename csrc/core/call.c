#include "core/call.h"

#include <stdlib.h>
#include <string.h>

static const double REPORT_SECONDS = 0.05;

typedef struct hl_owned {
    struct hl_owned *next;
    max_align_t data[];
} hl_owned;

static _Thread_local struct {
    hiplet_progress callback;
    void *user;
} thread;

void hiplet_set_progress(hiplet_progress callback, void *user) {
    thread.callback = callback;
    thread.user = user;
}

hiplet_status hl_note(hl_call *call, hiplet_status status) {
    if (!call->status) call->status = status;
    return call->status;
}

static bool interrupted(void *user, double fraction_of_launch) {
    hl_call *call = user;
    if (call->status || call->committed || !thread.callback) return call->status;
    const double now = hl_seconds();
    if (call->next_report == 0) call->next_report = now + REPORT_SECONDS;
    if (now < call->next_report) return false;
    call->next_report = now + REPORT_SECONDS;
    if (!thread.callback(thread.user, call->done + call->launch_share * fraction_of_launch))
        return false;
    call->context->mailbox->cancel = 1;
    return hl_note(call, HL_FAIL(CANCELLED, "the call was cancelled"));
}

hiplet_status hl_progress(hl_call *call, double fraction) {
    call->done = fraction;
    call->launch_share = 0;
    interrupted(call, 0);
    return call->status;
}

void hl_call_init(hl_call *call, hiplet_context *context) {
    *call =
        (hl_call){context, context->device, .launch_share = 1, .interrupt = {interrupted, call}};
}

static hiplet_status take_assertion(hl_assertion *report) {
    if (!report->failed) return HIPLET_OK;
    report->failed = 0;
    return HL_FAIL(DEVICE, "%s failed in block (%u, %u, %u), thread (%u, %u, %u)", report->text,
                   report->block[0], report->block[1], report->block[2], report->thread[0],
                   report->thread[1], report->thread[2]);
}

static hiplet_status take_report(hl_mailbox *mailbox) {
    hl_report *report = &mailbox->report;
    hiplet_status status = take_assertion(&mailbox->assertion);
    if (!report->failed) return status;
    const hl_report_note *note = &report->note;
    if (note->explain) status = ((hl_explain *)note->explain)(note->details, report->fault);
    if (status)
        hl_set_error(0, "%s, which was queued earlier: %s", note->name, hiplet_last_error());
    report->failed = 0;
    return status;
}

hiplet_status hl_refuse_capture(hl_call *call, const char *why) {
    if (call->status || !call->capture) return call->status;
    return hl_note(call,
                   HL_FAIL(INVALID_VALUE, "%s can't be captured in a graph, as it has to wait %s",
                           *call->name ? call->name : "this call", why));
}

void hl_defer(hl_call *call, hl_deferred *deferred) {
    deferred->next = call->context->deferred;
    call->context->deferred = deferred;
    call->busy = true;
}

/* The earliest comes last, so that its failure is the one that stands. */
static void finish_deferred(hl_call *call) {
    for (hl_deferred *one; (one = call->context->deferred);) {
        call->context->deferred = one->next;
        const hiplet_status status = one->finish(call, one->user);
        if (status) call->status = status;
    }
}

/* Waits after a failure too: what is queued may still use the caller's memory. */
hiplet_status hl_wait(hl_call *call) {
    if (!call->busy) return call->status;
    if (call->capture) return hl_refuse_capture(call, "for the device");
    hl_timeline *timeline = &call->context->timeline;
    call->busy = call->uses_host_memory = false;
    hl_note(call, call->device->platform->finish(call->device, &call->interrupt));
    call->status = hl_timeline_blame(timeline, call->status);
    hl_timeline_settle(timeline);
    finish_deferred(call);
    const hiplet_status reported = take_report(call->context->mailbox);
    if (reported) call->status = reported; /* it came first, and its message is the thread's now */
    return call->status;
}

void *hl_hold_bytes(hl_call *call, hl_block **chain, hl_memory kind, int64_t bytes) {
    if (call->status) return NULL;
    const hl_mode mode = hl_is_queued(call) ? HL_QUEUED : HL_WAITING;
    hl_note(call, call->capture ? hl_capture_take(call->capture, kind, bytes, chain)
                                : hl_pool_take(call->context, kind, bytes, mode, chain));
    return call->status ? NULL : (*chain)->memory;
}

void *hl_scratch_bytes(hl_call *call, int64_t bytes) {
    return hl_hold_bytes(call, &call->scratch, HL_DEVICE_MEMORY, bytes);
}

void *hl_zeroed_bytes(hl_call *call, int64_t bytes) {
    void *memory = hl_scratch_bytes(call, bytes);
    hl_fill(call, memory, 0, bytes);
    return memory;
}

void hl_release_scratch(hl_call *call, const hl_block *mark) {
    hl_pool_give(call->context, &call->scratch, mark);
}

void *hl_host_scratch(hl_call *call, int64_t bytes) {
    if (call->status) return NULL;
    hl_owned *owned = calloc(1, sizeof *owned + (size_t)bytes);
    if (!owned) {
        hl_note(call, HL_NO_MEMORY());
        return NULL;
    }
    owned->next = call->owned;
    call->owned = owned;
    return owned->data;
}

void hl_release_host_scratch(hl_call *call) {
    for (hl_owned *next; call->owned; call->owned = next) {
        next = call->owned->next;
        free(call->owned);
    }
}

void hl_fill(hl_call *call, void *to, uint8_t byte, int64_t bytes) {
    if (call->status || !bytes) return;
    call->busy = true;
    hl_note(call, call->device->platform->fill(call->device, to, byte, (size_t)bytes));
}

void hl_transfer(hl_call *call, void *to, const void *from, int64_t bytes, hl_direction direction) {
    if (bytes && direction != HL_ON_DEVICE)
        hl_refuse_capture(call, direction == HL_TO_HOST ? "for a copy to the host"
                                                        : "for a copy from the host");
    if (call->status || !bytes) return;
    call->uses_host_memory |= direction != HL_ON_DEVICE;
    call->busy = true;
    hl_note(call,
            call->device->platform->copy(call->device, to, from, (size_t)bytes, direction, false));
}

/* A copy to pageable memory would block inside the runtime, deaf to the progress callback. */
hiplet_status hl_download(hl_call *call, void *to, const void *from, int64_t bytes) {
    void *landing = bytes <= HL_MAILBOX_BYTES ? call->context->mailbox->bytes : to;
    if (landing == to) hl_wait(call);
    hl_transfer(call, landing, from, bytes, HL_TO_HOST);
    HL_TRY(hl_wait(call));
    if (landing != to && bytes) memcpy(to, landing, (size_t)bytes);
    return HIPLET_OK;
}
