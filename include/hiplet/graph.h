/* Graphs on a device, and PageRank with a bound on its error. */
#ifndef HIPLET_GRAPH_H
#define HIPLET_GRAPH_H

#include <hiplet/hiplet.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hiplet_graph hiplet_graph;

typedef struct hiplet_graph_options {
    size_t size;
    int64_t vertices;     /* 0 .. vertices - 1; or -1, the default: the labels that appear */
    int32_t undirected;   /* an edge is an arc each way, and a self-loop one arc */
    int32_t drop_repeats; /* keep the first of equal arcs; by default they add up */
    int32_t drop_self_loops;
} hiplet_graph_options;

void hiplet_graph_defaults(hiplet_graph_options *options, size_t size);

/* `sources` and `targets` are integers of 32 or 64 bits. `weights` is null, float32 or float64:
 * finite and not negative. An edge of weight 0 is no edge. CANCELLED. */
hiplet_status hiplet_graph_from_edges(hiplet_context *context, const hiplet_view *sources,
                                      const hiplet_view *targets, const hiplet_view *weights,
                                      const hiplet_graph_options *options, hiplet_graph **graph);

/* Vertex v's targets are targets[offsets[v] .. offsets[v + 1]). CANCELLED. */
hiplet_status hiplet_graph_from_csr(hiplet_context *context, const hiplet_view *offsets,
                                    const hiplet_view *targets, const hiplet_view *weights,
                                    const hiplet_graph_options *options, hiplet_graph **graph);
void hiplet_graph_destroy(hiplet_graph *graph);

typedef struct hiplet_graph_info {
    int64_t vertices, arcs;
    int64_t bytes; /* on the device now: the first push adds the arcs' other direction */
    int32_t weighted;
} hiplet_graph_info;

/* `size` is sizeof *info. */
hiplet_status hiplet_graph_describe(const hiplet_graph *graph, hiplet_graph_info *info,
                                    size_t size);

/* Writes each vertex's label, as int64, in ascending order. Everything below numbers vertices by
 * their place in this order. */
hiplet_status hiplet_graph_labels(const hiplet_graph *graph, const hiplet_view *labels);

/* Writes each arc's source and target, as int32, in no promised order. `weights` is optional, and
 * gets float64: the weights that the arcs were given, or 1. CANCELLED. */
hiplet_status hiplet_graph_arcs(const hiplet_graph *graph, const hiplet_view *sources,
                                const hiplet_view *targets, const hiplet_view *weights);

typedef enum hiplet_direction { HIPLET_OUT_ARCS = 0, HIPLET_IN_ARCS = 1 } hiplet_direction;

/* Vertex v's arcs are offsets[v] .. offsets[v + 1] - 1, in ascending order of their other ends. */
typedef struct hiplet_csr {
    const hiplet_view *offsets; /* int64 */
    const hiplet_view *ends;    /* int32 */
    const hiplet_view *weights; /* float64, or null */
} hiplet_csr;

/* Writes the arcs of one hiplet_direction, with the weights that they were given. CANCELLED. */
hiplet_status hiplet_graph_csr(const hiplet_graph *graph, int direction, const hiplet_csr *rows);

/* A distribution over the vertices, in any scale. Null `values` leave it unset. */
typedef struct hiplet_vertex_weights {
    const hiplet_view *values;   /* float64: finite, not negative and not all 0 */
    const hiplet_view *vertices; /* int64, each at most once; null: a value for every vertex */
} hiplet_vertex_weights;

typedef enum hiplet_method { HIPLET_AUTO = 0, HIPLET_PULL = 1, HIPLET_PUSH = 2 } hiplet_method;

typedef struct hiplet_round {
    int64_t worklist; /* the vertices that it updated */
    int32_t blocks;
    int32_t method;
} hiplet_round;

typedef struct hiplet_pagerank_options {
    size_t size;
    double damping;         /* default 0.85 */
    double tolerance;       /* on the L1 distance to the true ranks; 0: 1e-6, or 1e-5 for float32 */
    int32_t method;         /* a hiplet_method; push gives the same bits on every device */
    int64_t iterations;     /* pull exactly this many sweeps; default -1: until converged */
    int64_t max_iterations; /* 0: twice what the damping should need */
    hiplet_vertex_weights personalization; /* default: even */
    hiplet_vertex_weights dangling;        /* default: as the personalization */
    hiplet_vertex_weights initial;         /* where pull starts; default: the personalization */
    int64_t crossover;    /* push finishes on the CPU once its worklist is smaller; default 0 */
    hiplet_round *rounds; /* optional: gets the first `round_capacity` rounds */
    int64_t round_capacity;
} hiplet_pagerank_options;

void hiplet_pagerank_defaults(hiplet_pagerank_options *options, size_t size);

typedef struct hiplet_pagerank_result {
    double error_bound; /* on the L1 distance to the true ranks, rounding included */
    int64_t iterations;
    int64_t device_iterations; /* those before any hand-over to the CPU */
    int32_t method;            /* the one that finished */
    double prepare_seconds, iterate_seconds, normalize_seconds;
} hiplet_pagerank_result;

/* `ranks` is float32 or float64, which also sets the precision of pull's storage. `result` is
 * optional, and `size` is its sizeof. NOT_CONVERGED, CANCELLED. */
hiplet_status hiplet_pagerank(hiplet_graph *graph, const hiplet_pagerank_options *options,
                              const hiplet_view *ranks, hiplet_pagerank_result *result,
                              size_t size);

/* PageRank personalised on each of `sources` (int64) in turn, pushed until no vertex has a
 * residual of `threshold` times its out-degree. `vertices` (int64) and `scores` (float64) have
 * shape (sources, k), and get the k best, padded with -1 and 0. CANCELLED. */
hiplet_status hiplet_pagerank_batch(hiplet_graph *graph, const hiplet_view *sources, double damping,
                                    double threshold, const hiplet_view *vertices,
                                    const hiplet_view *scores);

#ifdef __cplusplus
}
#endif

#include <hiplet/graph_parts.h>

#endif
