// Arcs as keys that processes can sort among themselves, and the weight that leaves each vertex.
#include "graph/part_args.h"
#include "primitives/order.hpp"

using namespace hiplet;

HIPLET_FN bool is_weight(double weight) { return weight >= 0 && weight - weight == 0; }

// A negative vertex of either width reads as one beyond 2^31, and so beyond the last.
HL_KERNEL(pack, hl_pack_args, HL_BLOCK, 1) {
    u64 fault = ~0ull;
    for (i64 i : grid_range(a.edges)) {
        const u64 source = element<u64, u32>(a.sources, i),
                  target = element<u64, u32>(a.targets, i);
        const double weight = a.weights.data ? element<double, float>(a.weights, i) : 1;
        const int kind = source >= u64(a.vertices)   ? HL_BAD_SOURCE
                         : target >= u64(a.vertices) ? HL_BAD_TARGET
                         : !is_weight(weight)        ? HL_BAD_WEIGHT
                                                     : HL_FAULT_KINDS;
        if (kind < HL_FAULT_KINDS) fault = lesser(fault, i * HL_FAULT_KINDS + kind);

        const bool loop = source == target, kept = weight > 0 && !(loop && a.drop_self_loops);
        for (int back = 0; back <= a.undirected; back++) {
            const i64 at = (i << a.undirected) + back;
            a.keys[at] = !kept || (back && loop) ? ~0ull
                         : back                  ? source << 32 | target
                                                 : target << 32 | source;
            if (a.arc_weights) a.arc_weights[at] = weight;
        }
    }
    if (fault != ~0ull) atomicMin(a.fault, fault);
}

HL_KERNEL(check, hl_arcs_args, HL_BLOCK, 1) {
    const hl_arcs &arcs = a.arcs;
    u64 fault = ~0ull;
    for (i64 i : grid_range(arcs.count)) {
        const i64 target = i64(arcs.keys[i] >> 32), source = u32(arcs.keys[i]);
        if (source >= arcs.vertices || target < a.first_target || target > a.last_target ||
            (i && arcs.keys[i] < arcs.keys[i - 1]) || (arcs.weights && !is_weight(arcs.weights[i])))
            fault = lesser(fault, i);
    }
    if (fault != ~0ull) atomicMin(a.fault, fault);
}

// Positive doubles order as their bits do.
HL_KERNEL(find_heaviest, hl_arcs_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.arcs.count))
        atomicMax(reinterpret_cast<u64 *>(a.heaviest) + u32(a.arcs.keys[i]),
                  bit_cast<u64>(fabs(a.arcs.weights[i])));
}

HL_KERNEL(sum_weights, hl_arcs_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.arcs.count)) {
        const u32 source = u32(a.arcs.keys[i]);
        double rest = 1;
        if (a.arcs.weights) {
            const double weight = a.arcs.weights[i];
            rest = a.arcs.weights[i] = weight > 0 ? lesser(weight / a.heaviest[source], 1) : 0;
        }
        for (int limb = 0; limb < HL_LIMBS && rest > 0; limb++) {
            const double scaled = rest * (1 << HL_LIMB_BITS);
            atomicAdd(a.totals + limb * a.arcs.vertices + source, u64(scaled));
            rest = scaled - floor(scaled);
        }
    }
}
