#include "stencil/stand_in.h"

#include <math.h>
#include <unistd.h>

#include "stencil/kernels.h"

enum { NAP_MICROSECONDS = 500 };

/* Most kernels are ready by then. The plain one is begun a share of the way there, by when any that
 * is in the cache has been found. */
static const double WAIT_SECONDS = 1.5, SHARE_BEFORE_PLAIN = 0.2;

/* A host compiler takes about as long for the plain kernel as for any other. */
static double seconds_to_wait(const hl_job *job) {
    const char *setting = getenv("HIPLET_COMPILE_WAIT");
    char *end;
    const double seconds = setting ? strtod(setting, &end) : 0;
    if (setting && end > setting && !*end && seconds >= 0) return seconds;
    return hl_is_host(job->call->context) ? INFINITY : WAIT_SECONDS;
}

/* Starts on all the code that the steps need, including those that are left over. A failure counts
 * as an end, and is reported when the code is asked for. */
static bool is_compiling(hl_job *job, const hl_candidate *candidate, int64_t steps) {
    const int64_t left = steps % candidate->plan.steps;
    const hl_candidate *rest = hl_plan_for_rest(job, candidate, left);
    hl_begin_compiling(job, &candidate->plan);
    const bool is_rest_compiling = rest != candidate && is_compiling(job, rest, left);
    return is_rest_compiling || hl_readiness_of(job, &candidate->plan) == HL_COMPILING;
}

/* The same, but the code for what is left over is begun only when the other is ready. NVRTC parses
 * one source at a time, and the plain kernel should not have to wait for two. */
static bool is_compiling_in_turn(hl_job *job, const hl_candidate *candidate, int64_t steps) {
    return is_compiling(job, candidate, 0) || is_compiling(job, candidate, steps);
}

static bool nap(hl_job *job) {
    usleep(NAP_MICROSECONDS);
    return !hl_progress(job->call, job->call->done);
}

bool hl_needs_stand_in(hl_job *job, hl_contest *contest, int64_t steps, hl_candidate *plain) {
    const hl_candidate *leader = hl_leader(contest);
    const bool is_first = hl_is_first_use(contest);
    if ((!is_first && !job->has_stand_in) || job->pinned || job->tuning == HIPLET_TUNING_NOW ||
        leader->plan.method == &hl_plain_method)
        return false;
    const double began = hl_seconds(), wait = job->has_stand_in ? 0 : seconds_to_wait(job);
    if (isinf(wait)) return false;
    while (hl_seconds() - began < SHARE_BEFORE_PLAIN * wait)
        if (!is_compiling_in_turn(job, leader, steps) || !nap(job)) return false;

    hl_candidate list[HL_MOST_CANDIDATES];
    if (!is_compiling_in_turn(job, leader, steps) ||
        !hl_shortlist(job, steps, &hl_plain_method, list))
        return false;
    *plain = *list;
    while (is_compiling(job, plain, steps))
        if (!nap(job) || !is_compiling_in_turn(job, leader, steps)) return false;
    while (hl_seconds() - began < wait)
        if (!nap(job) || !is_compiling(job, leader, steps)) return false;
    return job->has_stand_in = true;
}
