/* How a driver gets by without waiting. Each of these serves a waiting call too, so one driver does
 * for both. None keeps anything on the host, and so all can be captured in a graph. */
#ifndef HL_CORE_QUEUED_H
#define HL_CORE_QUEUED_H

#include "core/launch.h"

/* A queued call that sends more than this at once has to wait. */
enum { HL_MOST_SENT_BYTES = 64 << 10 };

/* Copies from host memory, which may then change. hl_upload gives the copy in scratch. */
void hl_send(hl_call *, void *to, const void *from, int64_t bytes);
void *hl_upload(hl_call *, const void *from, int64_t bytes);

/* Fails the call with `explain(details, fault)`, if the work so far has lowered an hl_fault_word. A
 * waiting call finds out now. A queued one carries on, so its later kernels must cope with the
 * fault, and the context's next wait fails. `details` is copied: it has at most 64 bytes, and
 * points only to what is static. */
void hl_check_fault(hl_call *, const hl_u64 *fault, hl_explain *, const void *details,
                    size_t bytes);

/* For a captured call, a word on the device that is 0 in the graph's first replay, 1 in its second,
 * and so on. Null for any other call. */
const hl_u64 *hl_count_replays(hl_call *);

/* Puts a queued call's name to any `assert` that has failed in it. hl_end calls this. */
void hl_claim_assertion(hl_call *);

#endif
