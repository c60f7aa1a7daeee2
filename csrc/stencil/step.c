#include "stencil/step.h"

#include <math.h>

#include "stencil/kernels.h"
#include "stencil/stand_in.h"
#include "stencil/submit.h"
#include "stencil/tuner.h"

/* How much work is queued between two looks at the progress callback. */
static const double REPORT_NS = 5e7;

/* The host can't keep ahead of launches that are shorter than this. */
static const double REPLAY_BELOW_NS = 12000;
enum { FEWEST_REPLAYED = 48, MOST_NODES = 96 };

/* A vector of cells moves in pieces of at most 16 bytes, which must be aligned. */
static int vector_of(const hl_job *job, const hl_box *box) {
    int vector = hl_row_vector(job);
    for (int f = 0; f < job->stencil->field_count; f++) {
        const uintptr_t bits = (uintptr_t)box->in[f] | (uintptr_t)box->out[f];
        if (bits % 16)
            vector = (int)hl_min(
                vector,
                hl_max((int64_t)(bits & -bits) / hl_dtype_bytes(job->stencil->fields[f].dtype), 1));
    }
    return vector;
}

void hl_begin_stepping(hl_stepper *self, hl_job *job, hl_box *box, int64_t steps, bool may_wait) {
    self->job = job;
    self->steps_left = steps;
    self->may_wait = may_wait;
    self->placed_for = (hl_plan){0};
    job->vector = vector_of(job, box);
    job->clock = job->analysis->counts_steps && steps ? hl_scratch(job->call, hl_i64, 2) : NULL;
    hl_begin_buffers(&self->buffers, job, box);
}

static int launches_in_a_round(const hl_job *job, const hl_plan *plan) {
    const int stages = job->stencil->stages;
    return plan->method->by_stage
               ? stages * (plan->method->visits_regions && job->stencil->region_count ? 2 : 1) +
                     (job->setting->has_points != 0)
               : 1;
}

/* Only a step's last launch moves the clock on, and that has to be one that isn't left out. */
static void launch_stages(hl_stepper *self, const hl_plan *plan, const hl_code *code,
                          hl_turn turn) {
    hl_job *job = self->job;
    hl_step_args *a = &job->a.head;
    a->steps = 0;
    for (turn.stage = 0; turn.stage < job->stencil->stages; turn.stage++) {
        const hl_placed_region *region = &self->regions[turn.stage];
        if (!plan->method->visits_regions || region->count < 0 ||
            !hl_take_regional_turn(&self->buffers, &turn)) {
            hl_take_turn(&self->buffers, &turn);
            plan->method->launch(job, plan, code, turn.stage);
            continue;
        }
        hl_launch_region(job, code->step[turn.stage], region);
        if (!code->copy_back[turn.stage]) continue;
        hl_turn_back(&self->buffers);
        hl_launch_region(job, code->copy_back[turn.stage], region);
    }
    if (code->points) {
        hl_stay_in_place(&self->buffers);
        hl_submit(job, code->points, hl_blocks_for(job->call, a->point_count), HL_BLOCK, 0);
    }
    if (job->recorder && job->recorder->count)
        ((hl_step_args *)job->recorder->nodes[job->recorder->count - 1].argument)->steps = 1;
}

/* One launch of several steps, or the several launches of one. */
static void launch_round(hl_stepper *self, const hl_plan *plan, const hl_code *code, int steps,
                         bool is_last) {
    hl_job *job = self->job;
    const hl_turn turn = {-1,
                          steps,
                          hl_divide_up(self->steps_left, plan->steps),
                          self->steps_left,
                          is_last ? self->kept : 0,
                          plan->method->works_in_place};
    if (plan->method->by_stage) {
        launch_stages(self, plan, code, turn);
    } else {
        job->a.head.steps = steps;
        hl_take_turn(&self->buffers, &turn);
        plan->method->launch(job, plan, code, 0);
    }
    job->a.head.step += steps;
    self->steps_left -= steps;
}

/* Records an even number of rounds, and repeats them if they leave every component where it was.
 * Making a graph takes the host a few times as long as its launches would, so it is kept short.
 * Returns how many of `rounds` it has taken. */
static int64_t replay(hl_stepper *self, const hl_plan *plan, const hl_code *code, int64_t rounds) {
    hl_job *job = self->job;
    const int each = launches_in_a_round(job, plan);
    const int64_t nodes = hl_min((int64_t)(1.5 * sqrt((double)(rounds * each))), MOST_NODES);
    int64_t recorded = hl_min(2 * hl_max(nodes / each / 2, 1), rounds / 2 * 2);
    for (int64_t fewer = recorded, least = recorded * 2 / 3; fewer > least; fewer -= 2)
        if (rounds % fewer < rounds % recorded) recorded = fewer;

    const hl_buffers before = self->buffers;
    const int64_t first_step = job->a.head.step;
    hl_recorder recorder;
    hl_begin_recording(job, &recorder, (int)recorded * each);
    for (int64_t i = 0; i < recorded; i++) launch_round(self, plan, code, plan->steps, false);
    const bool repeats =
        recorder.count % 2 == 0 && !memcmp(before.now, self->buffers.now,
                                           (size_t)job->stencil->components * sizeof *before.now);
    const int64_t times = repeats ? rounds / recorded : 1,
                  more = (times - 1) * recorded * plan->steps;
    hl_end_recording(job, first_step, times);
    job->a.head.step += more;
    self->steps_left -= more;
    return times * recorded;
}

/* What is left over may need other code, which then compiles alongside. */
static const hl_code *prepare(hl_stepper *self, const hl_candidate *candidate, int64_t steps) {
    hl_job *job = self->job;
    const hl_plan *plan = &candidate->plan;
    const hl_candidate *rest = hl_plan_for_rest(job, candidate, steps % plan->steps);
    if (rest != candidate) hl_begin_compiling(job, &rest->plan);
    const hl_code *code = hl_code_for(job, plan);
    if (rest != candidate) prepare(self, rest, steps % plan->steps);
    return code;
}

/* The first round takes the components out of the user's input, and the last puts them in the
 * output. Those in between are all alike. */
static void advance(hl_stepper *self, const hl_candidate *candidate, int64_t steps, bool ends) {
    hl_job *job = self->job;
    const hl_plan *plan = &candidate->plan;
    const hl_code *code = prepare(self, candidate, steps);
    if (plan->method->visits_regions &&
        memcmp(&self->placed_for, plan, offsetof(hl_plan, ahead)) != 0) {
        hl_place_regions(job, plan, self->regions);
        self->placed_for = *plan;
    }
    const int each = launches_in_a_round(job, plan), rest = (int)(steps % plan->steps);
    const bool is_short = !hl_is_serial(job) && !job->call->capture &&
                          !plan->method->cannot_be_recorded &&
                          candidate->launch_ns < REPLAY_BELOW_NS * each;
    for (int64_t rounds = steps / plan->steps, done = 0; done < rounds && !job->call->status;) {
        const int64_t alike = rounds - done - 1;
        if (is_short && done && alike > 1 && alike * each >= FEWEST_REPLAYED)
            done += replay(self, plan, code, alike);
        else
            launch_round(self, plan, code, plan->steps, ++done == rounds && !rest && ends);
    }
    if (!rest || job->call->status) return;
    if (plan->method->takes_fewer_steps)
        launch_round(self, plan, code, rest, ends);
    else
        advance(self, hl_plan_for_rest(job, candidate, rest), rest, ends);
}

static void time_trial(hl_stepper *self, hl_contest *contest, const hl_candidate *candidate,
                       int64_t steps, bool ends) {
    hl_job *job = self->job;
    prepare(self, candidate, steps);
    hl_wait(job->call);
    job->recording_seconds = 0;
    const double began = hl_seconds();
    advance(self, candidate, steps, ends);
    if (!hl_wait(job->call))
        hl_report_trial(job, contest, candidate,
                        1e9 * (hl_seconds() - began - job->recording_seconds) / (double)steps);
}

void hl_take_steps(hl_stepper *self, int64_t steps, uint64_t kept) {
    hl_job *job = self->job;
    hl_call *call = job->call;
    hl_contest *contest;
    if (!steps || call->status || hl_note(call, hl_contest_for(job, steps, &contest))) return;
    self->kept = kept;
    for (int64_t left = steps, now; left && !call->status; left -= now) {
        const hl_candidate *leader = hl_leader(contest), *trial = NULL;
        hl_candidate plain;
        if (self->may_wait) hl_progress(call, 1 - (double)self->steps_left / (double)job->steps);
        if (self->may_wait && hl_needs_stand_in(job, contest, left, &plain)) {
            leader = &plain;
        } else if (self->may_wait) {
            hl_spend(job, contest,
                     left == steps ? leader->launch_ns * (double)steps / leader->plan.steps : 0);
            trial = hl_next_trial(job, contest, left, &now);
        }
        if (trial) {
            time_trial(self, contest, trial, now, now == left);
            continue;
        }
        const int64_t between_reports =
            ((int64_t)(REPORT_NS / leader->launch_ns) + 1) * leader->plan.steps;
        now = self->may_wait && left > between_reports ? between_reports : left;
        advance(self, leader, now, now == left);
        if (now < left) hl_wait(call);
    }
}
