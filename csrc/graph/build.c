/* Builds a graph: pack the edges into keys, renumber the vertices by degree, and sort. */
#include "graph/edges.h"
#include "graph/strips.h"
#include "primitives/distinct.h"
#include "primitives/sort.h"

#include <stdlib.h>

static const char BUILD[] = "graph/build.hip", WEIGHTS[] = "graph/weights.hip";
static const hiplet_graph_options defaults = {sizeof defaults, .vertices = -1};

typedef struct edge_list {
    const hiplet_view *sources, *offsets, *targets, *weights; /* sources or offsets */
    hiplet_graph_options options;
} edge_list;

void hiplet_graph_defaults(hiplet_graph_options *options, size_t size) {
    hl_give_defaults(options, size, &defaults, sizeof defaults);
}

static hl_key_format row_format(const hl_graph *g) {
    return (hl_key_format){hl_bits_in((uint64_t)g->vertices)};
}

/* A graph that one block may solve has its arcs by row, even within a strip. */
static hl_key_format strip_format(const hl_graph *g, const hl_graph_stats *stats) {
    const bool small = g->vertices <= HL_SMALL_VERTICES && g->arcs <= HL_SMALL_ARCS &&
                       stats->most_in <= HL_SMALL_ROW;
    return (hl_key_format){row_format(g).end_bits, small ? 0 : g->in.shift};
}

static void sort_scratch(hl_call *call, void *keys, int64_t count, int code) {
    hl_sort(call, &(hl_sort_job){{keys, count, code, 64}, keys, .expendable = true});
}

/* Sorts the keys, stably if they have weights, the first `kept` of which go to `sorted`. */
static void sort_arcs(hl_call *call, hl_build_args *a, int64_t kept, void *sorted) {
    if (!a->arc_weights) {
        sort_scratch(call, a->keys, a->count, HL_UNSIGNED);
        return;
    }
    const hl_sort_job job = {{a->keys, a->count, HL_UNSIGNED, 64},
                             .order = hl_scratch(call, hl_i64, a->count)};
    hl_sort(call, &job);
    a->keys = hl_scratch(call, hl_u64, kept);
    hl_gather(call, hl_rows_of(job.keys.data, a->keys, sizeof *a->keys), job.order, kept);
    hl_gather(call, hl_rows_of(a->arc_weights, sorted, a->graph.weight_bytes), job.order, kept);
    a->arc_weights = sorted;
}

/* A gather loads whole chunks, so the last is filled up. */
static void *hold_weights(hl_call *call, const hl_graph *g, hl_block **memory) {
    const int64_t used = g->arcs * g->weight_bytes,
                  bytes = hl_round_up(g->arcs, HL_CHUNK_ARCS) * g->weight_bytes;
    char *weights = hl_hold(call, memory, char, bytes);
    if (weights && bytes > used) hl_fill(call, weights + used, 0, bytes - used);
    return weights;
}

/* Returns the sorted weights, if there are any. */
static void *sort_kept_arcs(hl_call *call, hl_build_args *a, hl_block **memory) {
    const hl_graph *g = &a->graph;
    void *weights = g->weight_bytes ? hold_weights(call, g, memory) : NULL;
    sort_arcs(call, a, g->arcs, weights);
    return weights;
}

static hl_csr rows_from_strips(hl_call *call, hiplet_graph *graph) {
    const hl_block *mark = call->scratch;
    const hl_graph *g = &graph->on_device;
    hl_build_args a = {*g, .count = g->arcs, .format = row_format(g),
                       .keys = hl_scratch(call, hl_u64, g->arcs), .arc_weights = g->in.weights};
    hl_launch_over(call, BUILD, "key_by_source", g->arcs, &a);
    a.csr.weights = sort_kept_arcs(call, &a, &graph->memory);
    a.csr.offsets = hl_hold(call, &graph->memory, hl_i64, g->vertices + 1);
    a.csr.ends = hl_hold(call, &graph->memory, hl_u32, g->arcs);
    hl_launch_over(call, BUILD, "split_keys", hl_max(g->arcs, g->vertices + 1), &a);
    hl_release_scratch(call, mark);
    return a.csr;
}

hiplet_status hl_need_out_arcs(hl_call *call, hiplet_graph *graph) {
    if (graph->on_device.out.offsets) return call->status;
    const hl_block *held = graph->memory;
    const hl_csr out = rows_from_strips(call, graph);
    if (hl_wait(call))
        hl_pool_give(call->context, &graph->memory, held);
    else
        graph->on_device.out = out;
    return call->status;
}

static hiplet_status read_stats(hl_call *call, const hl_build_args *a, hl_graph_stats *stats) {
    HL_TRY(hl_download(call, stats, a->stats, sizeof *stats));
    if (stats->fault == UINT64_MAX) return HIPLET_OK;
    const hl_column columns[] = {a->sources, a->targets, a->weights, a->offsets};
    return hl_report_edge(call, stats->fault, columns[stats->fault % HL_FAULT_KINDS], a->edges,
                          a->graph.vertices);
}

static hiplet_status find_labels(hl_call *call, hl_build_args a, hiplet_graph *graph) {
    const hl_block *mark = call->scratch;
    a.count = 2 * a.edges;
    a.keys = hl_scratch(call, hl_u64, a.count);
    hl_launch_over(call, BUILD, "list_labels", a.count, &a);
    sort_scratch(call, a.keys, a.count, HL_SIGNED);
    hl_distinct distinct;
    HL_TRY(hl_find_distinct(call, (hl_column){a.keys, a.count, HL_SIGNED, 64}, &distinct));
    HL_TRY(read_stats(call, &a, &(hl_graph_stats){0}));
    graph->on_device.vertices = distinct.count;
    graph->labels = hl_hold(call, &graph->memory, hl_i64, distinct.count);
    hl_write_distinct(call, &distinct, hl_rows_of(a.keys, graph->labels, sizeof *a.keys), false);
    hl_release_scratch(call, mark);
    return call->status;
}

/* A search for each end of each edge costs more than the rest of the build. */
static hiplet_status tabulate_labels(hl_call *call, hl_build_args *a) {
    uint64_t least = 0, greatest = 0;
    HL_TRY(hl_download(call, &least, a->labels, sizeof least));
    HL_TRY(hl_download(call, &greatest, a->labels + a->graph.vertices - 1, sizeof greatest));
    if (greatest - least > (uint64_t)a->edges * 4) return HIPLET_OK;
    a->numbers = hl_scratch(call, hl_u32, (int64_t)(greatest - least + 1));
    hl_launch_over(call, BUILD, "number_labels", a->graph.vertices, a);
    return call->status;
}

/* Any copies of the input are given back before the sorts need the room. */
static hiplet_status pack(hl_call *call, const edge_list *edges, hiplet_graph *graph,
                          hl_build_args *a) {
    hl_graph_stats stats;
    graph->stats.fault = UINT64_MAX;
    a->stats = hl_upload(call, &graph->stats, sizeof stats);
    a->edges = hl_count(edges->targets);
    a->undirected = edges->options.undirected != 0;
    a->drop_self_loops = edges->options.drop_self_loops;
    a->count = a->edges << a->undirected;
    hl_u64 *keys = hl_scratch(call, hl_u64, a->count);
    a->arc_weights = edges->weights ? hl_scratch(call, double, a->count) : NULL;

    const hl_block *mark = call->scratch;
    a->sources = hl_column_of(call, edges->sources);
    a->offsets = hl_column_of(call, edges->offsets);
    a->targets = hl_column_of(call, edges->targets);
    a->weights = hl_column_of(call, edges->weights);
    if (edges->options.vertices < 0) HL_TRY(find_labels(call, *a, graph));
    HL_CHECK(graph->on_device.vertices <= INT32_MAX,
             "a graph has at most 2^31 - 1 vertices, not %lld", graph->on_device.vertices);
    a->graph = graph->on_device;
    a->labels = graph->labels;
    a->format = row_format(&a->graph);
    a->keys = keys;
    if (a->labels && a->edges) HL_TRY(tabulate_labels(call, a));
    hl_launch_over(call, BUILD, "pack_edges", hl_max(a->edges, a->graph.vertices + 1), a);
    HL_TRY(read_stats(call, a, &stats));
    hl_release_scratch(call, mark);
    if (!edges->options.drop_repeats) return HIPLET_OK;

    sort_arcs(call, a, a->count, a->arc_weights ? hl_scratch(call, double, a->count) : NULL);
    a->other_keys = hl_scratch(call, hl_u64, a->count);
    hl_launch_over(call, BUILD, "drop_repeats", a->count, a);
    a->keys = a->other_keys;
    return call->status;
}

static hiplet_status renumber(hl_call *call, hiplet_graph *graph, hl_build_args *a) {
    const hl_block *mark = call->scratch;
    const int64_t n = a->graph.vertices;
    a->graph.old_of_new = hl_hold(call, &graph->memory, hl_u32, n);
    a->graph.new_of_old = hl_hold(call, &graph->memory, hl_u32, n);
    a->graph.out_degrees = hl_hold(call, &graph->memory, hl_u32, n);
    a->degrees = hl_zeroed(call, hl_u64, 2 * n);
    a->other_keys = hl_scratch(call, hl_u64, n);
    hl_launch_over(call, BUILD, "count_degrees", a->count, a);
    hl_launch_over(call, BUILD, "classify_vertices", n, a);
    sort_scratch(call, a->other_keys, n, HL_UNSIGNED);
    hl_launch_over(call, BUILD, "renumber_vertices", n, a);
    HL_TRY(read_stats(call, a, &graph->stats));
    HL_CHECK(graph->stats.most_out <= UINT32_MAX,
             "a vertex can have at most 2^32 - 1 arcs, not %llu", graph->stats.most_out);
    hl_release_scratch(call, mark);
    a->graph.arcs = (hl_i64)graph->stats.arcs;
    a->graph.in.shift = hl_strip_shift(call->device, n, hl_has_locality(&graph->stats));
    a->format = strip_format(&a->graph, &graph->stats);
    hl_launch_over(call, BUILD, "renumber_arcs", a->count, a);
    return HIPLET_OK;
}

static hiplet_status lay_out(hl_call *call, hiplet_graph *graph, hl_build_args *a) {
    a->graph.in.weights = sort_kept_arcs(call, a, &graph->memory);
    graph->on_device = a->graph;
    return hl_make_strips(call, graph, a->keys, a->format);
}

static hiplet_status add_up_weights(hl_call *call, hl_weights_args *a, hl_weights_found *found) {
    const hl_block *mark = call->scratch;
    a->limbs = hl_zeroed(call, hl_u64, HL_TOTAL_LIMBS * a->graph.vertices);
    a->found = hl_zeroed(call, hl_weights_found, 1);
    hl_launch_over(call, WEIGHTS, "find_exponents", a->count, a);
    hl_launch_over(call, WEIGHTS, "add_up_weights", a->count, a);
    hl_launch_over(call, WEIGHTS, "round_totals", a->graph.vertices, a);
    HL_TRY(hl_download(call, found, a->found, sizeof *found));
    hl_release_scratch(call, mark);
    return HIPLET_OK;
}

/* Weights are kept as they were given and as narrow as that allows, unless some total is too
 * extreme to divide a rank by. */
static hiplet_status lay_out_weighted(hl_call *call, hiplet_graph *graph, hl_build_args *a) {
    const int64_t n = a->graph.vertices;
    a->graph.out_weights = hl_hold(call, &graph->memory, double, n);
    hl_weights_found found;
    hl_weights_args weights = {a->graph, a->keys,        a->format,
                               a->count, a->arc_weights, hl_zeroed(call, hl_u32, n)};
    HL_TRY(add_up_weights(call, &weights, &found));
    if (!found.inexact && !found.extreme) {
        a->graph.weight_bytes = sizeof(float);
        a->arc_weights = weights.narrow = hl_scratch(call, float, a->count);
        hl_launch_over(call, WEIGHTS, "narrow_weights", a->count, &weights);
    }
    HL_TRY(lay_out(call, graph, a));
    if (!found.extreme) return call->status;

    hl_graph *g = &graph->on_device;
    weights.given = graph->given_weights = g->in.weights;
    g->in.weights = hold_weights(call, g, &graph->memory);
    weights.graph = *g;
    hl_launch_over(call, WEIGHTS, "scale_weights", g->arcs, &weights);
    return call->status;
}

static void compile_ahead(hl_call *call, const edge_list *edges) {
    static const char *const kernels[] = {"pack_edges",        "count_degrees", "classify_vertices",
                                          "renumber_vertices", "renumber_arcs", "list_labels",
                                          "number_labels"};
    static const char *const weighing[] = {"find_exponents", "add_up_weights", "round_totals",
                                           "narrow_weights"};
    const int64_t count = hl_count(edges->targets), vertices = edges->options.vertices;
    /* The sorts take longest, so they start first. */
    hl_expect_sort(call, vertices < 0 ? 2 * count : vertices, sizeof(hl_u64), false);
    hl_expect_sort(call, edges->options.undirected ? 2 * count : count, sizeof(hl_u64),
                   edges->weights);
    hl_compile_ahead(call, BUILD, kernels, HL_COUNT(kernels));
    hl_expect_strips(call);
    if (vertices < 0) hl_expect_distinct(call);
    if (!edges->weights) return;
    hl_compile_ahead(call, WEIGHTS, weighing, HL_COUNT(weighing));
    hl_expect_gather(call);
}

static hiplet_status build(hl_call *call, const edge_list *edges, hiplet_graph *graph) {
    compile_ahead(call, edges);
    hl_build_args a = {0};
    HL_TRY(pack(call, edges, graph, &a));
    HL_TRY(renumber(call, graph, &a));
    return a.graph.weight_bytes ? lay_out_weighted(call, graph, &a) : lay_out(call, graph, &a);
}

static hiplet_status create(hiplet_context *context, const edge_list *edges,
                            hiplet_graph **created) {
    HL_CHECK(created, "graph is null");
    HL_TRY(hl_check_column(context, edges->targets, "targets", false,
                           edges->sources ? hl_count(edges->sources) : -1));
    if (edges->weights)
        HL_TRY(hl_check_column(context, edges->weights, "weights", true, hl_count(edges->targets)));
    HL_CHECK(edges->options.vertices >= -1, "a graph can't have %" PRId64 " vertices",
             edges->options.vertices);
    hiplet_graph *graph = malloc(sizeof *graph);
    if (!graph) return HL_NO_MEMORY();
    *graph =
        (hiplet_graph){hl_retain(context), .on_device = {edges->options.vertices,
                                                         .weight_bytes = edges->weights ? 8 : 0}};
    hl_call call;
    hiplet_status status = hl_begin(context, &call);
    if (!status) status = hl_end(&call, build(&call, edges, graph));
    if (status) hiplet_graph_destroy(graph);
    *created = status ? NULL : graph;
    return status;
}

hiplet_status hiplet_graph_from_edges(hiplet_context *context, const hiplet_view *sources,
                                      const hiplet_view *targets, const hiplet_view *weights,
                                      const hiplet_graph_options *options, hiplet_graph **graph) {
    edge_list edges = {sources, NULL, targets, weights, defaults};
    HL_TRY(hl_take_options(&edges.options, sizeof defaults, options));
    HL_TRY(hl_check_column(context, sources, "sources", false, -1));
    return create(context, &edges, graph);
}

hiplet_status hiplet_graph_from_csr(hiplet_context *context, const hiplet_view *offsets,
                                    const hiplet_view *targets, const hiplet_view *weights,
                                    const hiplet_graph_options *options, hiplet_graph **graph) {
    edge_list edges = {NULL, offsets, targets, weights, defaults};
    HL_TRY(hl_take_options(&edges.options, sizeof defaults, options));
    HL_CHECK(edges.options.vertices >= -1 && edges.options.vertices <= INT32_MAX,
             "a graph can't have %" PRId64 " vertices", edges.options.vertices);
    HL_TRY(hl_check_column(context, offsets, "offsets", false,
                           edges.options.vertices < 0 ? -1 : edges.options.vertices + 1));
    HL_CHECK(hl_count(offsets),
             "offsets must have one more element than there are vertices, and has none");
    edges.options.vertices = hl_count(offsets) - 1;
    return create(context, &edges, graph);
}

void hiplet_graph_destroy(hiplet_graph *graph) {
    if (!graph) return;
    hl_pool_give(graph->context, &graph->memory, NULL);
    hiplet_context_destroy(graph->context);
    free(graph);
}

hiplet_status hiplet_graph_describe(const hiplet_graph *graph, hiplet_graph_info *info,
                                    size_t size) {
    HL_REQUIRE(graph);
    HL_REQUIRE(info);
    hl_call call;
    HL_TRY(hl_begin(graph->context, &call));
    hiplet_graph_info about = {graph->on_device.vertices, graph->on_device.arcs, 0,
                               graph->on_device.weight_bytes != 0};
    for (const hl_block *block = graph->memory; block; block = block->next)
        about.bytes += block->bytes;
    hl_give_struct(info, size, &about, sizeof about);
    return hl_end(&call, HIPLET_OK);
}

hiplet_status hiplet_graph_labels(const hiplet_graph *graph, const hiplet_view *labels) {
    HL_REQUIRE(graph);
    const int64_t n = graph->on_device.vertices;
    HL_TRY(hl_check_result(graph->context, labels, "labels", HL_DTYPE(INT, 64), n));
    hl_call call;
    HL_TRY(hl_begin(graph->context, &call));
    int64_t *counting = graph->labels ? NULL : hl_host_scratch(&call, hl_bytes_of(labels));
    for (int64_t v = 0; counting && v < n; v++) counting[v] = v;
    if (graph->labels)
        hl_write_view(&call, graph->labels, labels, false);
    else
        hl_transfer(&call, hl_output(&call, labels), counting, hl_bytes_of(labels), HL_TO_DEVICE);
    return hl_end(&call, HIPLET_OK);
}
