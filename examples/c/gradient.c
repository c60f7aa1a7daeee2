/* A population spreads round a ring and grows, as in Fisher's equation. An adjoint rule gives the
 * derivative of its final size by the rate of growth, which a finite difference then checks. */
#include <hiplet/stencil.h>
#include <math.h>

#include "check.h"

enum { CELLS = 256, STEPS = 200, MEMORY_LIMIT = 40 * CELLS * 8 };

/* The rule saves `u` on the tape `was`. In the adjoint, `u` is the gradient of that field, and
 * `by_rate` adds up each cell's part of the rate's. */
static const char *const rule =
    "was(0) = u(0);"
    "next.u = u(0) + 0.2 * (u(-1) + u(1) - 2 * u(0)) + rate * u(0) * (1 - u(0));";
static const char *const adjoint_rule =
    "next.u = u(0) + 0.2 * (u(-1) + u(1) - 2 * u(0)) + rate * u(0) * (1 - 2 * was(0));"
    "next.by_rate = by_rate(0) + u(0) * was(0) * (1 - was(0));";

static double start[CELLS], end[CELLS], ones[CELLS];

static hiplet_view reals(const double *at, int count) {
    return hiplet_view_of(at, HIPLET_FLOAT, 64, count);
}

static double size_after(hiplet_stencil *stencil, const hiplet_run_options *run) {
    const hiplet_view in = reals(start, CELLS), out = reals(end, CELLS);
    check(hiplet_stencil_run(stencil, &in, &out, STEPS, run));
    double size = 0;
    for (int i = 0; i < CELLS; i++) size += end[i];
    return size;
}

int main(void) {
    const hiplet_dtype real = {HIPLET_FLOAT, 64, 1};
    const hiplet_variable fields[] = {{.name = "u", .dtype = real},
                                      {.name = "by_rate", .dtype = real}};
    const hiplet_variable param = {.name = "rate", .dtype = real};
    const hiplet_tape tape = {.name = "was", .dtype = real};
    hiplet_context *context;
    hiplet_stencil *fisher, *adjoint;
    hiplet_stencil_options options;
    check(hiplet_context_create(NULL, NULL, &context));
    hiplet_stencil_defaults(&options, sizeof options);
    options.params = &param;
    options.param_count = 1;
    options.tapes = &tape;
    options.tape_count = 1;
    check(hiplet_stencil_create(context, &rule, 1, fields, 1, &options, &fisher));
    hiplet_stencil_defaults(&options, sizeof options);
    options.forward = fisher;
    check(hiplet_stencil_create(context, &adjoint_rule, 1, fields, 2, &options, &adjoint));

    double rate = 0.05, slope = 0;
    hiplet_view scalar = reals(&rate, 1);
    check(hiplet_view_reshape(&scalar, 0, NULL));
    hiplet_run_options run;
    hiplet_run_defaults(&run, sizeof run);
    run.boundary[0][0] = run.boundary[0][1] = HIPLET_WRAP;
    hiplet_run_options backwards = run, recorded;
    run.params = &scalar;
    recorded = run;
    recorded.memory_limit = MEMORY_LIMIT; /* a fifth of what all the steps' tapes would take */
    start[0] = 0.5;
    for (int i = 0; i < CELLS; i++) ones[i] = 1;

    /* A view with no data stands for zeros, or is skipped. One of length 1 gets the sum. */
    const hiplet_view in = reals(start, CELLS), out = reals(end, CELLS);
    const hiplet_view seeds[] = {reals(ones, CELLS), reals(NULL, 0)};
    const hiplet_view gradients[] = {reals(NULL, 0), reals(&slope, 1)};
    hiplet_history *history;
    check(hiplet_stencil_record(fisher, adjoint, &in, &out, STEPS, &recorded, &history));
    check(hiplet_history_pull(history, seeds, gradients, &backwards));
    hiplet_history_destroy(history);

    rate += 1e-6;
    const double above = size_after(fisher, &run);
    rate -= 2e-6;
    const double difference = (above - size_after(fisher, &run)) / 2e-6;
    hiplet_stencil_destroy(adjoint);
    hiplet_stencil_destroy(fisher);
    hiplet_context_destroy(context);
    printf("the adjoint gives %f, and a finite difference %f\n", slope, difference);
    return fabs(slope / difference - 1) < 1e-6 ? EXIT_SUCCESS : EXIT_FAILURE;
}
