// Prepares a graph's weights for PageRank, which divides a rank by the weight that leaves.
#include "core/builtin.hpp"
#include "graph/graph_args.h"

using namespace hiplet;

// A rank over such a total is well within float32's range.
constexpr double least_total = 0x1p-40, most_total = 0x1p40;

// One thread a row, with Kahan's summation: the same on every device, and accurate at hubs.
// Scaling by the heaviest keeps the sum finite.
HL_KERNEL(add_up_weights, hl_weights_args, HL_BLOCK, 1) {
    u64 inexact = 0, extreme = 0;
    for (i64 v : grid_range(a.graph.vertices)) {
        const double *first = a.given + a.offsets[v], *last = a.given + a.offsets[v + 1];
        double heaviest = 0, sum = 0, lost = 0;
        for (const double *weight = first; weight < last; weight++) {
            heaviest = greater(heaviest, *weight);
            inexact |= *weight < 0x1p-126 || float(lesser(*weight, 0x1p127)) != *weight;
        }
        for (const double *weight = first; weight < last; weight++) {
            const double term = *weight / heaviest - lost, next = sum + term;
            lost = (next - sum) - term;
            sum = next;
        }
        const double total = sum * heaviest;
        const bool moderate = first == last || (total >= least_total && total <= most_total);
        a.graph.out_weights[v] = moderate ? total : sum;
        a.scales[v] = moderate ? 1 : heaviest;
        extreme |= !moderate;
    }
    grid_sum(&a.found->inexact, inexact);
    grid_sum(&a.found->extreme, extreme);
}

HL_KERNEL(narrow_weights, hl_weights_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.graph.arcs)) a.narrow[i] = float(a.given[i]);
}

HL_KERNEL(scale_weights, hl_weights_args, HL_BLOCK, 1) {
    double *scaled = static_cast<double *>(a.graph.in.weights);
    for (i64 i : grid_range(a.graph.arcs)) scaled[i] = a.given[i] / a.scales[a.graph.in.ends[i]];
}
