/* One call's turn on a context: what a part's driver works with.
 *
 *     hl_call call;
 *     HL_TRY(hl_begin(context, &call));
 *     return hl_end(&call, driver(&call, ...));
 *
 * hl_end is the one path of cleanup: it writes staged outputs back, waits, and returns scratch.
 * The first failure sticks in `status`. After it, functions that give memory give null and the
 * rest do nothing, so a driver checks only before it uses a result on the host. */
#ifndef HL_CORE_CALL_H
#define HL_CORE_CALL_H

#include <hiplet/kernel.h>

#include "core/context.h"
#include "core/limits.h"
#include "core/view.h"

typedef struct hl_call {
    hiplet_context *context;
    hl_device *device;
    hiplet_status status;
    hl_block *scratch;
    struct hl_staged *staged;
    struct hl_owned *owned;
    struct hl_errand *errands;
    int previous_device;
    bool queued;               /* work may be running on the stream */
    bool committed;            /* set by a driver that would lose data if it were cancelled now */
    double done, launch_share; /* progress so far, and what the next launch adds to it */
    double next_report;
    hl_interrupt interrupt;
} hl_call;

hiplet_status hl_begin(hiplet_context *, hl_call *);
hiplet_status hl_end(hl_call *, hiplet_status);

/* Records `status` unless an earlier failure stands, and returns whichever does. */
hiplet_status hl_note(hl_call *, hiplet_status status);

/* Marks the current thread as one that a running call waits for, so that a call from it fails
 * instead of deadlocking. */
void hl_forbid_calls(bool forbidden);

/* Reports progress, and returns CANCELLED if the user has asked for that. */
hiplet_status hl_progress(hl_call *, double fraction);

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

void hl_fill(hl_call *, void *to, uint8_t byte, int64_t bytes);
void hl_transfer(hl_call *, void *to, const void *from, int64_t bytes, hl_direction);

/* A copy in scratch of host memory, which may then change. */
void *hl_upload(hl_call *, const void *from, int64_t bytes);

/* These wait for the stream. */
hiplet_status hl_download(hl_call *, void *to, const void *from, int64_t bytes);
hiplet_status hl_wait(hl_call *);

/* ---- Views as dense device memory, in place where they are that already ---- */

bool hl_usable_in_place(const hl_call *, const hiplet_view *);
const void *hl_input(hl_call *, const hiplet_view *);

/* Staged if it overlaps an input, so inputs come first. */
void *hl_output(hl_call *, const hiplet_view *);

/* For a driver that copes with its output being exactly `input`, as hl_input gave it. */
void *hl_output_over(hl_call *, const hiplet_view *, const void *input);

void *hl_in_and_out(hl_call *, const hiplet_view *);

/* An input, and perhaps an output too, at an address that is a multiple of `alignment`. */
void *hl_aligned(hl_call *, const hiplet_view *, int alignment, bool output);

/* Between a view in any place and layout, and dense device memory that it doesn't overlap.
 * `aside`: see hl_platform.copy. */
void hl_read_view(hl_call *, const hiplet_view *from, void *to, bool aside);
void hl_write_view(hl_call *, const void *from, const hiplet_view *to, bool aside);

void hl_write_back(hl_call *);

/* ---- Kernels ---- */

/* A built-in file's kernel. Both strings must be static. */
void *hl_builtin(hl_call *, const char *file, const char *name);

/* Shortens a first call, by starting to compile kernels that it will need, on a thread each. Does
 * nothing if the first of them is loaded. hl_end collects those that hl_builtin has not. */
void hl_compile_ahead(hl_call *, const char *file, const char *const *names, int count);
void hl_collect_errands(hl_call *);

/* Source that hiplet wrote, or a user's `kernel`, whose symbol and warnings are then returned. */
typedef struct hl_source {
    const char *text, *kernel;
    bool fma;
    bool if_cached;   /* give no code rather than compile */
    const char *only; /* the one HL_KERNEL to compile, or null for all */
} hl_source;

hl_module *hl_module_create(hl_call *, const hl_source *, char **symbol);
void *hl_module_function(hl_call *, hl_module *, const char *name);

void hl_launch(hl_call *, void *function, int64_t blocks, int threads, int shared_bytes,
               const void *arguments);
void hl_launch_shaped(hl_call *, void *function, const hl_shape *, void **arguments);

/* For a kernel of HL_BLOCK threads that loops over grid_range(count). */
int64_t hl_blocks_for(const hl_call *, int64_t count);
void hl_launch_over(hl_call *, const char *file, const char *name, int64_t count,
                    const void *arguments);

/* How many blocks of a kernel the device runs at once. */
int hl_resident_blocks(hl_call *, void *function, int threads, int shared_bytes);

#endif
