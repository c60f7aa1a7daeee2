/* Gives a graph's arcs back, from which an equal graph can be built. */
#include "graph/graph.h"

static hiplet_status export_arcs(hl_call *call, const hiplet_graph *graph,
                                 const hiplet_view *sources, const hiplet_view *targets,
                                 const hiplet_view *weights) {
    const hl_export_args a = {graph->on_device, hl_output(call, sources), hl_output(call, targets),
                              weights ? hl_output(call, weights) : NULL};
    hl_launch_over(call, "graph/export.hip", "export_arcs", a.graph.arcs, &a);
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
