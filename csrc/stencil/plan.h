/* Plans: ranking them by the model, and as text. */
#ifndef HL_STENCIL_PLAN_H
#define HL_STENCIL_PLAN_H

#include "stencil/job.h"

enum { HL_MOST_CANDIDATES = 10 };

typedef struct hl_candidate {
    hl_plan plan;
    double launch_ns, run_ns, code; /* by the model */
} hl_candidate;

/* The plans that are most worth timing on a run of `steps`, the best first and no two alike. The
 * plain one is among them, unless `only` names another method. Returns how many there are. */
int hl_shortlist(const hl_job *, int64_t steps, const hl_method *only,
                 hl_candidate list[HL_MOST_CANDIDATES]);

/* Whether a plan's method can carry it out, and it fuses no more than the user allows. */
bool hl_applies(const hl_job *, const hl_plan *);
hl_candidate hl_weigh(const hl_job *, const hl_plan *, int64_t steps);

void hl_describe_plan(const hl_job *, const hl_plan *, hiplet_plan *);

/* If the text is only a method's name, the plan's steps are 0. */
hiplet_status hl_parse_plan(const hl_job *, const char *text, hl_plan *);

/* The plan that the user insists on, or the best of the method that they do. */
hiplet_status hl_take_pinned(const hl_job *, int64_t steps, hl_candidate *);

#endif
