#include "graph/methods.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static const char PULL[] = "graph/pull.hip", SMALL[] = "graph/pull_small.hip";

/* Shared memory serves a gather many times faster than L1 can, and pays for filling it if one arc
 * in HOT_SHARE comes from there. */
enum { HOT_SHARE = 8, SWEEPS_AT_ONCE = 6 };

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

/* Where most arcs come from all over, a sweep goes in passes whose sources each fit in L2. */
static int64_t count_passes(const hl_device *device, const hl_graph_stats *stats,
                            int64_t share_bytes) {
    const int64_t most = HL_TUNED(&device->chip, pull_most_passes),
                  needed = hl_divide_up(share_bytes, hl_pass_bytes(device));
    const bool scattered = stats->far_arcs > stats->arcs / 2;
    return scattered && needed <= HL_TUNED(&device->chip, pull_hopeless_passes)
               ? hl_min(needed, most)
               : 1;
}

static void record(hl_solve *solve, const hl_pull_state *state, int64_t before, int64_t blocks) {
    for (int64_t i = before; i < state->sweeps; i++)
        hl_log_round(solve, solve->graph->on_device.vertices, blocks, HIPLET_PULL);
    solve->result.device_iterations += state->sweeps - before;
    solve->result.error_bound = state->bound;
}

static hiplet_status pull_in_one_block(hl_solve *solve, hl_pull_args a) {
    hl_call *call = solve->call;
    a.state = hl_hold_bytes(call, &call->scratch, HL_MAPPED_MEMORY, sizeof *a.state);
    const char *kernel = a.graph.in.probabilities
                             ? (solve->single ? "weighted_solve32" : "weighted_solve64")
                             : (solve->single ? "solve32" : "solve64");
    const int64_t threads = hl_round_up(a.graph.vertices, call->device->info.wave_size);
    hl_launch(call, hl_builtin(call, SMALL, kernel), 1, (int)hl_min(threads, HL_SMALL_BLOCK), 0,
              &a);
    HL_TRY(hl_time_phase(solve, &solve->result.iterate_seconds));
    record(solve, a.state, 0, 1);
    return HIPLET_OK;
}

static hiplet_status pull_by_sweeps(hl_solve *solve, hl_pull_args a) {
    hl_call *call = solve->call;
    const hl_graph *g = &a.graph;
    const hl_graph_stats *stats = &solve->graph->stats;
    const int64_t n = g->vertices, size = solve->single ? 4 : 8;
    const int64_t passes = count_passes(call->device, stats, n * size);
    const int64_t hot_bytes =
        passes > 1 || stats->hot_arcs < stats->arcs / HOT_SHARE ? 0 : hl_hot_bytes(call->device);
    const int threads = HL_TUNED(&call->device->chip, pull_block_threads);
    for (int i = 0; i < 2; i++) a.shares[i] = hl_scratch_bytes(call, n * size);
    a.piece_sums = hl_scratch(call, double, g->pieces);
    a.row_sums = passes > 1 ? hl_scratch(call, double, n) : NULL;
    a.hot = (hl_u32)hl_min(hot_bytes / size, n);
    a.state = hl_zeroed(call, hl_pull_state, 1);

    const char *const kernels[] = {
        g->in.probabilities ? (solve->single ? "weighted_sweep32" : "weighted_sweep64")
                            : (solve->single ? "sweep32" : "sweep64"),
        solve->single ? "start32" : "start64", solve->single ? "write_ranks32" : "write_ranks64"};
    hl_compile_ahead(call, PULL, kernels, HL_COUNT(kernels));
    void *sweep = hl_builtin(call, PULL, kernels[0]);
    const int shared_bytes = (int)(a.hot * size);
    const int64_t blocks = hl_min(hl_resident_blocks(call, sweep, threads, shared_bytes),
                                  hl_divide_up(n + g->arcs, 4096));
    hl_launch_over(call, PULL, kernels[1], n, &a);

    /* A sweep that finds the work done returns at once, so several can be queued blind. */
    solve->result.error_bound = 2 + a.rounding;
    for (hl_pull_state state = {.done = a.most_sweeps <= 0}; !state.done;) {
        const int64_t before = state.sweeps;
        for (int i = 0; i < (hl_is_host(call->context) ? 1 : SWEEPS_AT_ONCE); i++)
            for (int64_t pass = 0; pass < passes; pass++) {
                a.first_source = (hl_u32)(n * pass / passes);
                a.last_source = (hl_u32)(n * (pass + 1) / passes);
                hl_launch(call, sweep, blocks, threads, shared_bytes, &a);
            }
        HL_TRY(hl_download(call, &state, a.state, sizeof state));
        record(solve, &state, before, blocks);
        HL_TRY(hl_report_bound(solve));
    }
    HL_TRY(hl_time_phase(solve, &solve->result.iterate_seconds));
    hl_launch_over(call, PULL, kernels[2], n, &a);
    return HIPLET_OK;
}

static hiplet_status pull(hl_solve *solve, double rounding, int64_t most_sweeps) {
    const hl_graph *g = &solve->graph->on_device;
    const hl_pull_args a = {*g,
                            .ranks = solve->ranks,
                            .surfer = hl_surfer_of(solve, g->vertices),
                            .tolerance =
                                solve->options.iterations < 0 ? solve->options.tolerance : 0,
                            .rounding = rounding,
                            .most_sweeps = most_sweeps};
    const bool small = !solve->call->device->serial && g->vertices <= HL_SMALL_VERTICES &&
                       g->arcs <= SMALL_ARCS && solve->graph->stats.most_in <= SMALL_ROW &&
                       most_sweeps > 0 && most_sweeps <= SMALL_SWEEPS;
    return small ? pull_in_one_block(solve, a) : pull_by_sweeps(solve, a);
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
