/* Takes the distributions over the vertices that a solve is given. */
#include "graph/solve.h"

#include <math.h>

static const char DISTRIBUTION[] = "graph/distribution.hip";

static hiplet_status take(hl_solve *solve, const hiplet_vertex_weights *given, const char *name,
                          const double **dense, int64_t *nonzero) {
    hl_call *call = solve->call;
    const hl_graph *g = &solve->graph->on_device;
    if (!given->values) return HIPLET_OK;
    if (given->vertices)
        HL_TRY(hl_check_operand(call->context, given->vertices, "vertices", HL_DTYPE(INT, 64), -1));
    const int64_t count = given->vertices ? hl_count(given->vertices) : g->vertices;
    HL_TRY(hl_check_operand(call->context, given->values, name, HL_DTYPE(FLOAT, 64), count));

    hl_distribution_sums sums = {UINT64_MAX};
    const hl_distribution_args a = {*g,
                                    hl_input(call, given->values),
                                    given->vertices ? hl_input(call, given->vertices) : NULL,
                                    count,
                                    hl_zeroed(call, double, g->vertices),
                                    hl_upload(call, &sums, sizeof sums)};
    hl_launch_over(call, DISTRIBUTION, "place", count, &a);
    HL_TRY(hl_download(call, &sums, a.sums, sizeof sums));
    if (sums.fault != UINT64_MAX) {
        double value;
        int64_t vertex = (int64_t)sums.fault;
        HL_TRY(hl_download(call, &value, a.values + sums.fault, sizeof value));
        if (a.vertices) HL_TRY(hl_download(call, &vertex, a.vertices + sums.fault, sizeof vertex));
        HL_CHECK(value >= 0 && isfinite(value),
                 "%s must be finite and not negative, but has %g for vertex %" PRId64, name, value,
                 vertex);
        return HL_FAIL(INVALID_VALUE,
                       "%s names vertex %" PRId64 " twice, or it is not one of the %lld", name,
                       vertex, g->vertices);
    }
    HL_CHECK(sums.nonzero, "%s is all zero", name);
    hl_launch_over(call, DISTRIBUTION, "add_up", count, &a);
    hl_launch_over(call, DISTRIBUTION, "normalize", count, &a);
    *dense = a.dense;
    if (nonzero) *nonzero = (int64_t)sums.nonzero;
    return HIPLET_OK;
}

hiplet_status hl_take_distributions(hl_solve *solve, int64_t *seeds) {
    const hiplet_pagerank_options *options = &solve->options;
    HL_TRY(take(solve, &options->personalization, "the personalization", &solve->restart, seeds));
    HL_TRY(take(solve, &options->dangling, "the dangling distribution", &solve->dangling_to, NULL));
    return take(solve, &options->initial, "the initial ranks", &solve->initial, NULL);
}
