// From a graph to a list of arcs, or to CSR rows. The sort for those is launched by export.c.
#include "graph/export_args.h"
#include "graph/graph.hpp"

using namespace hiplet;

struct Arc {
    u32 source, target;
};

// In the caller's numbering.
HIPLET_FN Arc arc_at(const hl_export_args &a, i64 i) {
    const hl_graph &g = a.graph;
    return {g.old_of_new[source_of(g, i)], g.old_of_new[target_of(g, i)]};
}

HIPLET_FN double weight_at(const hl_export_args &a, i64 i) {
    return a.given                ? a.given[i]
           : a.graph.weight_bytes ? weight_of(a.graph, a.graph.in.weights, i)
                                  : 1;
}

HL_KERNEL(export_arcs, hl_export_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.graph.arcs)) {
        const Arc arc = arc_at(a, i);
        a.sources[i] = arc.source;
        a.targets[i] = arc.target;
        if (a.weights) a.weights[i] = weight_at(a, i);
    }
}

HL_KERNEL(list_keys, hl_export_args, HL_BLOCK, 1) {
    const u64 vertices = a.graph.vertices;
    for (i64 i : grid_range(a.graph.arcs)) {
        const Arc arc = arc_at(a, i);
        a.keys[i] =
            a.by_target ? arc.target * vertices + arc.source : arc.source * vertices + arc.target;
    }
}

HL_KERNEL(export_rows, hl_export_args, HL_BLOCK, 1) {
    const hl_graph &g = a.graph;
    const auto key = [&](i64 i) { return a.keys[a.order ? a.order[i] : i]; };
    for (i64 i : grid_range(g.arcs)) {
        a.ends[i] = u32(key(i) % g.vertices);
        if (a.weights) a.weights[i] = weight_at(a, a.order[i]);
    }
    for (i64 v : grid_range(g.vertices + 1))
        a.offsets[v] =
            first_where(i64(0), g.arcs, [&](i64 i) { return key(i) >= u64(v * g.vertices); });
}
