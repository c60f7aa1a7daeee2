/* What is kept of a run for its adjoint, and the retracing of that run. */
#ifndef HL_STENCIL_HISTORY_H
#define HL_STENCIL_HISTORY_H

#include "stencil/buffers.h"
#include "stencil/schedule.h"

typedef struct hl_checkpoint {
    int64_t stretch; /* that begins with these cells */
    void *fields[HL_FIELDS];
} hl_checkpoint;

struct hiplet_history {
    hiplet_context *context;
    hiplet_stencil *adjoint;
    hl_block *memory;
    int64_t peak_bytes;

    hl_job job; /* the run's, with its own copies of the parameters and the sources */
    hl_variant *plain, *taping;
    char *pinned;
    const void *constants[HL_FIELDS]; /* the fields that no rule assigns */

    hl_schedule schedule;
    hl_checkpoint *checkpoints; /* a stack, in the order of the steps */
    int checkpoints_held;
    char *tapes[HL_TAPES];
    int64_t taped; /* the stretch that they hold, or -1 */
};

/* Puts a stretch on the tapes, unless it is there. */
void hl_retrace(hiplet_history *, hl_call *, int64_t stretch);

#endif
