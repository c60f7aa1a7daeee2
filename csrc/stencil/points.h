/* Sources and probes: from the user's lists to what points.hpp searches. */
#ifndef HL_STENCIL_POINTS_H
#define HL_STENCIL_POINTS_H

#include "stencil/job.h"

/* Checks them, and gives a bit for each field that has any. */
hiplet_status hl_check_points(const hl_job *, const hiplet_run_options *, int ndim,
                              uint64_t *fields);

/* Puts them in the job's arguments. Probes between cells are recorded cell by cell, and so leave
 * something for hl_finish_probes to do after the run. */
typedef struct hl_pending_probes hl_pending_probes;
hiplet_status hl_place_points(hl_job *, const hiplet_run_options *, hl_pending_probes **);
void hl_finish_probes(hl_call *, const hl_pending_probes *, int64_t steps_taken);

/* The part of an array of values for each step, along `axis`, that this run uses. False if it has
 * neither one for each of the run's steps nor enough from step 0 on. */
bool hl_steps_of_run(const hl_job *, hiplet_view *values, int axis);

#endif
