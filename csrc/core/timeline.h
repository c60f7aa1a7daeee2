/* The order of a context's queued calls.
 *
 * They run one after another, whichever streams they are on: a call on another stream than the last
 * makes its own wait for an event. So memory that one call has given back is safe for the next to
 * use, and a run of calls on one stream costs no event at all.
 *
 * These functions need the context's lock, and its device to be current. */
#ifndef HL_CORE_TIMELINE_H
#define HL_CORE_TIMELINE_H

#include <stdatomic.h>

#include "core/queued_args.h"
#include "platform/platform.h"

typedef enum hl_timeline_state {
    HL_TIMELINE_SETTLED, /* all the queued work is known to have finished */
    HL_TIMELINE_OPEN,    /* it ends somewhere on `stream` */
    HL_TIMELINE_CLOSED,  /* it ends at the event `end` */
    HL_TIMELINE_LOST     /* it ends on a stream that may no longer be touched */
} hl_timeline_state;

enum { HL_TIMELINE_NAMES = 4 };

typedef struct hl_timeline {
    _Atomic hl_timeline_state state; /* which alone may be read without the lock */
    void *stream, *end;

    /* Counts of queued calls. `checkpoint` is an event after the first `checkpointed` of them. */
    int64_t queued, checkpointed, finished;
    void *checkpoint;

    /* What has been queued since the last wait, for the message of a fault. */
    int name_count;
    bool has_more_names;
    char names[HL_TIMELINE_NAMES][HL_NAME_BYTES];
} hl_timeline;

/* The runtimes have two handles for the default stream. */
static inline void *hl_canonical_stream(void *stream) {
    return (uintptr_t)stream == 1 ? NULL : stream;
}

/* Makes what is queued on `stream` from now on run after the timeline's work. */
hiplet_status hl_timeline_precede(hl_timeline *, hl_device *, void *stream);

/* Adds a call on `stream`, which the timeline precedes. The stream must live until it is closed.
 * A call that can't fault has an empty name. */
hiplet_status hl_timeline_extend(hl_timeline *, hl_device *, void *stream, const char *name);

/* Lets go of `stream`, if the timeline ends on it. */
hiplet_status hl_timeline_close(hl_timeline *, hl_device *, void *stream);

/* After a wait for a stream that the timeline precedes. */
void hl_timeline_settle(hl_timeline *);

/* Brings `finished` up to date, as far as it can without waiting. */
hiplet_status hl_timeline_poll(hl_timeline *, hl_device *, void *stream);

/* Adds the calls that may have caused a failure of the device to its message. */
hiplet_status hl_timeline_blame(const hl_timeline *, hiplet_status);

/* Waits for the work, and frees the events. */
void hl_timeline_destroy(hl_timeline *, hl_device *);

#endif
