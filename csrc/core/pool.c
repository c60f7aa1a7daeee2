/* Keeps freed memory for reuse, because a GPU allocation costs as much as a whole small call,
 * and freeing one waits for the device. Reuse needs no wait: all our work is on one stream. */
#include "core/pool.h"

#include <stdlib.h>

enum { SMALLEST = 256 };

/* A block serves requests down to 7/8 of its size. */
static bool fits(const hl_block *block, hl_memory kind, int64_t bytes) {
    return block->kind == kind && block->bytes >= bytes && block->bytes - block->bytes / 8 <= bytes;
}

static hl_block *take_idle(hl_pool *pool, hl_memory kind, int64_t bytes) {
    hl_block **best = NULL;
    for (hl_block **link = &pool->idle; *link && !(best && (*best)->bytes == bytes);
         link = &(*link)->next)
        if (fits(*link, kind, bytes) && (!best || (*link)->bytes < (*best)->bytes)) best = link;
    if (!best) return NULL;
    hl_block *block = *best;
    *best = block->next;
    pool->idle_bytes -= block->bytes;
    return block;
}

static hiplet_status allocate(hiplet_context *context, hl_block *block) {
    hl_device *device = context->device;
    hiplet_status status =
        device->platform->allocate(device, block->kind, (size_t)block->bytes, &block->memory);
    if (status != HIPLET_ERROR_OUT_OF_MEMORY) return status;
    hl_pool_trim(context, 0);
    status = device->platform->allocate(device, block->kind, (size_t)block->bytes, &block->memory);
    if (status != HIPLET_ERROR_OUT_OF_MEMORY) return status;
    return HL_FAIL(OUT_OF_MEMORY, "%s has no room for %" PRId64 " more bytes", device->info.name,
                   block->bytes);
}

static int64_t counted(const hl_block *block) {
    return block->kind == HL_DEVICE_MEMORY ? block->bytes : 0;
}

hiplet_status hl_pool_take(hiplet_context *context, hl_memory kind, int64_t bytes,
                           hl_block **chain) {
    hl_pool *pool = &context->pool;
    bytes = hl_round_up(hl_max(bytes, 1), SMALLEST);

    pthread_mutex_lock(&pool->lock);
    const bool allowed = kind != HL_DEVICE_MEMORY || bytes <= pool->used_limit - pool->used;
    hl_block *block = allowed ? take_idle(pool, kind, bytes) : NULL;
    pthread_mutex_unlock(&pool->lock);
    if (!allowed)
        return HL_FAIL(OUT_OF_MEMORY,
                       "%" PRId64 " more bytes would pass the context's memory limit of %" PRId64,
                       bytes, pool->used_limit);

    if (!block) {
        if (!(block = malloc(sizeof *block))) return HL_NO_MEMORY();
        *block = (hl_block){.bytes = bytes, .kind = kind};
        const hiplet_status status = allocate(context, block);
        if (status) {
            free(block);
            return status;
        }
    }
    block->next = *chain;
    *chain = block;
    pthread_mutex_lock(&pool->lock);
    pool->used += counted(block);
    pool->peak = hl_max(pool->peak, pool->used);
    pthread_mutex_unlock(&pool->lock);

    if (!block->foreign) return HIPLET_OK;
    block->foreign = false;
    return context->device->platform->drain(context->device);
}

void hl_pool_give(hiplet_context *context, hl_block **chain, const hl_block *until) {
    hl_pool *pool = &context->pool;
    if (*chain == until) return;
    pthread_mutex_lock(&pool->lock);
    while (*chain != until) {
        hl_block *block = *chain;
        *chain = block->next;
        block->next = pool->idle;
        pool->idle = block;
        pool->idle_bytes += block->bytes;
        pool->used -= counted(block);
    }
    pthread_mutex_unlock(&pool->lock);
}

/* Keeps the most recently used blocks that fit in `keep_bytes`. */
void hl_pool_trim(hiplet_context *context, int64_t keep_bytes) {
    hl_pool *pool = &context->pool;
    hl_block *surplus = NULL;
    pthread_mutex_lock(&pool->lock);
    int64_t kept = 0;
    for (hl_block **link = &pool->idle; *link && pool->idle_bytes > keep_bytes;) {
        hl_block *block = *link;
        if (kept + block->bytes <= keep_bytes) {
            kept += block->bytes;
            link = &block->next;
            continue;
        }
        *link = block->next;
        block->next = surplus;
        surplus = block;
        pool->idle_bytes -= block->bytes;
    }
    pthread_mutex_unlock(&pool->lock);

    hl_device *device = context->device;
    for (hl_block *next; surplus; surplus = next) {
        next = surplus->next;
        if (surplus->foreign) device->platform->drain(device);
        device->platform->release(device, surplus->kind, surplus->memory, (size_t)surplus->bytes);
        free(surplus);
    }
}

int64_t hl_pool_available(hiplet_context *context) {
    hl_pool *pool = &context->pool;
    const int64_t unallocated = context->device->platform->free_bytes(context->device);
    pthread_mutex_lock(&pool->lock);
    const int64_t available = hl_min(unallocated + pool->idle_bytes, pool->used_limit - pool->used);
    pthread_mutex_unlock(&pool->lock);
    return available;
}
