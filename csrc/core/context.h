/* A context's insides: its device, memory pool and loaded kernels. */
#ifndef HL_CORE_CONTEXT_H
#define HL_CORE_CONTEXT_H

#include <pthread.h>
#include <stdatomic.h>

#include "platform/platform.h"

/* A piece of memory from the pool. Whoever holds several chains them through `next`. */
typedef struct hl_block {
    struct hl_block *next;
    void *memory;
    int64_t bytes;
    hl_memory kind;
    atomic_bool foreign; /* another library's queued work may still touch it */
} hl_block;

typedef struct hl_pool {
    pthread_mutex_t lock; /* never held over a call to the device */
    hl_block *idle;
    int64_t idle_bytes, idle_limit, used, peak, used_limit;
} hl_pool;

/* Compiled code on the device. */
typedef struct hl_module {
    struct hl_module *next;
    const char *name;
    const char *only; /* the one kernel of a built-in file that it has, or null */
    void *loaded;
    struct hl_function *functions;
} hl_module;

enum { HL_MAILBOX_BYTES = 4096 };

/* Mapped memory that every context has. */
typedef struct hl_mailbox {
    _Alignas(128) _Atomic hl_u32 cancel; /* kernels that wait for the host give up when it is set */
    _Alignas(128) char bytes[HL_MAILBOX_BYTES];
} hl_mailbox;

struct hiplet_context {
    hl_device *device;
    atomic_int references;
    pthread_mutex_t turn;
    int generation;
    hl_pool pool;
    hl_module *builtins;
    hl_module *_Atomic retired; /* to be unloaded by the next call */
    hl_block *mailbox_block;
    hl_mailbox *mailbox;
};

hiplet_context *hl_retain(hiplet_context *);

/* Whether kernels run on the host, and so reach all of its memory. */
static inline bool hl_is_host(const hiplet_context *context) {
    return context->device->info.location.type == HIPLET_HOST;
}

/* The device must be current for these two. */
hiplet_status hl_pool_take(hiplet_context *, hl_memory, int64_t bytes, hl_block **chain);
void hl_pool_trim(hiplet_context *, int64_t keep_bytes);

/* Returns a chain's blocks, down to but not including `until`. Any thread may, at any time. */
void hl_pool_give(hiplet_context *, hl_block **chain, const hl_block *until);

/* What could be taken now without failing, roughly. */
int64_t hl_pool_available(hiplet_context *);

/* Any thread may retire a module. Unloading needs the device to be current. */
void hl_module_retire(hiplet_context *, hl_module *);
void hl_modules_unload(hiplet_context *, hl_module *chain);

#endif
