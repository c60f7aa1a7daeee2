#include "core/driver.h"

#include "core/queue.h"

_Thread_local hl_queue *hl_thread_queue;
static _Thread_local bool calls_forbidden;

void hl_forbid_calls(bool forbidden) { calls_forbidden = forbidden; }

hiplet_status hl_lock(hiplet_context *context, int *previous_device) {
    HL_CHECK(!calls_forbidden,
             "a function that a kernel calls on the host can't make hiplet calls");
    if (context->generation != hl_fork_generation()) { /* the locks' holders were not forked */
        context->generation = hl_fork_generation();
        context->lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
        context->pool.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    }
    HL_CHECK(!pthread_mutex_lock(&context->lock),
             "a callback can't use the context that called it");
    const hiplet_status status = context->device->platform->enter(context->device, previous_device);
    if (status) pthread_mutex_unlock(&context->lock);
    return status;
}

void hl_unlock(hiplet_context *context, int previous_device) {
    context->device->platform->leave(context->device, previous_device);
    pthread_mutex_unlock(&context->lock);
}

hiplet_status hl_queue_add(hiplet_context *context, void *stream, const char *name) {
    hl_queue_user **link = &hl_thread_queue->users;
    while (*link && ((*link)->context != context || (*link)->stream != stream))
        link = &(*link)->next;
    if (!*link && (*link = malloc(sizeof **link)))
        **link = (hl_queue_user){NULL, hl_retain(context), stream};
    HL_TRY(hl_timeline_extend(&context->timeline, context->device, stream, name));
    return *link ? HIPLET_OK : hl_timeline_close(&context->timeline, context->device, stream);
}

/* Allocating and loading code are no part of the graph, but a capture forbids them unless told. */
static hiplet_status join_capture(hl_call *call, uint64_t id) {
    HL_CHECK(hl_queue_for(call->context),
             "the stream of %s is being captured in a graph, which only a queued call can be",
             call->device->info.name);
    HL_CHECK(hl_is_queued(call),
             "this call waits for the device, and so can't be captured in a graph: make it, and "
             "compile any kernel, before the capture begins");
    HL_TRY(hl_capture_of(call->context, call->device->stream, id, &call->capture));
    call->capture_mode = call->device->platform->streams->relax_capture(call->device);
    return HIPLET_OK;
}

static hiplet_status take_stream(hl_call *call) {
    hl_device *device = call->device;
    hl_timeline *timeline = &call->context->timeline;
    device->stream = hl_stream_for(call->context);
    uint64_t capture;
    HL_TRY(device->platform->streams->capture_of(device, device->stream, &capture));
    if (capture) return join_capture(call, capture);
    HL_TRY(hl_timeline_precede(timeline, device, device->stream));
    call->busy = timeline->state != HL_TIMELINE_SETTLED;
    return HIPLET_OK;
}

hiplet_status hl_begin_queued(hiplet_context *context, hl_call *call, const char *name) {
    HL_REQUIRE(context);
    hl_call_init(call, context);
    HL_TRY(hl_lock(context, &call->previous_device));
    if (hl_queue_for(context)) call->name = name;
    context->mailbox->cancel = 0;
    if (context->captures) hl_captures_release(context, false);
    if (call->device->platform->streams)
        hl_note(call, hl_timeline_blame(&context->timeline, take_stream(call)));

    /* An earlier call's failure stops this one before it has changed anything. */
    if (!hl_is_queued(call)) hl_wait(call);
    if (call->status) return hl_end(call, call->status);
    if (context->retired && !call->busy && !call->capture) hl_unload_retired(context);
    return HIPLET_OK;
}

hiplet_status hl_begin(hiplet_context *context, hl_call *call) {
    return hl_begin_queued(context, call, NULL);
}

static void leave_stream(hl_call *call) {
    /* After a fault, CUDA refuses the next launch. The wait adds the calls that may be to blame. */
    const bool has_faulted = call->status == HIPLET_ERROR_DEVICE;
    if (call->capture)
        call->device->platform->streams->restore_capture(call->device, call->capture_mode);
    else if (!hl_is_queued(call) || call->uses_host_memory || has_faulted)
        hl_wait(call);
    else if (call->busy)
        hl_note(call, hl_queue_add(call->context, call->device->stream, call->name));
    call->device->stream = call->context->own_stream;
}

hiplet_status hl_end(hl_call *call, hiplet_status status) {
    hiplet_context *context = call->context;
    hl_note(call, status);
    hl_write_back(call);
    hl_claim_assertion(call);
    hl_join_compile_jobs(call);
    leave_stream(call);
    hl_release_scratch(call, NULL);
    hl_release_host_scratch(call);
    if (!call->capture) hl_pool_trim(context, context->pool.idle_limit);
    hl_unlock(context, call->previous_device);
    return call->status;
}
