/* A hop's draws are its candidates for the next frontier, and the seeds are the first hop's. One
 * scan over them both numbers the new vertices and finds where each one's own draws begin. */
#ifndef HL_SAMPLING_NEIGHBORS_ARGS_H
#define HL_SAMPLING_NEIGHBORS_ARGS_H

#include "primitives/order_args.h"
#include "sampling/adjacency_args.h"

typedef struct hl_candidates {
    hl_i64 count;
    hl_i64 known;  /* the nodes that were numbered before any of them */
    hl_i64 fanout; /* for those that are new */
    hl_u64 *sums;  /* over the new ones before each: their draws << 32 | their number */
    hl_row *rows;  /* empty for one that is not new; null if the fan-out is 0 */
} hl_candidates;

/* The source is a vertex until the hop's last launch, and then, like the target, a node's number.
 */
typedef struct hl_edge {
    hl_u32 source, target;
    hl_i64 arc;
} hl_edge;

/* The interval of an arc that has been drawn, in a search tree of them. */
typedef struct hl_drawn {
    hl_u64 start, weight, weight_on_left;
    hl_u32 children[2]; /* 0: none */
} hl_drawn;

/* All that the host reads back, once a hop. */
typedef struct hl_tally {
    hl_u64 fault;
    hl_u64 edges; /* of the hops so far and the next, which can't wrap round as `sum` can */
    hl_u64 sum;
} hl_tally;

typedef struct hl_hop_args {
    hl_adjacency adjacency;
    hiplet_generator_handle generator;
    int weighted, replace;
    hl_column seeds;
    hl_candidates parents, children;
    hl_u32 *nodes;
    hl_edge *edges;         /* of this hop, one for each child */
    hl_vertex_table firsts; /* a vertex's number, or else `known` plus its first child */
    hl_drawn *drawn;
    hl_tally *tally;
} hl_hop_args;

typedef struct hl_subgraph_args {
    const hl_u32 *nodes;
    const hl_edge *edges;
    hl_i64 node_count, edge_count;
    hl_i64 *nodes_out, *edge_index, *edge_ids;
} hl_subgraph_args;

#endif
