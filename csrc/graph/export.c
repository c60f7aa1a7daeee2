/* Gives a graph's arcs back, as a list or as CSR rows, from which an equal graph can be built. */
#include "graph/export_args.h"
#include "graph/graph.h"
#include "primitives/sort.h"

static const char EXPORT[] = "graph/export.hip";

static hiplet_status export_arcs(hl_call *call, const hiplet_graph *graph,
                                 const hiplet_view *sources, const hiplet_view *targets,
                                 const hiplet_view *weights) {
    const hl_export_args a = {graph->on_device, graph->given_weights,
                              weights ? hl_output(call, weights) : NULL, hl_output(call, sources),
                              hl_output(call, targets)};
    hl_launch_over(call, EXPORT, "export_arcs", a.graph.arcs, &a);
    return HIPLET_OK;
}

hiplet_status hiplet_graph_arcs(const hiplet_graph *graph, const hiplet_view *sources,
                                const hiplet_view *targets, const hiplet_view *weights) {
    HL_REQUIRE(graph);
    const int64_t arcs = graph->on_device.arcs;
    HL_TRY(hl_check_result(graph->context, sources, "sources", HL_DTYPE(INT, 32), arcs));
    HL_TRY(hl_check_result(graph->context, targets, "targets", HL_DTYPE(INT, 32), arcs));
    if (weights)
        HL_TRY(hl_check_result(graph->context, weights, "weights", HL_DTYPE(FLOAT, 64), arcs));
    hl_call call;
    HL_TRY(hl_begin(graph->context, &call));
    return hl_end(&call, export_arcs(&call, graph, sources, targets, weights));
}

/* The sort is stable if there are weights, so repeated arcs keep the order of their edges. */
static hiplet_status export_rows(hl_call *call, const hiplet_graph *graph, bool by_target,
                                 const hiplet_csr *rows) {
    const hl_graph *g = &graph->on_device;
    hl_export_args a = {*g, graph->given_weights, .by_target = by_target,
                        .keys = hl_scratch(call, hl_u64, g->arcs)};
    hl_sort_job job = {{a.keys, g->arcs, HL_UNSIGNED, 64}, a.keys, .expendable = true};
    hl_launch_over(call, EXPORT, "list_keys", g->arcs, &a);
    if (rows->weights) {
        job.sorted = NULL;
        a.order = job.order = hl_scratch(call, hl_i64, g->arcs);
    }
    hl_sort(call, &job);
    a.offsets = hl_output(call, rows->offsets);
    a.ends = hl_output(call, rows->ends);
    a.weights = rows->weights ? hl_output(call, rows->weights) : NULL;
    hl_launch_over(call, EXPORT, "export_rows", hl_max(g->arcs, g->vertices + 1), &a);
    return HIPLET_OK;
}

hiplet_status hiplet_graph_csr(const hiplet_graph *graph, int direction, const hiplet_csr *rows) {
    HL_REQUIRE(graph);
    HL_REQUIRE(rows);
    HL_CHECK(direction == HIPLET_OUT_ARCS || direction == HIPLET_IN_ARCS,
             "there is no direction numbered %d", direction);
    hiplet_context *context = graph->context;
    const hl_graph *g = &graph->on_device;
    HL_TRY(hl_check_result(context, rows->offsets, "offsets", HL_DTYPE(INT, 64), g->vertices + 1));
    HL_TRY(hl_check_result(context, rows->ends, "ends", HL_DTYPE(INT, 32), g->arcs));
    if (rows->weights)
        HL_TRY(hl_check_result(context, rows->weights, "weights", HL_DTYPE(FLOAT, 64), g->arcs));
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    return hl_end(&call, export_rows(&call, graph, direction == HIPLET_IN_ARCS, rows));
}
