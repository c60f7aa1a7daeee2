/* Keeps freed memory for reuse, because a GPU allocation costs as much as a whole small call,
 * and freeing one waits for the device. Reuse needs no wait: see timeline.h. */
#include "core/pool.h"

#include <stdlib.h>

/* A block that was exported is reused only after a wait for the whole device. A queued call takes
 * new memory instead, until one wait would free this many. */
enum { SMALLEST = 256, EXPORTS_PER_WAIT = 64 };

static int64_t rounded(int64_t bytes) { return hl_round_up(hl_max(bytes, 1), SMALLEST); }

/* A block serves requests down to 7/8 of its size. */
static bool fits(const hl_block *block, hl_memory kind, int64_t bytes) {
    return block->kind == kind && block->bytes >= bytes && block->bytes - block->bytes / 8 <= bytes;
}

static int64_t counted(const hl_block *block) {
    return block->kind == HL_DEVICE_MEMORY ? block->bytes : 0;
}

static hl_block *unlink_block(hl_block **link) {
    hl_block *block = *link;
    *link = block->next;
    return block;
}

static void push(hl_block **chain, hl_block *block) {
    block->next = *chain;
    *chain = block;
}

static hl_block *take_idle(hl_pool *pool, hl_memory kind, int64_t bytes, hl_mode mode) {
    hl_block **best = NULL, **exported = NULL;
    int exports = 0;
    for (hl_block **link = &pool->idle; *link && !(best && (*best)->bytes == bytes);
         link = &(*link)->next) {
        const bool is_passed_over = (*link)->foreign && mode != HL_WAITING;
        exports += is_passed_over;
        if (!fits(*link, kind, bytes)) continue;
        if (is_passed_over)
            exported = link;
        else if (!best || (*link)->bytes < (*best)->bytes)
            best = link;
    }
    if (!best && mode == HL_QUEUED && exports >= EXPORTS_PER_WAIT) best = exported;
    if (!best) return NULL;
    pool->idle_bytes -= (*best)->bytes;
    return unlink_block(best);
}

/* Waits for everyone's work, after which no idle block is in another library's hands. Blocks that
 * are given back meanwhile go in front of `first`. */
static hiplet_status drain(hiplet_context *context) {
    pthread_mutex_lock(&context->pool.lock);
    hl_block *first = context->pool.idle;
    pthread_mutex_unlock(&context->pool.lock);
    HL_TRY(context->device->platform->drain(context->device));
    for (hl_block *block = first; block; block = block->next) block->foreign = false;
    return HIPLET_OK;
}

static hiplet_status allocate(hiplet_context *context, hl_block *block, hl_mode mode) {
    hl_device *device = context->device;
    hiplet_status status =
        device->platform->allocate(device, block->kind, (size_t)block->bytes, &block->memory);
    if (status == HIPLET_ERROR_OUT_OF_MEMORY && mode != HL_CAPTURED) {
        hl_pool_trim(context, 0);
        status =
            device->platform->allocate(device, block->kind, (size_t)block->bytes, &block->memory);
    }
    if (status != HIPLET_ERROR_OUT_OF_MEMORY) return status;
    return HL_FAIL(OUT_OF_MEMORY, "%s has no room for %" PRId64 " more bytes", device->info.name,
                   block->bytes);
}

static hiplet_status create_block(hiplet_context *context, hl_memory kind, int64_t bytes,
                                  hl_mode mode, hl_block **created) {
    hl_block *block = malloc(sizeof *block);
    if (!block) return HL_NO_MEMORY();
    *block = (hl_block){.bytes = bytes, .kind = kind};
    const hiplet_status status = allocate(context, block, mode);
    if (status) {
        free(block);
        return status;
    }
    LIST_INSERT_HEAD(&context->pool.all, block, in_all);
    *created = block;
    return HIPLET_OK;
}

hiplet_status hl_pool_take(hiplet_context *context, hl_memory kind, int64_t bytes, hl_mode mode,
                           hl_block **chain) {
    hl_pool *pool = &context->pool;
    bytes = rounded(bytes);
    /* A replay doesn't follow the timeline, so it could meet the work that last used a block. */
    const bool may_reuse = mode != HL_CAPTURED || context->timeline.state == HL_TIMELINE_SETTLED;

    pthread_mutex_lock(&pool->lock);
    const bool allowed = kind != HL_DEVICE_MEMORY || bytes <= pool->used_limit - pool->used;
    hl_block *block = allowed && may_reuse ? take_idle(pool, kind, bytes, mode) : NULL;
    pthread_mutex_unlock(&pool->lock);
    if (!allowed)
        return HL_FAIL(OUT_OF_MEMORY,
                       "%" PRId64 " more bytes would pass the context's memory limit of %" PRId64,
                       bytes, pool->used_limit);

    if (!block) HL_TRY(create_block(context, kind, bytes, mode, &block));
    push(chain, block);
    pthread_mutex_lock(&pool->lock);
    pool->used += counted(block);
    pool->peak = hl_max(pool->peak, pool->used);
    pthread_mutex_unlock(&pool->lock);

    if (!block->foreign) return HIPLET_OK;
    block->foreign = false;
    return drain(context);
}

static void make_idle(hl_pool *pool, hl_block *block) {
    push(&pool->idle, block);
    pool->idle_bytes += block->bytes;
    pool->used -= counted(block);
}

void hl_pool_give(hiplet_context *context, hl_block **chain, const hl_block *until) {
    hl_pool *pool = &context->pool;
    if (*chain == until) return;
    pthread_mutex_lock(&pool->lock);
    while (*chain != until) {
        hl_block *block = unlink_block(chain);
        if (block->graphs)
            push(&pool->pinned, block);
        else
            make_idle(pool, block);
    }
    pthread_mutex_unlock(&pool->lock);
}

/* Keeps the most recently used blocks that fit in `keep_bytes`. */
void hl_pool_trim(hiplet_context *context, int64_t keep_bytes) {
    hl_pool *pool = &context->pool;
    hl_block *surplus = NULL;
    bool may_be_in_use = context->timeline.state != HL_TIMELINE_SETTLED;
    pthread_mutex_lock(&pool->lock);
    int64_t kept = 0;
    for (hl_block **link = &pool->idle; *link && pool->idle_bytes > keep_bytes;) {
        if (kept + (*link)->bytes <= keep_bytes) {
            kept += (*link)->bytes;
            link = &(*link)->next;
            continue;
        }
        push(&surplus, unlink_block(link));
        pool->idle_bytes -= surplus->bytes;
        may_be_in_use |= surplus->foreign;
    }
    pthread_mutex_unlock(&pool->lock);

    hl_device *device = context->device;
    if (surplus && may_be_in_use) drain(context);
    while (surplus) {
        hl_block *block = unlink_block(&surplus);
        LIST_REMOVE(block, in_all);
        device->platform->release(device, block->kind, block->memory, (size_t)block->bytes);
        free(block);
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

hl_block *hl_pool_block_at(hiplet_context *context, const void *address) {
    hl_block *block = LIST_FIRST(&context->pool.all);
    while (block && (uintptr_t)address - (uintptr_t)block->memory >= (uintptr_t)block->bytes)
        block = LIST_NEXT(block, in_all);
    return block;
}

bool hl_pool_take_back(hiplet_context *context, const struct hl_capture *capture, hl_memory kind,
                       int64_t bytes, hl_block **chain) {
    hl_pool *pool = &context->pool;
    pthread_mutex_lock(&pool->lock);
    hl_block **link = &pool->pinned;
    while (*link && !((*link)->taken_by == capture && (*link)->graphs == 1 && !(*link)->foreign &&
                      fits(*link, kind, rounded(bytes))))
        link = &(*link)->next;
    const bool found = *link;
    if (found) push(chain, unlink_block(link));
    pthread_mutex_unlock(&pool->lock);
    return found;
}

void hl_pool_unpinned(hiplet_context *context, const struct hl_capture *capture) {
    hl_pool *pool = &context->pool;
    for (hl_block *block = LIST_FIRST(&pool->all); block; block = LIST_NEXT(block, in_all))
        if (block->taken_by == capture) block->taken_by = NULL;
    pthread_mutex_lock(&pool->lock);
    for (hl_block **link = &pool->pinned; *link;) {
        if ((*link)->graphs)
            link = &(*link)->next;
        else
            make_idle(pool, unlink_block(link));
    }
    pthread_mutex_unlock(&pool->lock);
}
