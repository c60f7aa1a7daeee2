/* All that a part's driver works with. A function of the C interface checks its arguments, and
 * then:
 *
 *     hl_call call;
 *     HL_TRY(hl_begin(context, &call));
 *     return hl_end(&call, driver(&call, ...));
 */
#ifndef HL_CORE_DRIVER_H
#define HL_CORE_DRIVER_H

#include "core/launch.h"
#include "core/stage.h"

/* Takes the context's lock, and makes its device current. */
hiplet_status hl_begin(hiplet_context *, hl_call *);

/* The one path of cleanup: writes staged outputs back, waits, and returns the scratch. */
hiplet_status hl_end(hl_call *, hiplet_status);

/* Marks the current thread as one that a running call waits for, so that a call from it fails
 * instead of deadlocking. */
void hl_forbid_calls(bool forbidden);

#endif
