#include "core/builtin.hpp"
#include "graph/graph_args.h"

using namespace hiplet;

HL_KERNEL(export_arcs, hl_export_args, HL_BLOCK, 1) {
    const hl_graph &g = a.graph;
    for (i64 i : grid_range(g.arcs)) {
        const i64 row =
            first_where(i64(0), g.vertices, [&](i64 v) { return g.in.offsets[v + 1] > i; });
        a.sources[i] = g.old_of_new[g.in.ends[i]];
        a.targets[i] = g.old_of_new[row];
        if (a.weights) a.weights[i] = g.in.probabilities ? g.in.probabilities[i] : 1;
    }
}
