/* A first run doesn't wait long for a kernel that is slow to compile. The plain kernel, which gives
 * the same bits, takes its steps until the other is ready. Later runs do wait. */
#ifndef HL_STENCIL_STAND_IN_H
#define HL_STENCIL_STAND_IN_H

#include "stencil/tuner.h"

/* Whether the plain kernel should take the next of `steps` in place of the contest's leader. If so,
 * it is compiled, and `plain` is its plan. */
bool hl_needs_stand_in(hl_job *, hl_contest *, int64_t steps, hl_candidate *plain);

#endif
