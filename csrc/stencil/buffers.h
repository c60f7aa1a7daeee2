/* Where each component is between launches. A field that changes has at most two buffers of ours,
 * its output and a spare, and goes back and forth so as to end in the first. */
#ifndef HL_STENCIL_BUFFERS_H
#define HL_STENCIL_BUFFERS_H

#include "stencil/job.h"

/* Dense device memory for each field of a box, whose extent and origin are in the job's arguments.
 */
typedef struct hl_box {
    const void *in[HL_FIELDS];
    void *out[HL_FIELDS];   /* may be `in`; null if it is not wanted */
    void *spare[HL_FIELDS]; /* may be `in`; if it is null, scratch is taken when needed */
} hl_box;

typedef struct hl_buffers {
    hl_job *job;
    hl_box *box;
    const void *now[HL_COMPONENTS];
    int16_t partner[HL_COMPONENTS]; /* a leader's follower and a follower's leader, or -1 */
} hl_buffers;

/* What one launch does. */
typedef struct hl_turn {
    int stage;           /* its only sub-step, which it may do in place; or -1 for whole steps */
    int steps;           /* that it has a part in */
    int64_t turns_left;  /* of its kind, itself included */
    int64_t steps_left;  /* likewise */
    uint64_t kept;       /* a bit for each scratch field that is needed after the step */
    bool works_in_place; /* on whole steps too */
} hl_turn;

void hl_begin_buffers(hl_buffers *, hl_job *, hl_box *);

/* Puts a launch's inputs and outputs in the job's arguments, and notes where it leaves things. */
void hl_take_turn(hl_buffers *, const hl_turn *);

/* The same for a sub-step that is launched on its region alone. False, with nothing changed, if
 * that would leave a component's other cells behind. Those that it reads around go to a second
 * buffer, and hl_turn_back then sets up their way back. */
bool hl_take_regional_turn(hl_buffers *, const hl_turn *);
void hl_turn_back(hl_buffers *);

/* Makes every component its own input and output, for the kernel of the points. */
void hl_stay_in_place(hl_buffers *);

/* Copies to its output whatever is not there. */
void hl_end_buffers(hl_buffers *);

#endif
