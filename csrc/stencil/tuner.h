/* Choosing a plan by timing. Every plan gives the same bits, so a run's own steps are the trials.
 *
 * A contest is among the plans for one class of runs: a variant, roughly one shape, and either one
 * small number of steps or many. Its winner is kept in the cache, for the rule and the chip. */
#ifndef HL_STENCIL_TUNER_H
#define HL_STENCIL_TUNER_H

#include "stencil/plan.h"

typedef struct hl_contest hl_contest;

/* For a run of `steps` on the job's box. */
hiplet_status hl_contest_for(hl_job *, int64_t steps, hl_contest **);

/* The fastest so far, which at first is the model's choice. */
const hl_candidate *hl_leader(const hl_contest *);

/* What takes the steps that `main` leaves over. */
const hl_candidate *hl_plan_for_rest(hl_job *, const hl_candidate *main, int64_t rest);

/* True only once. */
bool hl_is_first_use(hl_contest *);

hiplet_status hl_report_plan(hl_job *, int64_t steps, hiplet_plan *);

/* Notes that the leader is about to run for so long. Once that adds up, the others start compiling.
 */
void hl_spend(hl_job *, hl_contest *, double ns);

/* A plan that is ready to be timed on `*steps` of those that are left, or null. */
const hl_candidate *hl_next_trial(hl_job *, hl_contest *, int64_t left, int64_t *steps);
void hl_report_trial(hl_job *, hl_contest *, const hl_candidate *, double ns_a_step);

void hl_forget_contests(hl_variant *);

#endif
