#include "stencil/plan.h"

#include <math.h>

#include "stencil/kernels.h"

static const hl_method *const methods[] = {
    &hl_plain_method, &hl_direct_method,   &hl_staged_method,     &hl_tile_method,
    &hl_march_method, &hl_pipeline_method, &hl_persistent_method, &hl_scratch_method};

enum {
    KEPT = 256,        /* of all that are proposed, before those that are alike are weeded out */
    QUICK_CODE = 3000, /* instructions, which take about three seconds to compile */
    MOST_CODE = 8000,
    LARGEST_NUMBER = 1 << 13
};

/* A plan that the model puts this far behind the best is not worth a trial. */
static const double HOPELESS = 1.8;

/* The model can't tell apart plans of different depths that are this close. */
static const double TOO_CLOSE = 1.1;

/* Compiling is worth it only for a plan that is faster by this much than one that is at hand. */
static const double WORTH_COMPILING = 1.1, WORTH_COMPILING_NS = 10000;

typedef struct chooser {
    hl_job job; /* for the steps in question */
    hl_candidate best[KEPT];
    int count;
} chooser;

bool hl_applies(const hl_job *job, const hl_plan *plan) {
    for (int axis = 0; axis < 3; axis++)
        if (plan->cells[axis] < 1 || plan->threads[axis] < 1) return false;
    if (plan->resident * hl_product(plan->threads) >
        HL_TUNED(&job->machine.chip, processor_threads))
        return false;
    return plan->steps > 0 && (!job->most_fused || plan->steps <= job->most_fused) &&
           plan->method->applies(job, plan);
}

/* What is left over takes most of a launch, and perhaps another kernel. */
static double run_ns(const hl_plan *plan, hl_estimate estimate, int64_t steps) {
    const double least = estimate.least_ns ? estimate.least_ns / estimate.launch_ns : 0.4;
    const int64_t whole = steps / plan->steps;
    const double left = (double)(steps % plan->steps) / plan->steps;
    const double rest = left == 0                         ? 0
                        : plan->method->takes_fewer_steps ? least + (1 - least) * left
                                                          : 0.8 + 0.5 * left;
    return estimate.launch_ns * ((double)whole + rest);
}

hl_candidate hl_weigh(const hl_job *job, const hl_plan *plan, int64_t steps) {
    const hl_estimate estimate = plan->method->estimate(job, plan);
    return (hl_candidate){*plan, estimate.launch_ns, run_ns(plan, estimate, steps), estimate.code};
}

static void insert(hl_candidate *list, int *count, int most, hl_candidate one) {
    if (*count == most && one.run_ns >= list[most - 1].run_ns) return;
    int place = *count < most ? (*count)++ : most - 1;
    for (; place && list[place - 1].run_ns > one.run_ns; place--) list[place] = list[place - 1];
    list[place] = one;
}

/* An offset that is computed can't index registers, so such a rule reads from memory. */
static void consider(void *argument, hl_plan plan) {
    chooser *self = argument;
    const hl_job *job = &self->job;
    if (plan.method->takes_fewer_steps && job->most_fused)
        plan.steps = (int)hl_min(plan.steps, job->most_fused);
    if (!hl_applies(job, &plan)) return;
    const hl_estimate estimate = plan.method->estimate(job, &plan);
    const bool needs_constants = !plan.method->by_stage && !hl_is_serial(job);
    const bool is_unwise =
        plan.method != &hl_plain_method &&
        (estimate.code > MOST_CODE || (needs_constants && job->analysis->is_dynamic));
    const double ns = run_ns(&plan, estimate, job->steps);
    insert(self->best, &self->count, KEPT,
           (hl_candidate){plan, estimate.launch_ns, is_unwise ? 100 * ns + estimate.code : ns,
                          estimate.code});
}

static bool are_as_deep(const hl_plan *one, const hl_plan *other) {
    return one->method == other->method &&
           4 * hl_max(one->steps, other->steps) <= 5 * hl_min(one->steps, other->steps);
}

/* Plans that differ in only one small way tend to be right or wrong together. */
static bool are_alike(const hl_plan *one, const hl_plan *other) {
    const bool same_cells = !memcmp(one->cells, other->cells, sizeof one->cells);
    const bool same_threads = !memcmp(one->threads, other->threads, sizeof one->threads);
    return are_as_deep(one, other) && same_cells && same_threads;
}

/* Adds the candidates that come under a limit, and that `match` none that is listed. */
static int add_unlike(hl_candidate *list, int count, const hl_candidate *from, int choices,
                      double limit, bool (*match)(const hl_plan *, const hl_plan *)) {
    for (const hl_candidate *one = from; one < from + choices && count < HL_MOST_CANDIDATES;
         one++) {
        bool is_wanted = one->run_ns < limit;
        for (int i = 0; i < count; i++) is_wanted &= !match(&one->plan, &list[i].plan);
        if (is_wanted) list[count++] = *one;
    }
    return count;
}

/* A run begins with a plan whose code is at hand, if that costs it next to nothing. Otherwise it
 * gives up a little speed for a plan that is quick to compile. */
static hl_candidate choose_first(const hl_job *job, const chooser *all) {
    const hl_candidate *first = all->best;
    double least = INFINITY;
    for (const hl_candidate *one = all->best; one < all->best + all->count; one++) {
        const bool is_close =
            one->run_ns <= all->best->run_ns * WORTH_COMPILING + WORTH_COMPILING_NS;
        if (is_close && hl_readiness_of(job, &one->plan) == HL_COMPILED) return *one;
        const double cost = one->run_ns * (3 + fmax(one->code / QUICK_CODE, 1));
        if (cost < least) first = one, least = cost;
    }
    return *first;
}

/* Each method's best gets a place, and then each depth's, since the model errs more between those
 * than between shapes of block. */
int hl_shortlist(const hl_job *job, int64_t steps, const hl_method *only,
                 hl_candidate list[HL_MOST_CANDIDATES]) {
    chooser all = {*job}, own;
    hl_candidate champions[HL_COUNT(methods)];
    int champion_count = 0, count = 1;
    all.job.steps = hl_max(steps, 1);
    for (int i = 0; i < HL_COUNT(methods); i++) {
        own.job = all.job;
        own.count = 0;
        if (!only || only == methods[i]) methods[i]->propose(&own.job, consider, &own);
        if (own.count) champions[champion_count++] = own.best[0];
        for (int k = 0; k < own.count; k++) insert(all.best, &all.count, KEPT, own.best[k]);
    }
    if (!all.count) return 0;

    list[0] = choose_first(job, &all);

    /* How far to load ahead turns on a few registers, which the model can't count so closely. */
    hl_plan sibling = list->plan;
    sibling.ahead += sibling.ahead > 2 ? -1 : 1;
    if (list->plan.ahead && hl_applies(job, &sibling))
        list[count++] = hl_weigh(job, &sibling, all.job.steps);

    const double best = all.best->run_ns;
    if (champions->plan.method == &hl_plain_method) /* however hopeless it seems */
        count = add_unlike(list, count, champions, 1, INFINITY, are_alike);
    count = add_unlike(list, count, champions, champion_count, best * HOPELESS, are_alike);
    count = add_unlike(list, count, all.best, all.count, best * TOO_CLOSE, are_as_deep);
    return add_unlike(list, count, all.best, all.count, best * HOPELESS, are_alike);
}

static int write_sizes(char *text, size_t size, const hl_job *job, const char *name,
                       const int of[3]) {
    const int ndim = job->setting->ndim;
    int length = snprintf(text, size, " %s", name);
    for (int i = 0; i < ndim; i++)
        length += snprintf(text + length, size - (size_t)length, "%c%d", i ? 'x' : '=',
                           of[hl_kernel_axis(ndim, i)]);
    return length;
}

void hl_describe_plan(const hl_job *job, const hl_plan *plan, hiplet_plan *about) {
    *about = (hiplet_plan){.fused_steps = plan->steps};
    snprintf(about->method, sizeof about->method, "%s", plan->method->name);
    char *text = about->text, *end = text + sizeof about->text;
    text += snprintf(text, sizeof about->text, "%s steps=%d", plan->method->name, plan->steps);
    text += write_sizes(text, (size_t)(end - text), job, "cells", plan->cells);
    if (hl_product(plan->threads) > 1)
        text += write_sizes(text, (size_t)(end - text), job, "threads", plan->threads);
    if (plan->ahead) text += snprintf(text, (size_t)(end - text), " ahead=%d", plan->ahead);
    if (plan->resident) snprintf(text, (size_t)(end - text), " resident=%d", plan->resident);
}

/* Moves past " name=1x2x3" with `count` numbers, if that comes next. */
static void take(const char **text, const char *name, int count, int *numbers) {
    const char *at = *text;
    if (strncmp(at, name, strlen(name)) != 0) return;
    at += strlen(name);
    for (int i = 0; i < count; i++) {
        char *end;
        const long number = *at == (i ? 'x' : '=') ? strtol(at + 1, &end, 10) : 0;
        if (number < 1 || number > LARGEST_NUMBER) return;
        numbers[count > 1 ? hl_kernel_axis(count, i) : 0] = (int)number;
        at = end;
    }
    *text = at;
}

hiplet_status hl_parse_plan(const hl_job *job, const char *text, hl_plan *plan) {
    const size_t length = strcspn(text, " ");
    const int ndim = job->setting->ndim, last = ndim == 1 ? HL_LANES : 0;
    *plan = (hl_plan){.cells = {1, 1, 1}, .threads = {1, 1, 1}};
    for (int i = 0; i < HL_COUNT(methods); i++)
        if (strlen(methods[i]->name) == length && !strncmp(text, methods[i]->name, length))
            plan->method = methods[i];
    HL_CHECK(plan->method,
             "unknown plan \"%s\": the methods are plain, direct, staged, tile, march, pipeline, "
             "persistent and scratch",
             text);

    const char *rest = text + length;
    take(&rest, " steps", 1, &plan->steps);
    take(&rest, " cells", ndim, plan->cells + last);
    take(&rest, " threads", ndim, plan->threads + last);
    take(&rest, " ahead", 1, &plan->ahead);
    take(&rest, " resident", 1, &plan->resident);
    int64_t cells = 1, threads = 1;
    for (int axis = 0; axis < 3; axis++) cells *= plan->cells[axis], threads *= plan->threads[axis];
    HL_CHECK(!*rest && (plan->steps || !text[length]) && cells * threads <= 1 << 24,
             "\"%s\" is not a plan for a grid of %d dimensions", text, ndim);
    return HIPLET_OK;
}

hiplet_status hl_take_pinned(const hl_job *job, int64_t steps, hl_candidate *chosen) {
    hl_plan plan;
    hl_candidate list[HL_MOST_CANDIDATES];
    HL_TRY(hl_parse_plan(job, job->pinned, &plan));
    if (!plan.method->takes_fewer_steps) plan.steps = (int)hl_min(plan.steps, steps);
    HL_CHECK(plan.steps ? hl_applies(job, &plan) : hl_shortlist(job, steps, plan.method, list),
             "the plan \"%s\" doesn't apply to this rule, grid and device", job->pinned);
    *chosen = plan.steps ? hl_weigh(job, &plan, steps) : *list;
    return HIPLET_OK;
}
