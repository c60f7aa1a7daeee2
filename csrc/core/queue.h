/* A thread's request that its calls be queued, from hiplet_queue_begin to hiplet_queue_end. */
#ifndef HL_CORE_QUEUE_H
#define HL_CORE_QUEUE_H

#include "core/context.h"

/* A context whose timeline may end on a stream that is only sure to live as long as the queue. */
typedef struct hl_queue_user {
    struct hl_queue_user *next;
    hiplet_context *context; /* retained */
    void *stream;
} hl_queue_user;

typedef struct hl_queue {
    struct hl_queue *outer;
    hiplet_queue_options options;
    hl_queue_user *users;
} hl_queue;

/* The innermost, or null. */
extern _Thread_local hl_queue *hl_thread_queue;

/* The thread's queue, if it is for this context's device. */
static inline hl_queue *hl_queue_for(const hiplet_context *context) {
    hl_queue *queue = hl_thread_queue;
    if (!queue || !context->device->platform->streams) return NULL;
    const int gpu = queue->options.gpu;
    return gpu < 0 || gpu == context->device->info.location.id ? queue : NULL;
}

/* The stream of the thread's next call on a context. */
static inline void *hl_stream_for(const hiplet_context *context) {
    const hl_queue *queue = hl_queue_for(context);
    return hl_canonical_stream(queue && queue->options.use_stream ? queue->options.stream
                                                                  : context->own_stream);
}

/* Adds work on `stream` to a context's timeline, until the end of the thread's queue. */
hiplet_status hl_queue_add(hiplet_context *, void *stream, const char *name);

#endif
