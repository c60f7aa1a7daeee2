/* PageRank of a triangle with one self-loop. */
#include <hiplet/graph.h>
#include <math.h>

#include "check.h"

int main(void) {
    const int32_t sources[] = {0, 1, 2, 1}, targets[] = {1, 2, 0, 1};
    const hiplet_view from = hiplet_view_of(sources, HIPLET_INT, 32, 4);
    const hiplet_view to = hiplet_view_of(targets, HIPLET_INT, 32, 4);
    hiplet_context *context;
    hiplet_graph *graph;
    check(hiplet_context_create(NULL, NULL, &context));
    check(hiplet_graph_from_edges(context, &from, &to, NULL, NULL, &graph));

    hiplet_pagerank_options options;
    hiplet_pagerank_defaults(&options, sizeof options);
    options.tolerance = 1e-9;
    double ranks[3] = {0};
    const hiplet_view out = hiplet_view_of(ranks, HIPLET_FLOAT, 64, 3);
    hiplet_pagerank_result result;
    check(hiplet_pagerank(graph, &options, &out, &result, sizeof result));
    hiplet_graph_destroy(graph);
    hiplet_context_destroy(context);

    printf("ranks %f %f %f, within %.1e\n", ranks[0], ranks[1], ranks[2], result.error_bound);
    return fabs(ranks[1] - 0.480056) < 1e-6 ? EXIT_SUCCESS : EXIT_FAILURE;
}
