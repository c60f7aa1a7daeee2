/* A chain of short launches, many times over. A graph issues them faster than the host can. */
#ifndef HL_CORE_REPLAY_H
#define HL_CORE_REPLAY_H

#include "core/call.h"

/* Queues the nodes in order, `times` times. Each has an argument of `argument_bytes`. The context
 * keeps its last few graphs, and uses one again if the nodes are the same to the byte. */
void hl_replay(hl_call *, const hl_node *, int count, size_t argument_bytes, int64_t times);

/* Before any kernel that they may launch is unloaded. The device must be current. */
void hl_forget_recordings(hiplet_context *);

#endif
