/* What the caller's graphs hold. A captured call runs at every replay, so the memory and the code
 * that it uses are pinned: given back as usual, but not reused or freed while the graph lives.
 *
 * These functions need the context's lock. */
#ifndef HL_CORE_CAPTURE_H
#define HL_CORE_CAPTURE_H

#include "core/pool.h"

/* The calls that one graph has captured from one stream, and that it therefore runs in order. */
typedef struct hl_capture hl_capture;

/* Finds or makes the record. The stream is being captured, under the runtime's number `id`. */
hiplet_status hl_capture_of(hiplet_context *, void *stream, uint64_t id, hl_capture **);

/* Counts the graph among `*graphs`, once, until it ends. */
hiplet_status hl_capture_pin(hl_capture *, atomic_int *graphs);

/* Pins the block that `address` lies in, if it is the pool's. */
hiplet_status hl_capture_pin_memory(hl_capture *, const void *address);

/* As hl_pool_take. What the capture has taken and given back, it may take again. */
hiplet_status hl_capture_take(hl_capture *, hl_memory, int64_t bytes, hl_block **chain);

/* Device memory that nothing else in the graph touches, to carry state from replay to replay. */
hiplet_status hl_capture_keep(hl_capture *, int64_t bytes, void **memory);

/* Unpins what graphs held that have ended; or with `all`, what any holds. */
void hl_captures_release(hiplet_context *, bool all);

#endif
