// Turns a user's weights for the vertices into a distribution, the same on every device.
#include "core/builtin.hpp"
#include "graph/rank_args.h"

using namespace hiplet;

HL_KERNEL(place, hl_distribution_args, HL_BLOCK, 1) {
    u64 heaviest = 0, nonzero = 0;
    for (i64 i : grid_range(a.count)) {
        const double value = a.values[i];
        const i64 vertex = a.vertices ? a.vertices[i] : i;
        const bool valid = value >= 0 && value - value == 0 && u64(vertex) < u64(a.graph.vertices);
        if (valid && value == 0) continue;
        // Positive doubles order as their bits do.
        const u64 bits = bit_cast<u64>(value);
        if (!valid ||
            atomicExch(reinterpret_cast<u64 *>(a.dense) + a.graph.new_of_old[vertex], bits))
            atomicMin(&a.sums->fault, u64(i));
        heaviest = greater(heaviest, bits);
        nonzero++;
    }
    grid_max(&a.sums->heaviest, heaviest);
    grid_sum(&a.sums->nonzero, nonzero);
}

HL_KERNEL(add_up, hl_distribution_args, HL_BLOCK, 1) {
    u64 high = 0, low = 0;
    for (i64 i : grid_range(a.count)) {
        const double scaled = a.values[i] / bit_cast<double>(a.sums->heaviest) * 0x1p32;
        high += u64(scaled);
        low += u64((scaled - floor(scaled)) * 0x1p32);
    }
    grid_sum(&a.sums->high, high);
    grid_sum(&a.sums->low, low);
}

HL_KERNEL(normalize, hl_distribution_args, HL_BLOCK, 1) {
    const double total = double(a.sums->high) * 0x1p-32 + double(a.sums->low) * 0x1p-64;
    for (i64 i : grid_range(a.count))
        if (a.values[i] > 0)
            a.dense[a.graph.new_of_old[a.vertices ? a.vertices[i] : i]] =
                a.values[i] / bit_cast<double>(a.sums->heaviest) / total;
}
