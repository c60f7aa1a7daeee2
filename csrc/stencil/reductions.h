/* A run that pauses now and then to reduce a field. The steps in between are fused as usual. */
#ifndef HL_STENCIL_REDUCTIONS_H
#define HL_STENCIL_REDUCTIONS_H

#include "stencil/step.h"

/* Checks them, and marks in the setting the parameters that they feed. */
hiplet_status hl_check_reductions(const hl_job *, const hiplet_run_options *, hl_setting *);

/* Null if there are none. */
typedef struct hl_reductions hl_reductions;
hl_reductions *hl_begin_reductions(hl_stepper *, const hiplet_run_options *);

/* Takes so many more of the job's steps, or as many as the reductions allow. */
hiplet_status hl_step_and_reduce(hl_stepper *, hl_reductions *, int64_t steps);

#endif
