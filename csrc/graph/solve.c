#include "graph/solve.h"

#include <float.h>
#include <math.h>

static const hiplet_pagerank_options defaults = {sizeof defaults, 0.85, .iterations = -1};

void hiplet_pagerank_defaults(hiplet_pagerank_options *options, size_t size) {
    hl_give_defaults(options, size, &defaults, sizeof defaults);
}

void hl_launch_pass(hl_call *call, const char *file, const char *name, int64_t vertices,
                    const void *arguments) {
    void *kernel = hl_builtin(call, file, name);
    int64_t blocks = hl_blocks_for(call, vertices);
    if (!call->device->serial)
        blocks = hl_min(blocks, hl_resident_blocks(call, kernel, HL_BLOCK, 0));
    hl_launch_overlapping(call, kernel, blocks, HL_BLOCK, 0, arguments);
}

hiplet_status hl_time_phase(hl_solve *solve, double *seconds) {
    HL_TRY(hl_wait(solve->call));
    const double now = hl_seconds();
    *seconds += now - solve->clock;
    solve->clock = now;
    return HIPLET_OK;
}

void hl_log_round(hl_solve *solve, int64_t worklist, int64_t blocks, hiplet_method method) {
    const int64_t round = solve->result.iterations++;
    if (solve->options.rounds && round < solve->options.round_capacity)
        solve->options.rounds[round] = (hiplet_round){worklist, (int32_t)blocks, method};
}

hiplet_status hl_report_bound(hl_solve *solve) {
    const double done = solve->options.iterations > 0
                            ? (double)solve->result.iterations / (double)solve->options.iterations
                            : log(solve->result.error_bound) / log(solve->options.tolerance);
    return hl_progress(solve->call, fmin(fmax(done, 0), 1));
}

hiplet_status hl_check_damping(double damping) {
    HL_CHECK(damping >= 0 && damping < 1, "damping must be at least 0 and below 1, not %g",
             damping);
    return HIPLET_OK;
}

/* The most that the tolerance can take, if each round shrinks the error by the damping. */
static double rounds_needed(const hiplet_pagerank_options *options) {
    const double d = options->damping;
    return fmin(fmax(log(fmin(options->tolerance, 1) * (1 - d) / 4) / log(d), 0), 5e14);
}

hiplet_status hl_check_solve(hl_solve *solve, double rounding) {
    hiplet_pagerank_options *options = &solve->options;
    HL_TRY(hl_check_damping(options->damping));
    HL_CHECK(options->method >= HIPLET_AUTO && options->method <= HIPLET_PUSH,
             "there is no method %d", options->method);
    HL_CHECK(options->max_iterations >= 0 && options->crossover >= 0,
             "max_iterations and crossover can't be negative");
    HL_CHECK(options->method != HIPLET_PUSH ||
                 (options->iterations < 0 && !options->initial.values),
             "a fixed number of sweeps and a warm start are for pull, not push");
    if (options->tolerance == 0) options->tolerance = solve->single ? 1e-5 : 1e-6;
    const double least = HL_HEADROOM * rounding;
    HL_CHECK(
        options->tolerance >= least || options->iterations >= 0,
        "a tolerance of %g is below the %.2g that %s rounding allows for this graph and damping",
        options->tolerance, least, solve->single ? "float32" : "float64");

    if (!options->max_iterations)
        options->max_iterations = 10 + (int64_t)(2 * rounds_needed(options));
    return HIPLET_OK;
}

hiplet_status hl_check_converged(const hl_solve *solve) {
    if (solve->options.iterations >= 0 || solve->result.error_bound <= solve->options.tolerance)
        return HIPLET_OK;
    return HL_FAIL(NOT_CONVERGED,
                   "after %" PRId64
                   " iterations the error bound is %.3g, above the tolerance of %g",
                   solve->result.iterations, solve->result.error_bound, solve->options.tolerance);
}

double hl_sweeps_floor(const hl_solve *solve, double sweep_error) {
    const double storage = (solve->single ? FLT_EPSILON : DBL_EPSILON) / 2;
    return 1.01 * ((storage + sweep_error) / (1 - solve->options.damping) + storage);
}
