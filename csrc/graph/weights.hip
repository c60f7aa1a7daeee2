// Prepares a graph's weights for PageRank, which divides a rank by the weight that leaves. Totals
// are added up in fixed point, so they are the same on every device, and accurate at hubs.
#include "graph/graph.hpp"

using namespace hiplet;

// A rank over such a total is well within float32's range.
constexpr double least_total = 0x1p-40, most_total = 0x1p40;

constexpr u32 exponent_of_one = 1023;

HIPLET_FN double scale_of(const hl_weights_args &a, i64 v) {
    return bit_cast<double>(u64(a.exponents[v]) << 52);
}

HL_KERNEL(find_exponents, hl_weights_args, HL_BLOCK, 1) {
    u64 inexact = 0;
    for (i64 i : grid_range(a.count)) {
        if (a.keys[i] == left_out) continue;
        const double weight = a.given[i];
        const u32 exponent = greater(u32(bit_cast<u64>(weight) >> 52), 1);
        u32 *most = a.exponents + end_of(a.format, a.keys[i]);
        if (load_fresh(most) < exponent) atomicMax(most, exponent);
        inexact |= weight < 0x1p-126 || float(lesser(weight, 0x1p127)) != weight;
    }
    grid_sum(&a.found->inexact, inexact);
}

// A weight gives each limb under 32 bits, and a vertex has under 2^32 arcs.
HL_KERNEL(add_up_weights, hl_weights_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.count)) {
        if (a.keys[i] == left_out) continue;
        const u32 source = end_of(a.format, a.keys[i]);
        double rest = a.given[i] / scale_of(a, source) / 2;
        for (int limb = 0; limb < HL_TOTAL_LIMBS && rest > 0; limb++) {
            const double scaled = rest * 0x1p32;
            atomicAdd(a.limbs + limb * a.graph.vertices + source, u64(scaled));
            rest = scaled - floor(scaled);
        }
    }
}

// An extreme total stays divided by its scale. The other vertices' scales become 1.
HL_KERNEL(round_totals, hl_weights_args, HL_BLOCK, 1) {
    u64 extreme = 0;
    for (i64 v : grid_range(a.graph.vertices)) {
        double sum = 0;
        for (int limb = HL_TOTAL_LIMBS; limb--;)
            sum = (sum + 2 * double(a.limbs[limb * a.graph.vertices + v])) * 0x1p-32;
        const double total = sum * scale_of(a, v);
        const bool moderate = sum == 0 || (total >= least_total && total <= most_total);
        a.graph.out_weights[v] = moderate ? total : sum;
        if (moderate) a.exponents[v] = exponent_of_one;
        extreme |= !moderate;
    }
    grid_sum(&a.found->extreme, extreme);
}

HL_KERNEL(narrow_weights, hl_weights_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.count)) a.narrow[i] = a.keys[i] == left_out ? 0 : float(a.given[i]);
}

// These weights are in the order of the strips.
HL_KERNEL(scale_weights, hl_weights_args, HL_BLOCK, 1) {
    double *scaled = static_cast<double *>(a.graph.in.weights);
    for (i64 i : grid_range(a.graph.arcs))
        scaled[i] = a.given[i] / scale_of(a, source_of(a.graph, i));
}
