/* Steps a box that is on the device. */
#ifndef HL_STENCIL_STEP_H
#define HL_STENCIL_STEP_H

#include "stencil/buffers.h"
#include "stencil/direct.h"

typedef struct hl_stepper {
    hl_job *job;
    hl_buffers buffers;
    int64_t steps_left; /* in all, as far as is known */
    bool may_wait;      /* to report progress, and to time plans */
    uint64_t kept;      /* see hl_turn */
    hl_plan placed_for;
    hl_placed_region regions[HL_STAGES];
} hl_stepper;

void hl_begin_stepping(hl_stepper *, hl_job *, hl_box *, int64_t steps, bool may_wait);

/* Queues steps from job->a.head.step on. After them, the scratch fields in `kept` are in memory. */
void hl_take_steps(hl_stepper *, int64_t steps, uint64_t kept);

static inline void hl_end_stepping(hl_stepper *stepper) { hl_end_buffers(&stepper->buffers); }

/* The most cells, up to 16, that divide the length of the box's rows. */
static inline int hl_row_vector(const hl_job *job) {
    const hl_i64 length = job->a.head.extent[HL_LANES] | 16;
    return (int)(length & -length);
}

#endif
