/* Scenarios for graphs and PageRank. */
#include "inputs.h"

#include <math.h>

static const void *graph_options(hiplet_graph_options *options, int64_t vertices) {
    hiplet_graph_defaults(options, sizeof *options);
    options->vertices = VALUE(vertices, -2, 1, INT64_MAX);
    options->drop_repeats = true;
    return sized(options);
}

static hiplet_status graph_from_edges(objects *o) {
    hiplet_graph_options options;
    TRY(hiplet_graph_from_edges(NEEDED(o->context), input(integers(counting, N)),
                                input(integers(shuffled, N)), NULL, graph_options(&options, -1),
                                NEEDED(&o->graph)));
    return HIPLET_OK;
}

static hiplet_status graph_from_csr(objects *o) {
    hiplet_graph_options options;
    TRY(hiplet_graph_from_csr(NEEDED(o->context), input(integers(counting, N + 1)),
                              input(integers(shuffled, N)), optional(reals(N)),
                              graph_options(&options, N), NEEDED(&o->graph)));
    return HIPLET_OK;
}

static hiplet_status use_graph(const objects *o) {
    hiplet_graph_info info = {0};
    hiplet_pagerank_options options;
    TRY(hiplet_graph_describe(NEEDED(o->graph), NEEDED(&info), sizeof info));
    TRY(hiplet_graph_labels(NEEDED(o->graph), result(integer_room(N))));
    TRY(hiplet_graph_arcs(NEEDED(o->graph), result(room(HIPLET_INT, 32, info.arcs)),
                          result(room(HIPLET_INT, 32, info.arcs)), optional(real_room(info.arcs))));
    for (int method = HIPLET_PULL; method <= HIPLET_PUSH; method++) {
        hiplet_pagerank_defaults(&options, sizeof options);
        options.method = (int32_t)VALUE(method, -1, 3);
        options.damping = REAL(0.1, 1, NAN);
        options.tolerance = REAL(1e-3, -1, NAN);
        options.personalization.values = optional(reals(3));
        options.personalization.vertices = optional(integers(shuffled, 3));
        TRY(hiplet_pagerank(NEEDED(o->graph), sized(&options), result(real_room(N)), NULL, 0));
    }
    TRY(hiplet_pagerank_batch(NEEDED(o->graph), input(integers(shuffled, 2)), REAL(0.1, 1, NAN),
                              REAL(1e-2, 0, NAN), result(matrix(integer_room(4), 2)),
                              result(matrix(real_room(4), 2))));
    return HIPLET_OK;
}

/* The only part, whose edges are in the order of their targets already. */
static hiplet_status graph_in_parts(objects *o) {
    const hiplet_view targets = integers(counting, N), packed = room(HIPLET_UINT, 64, N),
                      weights = real_room(N), heaviest = real_room(N),
                      totals = room(HIPLET_UINT, 64, 3 * N), flows = room(HIPLET_UINT, 64, N);
    hiplet_graph_options options;
    hiplet_graph_defaults(&options, sizeof options);
    options.vertices = VALUE(N, -1, 1, INT64_MAX);
    TRY(hiplet_arcs_pack(NEEDED(o->context), input(integers(shuffled, N)), input(targets),
                         optional(hiplet_view_of(rising + 1, HIPLET_FLOAT, 64, N)), sized(&options),
                         result(packed), result(weights)));
#define ARCS ((hiplet_arcs){input(packed), optional(weights), VALUE(N, -1, INT64_MAX)})
    TRY(hiplet_arcs_heaviest(NEEDED(o->context), NEEDED(&ARCS), result(heaviest)));
    TRY(hiplet_arcs_tally(NEEDED(o->context), NEEDED(&ARCS), input(heaviest), result(totals)));

    const int64_t bounds[] = {VALUE(0, -1), VALUE(N - 1, INT64_MAX)};
    const hiplet_graph_part part = {ARCS,
                                    input(totals),
                                    VALUE(N, -1, INT64_MAX),
                                    (int32_t)VALUE(0, -1, 1),
                                    (int32_t)VALUE(1, 0),
                                    NEEDED(bounds)};
    hiplet_pagerank_options solve;
    hiplet_pagerank_defaults(&solve, sizeof solve);
    solve.iterations = 1;
    TRY(hiplet_sweeper_create(NEEDED(o->context), NEEDED(&part), sized(&solve), DTYPE(FLOAT64),
                              NEEDED(&o->sweeper)));
    while (!hiplet_sweeper_done(o->sweeper)) {
        TRY(hiplet_sweeper_carry(NEEDED(o->sweeper), result(flows)));
        TRY(hiplet_sweeper_update(NEEDED(o->sweeper), input(flows)));
    }
    TRY(hiplet_sweeper_ranks(NEEDED(o->sweeper), result(real_room(N)), NULL, 0));
    return HIPLET_OK;
}

const scenario graph_scenarios[] = {{"graphs from edges", graph_from_edges, use_graph},
                                    {"graphs from rows", graph_from_csr, use_graph},
                                    {"graphs in parts", graph_in_parts, NULL},
                                    {NULL}};
