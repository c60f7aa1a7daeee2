/* A context's memory pool. All but hl_pool_give need the context's lock. */
#ifndef HL_CORE_POOL_H
#define HL_CORE_POOL_H

#include "core/context.h"

/* The device must be current for these two. The mode is that of the call that asks. */
hiplet_status hl_pool_take(hiplet_context *, hl_memory, int64_t bytes, hl_mode, hl_block **chain);
void hl_pool_trim(hiplet_context *, int64_t keep_bytes);

/* Returns a chain's blocks, down to but not including `until`. Any thread may, at any time. */
void hl_pool_give(hiplet_context *, hl_block **chain, const hl_block *until);

/* What could be taken now without failing, roughly. */
int64_t hl_pool_available(hiplet_context *);

/* ---- For capture.c ---- */

/* The block that an address lies in, or null. */
hl_block *hl_pool_block_at(hiplet_context *, const void *address);

/* Takes a block that this capture took and gave back, and that it alone pins, if one fits. */
bool hl_pool_take_back(hiplet_context *, const struct hl_capture *, hl_memory, int64_t bytes,
                       hl_block **chain);

/* After a capture has dropped its pins. */
void hl_pool_unpinned(hiplet_context *, const struct hl_capture *);

#endif
