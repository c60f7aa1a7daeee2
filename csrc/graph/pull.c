#include "graph/graph.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static const char PULL[] = "graph/pull.hip";

/* Tuned on an H100. Shared memory serves a gather many times faster than L1 can, and pays for
 * filling it if one arc in HOT_SHARE comes from there. Where most arcs come from all over, a
 * sweep goes in passes whose sources each fit in L2. */
enum {
    HOT_BYTES = 160 << 10,
    HOT_SHARE = 8,
    PASS_BYTES = 24 << 20,
    MOST_PASSES = 4,
    SWEEPS_AT_ONCE = 6
};

/* What one sweep can be off by, in L1: storing a share, the longest chain of additions behind a
 * rank, and the truncation of each vertex's terms in the two fixed-point sums. */
double hl_pull_floor(const hl_solve *solve) {
    const double most_in = (double)solve->graph->census.most_in,
                 storage = (solve->single ? FLT_EPSILON : DBL_EPSILON) / 2;
    const double additions = fmin(most_in, HL_PIECE_EDGES) + most_in / HL_PIECE_EDGES + 32;
    const double sweep = storage + additions * DBL_EPSILON / 2 +
                         3 * (double)solve->graph->on_device.vertices / HL_UNIT;
    return 1.01 * (sweep / (1 - solve->options.damping) + storage);
}

hiplet_status hl_pull(hl_solve *solve) {
    hl_call *call = solve->call;
    const hl_graph *g = &solve->graph->on_device;
    const hl_census *census = &solve->graph->census;
    const hiplet_pagerank_options *options = &solve->options;
    const int64_t n = g->vertices, size = solve->single ? 4 : 8, fixed = options->iterations;
    const bool serial = call->device->serial,
               scattered = !serial && census->far_arcs > census->arcs / 2;
    int64_t passes = scattered ? hl_min(hl_divide_up(n * size, PASS_BYTES), MOST_PASSES) : 1;
    int64_t hot_bytes = serial || passes > 1 || census->hot_arcs < census->arcs / HOT_SHARE
                            ? 0
                            : hl_min(HOT_BYTES, call->device->shared_bytes - 1024);

    hl_pull_args a = {*g,
                      {hl_scratch_bytes(call, n * size), hl_scratch_bytes(call, n * size)},
                      solve->ranks,
                      solve->restart,
                      solve->escape ? solve->escape : solve->restart,
                      solve->initial ? solve->initial : solve->restart,
                      hl_scratch(call, double, g->pieces),
                      passes > 1 ? hl_scratch(call, double, n) : NULL,
                      options->damping,
                      fixed < 0 ? options->tolerance : 0,
                      hl_pull_floor(solve),
                      1 / (double)n,
                      fixed < 0 ? options->max_iterations - solve->result.iterations : fixed,
                      (hl_u32)hl_min(hot_bytes / size, n),
                      .state = hl_zeroed(call, hl_pull_state, 1)};
    void *sweep =
        hl_builtin(call, PULL,
                   g->in.chances ? (solve->single ? "weighted_sweep32" : "weighted_sweep64")
                                 : (solve->single ? "sweep32" : "sweep64"));
    const int shared_bytes = (int)(a.hot * size);
    const int64_t blocks = hl_min(hl_resident_blocks(call, sweep, HL_PULL_BLOCK, shared_bytes),
                                  hl_divide_up(n + g->arcs, 4096));
    hl_launch_over(call, PULL, solve->single ? "start32" : "start64", n, &a);

    /* A sweep that finds the work done returns at once, so several can be queued blind. */
    hl_pull_state state = {.bound = 2 + a.rounding, .done = a.most_sweeps <= 0};
    while (!state.done) {
        const int64_t before = state.sweeps;
        for (int i = 0; i < (hl_is_host(call->context) ? 1 : SWEEPS_AT_ONCE); i++)
            for (int64_t pass = 0; pass < passes; pass++) {
                a.first_source = (hl_u32)(n * pass / passes);
                a.last_source = (hl_u32)(n * (pass + 1) / passes);
                hl_launch(call, sweep, blocks, HL_PULL_BLOCK, shared_bytes, &a);
            }
        HL_TRY(hl_download(call, &state, a.state, sizeof state));
        for (int64_t i = before; i < state.sweeps; i++) hl_log_round(solve, n, blocks, HIPLET_PULL);
        solve->result.device_iterations += state.sweeps - before;
        solve->result.error_bound = state.bound;
        HL_TRY(hl_report_bound(solve));
    }
    solve->result.error_bound = state.bound;
    solve->result.method = HIPLET_PULL;
    HL_TRY(hl_lap(solve, &solve->result.iterate_seconds));
    hl_launch_over(call, PULL, solve->single ? "write_ranks32" : "write_ranks64", n, &a);
    return HIPLET_OK;
}
