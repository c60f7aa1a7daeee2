#include "stencil/tuner.h"

#include <math.h>

#include "stencil/kernels.h"
#include "stencil/source.h"

enum { SHORT_RUN = 64, TRIALS = 3 };

/* Compiling the others begins once the leader has run for this long, so a short run pays nothing.
 */
static const double PATIENCE_NS = 5e8;

/* A trial is long enough to hide the cost of waiting for it. A plan that is slower than the
 * leader by SLOW gets two, and by twice that margin only one. */
static const double TRIAL_NS = 1.5e6, SLOW = 0.2;

/* Compared as bytes. */
typedef struct run_class {
    int lengths[4], steps, vector, most_fused, tuning_is_off;
} run_class;

typedef struct entrant {
    hl_candidate candidate;
    double best_ns; /* for a step */
    int trials;
} entrant;

struct hl_contest {
    struct hl_contest *next;
    run_class runs;
    char *pinned;
    double spent_ns;
    bool is_settled, is_used;
    int count, leader;
    entrant entrants[];
};

/* Short lengths are classes of their own. Longer ones go by thirds of an octave. */
static int class_of(int64_t length) {
    return length <= 32 ? (int)length : 32 + (int)(3 * log2((double)length));
}

/* A simulator's times say nothing about anything. */
static bool is_tuning_off(const hl_job *job) {
    const char *setting = getenv("HIPLET_TUNING");
    if (job->tuning != HIPLET_TUNING_AUTO) return job->tuning == HIPLET_TUNING_OFF;
    return (setting && !strcmp(setting, "0")) || !strncmp(job->machine.target, "sim", 3);
}

static run_class class_of_run(const hl_job *job, int64_t steps) {
    const hl_i64 *extent = job->a.head.extent;
    return (run_class){
        {class_of(extent[0]), class_of(extent[1]), class_of(extent[2]), class_of(job->members)},
        (int)hl_min(steps, SHORT_RUN + 1),
        job->vector,
        job->most_fused,
        is_tuning_off(job)};
}

/* The plain kernel's source stands for the rule and its setting. */
static bool locate_record(const hl_job *job, const run_class *runs, hl_cache_entry *entry) {
    const hiplet_device_info *device = &job->stencil->context->device->info;
    const hl_plan plain = {&hl_plain_method, 1, {1, 1, 1}, {1, 1, HL_DIRECT_BLOCK}};
    char *text = NULL, about[sizeof device->description + 128];
    hl_job any_extent = *job;
    any_extent.is_fixed = false;
    const bool has_text = !hl_stencil_source(&any_extent, &plain, false, &text);
    snprintf(about, sizeof about, "plan " HL_VERSION " %s %s %d %d", device->target,
             device->description, device->processors, job->stencil->fma);
    if (has_text) {
        const hl_digest rule =
            hl_digest_of(hl_digest_of(0, text, strlen(text)), about, strlen(about));
        hl_cache_locate(hl_digest_of(rule, runs, sizeof *runs), entry);
    }
    free(text);
    return has_text;
}

/* A record that is damaged, or of a plan that doesn't apply, is as good as none. */
static bool load_record(const hl_job *job, const run_class *runs, hl_plan *plan) {
    hl_cache_entry entry;
    hl_binary record = {0};
    const bool found = locate_record(job, runs, &entry) && hl_cache_load(&entry, &record) &&
                       !hl_parse_plan(job, record.code.data, plan) && hl_applies(job, plan);
    hl_binary_free(&record);
    return found;
}

static void store_record(const hl_job *job, const hl_contest *contest) {
    hl_cache_entry entry;
    hiplet_plan about;
    hl_describe_plan(job, &hl_leader(contest)->plan, &about);
    if (locate_record(job, &contest->runs, &entry))
        hl_cache_store(&entry, &(hl_binary){{about.text, strlen(about.text)}});
}

static hiplet_status begin_contest(hl_job *job, int64_t steps, const run_class *runs,
                                   hl_contest **made) {
    hl_candidate list[HL_MOST_CANDIDATES];
    hl_plan recorded;
    int count = 1;
    const bool is_recorded =
        !job->pinned && !runs->tuning_is_off && load_record(job, runs, &recorded);
    if (job->pinned)
        HL_TRY(hl_take_pinned(job, steps, list));
    else if (is_recorded)
        *list = hl_weigh(job, &recorded, steps);
    else
        count = hl_shortlist(job, steps, NULL, list);
    if (runs->tuning_is_off) count = 1;

    hl_contest *contest = malloc(sizeof *contest + (size_t)count * sizeof(entrant));
    char *pinned = job->pinned ? strdup(job->pinned) : NULL;
    if (!contest || (job->pinned && !pinned)) {
        free(contest);
        free(pinned);
        return HL_NO_MEMORY();
    }
    *contest = (hl_contest){job->variant->contests, *runs, pinned, .is_settled = is_recorded,
                            .count = count};
    for (int i = 0; i < count; i++) contest->entrants[i] = (entrant){list[i], INFINITY};
    *made = job->variant->contests = contest;
    return HIPLET_OK;
}

static bool is_for(const hl_job *job, const run_class *runs, const hl_contest *contest) {
    if (memcmp(&contest->runs, runs, sizeof *runs) != 0 || !job->pinned != !contest->pinned)
        return false;
    return (!job->pinned || !strcmp(job->pinned, contest->pinned)) &&
           hl_applies(job, &hl_leader(contest)->plan);
}

hiplet_status hl_contest_for(hl_job *job, int64_t steps, hl_contest **contest) {
    const run_class runs = class_of_run(job, steps);
    for (*contest = job->variant->contests; *contest; *contest = (*contest)->next)
        if (is_for(job, &runs, *contest)) return HIPLET_OK;
    return begin_contest(job, steps, &runs, contest);
}

const hl_candidate *hl_leader(const hl_contest *contest) {
    return &contest->entrants[contest->leader].candidate;
}

const hl_candidate *hl_plan_for_rest(hl_job *job, const hl_candidate *main, int64_t rest) {
    hl_contest *contest;
    if (!rest || main->plan.method->takes_fewer_steps || job->call->status) return main;
    return hl_note(job->call, hl_contest_for(job, rest, &contest)) ? main : hl_leader(contest);
}

bool hl_is_first_use(hl_contest *contest) {
    const bool is_first = !contest->is_used;
    contest->is_used = true;
    return is_first;
}

hiplet_status hl_report_plan(hl_job *job, int64_t steps, hiplet_plan *about) {
    hl_contest *contest;
    HL_TRY(hl_contest_for(job, hl_max(steps, 1), &contest));
    hl_describe_plan(job, &hl_leader(contest)->plan, about);
    about->fused_steps = (int32_t)hl_min(about->fused_steps, hl_max(steps, 1));
    about->is_tuned = contest->is_settled;
    return HIPLET_OK;
}

static bool is_open(const hl_contest *contest) {
    return !contest->is_settled && !contest->pinned && !contest->runs.tuning_is_off;
}

/* In the background, compiling takes no more than a quarter of the host's threads. */
void hl_spend(hl_job *job, hl_contest *contest, double ns) {
    const bool is_urgent = job->tuning == HIPLET_TUNING_NOW;
    contest->spent_ns += is_urgent ? PATIENCE_NS : ns;
    if (!is_open(contest) || contest->spent_ns < PATIENCE_NS) return;
    int64_t threads = is_urgent ? contest->count : hl_max(job->call->device->host_threads / 4, 1);
    for (int i = 0; i < contest->count && threads > 0; i++) {
        const hl_plan *plan = &contest->entrants[i].candidate.plan;
        if (!hl_applies(job, plan)) continue;
        hl_begin_compiling(job, plan);
        threads -= hl_readiness_of(job, plan) == HL_COMPILING;
    }
    for (int i = 0; i < contest->count && is_urgent; i++)
        hl_wait_for_compiler(job, &contest->entrants[i].candidate.plan);
}

static bool needs_trial(const hl_job *job, const hl_contest *contest, const entrant *one) {
    const hl_plan *plan = &one->candidate.plan;
    const bool is_slow =
        one->trials &&
        one->best_ns > (1 + SLOW * 2 / one->trials) * contest->entrants[contest->leader].best_ns;
    return one->trials < TRIALS && !is_slow && hl_applies(job, plan) &&
           hl_readiness_of(job, plan) != HL_UNUSABLE;
}

/* A short run is a trial as a whole, with whatever it leaves over. */
static int64_t trial_steps(const hl_contest *contest, const hl_candidate *one, int64_t left) {
    if (contest->runs.steps <= SHORT_RUN) return left == contest->runs.steps ? left : 0;
    const int64_t launches =
        hl_min((int64_t)(TRIAL_NS / one->launch_ns) + 1, left / one->plan.steps);
    const int64_t steps = (launches ? launches * one->plan.steps : left);
    return steps > SHORT_RUN / 2 || (double)launches * one->launch_ns > TRIAL_NS ? steps : 0;
}

const hl_candidate *hl_next_trial(hl_job *job, hl_contest *contest, int64_t left, int64_t *steps) {
    if (!is_open(contest) || contest->spent_ns < PATIENCE_NS) return NULL;
    const entrant *next = NULL;
    bool any_waiting = false;
    for (const entrant *one = contest->entrants; one < contest->entrants + contest->count; one++) {
        if (!needs_trial(job, contest, one)) continue;
        any_waiting = true;
        if (hl_readiness_of(job, &one->candidate.plan) == HL_COMPILED &&
            (!next || one->trials < next->trials))
            next = one;
    }
    if (!any_waiting) {
        contest->is_settled = true;
        store_record(job, contest);
    }
    *steps = next ? trial_steps(contest, &next->candidate, left) : 0;
    return *steps ? &next->candidate : NULL;
}

/* The leader has the first trial, so there is always a time to beat. */
void hl_report_trial(hl_job *job, hl_contest *contest, const hl_candidate *candidate,
                     double ns_a_step) {
    entrant *one = (entrant *)candidate;
    one->best_ns = fmin(one->best_ns, ns_a_step);
    one->trials++;
    if (one->best_ns < contest->entrants[contest->leader].best_ns)
        contest->leader = (int)(one - contest->entrants);
    hl_next_trial(job, contest, 0, &(int64_t){0}); /* which may settle it */
}

void hl_forget_contests(hl_variant *variant) {
    for (hl_contest *contest; (contest = variant->contests); free(contest)) {
        variant->contests = contest->next;
        free(contest->pinned);
    }
}
