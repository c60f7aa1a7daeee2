#include "core/driver.h"

static _Thread_local bool calls_forbidden;

void hl_forbid_calls(bool forbidden) { calls_forbidden = forbidden; }

hiplet_status hl_begin(hiplet_context *context, hl_call *call) {
    HL_REQUIRE(context);
    HL_CHECK(!calls_forbidden,
             "a function that a kernel calls on the host can't make hiplet calls");
    hl_call_init(call, context);
    if (context->generation != hl_fork_generation()) { /* the locks' holders were not forked */
        context->generation = hl_fork_generation();
        context->lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
        context->pool.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    }
    HL_CHECK(!pthread_mutex_lock(&context->lock),
             "a callback can't use the context that called it");
    const hiplet_status status =
        call->device->platform->enter(call->device, &call->previous_device);
    if (status) {
        pthread_mutex_unlock(&context->lock);
        return status;
    }
    context->mailbox->cancel = 0;
    if (context->retired) hl_modules_unload(context, atomic_exchange(&context->retired, NULL));
    return HIPLET_OK;
}

hiplet_status hl_end(hl_call *call, hiplet_status status) {
    hiplet_context *context = call->context;
    hl_note(call, status);
    hl_write_back(call);
    hl_wait(call);
    hl_join_compile_jobs(call);
    hl_release_scratch(call, NULL);
    hl_release_host_scratch(call);
    hl_pool_trim(context, context->pool.idle_limit);
    call->device->platform->leave(call->device, call->previous_device);
    pthread_mutex_unlock(&context->lock);
    return call->status;
}
