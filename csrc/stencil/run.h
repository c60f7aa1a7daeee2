/* What a run and a recorded run begin with. */
#ifndef HL_STENCIL_RUN_H
#define HL_STENCIL_RUN_H

#include "stencil/points.h"

typedef struct hl_run {
    hiplet_view *inputs; /* see hl_take_fields */
    hl_pending_probes *pending;
} hl_run;

/* Checks the arguments, and leaves the job ready but for its buffers. */
hiplet_status hl_take_run(hl_job *, const hiplet_view *in, const hiplet_view *out,
                          const hiplet_run_options *, hl_run *);

static inline bool hl_has_cells(const hl_job *job) {
    const hl_i64 *extent = job->a.head.extent;
    return job->members && extent[0] && extent[1] && extent[2];
}

#endif
