// Checks the rows that an adjacency is made from, and turns their weights into integers.
#include "sampling/rows.hpp"

using namespace hiplet;

HIPLET_FN i64 owner_of(const hl_adjacency &g, i64 arc) {
    return first_where(i64(0), g.vertices - 1, [&](i64 v) { return g.offsets[v + 1] > arc; });
}

HL_KERNEL(check_offsets, hl_adjacency, HL_BLOCK, 1) {
    for (i64 v : grid_range(a.vertices + 1))
        if ((v ? a.offsets[v] < a.offsets[v - 1] : a.offsets[v] != 0) ||
            (v == a.vertices && a.offsets[v] != a.arcs))
            report(a, v, HL_OFFSETS);
}

HL_KERNEL(check_arcs, hl_prepare_args, HL_BLOCK, 1) {
    const hl_adjacency &g = a.adjacency;
    for (i64 i : grid_range(g.arcs)) {
        if (g.ends[i] >= g.vertices)
            report(g, i, HL_ENDS);
        else if (i && g.ends[i] < g.ends[i - 1] && g.offsets[owner_of(g, i)] != i)
            report(g, i, HL_UNSORTED_END);
        if (a.weights && !(a.weights[i] > 0 && a.weights[i] - a.weights[i] == 0))
            report(g, i, HL_CUMULATIVE);
    }
}

// Positive doubles order as their bits do.
HL_KERNEL(find_heaviest, hl_prepare_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.adjacency.arcs)) {
        u64 *const heaviest = a.heaviest + owner_of(a.adjacency, i);
        const u64 weight = bit_cast<u64>(a.weights[i]);
        if (weight > load_fresh(heaviest)) atomicMax(heaviest, weight);
    }
}

// A row's heaviest arc gets as many bits as its degree leaves, and no arc gets less than 1.
HL_KERNEL(quantize_weights, hl_prepare_args, HL_BLOCK, 1) {
    const hl_adjacency &g = a.adjacency;
    for (i64 i : grid_range(g.arcs)) {
        const i64 v = owner_of(g, i);
        const int bits = HL_WEIGHT_BITS - (64 - __clzll(g.offsets[v + 1] - g.offsets[v]));
        const double share = a.weights[i] / bit_cast<double>(a.heaviest[v]);
        a.units[i] = greater(u64(share * double(1ull << bits)), 1);
    }
}
