/* PageRank over a graph in parts: each process holds some arcs, and the caller moves the data.
 *
 * Each process packs its edges. The processes sort the arcs among themselves, and tally them. A
 * sweep is then a carry, an exchange of flows, and an update, which gives every process the same
 * ranks, bit for bit. docs/mpi.md has the method. Any of these can return CANCELLED. */
#ifndef HIPLET_GRAPH_PARTS_H
#define HIPLET_GRAPH_PARTS_H

#include <hiplet/graph.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Writes each edge as a uint64 key, target << 32 | source, and if it is undirected then also its
 * reverse. An arc that is left out has a key of all ones. With `weights`, `weights_out` (float64)
 * gets one for each key. The options must give the vertices, and can't drop repeats. */
hiplet_status hiplet_arcs_pack(hiplet_context *context, const hiplet_view *sources,
                               const hiplet_view *targets, const hiplet_view *weights,
                               const hiplet_graph_options *options, const hiplet_view *keys_out,
                               const hiplet_view *weights_out);

typedef struct hiplet_arcs {
    const hiplet_view *keys;    /* ascending, with none that was left out */
    const hiplet_view *weights; /* float64, or null */
    int64_t vertices;           /* of the whole graph */
} hiplet_arcs;

/* Writes, as float64, the greatest weight that leaves each vertex, or 0. */
hiplet_status hiplet_arcs_heaviest(hiplet_context *context, const hiplet_arcs *arcs,
                                   const hiplet_view *heaviest);

/* Divides each weight, in place, by its source's `heaviest` over all the parts, and writes the
 * total that leaves each vertex. `totals` is uint64, in a fixed point that can be added up over the
 * parts word by word: three words for each vertex, or with no weights and no `heaviest`, one. */
hiplet_status hiplet_arcs_tally(hiplet_context *context, const hiplet_arcs *arcs,
                                const hiplet_view *heaviest, const hiplet_view *totals);

typedef struct hiplet_graph_part {
    hiplet_arcs arcs;          /* tallied */
    const hiplet_view *totals; /* over all the parts */
    int64_t all_arcs;
    int32_t part, parts;
    /* Part p's targets are from bounds[p] to bounds[p + 1], both included. They run from 0 to the
     * last vertex, or are all 0 if there is none. */
    const int64_t *bounds;
} hiplet_graph_part;

/* One part's side of a solve by pull, for one thread at a time. */
typedef struct hiplet_sweeper hiplet_sweeper;

/* `dtype` is that of the ranks. The options' `rounds`, and arcs that are dense and on the context's
 * device, are borrowed for as long as the sweeper lives. Every part needs the same options. */
hiplet_status hiplet_sweeper_create(hiplet_context *context, const hiplet_graph_part *part,
                                    const hiplet_pagerank_options *options, hiplet_dtype dtype,
                                    hiplet_sweeper **sweeper);
void hiplet_sweeper_destroy(hiplet_sweeper *sweeper);

/* Non-zero once the ranks have converged or the iterations have run out. */
int hiplet_sweeper_done(const hiplet_sweeper *sweeper);

/* Writes, as uint64, what this part's arcs carry to each vertex within its bounds. */
hiplet_status hiplet_sweeper_carry(const hiplet_sweeper *sweeper, const hiplet_view *flows);

/* `flows` holds every part's, end to end. */
hiplet_status hiplet_sweeper_update(hiplet_sweeper *sweeper, const hiplet_view *flows);

/* The ranks so far, as hiplet_pagerank gives them. NOT_CONVERGED. */
hiplet_status hiplet_sweeper_ranks(const hiplet_sweeper *sweeper, const hiplet_view *ranks,
                                   hiplet_pagerank_result *result, size_t size);

#ifdef __cplusplus
}
#endif
#endif
