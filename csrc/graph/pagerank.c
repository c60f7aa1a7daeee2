/* Chooses a method, and runs it. */
#include "graph/methods.h"

/* `auto` pushes from a personalization on at most one vertex in LOCAL_SHARE, and turns to pull
 * once that has cost as much as a sweep would. */
enum { LOCAL_SHARE = 256 };

static hiplet_status solve_for(hl_solve *solve, const hiplet_view *ranks) {
    const hiplet_pagerank_options *options = &solve->options;
    const hl_graph *g = &solve->graph->on_device;
    int64_t seeds = g->vertices;
    if (!g->vertices) return HIPLET_OK;
    solve->clock = hl_seconds();
    HL_TRY(hl_take_distributions(solve, &seeds));
    solve->ranks = hl_output(solve->call, ranks);
    HL_TRY(hl_time_phase(solve, &solve->result.prepare_seconds));

    const bool local = options->method == HIPLET_AUTO && seeds * LOCAL_SHARE <= g->vertices &&
                       options->iterations < 0 && !solve->initial && !solve->dangling_to &&
                       options->tolerance >= HL_HEADROOM * hl_push_floor(solve);
    bool pull = true;
    if (local || options->method == HIPLET_PUSH)
        HL_TRY(hl_push(solve, local ? (uint64_t)(g->arcs + g->vertices) / 4 : UINT64_MAX, &pull));
    if (pull) HL_TRY(hl_pull(solve));
    return hl_time_phase(solve, &solve->result.normalize_seconds);
}

hiplet_status hiplet_pagerank(hiplet_graph *graph, const hiplet_pagerank_options *options,
                              const hiplet_view *ranks, hiplet_pagerank_result *result,
                              size_t size) {
    HL_REQUIRE(graph);
    HL_REQUIRE(ranks);
    hl_call call;
    hl_solve solve = {&call, graph, .single = ranks->dtype.bits == 32,
                      .result.method = HIPLET_PULL};
    HL_TRY(hl_check_result(graph->context, ranks, "ranks",
                           solve.single ? HL_DTYPE(FLOAT, 32) : HL_DTYPE(FLOAT, 64),
                           graph->on_device.vertices));
    hiplet_pagerank_defaults(&solve.options, sizeof solve.options);
    HL_TRY(hl_take_options(&solve.options, sizeof solve.options, options));
    const bool push = solve.options.method == HIPLET_PUSH;
    HL_TRY(hl_check_solve(&solve, push ? hl_push_floor(&solve) : hl_pull_floor(&solve)));
    HL_TRY(hl_begin(graph->context, &call));
    HL_TRY(hl_end(&call, solve_for(&solve, ranks)));
    hl_give_struct(result, size, &solve.result, sizeof solve.result);
    return hl_check_converged(&solve);
}
