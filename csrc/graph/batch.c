#include "graph/solve.h"

/* What a block needs for each vertex, and how many sources it gets between progress reports. */
enum { BYTES_PER_VERTEX = 3 * 8 + 4 * 4, SOURCES_PER_BLOCK = 8 };

static hiplet_status push_batch(hl_call *call, hiplet_graph *graph, hl_batch_args a,
                                const hiplet_view *sources, const hiplet_view *vertices,
                                const hiplet_view *scores) {
    const int64_t n = graph->on_device.vertices, count = hl_count(sources);
    int64_t *listed = hl_host_scratch(call, hl_bytes_of(sources));
    const hl_i64 *all = hl_input(call, sources);
    HL_TRY(hl_download(call, listed, all, hl_bytes_of(sources)));
    for (int64_t i = 0; i < count; i++)
        HL_CHECK(listed[i] >= 0 && listed[i] < n,
                 "source %" PRId64 " is not one of the %" PRId64 " vertices", listed[i], n);
    if (!count) return HIPLET_OK;
    HL_TRY(hl_need_out_arcs(call, graph));

    hl_i64 *best = hl_output(call, vertices);
    double *best_scores = hl_output(call, scores);
    const int64_t wanted =
        (int64_t)call->device->info.processors *
        (hl_is_host(call->context) ? 1 : HL_TUNED(&call->device->chip, push_batch_blocks));
    const int64_t blocks = hl_max(
        hl_min(hl_min(wanted, count), hl_pool_available(call->context) / 4 / BYTES_PER_VERTEX / n),
        1);
    a.graph = graph->on_device;
    a.residuals = hl_zeroed(call, hl_u64, blocks * n);
    a.masses = hl_zeroed(call, hl_u64, blocks * n);
    a.amounts = hl_scratch(call, hl_u64, blocks * n);
    a.lists = hl_scratch(call, hl_u32, 4 * blocks * n);
    a.next_source = hl_scratch(call, hl_u32, 1);
    for (int64_t done = 0; done < count; done += a.count) {
        HL_TRY(hl_progress(call, (double)done / (double)count));
        a.count = hl_min(count - done, blocks * SOURCES_PER_BLOCK);
        a.sources = all + done;
        a.best = best + done * a.k;
        a.scores = best_scores + done * a.k;
        hl_fill(call, a.next_source, 0, sizeof *a.next_source);
        hl_launch(call, hl_builtin(call, "graph/batch.hip", "push_locally"), blocks, HL_BLOCK, 0,
                  &a);
        hl_wait(call);
    }
    return HIPLET_OK;
}

hiplet_status hiplet_pagerank_batch(hiplet_graph *graph, const hiplet_view *sources, double damping,
                                    double threshold, const hiplet_view *vertices,
                                    const hiplet_view *scores) {
    HL_REQUIRE(graph);
    HL_TRY(hl_check_damping(damping));
    HL_CHECK(threshold >= 1e-15 && threshold <= 1, "the threshold must be from 1e-15 to 1, not %g",
             threshold);
    HL_TRY(hl_check_operand(graph->context, sources, "sources", HL_DTYPE(INT, 64), -1));
    HL_TRY(hl_check_result(graph->context, vertices, "vertices", HL_DTYPE(INT, 64), -1));
    HL_TRY(hl_check_result(graph->context, scores, "scores", HL_DTYPE(FLOAT, 64), -1));
    HL_CHECK(vertices->ndim == 2 && vertices->shape[0] == hl_count(sources) &&
                 hl_same_shape(vertices, scores),
             "vertices and scores must both have shape (%" PRId64 ", k)", hl_count(sources));
    const hl_batch_args a = {.k = vertices->shape[1],
                             .damping = (hl_u64)(damping * 0x1p64),
                             .threshold = (hl_u64)(threshold * HL_UNIT)};
    hl_call call;
    HL_TRY(hl_begin(graph->context, &call));
    return hl_end(&call, push_batch(&call, graph, a, sources, vertices, scores));
}
