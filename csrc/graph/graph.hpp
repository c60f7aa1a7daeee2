// Reading a graph's weights, in whichever width it keeps them.
#ifndef HL_GRAPH_GRAPH_HPP
#define HL_GRAPH_GRAPH_HPP

#include "core/builtin.hpp"
#include "graph/graph_args.h"

namespace hiplet {

// The graph must have weights.
HIPLET_FN double weight_of(const hl_graph &g, const hl_csr &rows, i64 arc) {
    return g.weight_bytes == 4 ? static_cast<const float *>(rows.weights)[arc]
                               : static_cast<const double *>(rows.weights)[arc];
}

HIPLET_FN double out_weight(const hl_graph &g, i64 v) {
    return g.out_weights ? g.out_weights[v] : g.out_degrees[v];
}

} // namespace hiplet

#endif
