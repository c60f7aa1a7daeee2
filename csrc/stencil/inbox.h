/* How inbox.hpp lays out its shared memory, which comes after the block's own. */
#ifndef HL_STENCIL_INBOX_H
#define HL_STENCIL_INBOX_H

#include "stencil/block.h"

/* The planes that a block has on their way to its inboxes. */
static inline int hl_inbox_depth(const hl_plan *plan) {
    return plan->method == &hl_pipeline_method ? plan->ahead : 0;
}

/* Whether a component's loads go to an inbox. */
bool hl_has_inbox(const hl_job *, const hl_plan *, int component);

/* All the shared memory of a marching block. */
int hl_bytes_with_inboxes(const hl_job *, const hl_plan *, const hl_layout *);

void hl_write_inboxes(FILE *, const hl_job *, const hl_plan *, const hl_layout *);

#endif
