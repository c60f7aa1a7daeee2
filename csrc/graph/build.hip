// From edges to a graph. The sorts in between are launched by build.c.
#include "graph/graph.hpp"
#include "primitives/order.hpp"

using namespace hiplet;

HIPLET_FN void report_fault(const hl_build_args &a, i64 index, int kind) {
    const u64 fault = index * HL_FAULT_KINDS + kind;
    if (fault < load_fresh(&a.stats->fault)) atomicMin(&a.stats->fault, fault);
}

HL_KERNEL(list_labels, hl_build_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(2 * a.edges)) {
        const hl_column &column = i % 2 ? a.targets : a.sources;
        a.keys[i] = integer_at(column, i / 2);
        if (column.code == HL_UNSIGNED && i64(a.keys[i]) < 0) report_fault(a, i / 2, int(i % 2));
    }
}

HL_KERNEL(number_labels, hl_build_args, HL_BLOCK, 1) {
    for (i64 v : grid_range(a.graph.vertices)) a.numbers[a.labels[v] - a.labels[0]] = u32(v);
}

HL_KERNEL(pack_edges, hl_build_args, HL_BLOCK, 1) {
    const i64 n = a.graph.vertices;
    const auto vertex = [&](i64 label) {
        if (a.numbers) return i64(a.numbers[label - a.labels[0]]);
        return a.labels ? first_where(i64(0), n, [&](i64 v) { return a.labels[v] >= label; })
                        : label;
    };
    for (i64 v : grid_range(a.offsets.data ? n + 1 : 0)) {
        const i64 offset = integer_at(a.offsets, v);
        if ((v ? offset < integer_at(a.offsets, v - 1) : offset != 0) ||
            (v == n && offset != a.edges))
            report_fault(a, v, HL_BAD_OFFSET);
    }
    for (i64 i : grid_range(a.edges)) {
        const u64 source =
            a.offsets.data ? first_where(i64(0), n - 1,
                                         [&](i64 v) { return integer_at(a.offsets, v + 1) > i; })
                           : vertex(integer_at(a.sources, i));
        const u64 target = vertex(integer_at(a.targets, i));
        const double weight = a.weights.data ? element<double, float>(a.weights, i) : 1;
        if (source >= u64(n)) report_fault(a, i, HL_BAD_SOURCE);
        if (target >= u64(n)) report_fault(a, i, HL_BAD_TARGET);
        if (!(weight >= 0 && weight - weight == 0)) report_fault(a, i, HL_BAD_WEIGHT);

        const bool kept = weight > 0 && !(a.drop_self_loops && source == target);
        const i64 at = a.undirected ? 2 * i : i;
        a.keys[at] = kept ? key_of(a.format, source, target) : left_out;
        if (a.undirected)
            a.keys[at + 1] = kept && source != target ? key_of(a.format, target, source) : left_out;
        if (auto *weights = static_cast<double *>(a.arc_weights))
            weights[at] = weights[at + a.undirected] = weight;
    }
}

HL_KERNEL(drop_repeats, hl_build_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.count))
        a.other_keys[i] = i && a.keys[i] == a.keys[i - 1] ? left_out : a.keys[i];
}

// An arc is local if the ranks between its ends fit in any L1, and are a small part of all.
constexpr i64 local_vertices = 8192, local_share = 16;

// `degrees` has a pair for each vertex: out, then in.
HL_KERNEL(count_degrees, hl_build_args, HL_BLOCK, 1) {
    const u64 reach = lesser(local_vertices, a.graph.vertices / local_share);
    u64 arcs = 0, local = 0;
    for (i64 i : grid_range(a.count)) {
        const u64 key = a.keys[i];
        if (key == left_out) continue;
        const u64 source = row_of(a.format, key), target = end_of(a.format, key);
        atomicAdd(&a.degrees[2 * source], 1ull);
        atomicAdd(&a.degrees[2 * target + 1], 1ull);
        arcs++;
        local += greater(source, target) - lesser(source, target) <= reach;
    }
    grid_sum(&a.stats->arcs, arcs);
    grid_sum(&a.stats->local_arcs, local);
}

// Falls as a degree doubles. Low degrees all count alike, apart from 0.
HIPLET_FN u64 class_of(u64 degree) { return degree ? __clzll(degree | 7) : 64; }

// One block solves a small graph faster if a wave's rows are of like length.
HL_KERNEL(classify_vertices, hl_build_args, HL_BLOCK, 1) {
    const bool keeps_order = hl_has_locality(a.stats) && a.graph.vertices > HL_SMALL_VERTICES;
    u64 sinks = 0, most_in = 0, most_out = 0;
    for (i64 v : grid_range(a.graph.vertices)) {
        const u64 out = a.degrees[2 * v], in = a.degrees[2 * v + 1];
        const u64 classes = keeps_order ? 0 : class_of(in) << 8 | class_of(out);
        a.other_keys[v] = u64(!out) << 48 | classes << 32 | v;
        sinks += !out;
        most_in = greater(most_in, in);
        most_out = greater(most_out, out);
    }
    grid_sum(&a.stats->sinks, sinks);
    grid_max(&a.stats->most_in, most_in);
    grid_max(&a.stats->most_out, most_out);
}

HL_KERNEL(renumber_vertices, hl_build_args, HL_BLOCK, 1) {
    for (i64 v : grid_range(a.graph.vertices)) {
        const u32 old = u32(a.other_keys[v]);
        a.graph.old_of_new[v] = old;
        a.graph.new_of_old[old] = u32(v);
        a.graph.out_degrees[v] = u32(a.degrees[2 * u64(old)]);
    }
}

// The keys come by source, with no low bits, and leave by target, in the format given.
HL_KERNEL(renumber_arcs, hl_build_args, HL_BLOCK, 1) {
    const hl_key_format before = {a.format.end_bits, 0};
    for (i64 i : grid_range(a.count)) {
        if (a.keys[i] == left_out) continue;
        const u32 source = a.graph.new_of_old[row_of(before, a.keys[i])],
                  target = a.graph.new_of_old[end_of(before, a.keys[i])];
        a.keys[i] = key_of(a.format, target, source);
    }
}

HL_KERNEL(split_keys, hl_build_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.graph.arcs)) a.csr.ends[i] = end_of(a.format, a.keys[i]);
    for (i64 v : grid_range(a.graph.vertices + 1))
        a.csr.offsets[v] = first_where(i64(0), a.graph.arcs,
                                       [&](i64 i) { return row_of(a.format, a.keys[i]) >= v; });
}

HL_KERNEL(key_by_source, hl_build_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.graph.arcs))
        a.keys[i] = key_of(a.format, source_of(a.graph, i), target_of(a.graph, i));
}
