#include "graph/push_args.h"
#include "graph/solve.h"

/* What a block needs for each vertex. */
enum { BYTES_PER_VERTEX = 3 * 8 + 4 * 4 };

static hiplet_status push_batch(hl_call *call, hiplet_graph *graph, hl_batch_args a,
                                const hiplet_view *sources, const hiplet_view *vertices,
                                const hiplet_view *scores) {
    const int64_t n = graph->on_device.vertices, count = hl_count(sources);
    int64_t *listed = hl_host_scratch(call, hl_bytes_of(sources));
    a.sources = hl_input(call, sources);
    HL_TRY(hl_download(call, listed, a.sources, hl_bytes_of(sources)));
    for (int64_t i = 0; i < count; i++)
        HL_CHECK(listed[i] >= 0 && listed[i] < n,
                 "source %" PRId64 " is not one of the %" PRId64 " vertices", listed[i], n);
    if (!count) return HIPLET_OK;
    HL_TRY(hl_need_out_arcs(call, graph));

    a.count = count;
    a.best = hl_output(call, vertices);
    a.scores = hl_output(call, scores);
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
    a.saved = hl_zeroed(call, hl_batch_block, blocks);
    a.progress = hl_zeroed(call, hl_batch_progress, 1);
    void *kernel = hl_builtin(call, "graph/batch.hip", "push_locally");
    for (hl_batch_progress done = {0}; done.finished < (hl_u64)count;) {
        HL_TRY(hl_progress(call, (double)done.finished / (double)count));
        hl_launch(call, kernel, blocks, HL_BLOCK, 0, &a);
        HL_TRY(hl_download(call, &done, a.progress, sizeof done));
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
