/* Lays a graph's arcs out by target, as hl_strips describes. */
#ifndef HL_GRAPH_STRIPS_H
#define HL_GRAPH_STRIPS_H

#include "graph/graph.h"

/* The shared memory that a row's sum takes in a gather. A sum has a whole part, and perhaps a
 * fraction: 32 bits each on a GPU, and 64 on a core. */
static inline int hl_sum_bytes(const hl_device *device, bool with_fraction) {
    return (device->serial ? 8 : 4) << with_fraction;
}

int hl_strip_shift(const hl_device *, int64_t vertices, bool has_locality);
void hl_expect_strips(hl_call *);

/* Fills in all of the graph's `in` but its shift and weights, from sorted keys. */
hiplet_status hl_make_strips(hl_call *, hiplet_graph *, const hl_u64 *keys, hl_key_format);

#endif
