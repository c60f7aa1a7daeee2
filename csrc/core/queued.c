#include "core/queued.h"

static const char QUEUED[] = "core/queued.hip";

static void launch_block(hl_call *call, const char *name, int threads, const void *arguments) {
    hl_launch(call, hl_builtin(call, QUEUED, name), 1, threads, 0, arguments);
}

/* The runtime copies a launch's arguments at once, and a graph keeps them. A copy from pageable
 * memory may wait for the stream, and one from pinned memory would read it too late. */
static void send_as_arguments(hl_call *call, char *to, const char *from, int64_t bytes) {
    hl_parcel_args a = {0};
    for (int64_t sent = 0; sent < bytes && !call->status; sent += a.bytes) {
        a.to = to + sent;
        a.bytes = (int)hl_min(bytes - sent, sizeof a.words);
        memcpy(a.words, from + sent, (size_t)a.bytes);
        launch_block(call, "store_parcel", HL_BLOCK, &a);
    }
}

void hl_send(hl_call *call, void *to, const void *from, int64_t bytes) {
    if (hl_is_queued(call) && bytes <= HL_MOST_SENT_BYTES) {
        send_as_arguments(call, to, from, bytes);
        return;
    }
    void *kept = hl_host_scratch(call, bytes);
    if (kept && bytes) memcpy(kept, from, (size_t)bytes);
    hl_transfer(call, to, kept, bytes, HL_TO_DEVICE);
}

void *hl_upload(hl_call *call, const void *from, int64_t bytes) {
    void *memory = hl_scratch_bytes(call, bytes);
    hl_send(call, memory, from, bytes);
    return memory;
}

static void report(hl_call *call, hl_report_args *a) {
    a->report = &call->context->mailbox->report;
    snprintf(a->note.name, sizeof a->note.name, "%s", call->name);
    launch_block(call, "report_failure", 1, a);
}

void hl_check_fault(hl_call *call, const hl_u64 *fault, hl_explain *explain, const void *details,
                    size_t bytes) {
    hl_report_args a = {.fault = fault, .note = {(void (*)(void))explain}};
    if (bytes)
        memcpy(a.note.details, details, (size_t)hl_min((int64_t)bytes, sizeof a.note.details));
    uint64_t found;
    if (hl_is_queued(call))
        report(call, &a);
    else if (!hl_download(call, &found, fault, sizeof found) && found != HL_NO_FAULT)
        hl_note(call, explain(a.note.details, found));
}

void hl_claim_assertion(hl_call *call) {
    if (call->may_assert && hl_is_queued(call))
        report(call, &(hl_report_args){.asserted = &call->context->mailbox->assertion.failed});
}

/* The word is set beside the stream, so that setting it is no part of the graph. */
const hl_u64 *hl_count_replays(hl_call *call) {
    static const hl_u64 before_the_first = UINT64_MAX;
    void *count = NULL;
    if (call->status || !call->capture ||
        hl_note(call, hl_capture_keep(call->capture, sizeof before_the_first, &count)))
        return NULL;
    hl_note(call, call->device->platform->copy(call->device, count, &before_the_first,
                                               sizeof before_the_first, HL_TO_DEVICE, true));
    launch_block(call, "count_replay", 1, &(hl_replay_args){count});
    return count;
}
