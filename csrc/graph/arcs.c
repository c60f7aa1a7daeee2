/* Prepares one part of a graph's arcs. */
#include "graph/edges.h"
#include "graph/part.h"

static const char ARCS[] = "graph/arcs.hip";

static hiplet_status pack(hl_call *call, hl_pack_args *a) {
    const uint64_t fault = hl_find_fault(call, ARCS, "pack", a->edges, &a->fault, a);
    if (fault == HL_NO_FAULT) return call->status;
    const hl_column columns[] = {a->sources, a->targets, a->weights};
    return hl_report_edge(call, fault, columns[fault % HL_FAULT_KINDS], a->edges, a->vertices);
}

static hiplet_status check_vertices(int64_t vertices) {
    HL_CHECK(vertices >= 0 && vertices <= INT32_MAX,
             "a graph in parts has from 0 to 2^31 - 1 vertices, not %" PRId64, vertices);
    return HIPLET_OK;
}

hiplet_status hiplet_arcs_pack(hiplet_context *context, const hiplet_view *sources,
                               const hiplet_view *targets, const hiplet_view *weights,
                               const hiplet_graph_options *given, const hiplet_view *keys_out,
                               const hiplet_view *weights_out) {
    hiplet_graph_options options;
    hiplet_graph_defaults(&options, sizeof options);
    HL_TRY(hl_take_options(&options, sizeof options, given));
    HL_TRY(check_vertices(options.vertices));
    HL_CHECK(!options.drop_repeats, "repeats can be dropped only once the arcs are sorted");
    HL_TRY(hl_check_column(context, sources, "sources", false, -1));
    const int64_t edges = hl_count(sources), arcs = options.undirected ? 2 * edges : edges;
    HL_TRY(hl_check_column(context, targets, "targets", false, edges));
    HL_TRY(hl_check_result(context, keys_out, "keys_out", HL_DTYPE(UINT, 64), arcs));
    if (weights) {
        HL_TRY(hl_check_column(context, weights, "weights", true, edges));
        HL_TRY(hl_check_result(context, weights_out, "weights_out", HL_DTYPE(FLOAT, 64), arcs));
    }
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    hl_pack_args a = {hl_column_of(&call, sources),
                      hl_column_of(&call, targets),
                      hl_column_of(&call, weights),
                      edges,
                      options.vertices,
                      options.undirected != 0,
                      options.drop_self_loops};
    a.keys = hl_output(&call, keys_out);
    a.arc_weights = weights ? hl_output(&call, weights_out) : NULL;
    return hl_end(&call, pack(&call, &a));
}

hiplet_status hl_check_arc_views(const hiplet_context *context, const hiplet_arcs *arcs) {
    HL_REQUIRE(arcs);
    HL_TRY(check_vertices(arcs->vertices));
    HL_TRY(hl_check_operand(context, arcs->keys, "keys", HL_DTYPE(UINT, 64), -1));
    if (!arcs->weights) return HIPLET_OK;
    return hl_check_result(context, arcs->weights, "weights", HL_DTYPE(FLOAT, 64),
                           hl_count(arcs->keys));
}

hiplet_status hl_check_arcs(hl_call *call, const hl_arcs *arcs, int64_t first_target,
                            int64_t last_target) {
    hl_arcs_args a = {*arcs, first_target, last_target};
    const uint64_t fault = hl_find_fault(call, ARCS, "check", arcs->count, &a.fault, &a);
    HL_CHECK(fault == HL_NO_FAULT,
             "arcs must ascend, lead from one of the %lld vertices to one from %" PRId64
             " to %" PRId64 ", and have a finite weight that is not negative, unlike arc %" PRIu64,
             arcs->vertices, first_target, last_target, fault);
    return call->status;
}

static hiplet_status add_by_source(hl_call *call, const char *kernel, const hl_arcs_args *a,
                                   void *sums, int64_t bytes) {
    HL_TRY(hl_check_arcs(call, &a->arcs, 0, a->arcs.vertices - 1));
    hl_fill(call, sums, 0, bytes);
    hl_launch_over(call, ARCS, kernel, a->arcs.count, a);
    return HIPLET_OK;
}

hiplet_status hiplet_arcs_heaviest(hiplet_context *context, const hiplet_arcs *arcs,
                                   const hiplet_view *heaviest) {
    HL_TRY(hl_check_arc_views(context, arcs));
    HL_REQUIRE(arcs->weights);
    HL_TRY(hl_check_result(context, heaviest, "heaviest", HL_DTYPE(FLOAT, 64), arcs->vertices));
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    hl_arcs_args a = {{hl_input(&call, arcs->keys), (double *)hl_input(&call, arcs->weights),
                       hl_count(arcs->keys), arcs->vertices}};
    a.heaviest = hl_output(&call, heaviest);
    return hl_end(&call,
                  add_by_source(&call, "find_heaviest", &a, a.heaviest, hl_bytes_of(heaviest)));
}

hiplet_status hiplet_arcs_tally(hiplet_context *context, const hiplet_arcs *arcs,
                                const hiplet_view *heaviest, const hiplet_view *totals) {
    HL_TRY(hl_check_arc_views(context, arcs));
    if (arcs->weights)
        HL_TRY(
            hl_check_operand(context, heaviest, "heaviest", HL_DTYPE(FLOAT, 64), arcs->vertices));
    HL_TRY(hl_check_result(context, totals, "totals", HL_DTYPE(UINT, 64), hl_total_words(arcs)));
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    hl_arcs_args a = {{hl_input(&call, arcs->keys), NULL, hl_count(arcs->keys), arcs->vertices}};
    if (arcs->weights) {
        a.arcs.weights = hl_in_and_out(&call, arcs->weights);
        a.heaviest = (double *)hl_input(&call, heaviest);
    }
    a.totals = hl_output(&call, totals);
    return hl_end(&call, add_by_source(&call, "sum_weights", &a, a.totals, hl_bytes_of(totals)));
}
