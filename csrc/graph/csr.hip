// From a graph to CSR rows. The sort in between is launched by csr.c.
#include "core/builtin.hpp"
#include "graph/csr_args.h"

using namespace hiplet;

HL_KERNEL(list_arcs, hl_csr_args, HL_BLOCK, 1) {
    const hl_graph &g = a.graph;
    for (i64 i : grid_range(g.arcs)) {
        const i64 row =
            first_where(i64(0), g.vertices, [&](i64 v) { return g.in.offsets[v + 1] > i; });
        const u64 source = g.old_of_new[g.in.ends[i]], target = g.old_of_new[row];
        a.keys[i] = a.by_target ? target * g.vertices + source : source * g.vertices + target;
    }
}

HL_KERNEL(write_rows, hl_csr_args, HL_BLOCK, 1) {
    const hl_graph &g = a.graph;
    const auto key = [&](i64 i) { return a.keys[a.order ? a.order[i] : i]; };
    for (i64 i : grid_range(g.arcs)) {
        a.ends[i] = u32(key(i) % g.vertices);
        if (a.weights) a.weights[i] = g.in.probabilities ? g.in.probabilities[a.order[i]] : 1;
    }
    for (i64 v : grid_range(g.vertices + 1))
        a.offsets[v] =
            first_where(i64(0), g.arcs, [&](i64 i) { return key(i) >= u64(v * g.vertices); });
}
