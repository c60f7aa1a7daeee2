/* The state of one call on a context: its status, its progress, its scratch and its copies.
 *
 * The first failure sticks in `status`. After it, functions that give memory give null and the
 * rest do nothing, so a driver checks only before it uses a result on the host. */
#ifndef HL_CORE_CALL_H
#define HL_CORE_CALL_H

#include "core/capture.h"

typedef struct hl_call {
    hiplet_context *context;
    hl_device *device;
    hiplet_status status;
    hl_block *scratch;
    struct hl_staged *staged;
    struct hl_owned *owned;
    struct hl_background_job *compile_jobs;
    int previous_device;
    const char *name;          /* null unless the call is queued */
    hl_capture *capture;       /* null unless it is being captured in the caller's graph too */
    int capture_mode;          /* the thread's, to be put back */
    bool busy;                 /* work may be running on the stream */
    bool uses_host_memory;     /* that work does, so that even a queued call has to wait for it */
    bool may_assert;           /* it has used code that has an `assert` */
    bool committed;            /* set by a driver that would lose data if it were cancelled now */
    double done, launch_share; /* progress so far, and what the next launch adds to it */
    double next_report;
    hl_interrupt interrupt;
} hl_call;

/* Whether the call may return before its work has run. So may one that is captured. */
static inline bool hl_is_queued(const hl_call *call) { return call->name; }

/* Prepares the state of a call that has not yet taken its context's lock. */
void hl_call_init(hl_call *, hiplet_context *);

/* Records `status` unless an earlier failure stands, and returns whichever does. */
hiplet_status hl_note(hl_call *, hiplet_status status);

/* Reports progress, and returns CANCELLED if the user has asked for that. */
hiplet_status hl_progress(hl_call *, double fraction);

/* Sets the message for a fault that a kernel has found, and returns its status. */
typedef hiplet_status hl_explain(const void *details, uint64_t fault);

/* ---- Memory ---- */

/* Device memory until the call ends, or for as long as `chain` is held. */
void *hl_scratch_bytes(hl_call *, int64_t bytes);
void *hl_hold_bytes(hl_call *, hl_block **chain, hl_memory, int64_t bytes);
#define hl_scratch(call, Type, count) \
    ((Type *)hl_scratch_bytes(call, (int64_t)sizeof(Type) * (count)))
#define hl_hold(call, chain, Type, count) \
    ((Type *)hl_hold_bytes(call, chain, HL_DEVICE_MEMORY, (int64_t)sizeof(Type) * (count)))

void *hl_zeroed_bytes(hl_call *, int64_t bytes);
#define hl_zeroed(call, Type, count) \
    ((Type *)hl_zeroed_bytes(call, (int64_t)sizeof(Type) * (count)))

/* Returns the scratch taken since `mark` was read from call->scratch. */
void hl_release_scratch(hl_call *, const hl_block *mark);

/* Zeroed host memory until the call ends. */
void *hl_host_scratch(hl_call *, int64_t bytes);
void hl_release_host_scratch(hl_call *);

void hl_fill(hl_call *, void *to, uint8_t byte, int64_t bytes);

/* To or from the host, it makes even a queued call wait before it returns. */
void hl_transfer(hl_call *, void *to, const void *from, int64_t bytes, hl_direction);

/* Fails a call that is being captured, because it would have to wait `why`: "to read a result". */
hiplet_status hl_refuse_capture(hl_call *, const char *why);

/* These wait for the stream, and take on the failure of any call that was queued before. */
hiplet_status hl_download(hl_call *, void *to, const void *from, int64_t bytes);
hiplet_status hl_wait(hl_call *);

/* Has `finish` called within the context's next wait, which fails if it does. It must not download
 * through the mailbox, and must hold no reference to the context, whose destruction is such a wait.
 * Not for a call that is being captured. */
void hl_defer(hl_call *, hl_deferred *);

#endif
