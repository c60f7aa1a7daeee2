/* Builds a graph: pack the edges into keys, renumber the vertices by degree, and sort. */
#include "cdf/sort.h"
#include "graph/graph.h"

#include <stdlib.h>

static const char BUILD[] = "graph/build.hip";
static const hiplet_graph_options defaults = {sizeof defaults, .vertices = -1};

enum { DISTINCT_BLOCKS = 1024 };

typedef struct edge_list {
    const hiplet_view *sources, *offsets, *targets, *weights; /* sources or offsets */
    hiplet_graph_options options;
} edge_list;

void hiplet_graph_defaults(hiplet_graph_options *options, size_t size) {
    hl_give_defaults(options, size, &defaults, sizeof defaults);
}

hl_column hl_column_of(hl_call *call, const hiplet_view *view) {
    return view
               ? (hl_column){hl_input(call, view), view->dtype.bits, view->dtype.code == HIPLET_INT}
               : (hl_column){0};
}

static int shift_for(int64_t vertices) { return 64 - __builtin_clzll((uint64_t)vertices | 1); }

/* Everything that is sorted here is scratch, so cancelling stays safe. */
static void sort_scratch(hl_call *call, void *keys, int64_t count, hiplet_dtype dtype) {
    hl_sort(call, &(hl_sort_job){keys, count, dtype, keys});
    call->committed = false;
}

/* Sorts the keys, stably if they have strengths, the first `kept` of which go to `sorted`. */
static void sort_arcs(hl_call *call, hl_build_args *a, int64_t kept, double *sorted) {
    if (!a->strengths) {
        sort_scratch(call, a->keys, a->count, HL_DTYPE(UINT, 64));
        return;
    }
    const hl_sort_job job = {a->keys, a->count, HL_DTYPE(UINT, 64),
                             .order = hl_scratch(call, hl_i64, a->count)};
    hl_sort(call, &job);
    a->keys = hl_scratch(call, hl_u64, kept);
    hl_gather(call, job.keys, job.order, kept, sizeof *a->keys, a->keys);
    hl_gather(call, a->strengths, job.order, kept, sizeof *sorted, sorted);
    a->strengths = sorted;
}

static hl_csr make_rows(hl_call *call, hl_build_args *a, hl_block **memory) {
    const int64_t arcs = a->graph.arcs, vertices = a->graph.vertices;
    a->csr.chances = a->strengths ? hl_hold(call, memory, double, arcs) : NULL;
    sort_arcs(call, a, arcs, a->csr.chances);
    a->csr.offsets = hl_hold(call, memory, hl_i64, vertices + 1);
    a->csr.ends = hl_hold(call, memory, hl_u32, arcs);
    hl_launch_over(call, BUILD, "split_keys", hl_max(arcs, vertices + 1), a);
    return a->csr;
}

static hl_csr transpose(hl_call *call, hiplet_graph *graph, hl_csr rows) {
    const hl_block *mark = call->scratch;
    const hl_graph *g = &graph->on_device;
    hl_build_args a = {*g,
                       .count = g->arcs,
                       .shift = shift_for(g->vertices),
                       .keys = hl_scratch(call, hl_u64, g->arcs),
                       .strengths = rows.chances,
                       .csr = rows};
    hl_launch_over(call, BUILD, "reverse_arcs", g->arcs, &a);
    const hl_csr columns = make_rows(call, &a, &graph->memory);
    hl_release_scratch(call, mark);
    return columns;
}

hiplet_status hl_need_out_arcs(hl_call *call, hiplet_graph *graph) {
    if (graph->on_device.out.offsets) return call->status;
    const hl_block *held = graph->memory;
    const hl_csr out = transpose(call, graph, graph->on_device.in);
    if (hl_wait(call))
        hl_pool_give(call->context, &graph->memory, held);
    else
        graph->on_device.out = out;
    return call->status;
}

hiplet_status hl_report_edge(hl_call *call, uint64_t fault, hl_column column, hl_i64 edges,
                             hl_i64 vertices) {
    const int kind = (int)(fault % HL_FAULT_KINDS);
    const int64_t index = (int64_t)(fault / HL_FAULT_KINDS);
    union {
        int64_t whole;
        int32_t short_whole;
        double real;
        float short_real;
    } value = {0};
    if (column.data)
        HL_TRY(hl_download(call, &value, (const char *)column.data + index * column.bits / 8,
                           column.bits / 8));
    const int64_t whole = column.bits == 32 && column.is_signed ? value.short_whole : value.whole;
    HL_CHECK(kind != HL_BAD_WEIGHT,
             "a weight must be finite and not negative, but edge %" PRId64 " has %g", index,
             column.bits == 64 ? value.real : value.short_real);
    HL_CHECK(kind != HL_BAD_OFFSET,
             "the offsets must rise from 0 to the %lld targets, but number %" PRId64 " is %" PRId64,
             edges, index, whole);
    HL_CHECK(column.is_signed || whole >= 0,
             "edge %" PRId64 " has the label %" PRIu64 ", which is beyond int64", index,
             (uint64_t)whole);
    return HL_FAIL(INVALID_VALUE,
                   "edge %" PRId64 " has the %s %" PRId64 ", but there are %lld vertices", index,
                   kind == HL_BAD_SOURCE ? "source" : "target", whole, vertices);
}

static hiplet_status take_census(hl_call *call, const hl_build_args *a, hl_census *census) {
    HL_TRY(hl_download(call, census, a->census, sizeof *census));
    if (census->fault == UINT64_MAX) return HIPLET_OK;
    const hl_column columns[] = {a->sources, a->targets, a->weights, a->offsets};
    return hl_report_edge(call, census->fault, columns[census->fault % HL_FAULT_KINDS], a->edges,
                          a->graph.vertices);
}

static hiplet_status find_labels(hl_call *call, hl_build_args a, hiplet_graph *graph) {
    const hl_block *mark = call->scratch;
    hl_census census;
    a.count = 2 * a.edges;
    a.keys = hl_scratch(call, hl_u64, a.count);
    a.degrees = hl_scratch(call, hl_u64, DISTINCT_BLOCKS);
    hl_launch_over(call, BUILD, "list_labels", a.count, &a);
    sort_scratch(call, a.keys, a.count, HL_DTYPE(INT, 64));

    void *keep_distinct = hl_builtin(call, BUILD, "keep_distinct");
    const int64_t blocks = hl_min(hl_blocks_for(call, a.count), DISTINCT_BLOCKS);
    hl_launch(call, keep_distinct, blocks, HL_BLOCK, 0, &a);
    HL_TRY(take_census(call, &a, &census));
    graph->on_device.vertices = (hl_i64)census.arcs;
    graph->labels = hl_hold(call, &graph->memory, hl_i64, graph->on_device.vertices);
    a.other_keys = (hl_u64 *)graph->labels;
    hl_launch(call, keep_distinct, blocks, HL_BLOCK, 0, &a);
    hl_transfer(call, a.census, &graph->census, sizeof census, HL_TO_DEVICE);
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
    hl_census census;
    graph->census.fault = UINT64_MAX;
    a->census = hl_upload(call, &graph->census, sizeof census);
    a->edges = hl_count(edges->targets);
    a->undirected = edges->options.undirected != 0;
    a->drop_self_loops = edges->options.drop_self_loops;
    a->count = a->edges << a->undirected;
    hl_u64 *keys = hl_scratch(call, hl_u64, a->count);
    a->strengths = edges->weights ? hl_scratch(call, double, a->count) : NULL;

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
    a->shift = shift_for(a->graph.vertices);
    a->keys = keys;
    if (a->labels && a->edges) HL_TRY(tabulate_labels(call, a));
    hl_launch_over(call, BUILD, "pack_edges", hl_max(a->edges, a->graph.vertices + 1), a);
    HL_TRY(take_census(call, a, &census));
    hl_release_scratch(call, mark);
    if (!edges->options.drop_repeats) return HIPLET_OK;

    sort_arcs(call, a, a->count, a->strengths ? hl_scratch(call, double, a->count) : NULL);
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
    a->by_target = !a->strengths;
    hl_launch_over(call, BUILD, "count_degrees", a->count, a);
    hl_launch_over(call, BUILD, "classify_vertices", n, a);
    sort_scratch(call, a->other_keys, n, HL_DTYPE(UINT, 64));
    hl_launch_over(call, BUILD, "renumber_vertices", n, a);
    hl_launch_over(call, BUILD, "renumber_arcs", a->count, a);
    HL_TRY(take_census(call, a, &graph->census));
    HL_CHECK(graph->census.most_out <= UINT32_MAX,
             "a vertex can have at most 2^32 - 1 arcs, not %llu", graph->census.most_out);
    hl_release_scratch(call, mark);
    a->graph.arcs = (hl_i64)graph->census.arcs;
    for (int c = 0; c <= HL_CLASSES; c++) a->graph.class_starts[c] = graph->census.class_starts[c];
    return HIPLET_OK;
}

static void compile_ahead(hl_call *call, const edge_list *edges) {
    static const char *const kernels[] = {
        "pack_edges", "count_degrees", "classify_vertices", "renumber_vertices", "renumber_arcs",
        "split_keys", "list_pieces",   "list_labels",       "keep_distinct",     "number_labels"};
    static const char *const weighing[] = {"weights_to_chances", "reverse_arcs"};
    const int64_t count = hl_count(edges->targets), vertices = edges->options.vertices;
    /* The sorts take longest, so they start first. */
    hl_expect_sort(call, vertices < 0 ? 2 * count : vertices, sizeof(hl_u64), false);
    hl_expect_sort(call, edges->options.undirected ? 2 * count : count, sizeof(hl_u64),
                   edges->weights);
    hl_compile_ahead(call, BUILD, kernels, HL_COUNT(kernels));
    if (!edges->weights) return;
    hl_compile_ahead(call, BUILD, weighing, HL_COUNT(weighing));
    hl_expect_gather(call);
}

static hiplet_status build(hl_call *call, const edge_list *edges, hiplet_graph *graph) {
    compile_ahead(call, edges);
    hl_build_args a = {0};
    hl_graph *g = &graph->on_device;
    HL_TRY(pack(call, edges, graph, &a));
    HL_TRY(renumber(call, graph, &a));
    *g = a.graph;
    if (a.by_target) {
        g->in = make_rows(call, &a, &graph->memory);
    } else { /* weights are normalised by source */
        g->out = make_rows(call, &a, &graph->memory);
        hl_launch_over(call, BUILD, "weights_to_chances", g->vertices, &a);
        g->in = transpose(call, graph, g->out);
    }

    const int64_t hubs = g->class_starts[1];
    int64_t hub_arcs = 0;
    HL_TRY(call->status);
    if (hubs) HL_TRY(hl_download(call, &hub_arcs, g->in.offsets + hubs, sizeof hub_arcs));
    g->pieces = hub_arcs / HL_PIECE_EDGES + hubs;
    g->piece_rows = hl_hold(call, &graph->memory, hl_u32, g->pieces);
    a.graph = *g;
    hl_launch_over(call, BUILD, "list_pieces", g->pieces, &a);
    return HIPLET_OK;
}

hiplet_status hl_check_column(const hiplet_context *context, const hiplet_view *view,
                              const char *name, bool real, int64_t count) {
    HL_TRY(hl_check_keys(context, view, name));
    HL_CHECK_TYPE((view->dtype.code == HIPLET_FLOAT) == real, "%s must be %s, not %s", name,
                  real ? "float32 or float64" : "integers", hl_dtype_name(view->dtype).text);
    HL_CHECK(view->ndim == 1, "%s must have one dimension, not shape %s", name,
             hl_shape_name(view->ndim, view->shape).text);
    return hl_check_like(view, name, view->dtype, count);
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
    *graph = (hiplet_graph){hl_retain(context), .on_device.vertices = edges->options.vertices};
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
                               graph->on_device.in.chances != NULL};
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
