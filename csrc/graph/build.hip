// From edges to a graph. The sorts in between are launched by build.c.
#include "core/builtin.hpp"
#include "graph/graph_args.h"

using namespace hiplet;

constexpr u64 left_out = ~0ull;

HIPLET_FN i64 integer_at(const hl_column &column, i64 i) {
    if (column.bits == 64) return static_cast<const i64 *>(column.data)[i];
    const u32 word = static_cast<const u32 *>(column.data)[i];
    return column.is_signed ? i64(i32(word)) : i64(word);
}

HIPLET_FN void complain(const hl_build_args &a, i64 index, int kind) {
    const u64 fault = index * HL_FAULT_KINDS + kind;
    if (fault < load_fresh(&a.census->fault)) atomicMin(&a.census->fault, fault);
}

HL_KERNEL(list_labels, hl_build_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(2 * a.edges)) {
        const hl_column &column = i % 2 ? a.targets : a.sources;
        a.keys[i] = integer_at(column, i / 2);
        if (!column.is_signed && i64(a.keys[i]) < 0) complain(a, i / 2, int(i % 2));
    }
}

// Keeps one of each run of equal keys. Each block has a stretch of them, and is launched twice:
// to leave its count in `degrees`, and then, given `other_keys`, to write there.
HL_KERNEL(keep_distinct, hl_build_args, HL_BLOCK, 1) {
    const i64 share = divide_up(a.count, gridDim.x),
              last = lesser((blockIdx.x + 1) * share, a.count);
    u64 before = 0;
    if (a.other_keys)
        for (u32 block : block_range<u32>(blockIdx.x)) before += a.degrees[block];
    before = block_reduce(before);
    for (i64 first = blockIdx.x * share; first < last; first += blockDim.x) {
        const i64 i = first + threadIdx.x;
        const bool fresh = i < last && (i == 0 || a.keys[i] != a.keys[i - 1]);
        const Prefix<u32> prefix = block_scan(u32(fresh));
        if (fresh && a.other_keys) a.other_keys[before + prefix.before] = a.keys[i];
        before += prefix.total;
    }
    if (threadIdx.x == 0 && !a.other_keys)
        a.degrees[blockIdx.x] = before, atomicAdd(&a.census->arcs, before);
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
            complain(a, v, HL_BAD_OFFSET);
    }
    for (i64 i : grid_range(a.edges)) {
        const u64 source =
            a.offsets.data ? first_where(i64(0), n - 1,
                                         [&](i64 v) { return integer_at(a.offsets, v + 1) > i; })
                           : vertex(integer_at(a.sources, i));
        const u64 target = vertex(integer_at(a.targets, i));
        const double weight = !a.weights.data ? 1
                              : a.weights.bits == 64
                                  ? static_cast<const double *>(a.weights.data)[i]
                                  : static_cast<const float *>(a.weights.data)[i];
        if (source >= u64(n)) complain(a, i, HL_BAD_SOURCE);
        if (target >= u64(n)) complain(a, i, HL_BAD_TARGET);
        if (!(weight >= 0 && weight - weight == 0)) complain(a, i, HL_BAD_WEIGHT);

        const bool kept = weight > 0 && !(a.drop_self_loops && source == target);
        const i64 at = a.undirected ? 2 * i : i;
        a.keys[at] = kept ? source << a.shift | target : left_out;
        if (a.undirected)
            a.keys[at + 1] = kept && source != target ? target << a.shift | source : left_out;
        if (a.strengths) a.strengths[at] = a.strengths[at + a.undirected] = weight;
    }
}

HL_KERNEL(drop_repeats, hl_build_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.count))
        a.other_keys[i] = i && a.keys[i] == a.keys[i - 1] ? left_out : a.keys[i];
}

HIPLET_FN u32 end_of(const hl_build_args &a, u64 key) { return u32(key & ((1ull << a.shift) - 1)); }

// `degrees` has a pair for each vertex: out, then in.
HL_KERNEL(count_degrees, hl_build_args, HL_BLOCK, 1) {
    u64 arcs = 0;
    for (i64 i : grid_range(a.count)) {
        const u64 key = a.keys[i];
        if (key == left_out) continue;
        atomicAdd(&a.degrees[2 * (key >> a.shift)], 1ull);
        atomicAdd(&a.degrees[2 * u64(end_of(a, key)) + 1], 1ull);
        arcs++;
    }
    grid_sum(&a.census->arcs, arcs);
}

constexpr int class_shift = 40;

HL_KERNEL(classify_vertices, hl_build_args, HL_BLOCK, 1) {
    u64 most_in = 0, most_out = 0;
    for (i64 v : grid_range(a.graph.vertices)) {
        const u64 out = a.degrees[2 * v], in = a.degrees[2 * v + 1];
        const int doublings =
            in <= HL_EDGES_PER_LANE ? 0 : 64 - __clzll((in - 1) / HL_EDGES_PER_LANE);
        const u64 in_class = in > HL_PIECE_EDGES ? 0 : greater(HL_CLASSES - 1 - doublings, 1);
        const u64 coldness = out ? __clzll(out | 7) : 64; // low degrees all count alike
        a.other_keys[v] = in_class << class_shift | coldness << 32 | v;
        most_in = greater(most_in, in);
        most_out = greater(most_out, out);
    }
    grid_max(&a.census->most_in, most_in);
    grid_max(&a.census->most_out, most_out);
}

HL_KERNEL(renumber_vertices, hl_build_args, HL_BLOCK, 1) {
    for (i64 v : grid_range(a.graph.vertices)) {
        const u32 old = u32(a.other_keys[v]);
        a.graph.old_of_new[v] = old;
        a.graph.new_of_old[old] = u32(v);
        a.graph.out_degrees[v] = u32(a.degrees[2 * u64(old)]);
    }
    if (blockIdx.x == 0)
        for (u64 c : block_range<u64>(HL_CLASSES + 1))
            a.census->class_starts[c] = u32(first_where(i64(0), a.graph.vertices, [&](i64 v) {
                return a.other_keys[v] >> class_shift >= c;
            }));
}

HL_KERNEL(renumber_arcs, hl_build_args, HL_BLOCK, 1) {
    u64 hot = 0, far = 0;
    for (i64 i : grid_range(a.count)) {
        if (a.keys[i] == left_out) continue;
        const u64 source = a.graph.new_of_old[a.keys[i] >> a.shift],
                  target = a.graph.new_of_old[end_of(a, a.keys[i])];
        a.keys[i] = a.by_target ? target << a.shift | source : source << a.shift | target;
        hot += source < HL_HOT_VERTICES;
        far += source > HL_NEAR_VERTICES &&
               greater(source, target) - lesser(source, target) > HL_NEAR_VERTICES;
    }
    grid_sum(&a.census->hot_arcs, hot);
    grid_sum(&a.census->far_arcs, far);
}

HL_KERNEL(split_keys, hl_build_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.graph.arcs)) a.csr.ends[i] = end_of(a, a.keys[i]);
    for (i64 v : grid_range(a.graph.vertices + 1))
        a.csr.offsets[v] = first_where(i64(0), a.graph.arcs,
                                       [&](i64 i) { return a.keys[i] >> a.shift >= u64(v); });
}

HL_KERNEL(reverse_arcs, hl_build_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.graph.arcs))
        a.keys[i] =
            u64(a.csr.ends[i]) << a.shift |
            first_where(i64(0), a.graph.vertices, [&](i64 v) { return a.csr.offsets[v + 1] > i; });
}

// One thread a row, with Kahan's summation: the same on every device, and accurate at hubs.
// Scaling by the heaviest keeps the sum finite.
HL_KERNEL(weights_to_chances, hl_build_args, HL_BLOCK, 1) {
    for (i64 v : grid_range(a.graph.vertices)) {
        double *first = a.csr.chances + a.csr.offsets[v],
               *last = a.csr.chances + a.csr.offsets[v + 1];
        double heaviest = 0, sum = 0, lost = 0;
        for (const double *weight = first; weight < last; weight++)
            heaviest = greater(heaviest, *weight);
        for (const double *weight = first; weight < last; weight++) {
            const double term = *weight / heaviest - lost, next = sum + term;
            lost = (next - sum) - term;
            sum = next;
        }
        for (double *weight = first; weight < last; weight++) *weight = *weight / heaviest / sum;
    }
}

// Hub r's pieces begin at offsets[r] / HL_PIECE_EDGES + r, which leaves it enough with no scan.
HL_KERNEL(list_pieces, hl_build_args, HL_BLOCK, 1) {
    for (i64 piece : grid_range(a.graph.pieces))
        a.graph.piece_rows[piece] = first_where(0u, a.graph.class_starts[1], [&](u32 row) {
            return a.graph.in.offsets[row + 1] / HL_PIECE_EDGES + row + 1 > piece;
        });
}
