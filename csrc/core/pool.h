/* A context's memory pool. */
#ifndef HL_CORE_POOL_H
#define HL_CORE_POOL_H

#include "core/context.h"

/* The device must be current for these two. */
hiplet_status hl_pool_take(hiplet_context *, hl_memory, int64_t bytes, hl_block **chain);
void hl_pool_trim(hiplet_context *, int64_t keep_bytes);

/* Returns a chain's blocks, down to but not including `until`. Any thread may, at any time. */
void hl_pool_give(hiplet_context *, hl_block **chain, const hl_block *until);

/* What could be taken now without failing, roughly. */
int64_t hl_pool_available(hiplet_context *);

#endif
