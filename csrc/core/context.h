/* A context's insides: its device, memory pool and loaded kernels. */
#ifndef HL_CORE_CONTEXT_H
#define HL_CORE_CONTEXT_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "core/timeline.h"
#include "dialect/assert_args.h"

/* When a call's work runs: before it returns, later, or at each replay of the caller's graph. */
typedef enum hl_mode { HL_WAITING, HL_QUEUED, HL_CAPTURED } hl_mode;

/* A piece of memory from the pool. Whoever holds several chains them through `next`. */
typedef struct hl_block {
    struct hl_block *next;
    void *memory;
    int64_t bytes;
    hl_memory kind;
    atomic_bool foreign; /* another library's queued work may still touch it */
    atomic_int graphs;   /* that pin it: see capture.h */
    const struct hl_capture *taken_by;
    LIST_ENTRY(hl_block) in_all;
} hl_block;

typedef struct hl_pool {
    pthread_mutex_t lock; /* never held over a call to the device */
    hl_block *idle;
    hl_block *pinned; /* given back, but still counted as used */
    int64_t idle_bytes, idle_limit, used, peak, used_limit;
    LIST_HEAD(, hl_block) all;
} hl_pool;

enum { HL_MAILBOX_BYTES = 4096 };

/* Mapped memory that every context has. */
typedef struct hl_mailbox {
    _Alignas(128) _Atomic hl_u32 cancel; /* kernels that wait for the host give up when it is set */
    _Alignas(128) hl_assertion assertion;
    _Alignas(128) hl_report report;
    _Alignas(128) char bytes[HL_MAILBOX_BYTES];
} hl_mailbox;

/* What the host has left to do once a queued call's work has run: see hl_defer. */
struct hl_call;
typedef struct hl_deferred {
    hiplet_status (*finish)(struct hl_call *, void *user);
    void *user;
    struct hl_deferred *next;
} hl_deferred;

/* Work on a thread of the host that has outlasted its owner. `finish` waits for it, and frees it.
 */
typedef struct hl_orphan {
    void (*finish)(struct hl_orphan *);
} hl_orphan;

enum { HL_MOST_ORPHANS = 4 };

struct hiplet_context {
    hl_device *device;
    atomic_int references;
    pthread_mutex_t lock; /* held for the length of a call */
    int generation;
    hl_pool pool;
    void *own_stream;
    hl_timeline timeline;
    hl_deferred *deferred; /* the latest first */
    void *handshake;       /* an event, for following others' streams */
    struct hl_capture *captures;
    struct hl_module *builtins;
    struct hl_module *_Atomic retired; /* to be unloaded by the next call */
    struct hl_recording *recordings;   /* see replay.h */
    hl_orphan *_Atomic orphans[HL_MOST_ORPHANS];
    atomic_uint adoptions;
    hl_block *mailbox_block;
    hl_mailbox *mailbox;
};

static inline hiplet_context *hl_retain(hiplet_context *context) {
    context->references++;
    return context;
}

/* The orphan is finished when the context is destroyed, or when its place is needed. Any thread may
 * call this. */
void hl_adopt(hiplet_context *, hl_orphan *);

/* Whether kernels run on the host, and so reach all of its memory. */
static inline bool hl_is_host(const hiplet_context *context) {
    return context->device->info.location.type == HIPLET_HOST;
}

#endif
