/* All that a part's driver works with. A function of the C interface checks its arguments, and
 * then:
 *
 *     hl_call call;
 *     HL_TRY(hl_begin(context, &call));
 *     return hl_end(&call, driver(&call, ...));
 */
#ifndef HL_CORE_DRIVER_H
#define HL_CORE_DRIVER_H

#include "core/queued.h"
#include "core/stage.h"

/* Takes the context's lock, makes its device current, and waits for what was queued earlier. */
hiplet_status hl_begin(hiplet_context *, hl_call *);

/* The same for a call that the thread may have asked to queue: see hiplet_queue_begin. `name` lasts
 * as long as the call, and stands for it in the message of a later failure. With a null name the
 * call waits.
 *
 * Such a driver needs no other change to be right: it waits wherever it downloads or transfers host
 * memory, and in a capture it fails there. queued.h has the ways to avoid both. But one that draws
 * random numbers must see to call->capture, with hl_count_replays or a refusal. */
hiplet_status hl_begin_queued(hiplet_context *, hl_call *, const char *name);

/* The one path of cleanup: writes staged outputs back, waits unless the call is queued, and returns
 * the scratch. */
hiplet_status hl_end(hl_call *, hiplet_status);

/* The first and the last step of those, for what orders streams and queues no work. */
hiplet_status hl_lock(hiplet_context *, int *previous_device);
void hl_unlock(hiplet_context *, int previous_device);

/* Marks the current thread as one that a running call waits for, so that a call from it fails
 * instead of deadlocking. */
void hl_forbid_calls(bool forbidden);

#endif
