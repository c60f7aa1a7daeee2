// What the two kinds of push share. Mass is in fixed point, so the order of additions, which no
// schedule keeps, makes no difference.
#ifndef HL_GRAPH_PUSH_HPP
#define HL_GRAPH_PUSH_HPP

#include "core/builtin.hpp"
#include "graph/rank_args.h"

namespace hiplet {

// A dangling vertex counts as having one.
HIPLET_FN u32 arcs_from(const hl_graph &g, u32 v) { return greater(g.out_degrees[v], 1); }

// A residual, split between the vertex's own rank, its arcs, and what doesn't divide among them.
struct Split {
    u64 kept, amount, remainder;

    // With weights, `amount` is for all the arcs together.
    HIPLET_FN Split(const hl_graph &g, u32 v, u64 residual, u64 damping) {
        const u64 divisor = g.out.probabilities ? 1 : arcs_from(g, v), each = residual / divisor;
        amount = __umul64hi(each, damping);
        kept = (each - amount) * divisor;
        remainder = residual - each * divisor;
    }
};

// Whether adding `amount` is what took a residual to its vertex's limit. Residuals only grow in a
// round, so that is true once at most, and a worklist needs no check for duplicates or room.
HIPLET_FN bool crosses(u64 before, u64 amount, u64 threshold, u32 arcs) {
    if (__umul64hi(threshold, arcs)) return false;
    return before < threshold * arcs && before + amount >= threshold * arcs;
}

// Shares the arcs of one job a thread evenly among the block: calls deliver(target, amount).
// Returns how many the block had.
template <class Deliver>
HIPLET_FN i64 each_arc(const hl_graph &g, hl_push_job own, Deliver deliver) {
    const auto follow = [&](i64 arc, u64 amount) {
        deliver(g.out.ends[arc],
                g.out.probabilities ? u64(double(amount) * g.out.probabilities[arc]) : amount);
    };
    if constexpr (serial) {
        for (u32 i = 0; i < own.count; i++) follow(own.first + i, own.amount);
        return own.count;
    } else {
        __shared__ i64 ends[HL_BLOCK], firsts[HL_BLOCK];
        __shared__ u64 amounts[HL_BLOCK];
        const Prefix<i64> prefix = block_scan(i64(own.count));
        ends[threadIdx.x] = prefix.before + own.count;
        firsts[threadIdx.x] = own.first - prefix.before;
        amounts[threadIdx.x] = own.amount;
        __syncthreads();
        for (i64 i : block_range(prefix.total)) {
            const int job = first_where(0, HL_BLOCK, [&](int j) { return ends[j] > i; });
            follow(firsts[job] + i, amounts[job]);
        }
        __syncthreads();
        return prefix.total;
    }
}

} // namespace hiplet

#endif
