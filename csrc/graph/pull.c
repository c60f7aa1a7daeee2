#include "graph/gather.h"
#include "graph/iterates.h"
#include "graph/methods.h"
#include "graph/pull_args.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static const char PULL[] = "graph/pull.hip", SMALL[] = "graph/pull_small.hip";

enum { SWEEPS_AT_ONCE = 6 };

/* Up to these, one block beats a launch for each sweep, and ends soon enough not to need
 * cancelling. */
enum { SMALL_ARCS = 1 << 15, SMALL_ROW = 256, SMALL_SWEEPS = 4096 };

/* A sweep is off by the longest chain of additions behind a rank, and by the truncation of each
 * vertex's terms in the two fixed-point sums. */
double hl_pull_floor(const hl_solve *solve) {
    const double most_in = (double)solve->graph->stats.most_in;
    const double additions = fmin(most_in, HL_PIECE_EDGES) + most_in / HL_PIECE_EDGES + 32;
    return hl_sweeps_floor(solve, additions * DBL_EPSILON / 2 +
                                      3 * (double)solve->graph->on_device.vertices / HL_UNIT);
}

static void record(hl_solve *solve, const hl_pull_state *state, int64_t before, int64_t blocks) {
    for (int64_t i = before; i < state->sweeps; i++)
        hl_log_round(solve, solve->graph->on_device.vertices, blocks, HIPLET_PULL);
    solve->result.device_iterations += state->sweeps - before;
    solve->result.error_bound = state->bound;
}

static hiplet_status pull_in_one_block(hl_solve *solve, hl_stopping stopping) {
    hl_call *call = solve->call;
    const hl_graph *g = &solve->graph->on_device;
    const hl_small_args a = {
        *g, solve->ranks, hl_surfer_of(solve, g->vertices), stopping,
        hl_hold_bytes(call, &call->scratch, HL_MAPPED_MEMORY, sizeof *a.state)};
    const char *kernel = g->weight_bytes ? (solve->single ? "weighted_solve32" : "weighted_solve64")
                                         : (solve->single ? "solve32" : "solve64");
    const int64_t threads = hl_round_up(g->vertices, call->device->info.wave_size);
    hl_launch(call, hl_builtin(call, SMALL, kernel), 1, (int)hl_min(threads, HL_SMALL_BLOCK), 0,
              &a);
    HL_TRY(hl_time_phase(solve, &solve->result.iterate_seconds));
    record(solve, a.state, 0, 1);
    return HIPLET_OK;
}

static hiplet_status pull_by_sweeps(hl_solve *solve, hl_stopping stopping) {
    hl_call *call = solve->call;
    const hl_graph *g = &solve->graph->on_device;
    const int64_t n = g->vertices;
    static const char *const sweeps[][3] = {{"sweep64", "sweep_narrow64", "sweep_wide64"},
                                            {"sweep32", "sweep_narrow32", "sweep_wide32"}};
    const char *const kernels[] = {sweeps[solve->single][hl_weight_kind(g)],
                                   solve->single ? "start32" : "start64",
                                   solve->single ? "write_ranks32" : "write_ranks64"};
    hl_compile_ahead(call, PULL, kernels, HL_COUNT(kernels));
    hl_expect_extrapolation(solve);
    const hl_gather_plan plan = hl_plan_gather(
        call, solve->graph, hl_builtin(call, PULL, kernels[0]), solve->single ? 4 : 8);

    hl_iterates_state state;
    hl_pull_args a = {*g,
                      hl_hold_iterates(solve, &call->scratch, n, stopping, &state),
                      solve->ranks,
                      hl_surfer_of(solve, n),
                      hl_scratch(call, double, g->pieces),
                      plan.passes > 1 ? hl_scratch(call, double, n) : NULL};
    a.iterates.out_degrees = g->out_degrees;
    a.iterates.out_weights = g->out_weights;
    hl_launch_over(call, PULL, kernels[1], n, &a);

    /* A kernel that finds the work done returns at once, so several can be queued blind. */
    const int64_t at_once = hl_is_host(call->context) ? 1 : SWEEPS_AT_ONCE;
    solve->result.error_bound = state.pull.bound;
    while (!state.pull.done) {
        const int64_t before = state.pull.sweeps, until = hl_min(before + at_once, state.due);
        for (int64_t i = before; i < until; i++) hl_launch_gather(call, &plan, &a.pass, &a);
        if (until == state.due) hl_extrapolate(solve, &a.iterates);
        HL_TRY(hl_download(call, &state, a.iterates.state, sizeof state));
        record(solve, &state.pull, before, plan.blocks);
        HL_TRY(hl_report_bound(solve));
    }
    HL_TRY(hl_time_phase(solve, &solve->result.iterate_seconds));
    hl_launch_over(call, PULL, kernels[2], n, &a);
    return HIPLET_OK;
}

static hiplet_status pull(hl_solve *solve, double rounding, int64_t most_sweeps) {
    const hl_graph *g = &solve->graph->on_device;
    const hl_stopping stopping = hl_stopping_of(solve, rounding, most_sweeps);
    const bool small = !solve->call->device->serial && g->vertices <= HL_SMALL_VERTICES &&
                       g->arcs <= SMALL_ARCS && solve->graph->stats.most_in <= SMALL_ROW &&
                       most_sweeps > 0 && most_sweeps <= SMALL_SWEEPS;
    return small ? pull_in_one_block(solve, stopping) : pull_by_sweeps(solve, stopping);
}

/* On a periodic graph, such as a path, float32's rounding can keep up an oscillation that is too
 * large for the bound. float32's `rounding` also covers that of the result. */
static hiplet_status finish_in_float64(hl_solve *solve, double rounding, int64_t most_sweeps) {
    const hl_graph *g = &solve->graph->on_device;
    const hl_precision_args a = {*g, solve->ranks, hl_scratch(solve->call, double, g->vertices)};
    hl_launch_over(solve->call, PULL, "widen_ranks", g->vertices, &a);
    hl_solve wide = *solve;
    wide.single = false;
    wide.initial = wide.ranks = a.wide;
    HL_TRY(pull(&wide, rounding, most_sweeps));
    hl_launch_over(solve->call, PULL, "narrow_ranks", g->vertices, &a);
    solve->result = wide.result;
    solve->clock = wide.clock;
    return HIPLET_OK;
}

hiplet_status hl_pull(hl_solve *solve) {
    const hiplet_pagerank_options *options = &solve->options;
    const double rounding = hl_pull_floor(solve);
    const int64_t left = options->max_iterations - solve->result.iterations;
    solve->result.method = HIPLET_PULL;
    if (options->iterations >= 0) return pull(solve, rounding, options->iterations);
    const int64_t first =
        solve->single ? hl_min(left, (int64_t)hl_rounds_needed(options) + 5) : left;
    const hl_block *mark = solve->call->scratch;
    HL_TRY(pull(solve, rounding, first));
    if (first == left || solve->result.error_bound <= options->tolerance) return HIPLET_OK;
    hl_release_scratch(solve->call, mark);
    return finish_in_float64(solve, rounding, left - first);
}
