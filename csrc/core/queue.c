/* Asking for queued calls, waiting for them, and ordering them with others' streams. */
#include "core/queue.h"

#include "core/driver.h"

static const hiplet_queue_options defaults = {sizeof defaults, .gpu = -1};

void hiplet_queue_defaults(hiplet_queue_options *options, size_t size) {
    hl_give_defaults(options, size, &defaults, sizeof defaults);
}

hiplet_status hiplet_queue_begin(const hiplet_queue_options *given) {
    hiplet_queue_options options = defaults;
    HL_TRY(hl_take_options(&options, sizeof options, given));
    HL_CHECK(options.gpu >= -1, "gpu must be a GPU's index or -1, not %d", options.gpu);
    options.use_stream |= options.stream != NULL;
    hl_queue *queue = malloc(sizeof *queue);
    if (!queue) return HL_NO_MEMORY();
    *queue = (hl_queue){hl_thread_queue, options};
    hl_thread_queue = queue;
    return HIPLET_OK;
}

/* Runs `step` between hl_lock and hl_unlock. */
static hiplet_status locked(hiplet_status (*step)(hiplet_context *, void *stream),
                            hiplet_context *context, void *stream) {
    int previous;
    HL_TRY(hl_lock(context, &previous));
    const hiplet_status status = hl_timeline_blame(&context->timeline, step(context, stream));
    hl_unlock(context, previous);
    return status;
}

static hiplet_status close_timeline(hiplet_context *context, void *stream) {
    return hl_timeline_close(&context->timeline, context->device, stream);
}

hiplet_status hiplet_queue_end(void) {
    hl_queue *queue = hl_thread_queue;
    HL_CHECK(queue, "this thread has no hiplet_queue_begin to end");
    hl_thread_queue = queue->outer;
    hiplet_status status = HIPLET_OK;
    for (hl_queue_user *next; queue->users; queue->users = next) {
        next = queue->users->next;
        const hiplet_status closed =
            locked(close_timeline, queue->users->context, queue->users->stream);
        if (closed) status = closed;
        hiplet_context_destroy(queue->users->context);
        free(queue->users);
    }
    free(queue);
    return status;
}

int hiplet_queue_stream(const hiplet_context *context, void **stream) {
    if (stream) *stream = context ? hl_stream_for(context) : NULL;
    return context && hl_queue_for(context);
}

/* ---- Waiting ---- */

/* Only the caller knows where its graphs are replayed, so with any of those, all streams count. */
hiplet_status hiplet_context_synchronize(hiplet_context *context) {
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    if (context->captures) hl_note(&call, call.device->platform->drain(call.device));
    call.busy = true;
    return hl_end(&call, HIPLET_OK);
}

/* A graph can't depend on work outside it, and so takes no part in any of the orders below. */
static hiplet_status is_captured(hiplet_context *context, void *stream, bool *captured) {
    uint64_t id;
    HL_TRY(context->device->platform->streams->capture_of(context->device, stream, &id));
    *captured = id;
    return HIPLET_OK;
}

/* To ask about an event would spoil a capture on any stream, unless the thread is relaxed. */
static hiplet_status catch_up(hiplet_context *context) {
    hl_timeline *timeline = &context->timeline;
    if (timeline->state == HL_TIMELINE_SETTLED || timeline->state == HL_TIMELINE_LOST)
        return HIPLET_OK;
    void *stream = timeline->state == HL_TIMELINE_OPEN ? timeline->stream : hl_stream_for(context);
    bool captured;
    HL_TRY(is_captured(context, stream, &captured));
    if (captured) return HIPLET_OK;
    const hl_streams *streams = context->device->platform->streams;
    const int mode = streams->relax_capture(context->device);
    const hiplet_status status = hl_timeline_poll(timeline, context->device, stream);
    streams->restore_capture(context->device, mode);
    return status;
}

hiplet_status hiplet_context_poll(hiplet_context *context, int64_t *queued, int64_t *finished) {
    HL_REQUIRE(context);
    int previous;
    HL_TRY(hl_lock(context, &previous));
    const hiplet_status status = hl_timeline_blame(&context->timeline, catch_up(context));
    if (queued) *queued = context->timeline.queued;
    if (finished) *finished = context->timeline.finished;
    hl_unlock(context, previous);
    return status;
}

/* ---- Other streams ---- */

static hiplet_status follow(hiplet_context *context, void *theirs) {
    hl_device *device = context->device;
    const hl_streams *streams = device->platform->streams;
    void *ours = hl_stream_for(context);
    bool we_capture, they_capture;
    HL_TRY(is_captured(context, ours, &we_capture));
    HL_TRY(is_captured(context, theirs, &they_capture));
    HL_CHECK(we_capture || !they_capture,
             "an array's stream is being captured in a graph: queue this call on that stream");
    if (we_capture && !they_capture) return HIPLET_OK;

    /* To ask is quicker than to make one stream wait for another, if the call waits anyway. */
    if (!we_capture && !hl_queue_for(context) && streams->is_idle(device, theirs)) return HIPLET_OK;
    HL_TRY(streams->mark(device, theirs, &context->handshake));
    return streams->await(device, ours, context->handshake);
}

hiplet_status hiplet_context_follow(hiplet_context *context, void *stream) {
    HL_REQUIRE(context);
    stream = hl_canonical_stream(stream);
    if (hl_is_host(context) || stream == hl_stream_for(context)) return HIPLET_OK;
    return locked(follow, context, stream);
}

static hiplet_status precede(hiplet_context *context, void *stream) {
    bool captured;
    HL_TRY(is_captured(context, stream, &captured));
    return captured ? HIPLET_OK : hl_timeline_precede(&context->timeline, context->device, stream);
}

hiplet_status hiplet_context_precede(hiplet_context *context, void *stream) {
    HL_REQUIRE(context);
    if (context->timeline.state == HL_TIMELINE_SETTLED) return HIPLET_OK;
    return locked(precede, context, hl_canonical_stream(stream));
}

/* The lender's timeline goes on along the borrower's stream. It is closed only by the lender's next
 * call or the end of the queue, and so takes in the borrower's work. */
static hiplet_status lend(hiplet_context *lender, void *stream) {
    bool captured;
    HL_TRY(is_captured(lender, stream, &captured));
    if (captured) return HIPLET_OK;
    HL_TRY(hl_timeline_precede(&lender->timeline, lender->device, stream));
    return hl_queue_add(lender, stream, "");
}

hiplet_status hiplet_context_borrow(hiplet_context *context, hiplet_context *lender) {
    HL_REQUIRE(context);
    HL_REQUIRE(lender);
    const hiplet_device_info *own = &context->device->info, *other = &lender->device->info;
    if (context == lender || hl_is_host(lender)) return HIPLET_OK;
    HL_CHECK(!strcmp(own->name, other->name), "%s can't use the memory of %s", own->name,
             other->name);
    void *stream = hl_stream_for(context);
    HL_TRY(hiplet_context_follow(context, hl_stream_for(lender)));
    if (!hl_queue_for(context)) return hiplet_context_precede(lender, stream);
    HL_TRY(locked(lend, lender, stream));
    return locked(lend, context, stream); /* which keeps a stream of its own alive as long */
}
