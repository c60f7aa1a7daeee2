// What the two kinds of push share. Mass is in fixed point, so the order of additions, which no
// schedule keeps, makes no difference.
#ifndef HL_GRAPH_PUSH_HPP
#define HL_GRAPH_PUSH_HPP

#include "graph/graph.hpp"
#include "graph/push_args.h"
#include "graph/worklist.hpp"

namespace hiplet {

// A dangling vertex counts as having one.
HIPLET_FN u32 arcs_from(const hl_graph &g, u32 v) { return greater(g.out_degrees[v], 1); }

// A residual, split between the vertex's own rank, its arcs, and what doesn't divide among them.
struct Split {
    u64 kept, message, remainder;

    // The message is what each arc carries. With weights it is the bits of a double, which is what
    // a unit of weight carries; but a dangling vertex's is always plain mass.
    HIPLET_FN Split(const hl_graph &g, u32 v, u64 residual, u64 damping) {
        const u64 divisor = g.weight_bytes ? 1 : arcs_from(g, v), each = residual / divisor;
        const u64 amount = __umul64hi(each, damping);
        kept = (each - amount) * divisor;
        remainder = residual - each * divisor;
        message = g.weight_bytes && g.out_degrees[v]
                      ? bit_cast<u64>(double(amount) / g.out_weights[v])
                      : amount;
    }
};

HIPLET_FN u64 carried(const hl_graph &g, i64 arc, u64 message) {
    return g.weight_bytes ? u64(bit_cast<double>(message) * weight_of(g, g.out.weights, arc))
                          : message;
}

// Whether adding `amount` is what took a residual to its vertex's limit. Residuals only grow in a
// round, so that is true once at most, and a worklist needs no check for duplicates or room.
HIPLET_FN bool crosses(u64 before, u64 amount, u64 threshold, u32 arcs) {
    if (__umul64hi(threshold, arcs)) return false;
    return before < threshold * arcs && before + amount >= threshold * arcs;
}

} // namespace hiplet

#endif
