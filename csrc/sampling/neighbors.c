/* Neighbour sampling: for each hop, draw, count what is new, scan, and relabel. */
#include "primitives/scan.h"
#include "sampling/neighbors_args.h"
#include "sampling/reading.h"

#include <stdlib.h>

static const char NEIGHBORS[] = "sampling/neighbors.hip";
static const hl_row_kernel enlist_seeds = {NEIGHBORS, "enlist_seeds_in_memory",
                                           "enlist_seeds_in_files"};
static const hl_row_kernel draw_in_turn = {NEIGHBORS, "draw_in_turn_in_memory",
                                           "draw_in_turn_in_files"};
static const hl_row_kernel draw = {NEIGHBORS, "draw_in_memory", "draw_in_files"};
static const hl_row_kernel enlist_draws = {NEIGHBORS, "enlist_draws_in_memory",
                                           "enlist_draws_in_files"};
static const hiplet_neighbor_options defaults = {sizeof defaults};

struct hiplet_subgraph {
    hiplet_context *context;
    hl_block *nodes, *edges;
    int64_t node_count, edge_count;
    int hops;
    struct {
        int64_t nodes, edges;
    } added[]; /* by the seeds, and then by each hop */
};

void hiplet_neighbor_defaults(hiplet_neighbor_options *options, size_t size) {
    hl_give_defaults(options, size, &defaults, sizeof defaults);
}

/* Makes room after the first `used` bytes of a block. It at least doubles, for very many hops. */
static void *extend(hl_call *call, hl_block **block, int64_t used, int64_t more) {
    if (*block && used + more <= (*block)->bytes) return (*block)->memory;
    hl_block *larger = NULL;
    void *memory = hl_hold_bytes(call, &larger, HL_DEVICE_MEMORY, used + hl_max(more, used));
    if (*block) hl_transfer(call, memory, (*block)->memory, used, HL_ON_DEVICE);
    hl_pool_give(call->context, block, NULL);
    *block = larger;
    return memory;
}

/* Makes room for `count` more candidates, and turns the last ones into their parents. */
static void add_candidates(hl_call *call, hl_hop_args *a, hiplet_subgraph *found, int64_t count,
                           int64_t fanout) {
    const int64_t known = found->node_count, size = sizeof *a->nodes;
    a->parents = a->children;
    a->children = (hl_candidates){count, known, fanout, hl_scratch(call, hl_u64, count),
                                  fanout ? hl_scratch(call, hl_row, count) : NULL};
    a->nodes = extend(call, &found->nodes, known * size, count * size);
}

static void take_hop(hl_call *call, hl_hop_args *a, hiplet_subgraph *found) {
    const int64_t count = a->children.count, known = a->children.known, size = sizeof *a->edges;
    hl_edge *edges = extend(call, &found->edges, found->edge_count * size, count * size);
    if (call->status) return;
    a->edges = edges + found->edge_count;
    found->edge_count += count;

    const hl_block *mark = call->scratch;
    a->firsts.size = 2 * hl_min(known + count, a->adjacency.vertices);
    a->firsts.slots = hl_scratch(call, hl_u64, a->firsts.size);
    hl_fill(call, a->firsts.slots, UINT8_MAX, a->firsts.size * (int64_t)sizeof(hl_u64));
    if (a->weighted && !a->replace && a->parents.fanout > 0) {
        a->drawn = hl_scratch(call, hl_drawn, count);
        hl_launch_over_rows(call, &draw_in_turn, &a->adjacency, a->parents.count, a);
    }
    hl_launch_over_rows(call, &draw, &a->adjacency, hl_max(count, known), a);
    hl_launch_over_rows(call, &enlist_draws, &a->adjacency, count, a);
    hl_scan(call, a->children.sums, count, &a->tally->sum);
    hl_launch_over(call, NEIGHBORS, "relabel", count, a);
    hl_release_scratch(call, mark);
}

static hiplet_status sample(hl_call *call, const hiplet_adjacency *adjacency, hl_hop_args *a,
                            const int64_t *fanouts, hiplet_subgraph *found) {
    hl_tally tally = {HL_NO_FAULT};
    a->tally = hl_upload(call, &tally, sizeof tally);
    HL_TRY(call->status);
    a->adjacency.fault = &a->tally->fault;

    int64_t count = a->seeds.count;
    for (int hop = 0; hop <= found->hops && count; hop++) {
        hl_progress(call, (double)hop / (found->hops + 1));
        add_candidates(call, a, found, count, hop < found->hops ? fanouts[hop] : 0);
        if (hop) {
            take_hop(call, a, found);
        } else {
            hl_launch_over_rows(call, &enlist_seeds, &a->adjacency, count, a);
            hl_scan(call, a->children.sums, count, &a->tally->sum);
        }
        hl_download(call, &tally, a->tally, sizeof tally);
        HL_TRY(hl_report_row_fault(call, adjacency, tally.fault, a->seeds, "seeds"));
        HL_CHECK(tally.edges <= (uint64_t)(INT32_MAX - a->seeds.count),
                 "a sample has fewer than 2^31 seeds and edges, and this one would have %llu edges",
                 tally.edges);
        found->node_count += found->added[hop].nodes = (uint32_t)tally.sum;
        found->added[hop].edges = hop ? count : 0;
        count = (int64_t)(tally.sum >> 32);
    }
    return HIPLET_OK;
}

hiplet_status hiplet_sample_neighbors(const hiplet_adjacency *adjacency,
                                      const hiplet_file_array_handle *files,
                                      const hiplet_view *seeds, const int64_t *fanouts, int hops,
                                      const hiplet_generator_handle *generator,
                                      const hiplet_neighbor_options *given,
                                      hiplet_subgraph **subgraph) {
    hiplet_neighbor_options options = defaults;
    HL_TRY(hl_check_sampling(adjacency, files, seeds, "seeds", generator));
    HL_TRY(hl_take_options(&options, sizeof options, given));
    HL_REQUIRE(subgraph);
    HL_CHECK(hops >= 0 && hops < INT32_MAX, "a sample can't have %d hops", hops);
    HL_CHECK(fanouts || !hops, "fanouts is null");
    for (int hop = 0; hop < hops; hop++)
        HL_CHECK(fanouts[hop] >= -1 && fanouts[hop] <= INT32_MAX,
                 "a fan-out is -1 for all arcs, or from 0 to 2^31 - 1, not %" PRId64, fanouts[hop]);

    hiplet_subgraph *found = calloc(1, sizeof *found + ((size_t)hops + 1) * sizeof *found->added);
    if (!found) return HL_NO_MEMORY();
    found->context = hl_retain(adjacency->context);
    found->hops = hops;
    hl_call call;
    hiplet_status status = hl_begin(found->context, &call);
    if (!status) {
        hl_hop_args a = {hl_adjacency_with(adjacency, files, NULL), *generator,
                         adjacency->on_device.weighted && !options.uniform, options.replace != 0,
                         hl_column_of(&call, seeds)};
        status = hl_end(&call, sample(&call, adjacency, &a, fanouts, found));
    }
    if (status) hiplet_subgraph_destroy(found);
    *subgraph = status ? NULL : found;
    return status;
}

void hiplet_subgraph_destroy(hiplet_subgraph *subgraph) {
    if (!subgraph) return;
    hl_pool_give(subgraph->context, &subgraph->nodes, NULL);
    hl_pool_give(subgraph->context, &subgraph->edges, NULL);
    hiplet_context_destroy(subgraph->context);
    free(subgraph);
}

hiplet_status hiplet_subgraph_counts(const hiplet_subgraph *subgraph, int64_t *nodes,
                                     int64_t *edges) {
    HL_REQUIRE(subgraph);
    HL_REQUIRE(nodes);
    HL_CHECK(edges || !subgraph->hops, "edges is null");
    for (int hop = 0; hop <= subgraph->hops; hop++) {
        nodes[hop] = subgraph->added[hop].nodes;
        if (hop) edges[hop - 1] = subgraph->added[hop].edges;
    }
    return HIPLET_OK;
}

hiplet_status hiplet_subgraph_write(const hiplet_subgraph *subgraph, const hiplet_view *nodes,
                                    const hiplet_view *edge_index, const hiplet_view *edge_ids) {
    HL_REQUIRE(subgraph);
    hiplet_context *context = subgraph->context;
    const hiplet_dtype type = HL_DTYPE(INT, 64);
    hl_subgraph_args a = {subgraph->nodes ? subgraph->nodes->memory : NULL,
                          subgraph->edges ? subgraph->edges->memory : NULL, subgraph->node_count,
                          subgraph->edge_count};
    HL_TRY(hl_check_result(context, nodes, "nodes", type, a.node_count));
    HL_TRY(hl_check_result(context, edge_index, "edge_index", type, 2 * a.edge_count));
    if (edge_ids) HL_TRY(hl_check_result(context, edge_ids, "edge_ids", type, a.edge_count));
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    a.nodes_out = hl_output(&call, nodes);
    a.edge_index = hl_output(&call, edge_index);
    a.edge_ids = edge_ids ? hl_output(&call, edge_ids) : NULL;
    hl_launch_over(&call, NEIGHBORS, "write_subgraph", hl_max(a.node_count, a.edge_count), &a);
    return hl_end(&call, HIPLET_OK);
}
