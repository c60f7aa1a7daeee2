/* Checks a solve's options, prepares its distributions, and picks a method. */
#include "graph/graph.h"

#include <math.h>

static const char WEIGH[] = "graph/weigh.hip";
static const hiplet_pagerank_options defaults = {sizeof defaults, 0.85, .iterations = -1};

/* `auto` pushes from a personalization on at most one vertex in LOCAL_SHARE, and turns to pull
 * once that has cost as much as a sweep would. A tolerance must clear rounding by HEADROOM. */
enum { LOCAL_SHARE = 256, HEADROOM = 4 };

void hiplet_pagerank_defaults(hiplet_pagerank_options *options, size_t size) {
    hl_give_defaults(options, size, &defaults, sizeof defaults);
}

hiplet_status hl_lap(hl_solve *solve, double *seconds) {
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

static hiplet_status weigh(hl_solve *solve, const hiplet_vertex_weights *given, const char *name,
                           const double **dense, int64_t *nonzero) {
    hl_call *call = solve->call;
    const hl_graph *g = &solve->graph->on_device;
    if (!given->values) return HIPLET_OK;
    if (given->vertices)
        HL_TRY(hl_check_operand(call->context, given->vertices, "vertices", HL_DTYPE(INT, 64), -1));
    const int64_t count = given->vertices ? hl_count(given->vertices) : g->vertices;
    HL_TRY(hl_check_operand(call->context, given->values, name, HL_DTYPE(FLOAT, 64), count));

    hl_weighing weighing = {UINT64_MAX};
    const hl_weigh_args a = {*g,
                             hl_input(call, given->values),
                             given->vertices ? hl_input(call, given->vertices) : NULL,
                             count,
                             hl_zeroed(call, double, g->vertices),
                             hl_upload(call, &weighing, sizeof weighing)};
    hl_launch_over(call, WEIGH, "place", count, &a);
    HL_TRY(hl_download(call, &weighing, a.weighing, sizeof weighing));
    if (weighing.fault != UINT64_MAX) {
        double value;
        int64_t vertex = (int64_t)weighing.fault;
        HL_TRY(hl_download(call, &value, a.values + weighing.fault, sizeof value));
        if (a.vertices)
            HL_TRY(hl_download(call, &vertex, a.vertices + weighing.fault, sizeof vertex));
        HL_CHECK(value >= 0 && isfinite(value),
                 "%s must be finite and not negative, but has %g for vertex %" PRId64, name, value,
                 vertex);
        return HL_FAIL(INVALID_VALUE,
                       "%s names vertex %" PRId64 " twice, or it is not one of the %lld", name,
                       vertex, g->vertices);
    }
    HL_CHECK(weighing.nonzero, "%s is all zero", name);
    hl_launch_over(call, WEIGH, "add_up", count, &a);
    hl_launch_over(call, WEIGH, "normalize", count, &a);
    *dense = a.dense;
    if (nonzero) *nonzero = (int64_t)weighing.nonzero;
    return HIPLET_OK;
}

hiplet_status hl_weigh_distributions(hl_solve *solve, int64_t *seeds) {
    const hiplet_pagerank_options *options = &solve->options;
    HL_TRY(weigh(solve, &options->personalization, "the personalization", &solve->restart, seeds));
    HL_TRY(weigh(solve, &options->dangling, "the dangling distribution", &solve->escape, NULL));
    return weigh(solve, &options->initial, "the initial ranks", &solve->initial, NULL);
}

hiplet_status hl_check_damping(double damping) {
    HL_CHECK(damping >= 0 && damping < 1, "damping must be at least 0 and below 1, not %g",
             damping);
    return HIPLET_OK;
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
    const double least = HEADROOM * rounding;
    HL_CHECK(
        options->tolerance >= least || options->iterations >= 0,
        "a tolerance of %g is below the %.2g that %s rounding allows for this graph and damping",
        options->tolerance, least, solve->single ? "float32" : "float64");

    /* Each round shrinks the error by the damping. */
    const double rounds =
        log(fmin(options->tolerance, 1) * (1 - options->damping) / 4) / log(options->damping);
    if (!options->max_iterations)
        options->max_iterations = 10 + (int64_t)fmin(fmax(2 * rounds, 0), 1e15);
    return HIPLET_OK;
}

static hiplet_status solve_for(hl_solve *solve, const hiplet_view *ranks) {
    const hiplet_pagerank_options *options = &solve->options;
    const hl_graph *g = &solve->graph->on_device;
    int64_t seeds = g->vertices;
    if (!g->vertices) return HIPLET_OK;
    solve->clock = hl_seconds();
    HL_TRY(hl_weigh_distributions(solve, &seeds));
    solve->ranks = hl_output(solve->call, ranks);
    HL_TRY(hl_lap(solve, &solve->result.prepare_seconds));

    const bool local = options->method == HIPLET_AUTO && seeds * LOCAL_SHARE <= g->vertices &&
                       options->iterations < 0 && !solve->initial && !solve->escape &&
                       options->tolerance >= HEADROOM * hl_push_floor(solve);
    bool pull = true;
    if (local || options->method == HIPLET_PUSH)
        HL_TRY(hl_push(solve, local ? (uint64_t)(g->arcs + g->vertices) / 4 : UINT64_MAX, &pull));
    if (pull) HL_TRY(hl_pull(solve));
    return hl_lap(solve, &solve->result.normalize_seconds);
}

hiplet_status hl_check_converged(const hl_solve *solve) {
    if (solve->options.iterations >= 0 || solve->result.error_bound <= solve->options.tolerance)
        return HIPLET_OK;
    return HL_FAIL(NOT_CONVERGED,
                   "after %" PRId64
                   " iterations the error bound is %.3g, above the tolerance of %g",
                   solve->result.iterations, solve->result.error_bound, solve->options.tolerance);
}

hiplet_status hiplet_pagerank(hiplet_graph *graph, const hiplet_pagerank_options *options,
                              const hiplet_view *ranks, hiplet_pagerank_result *result,
                              size_t size) {
    HL_REQUIRE(graph);
    HL_REQUIRE(ranks);
    hl_call call;
    hl_solve solve = {&call, graph, defaults, .single = ranks->dtype.bits == 32,
                      .result.method = HIPLET_PULL};
    HL_TRY(hl_check_result(graph->context, ranks, "ranks",
                           solve.single ? HL_DTYPE(FLOAT, 32) : HL_DTYPE(FLOAT, 64),
                           graph->on_device.vertices));
    HL_TRY(hl_take_options(&solve.options, sizeof defaults, options));
    const bool push = solve.options.method == HIPLET_PUSH;
    HL_TRY(hl_check_solve(&solve, push ? hl_push_floor(&solve) : hl_pull_floor(&solve)));
    HL_TRY(hl_begin(graph->context, &call));
    HL_TRY(hl_end(&call, solve_for(&solve, ranks)));
    hl_give_struct(result, size, &solve.result, sizeof solve.result);
    return hl_check_converged(&solve);
}
