#include "graph/gather.h"
#include "graph/iterates.h"
#include "graph/methods.h"
#include "graph/pull_args.h"

#include <float.h>
#include <math.h>

static const char PULL[] = "graph/pull.hip", SMALL[] = "graph/pull_small.hip";

enum { SWEEPS_AT_ONCE = 6 };

/* Sinks are left out of the loop if they are one part in SINK_SHARE of a sweep, in which a row
 * moves as many bytes as ROW_ARCS arcs. */
enum { SINK_SHARE = 16, ROW_ARCS = 3 };

/* Once rounding has held the change back by this factor, float64 takes over. */
static const double MOST_FLOAT32_LAG = 1.25;

/* Up to so many sweeps, one block ends soon enough not to need cancelling. */
enum { SMALL_SWEEPS = 4096 };

/* The average arc carries 2^AMOUNT_BITS units, or twice that. So at most one arc in 128 overflows a
 * gather's 32 bits, and all of them together round by half of what storing float32 does. */
enum { AMOUNT_BITS = 24, LEAST_SCALE_BITS = 40, MOST_SCALE_BITS = 62 };

static double scale_of(const hl_graph *g) {
    const int bits = AMOUNT_BITS + hl_bits_in((uint64_t)g->arcs);
    return ldexp(1, (int)hl_min(hl_max(bits, LEAST_SCALE_BITS), MOST_SCALE_BITS));
}

/* A sweep is off by the chain of operations behind a rank, which in one block includes its row's
 * additions, and by the truncation of each vertex's terms in the two fixed-point sums. */
static double vertex_error(const hl_solve *solve) {
    const hl_graph *g = &solve->graph->on_device;
    const double additions = g->in.row_offsets ? (double)solve->graph->stats.most_in : 0;
    return (additions + 32) * DBL_EPSILON / 2 + 3 * (double)g->vertices / HL_UNIT;
}

/* And by the rounding of what each arc carries. This is small, and comes out of the headroom. */
static double arc_error(const hl_solve *solve) {
    const hl_graph *g = &solve->graph->on_device;
    return (double)g->arcs / scale_of(g) * (solve->single ? 0.5 : 0x1p-32);
}

double hl_pull_floor(const hl_solve *solve) { return hl_sweeps_floor(solve, vertex_error(solve)); }

/* The lump repeats the errors of the other vertices, and a sink is rounded twice more. */
static double lump_rounding(const hl_solve *solve) {
    return 1.01 * ((vertex_error(solve) + arc_error(solve)) / (1 - solve->options.damping) +
                   (solve->single ? FLT_EPSILON : DBL_EPSILON));
}

static bool lumps_sinks(const hl_solve *solve, hl_stopping stopping) {
    const hl_graph *g = &solve->graph->on_device;
    const hl_sink_strips *sinks = &solve->graph->sink_strips;
    const int64_t rows = sinks->first_row ? g->vertices - sinks->first_row : 0;
    return rows > 1 &&
           (sinks->arcs + ROW_ARCS * rows) * SINK_SHARE >= g->arcs + ROW_ARCS * g->vertices &&
           stopping.tolerance >= HL_HEADROOM * (stopping.rounding + lump_rounding(solve));
}

static void record(hl_solve *solve, const hl_pull_state *state, int64_t before, int64_t rows,
                   int64_t blocks) {
    for (int64_t i = before; i < state->sweeps; i++) hl_log_round(solve, rows, blocks, HIPLET_PULL);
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
    record(solve, a.state, 0, g->vertices, 1);
    return HIPLET_OK;
}

/* A kernel that finds the work done returns at once, so several can be queued blind. */
static hiplet_status run_sweeps(hl_solve *solve, void *sweep, const hl_pull_args *a,
                                hl_iterates_state state) {
    hl_call *call = solve->call;
    const int64_t at_once = hl_is_host(call->context) ? 1 : SWEEPS_AT_ONCE;
    solve->result.error_bound = state.pull.bound;
    while (!state.pull.done) {
        const int64_t before = state.pull.sweeps, until = hl_min(before + at_once, state.due);
        for (int64_t i = before; i < until; i++)
            hl_launch_gather(call, sweep, &a->graph, &a->scratch, a);
        if (until == state.due) hl_extrapolate(solve, &a->iterates);
        HL_TRY(hl_download(call, &state, a->iterates.state, sizeof state));
        record(solve, &state.pull, before, a->iterates.vertices, a->graph.in.task_count);
        HL_TRY(hl_report_bound(solve));
    }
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
    void *sweep = hl_builtin(call, PULL, kernels[0]);

    const hl_sink_strips *sinks = lumps_sinks(solve, stopping) ? &solve->graph->sink_strips : NULL;
    if (sinks) stopping.rounding += lump_rounding(solve);
    hl_iterates_state state;
    hl_pull_args a = {*g,
                      hl_hold_iterates(solve, &call->scratch, n, stopping, &state),
                      solve->ranks,
                      hl_surfer_of(solve, n),
                      scale_of(g),
                      1 / scale_of(g),
                      hl_make_gather_scratch(call, g, !solve->single)};
    a.iterates.out_degrees = g->out_degrees;
    a.iterates.out_weights = g->out_weights;
    if (sinks) {
        a.iterates.vertices = sinks->first_row + 1;
        a.iterates.lumped = (hl_u32)(n - a.iterates.vertices);
        a.graph.in.task_count = sinks->first_task;
    }
    hl_launch_pass(call, PULL, kernels[1], n, &a);
    HL_TRY(run_sweeps(solve, sweep, &a, state));
    if (sinks) {
        a.unlumps = true;
        a.graph.in.tasks += sinks->first_task;
        a.graph.in.task_count = g->in.task_count - sinks->first_task;
        hl_launch_gather(call, sweep, &a.graph, &a.scratch, &a);
    }
    HL_TRY(hl_time_phase(solve, &solve->result.iterate_seconds));
    hl_launch_over(call, PULL, kernels[2], n, &a);
    return HIPLET_OK;
}

static hiplet_status pull(hl_solve *solve, double rounding, int64_t most_sweeps) {
    const hl_graph *g = &solve->graph->on_device;
    hl_stopping stopping = hl_stopping_of(solve, rounding, most_sweeps);
    if (solve->single && solve->options.iterations < 0) stopping.most_lag = MOST_FLOAT32_LAG;
    const bool small = !solve->call->device->serial && g->in.row_offsets && most_sweeps > 0 &&
                       most_sweeps <= SMALL_SWEEPS;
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
    const double rounding = hl_sweeps_floor(solve, vertex_error(solve) + arc_error(solve));
    solve->result.method = HIPLET_PULL;
    if (options->iterations >= 0) return pull(solve, rounding, options->iterations);
    const hl_block *mark = solve->call->scratch;
    HL_TRY(pull(solve, rounding, options->max_iterations - solve->result.iterations));
    const int64_t left = options->max_iterations - solve->result.iterations;
    if (left <= 0 || solve->result.error_bound <= options->tolerance) return HIPLET_OK;
    hl_release_scratch(solve->call, mark);
    return finish_in_float64(solve, rounding, left);
}
