/* How inbox.hpp lays out its shared memory, which comes after the block's own. */
#ifndef HL_STENCIL_INBOX_H
#define HL_STENCIL_INBOX_H

#include "stencil/block.h"

/* The planes that a block has on their way to its inboxes. */
static inline int hl_inbox_depth(const hl_plan *plan) {
    return plan->method->has_inboxes ? plan->ahead : 0;
}

/* The share of a cell's loaded bytes that go to inboxes. */
double hl_inbox_share(const hl_job *, const hl_plan *);

/* Whether some of a thread's own cells come in copies too narrow to bypass L1. */
bool hl_has_narrow_copies(const hl_job *, const hl_plan *, const hl_layout *);

/* All the shared memory of a marching block. */
int hl_bytes_with_inboxes(const hl_job *, const hl_plan *, const hl_layout *);

void hl_write_inboxes(FILE *, const hl_job *, const hl_plan *, const hl_layout *);

#endif
