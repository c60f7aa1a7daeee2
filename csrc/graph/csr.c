/* Gives a graph back as CSR rows, in the caller's numbering. */
#include "graph/graph.h"
#include "primitives/sort.h"

#include "graph/csr_args.h"

static const char CSR[] = "graph/csr.hip";

/* The sort is stable if there are weights, so repeated arcs keep the order of their edges. */
static hiplet_status write_rows(hl_call *call, const hiplet_graph *graph, bool by_target,
                                const hiplet_csr *rows) {
    const hl_graph *g = &graph->on_device;
    hl_csr_args a = {*g, by_target, .keys = hl_scratch(call, hl_u64, g->arcs)};
    hl_sort_job job = {{a.keys, g->arcs, HL_UNSIGNED, 64}, a.keys, .expendable = true};
    hl_launch_over(call, CSR, "list_arcs", g->arcs, &a);
    if (rows->weights) {
        job.sorted = NULL;
        a.order = job.order = hl_scratch(call, hl_i64, g->arcs);
    }
    hl_sort(call, &job);
    a.offsets = hl_output(call, rows->offsets);
    a.ends = hl_output(call, rows->ends);
    a.weights = rows->weights ? hl_output(call, rows->weights) : NULL;
    hl_launch_over(call, CSR, "write_rows", hl_max(g->arcs, g->vertices + 1), &a);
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
    return hl_end(&call, write_rows(&call, graph, direction == HIPLET_IN_ARCS, rows));
}
