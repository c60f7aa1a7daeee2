// One hop of neighbour sampling. A node draws from the stream of its number, and new vertices are
// numbered in the order of their first draw, so nothing depends on the order of the threads.
#include <hiplet/device/permutation.h>

#include "primitives/order.hpp"
#include "sampling/neighbors_args.h"
#include "sampling/rows.hpp"

using namespace hiplet;

HIPLET_FN bool takes_all(const hl_hop_args &a, const hl_row &row, i64 fanout) {
    return fanout < 0 || !row.degree || (!a.replace && row.degree <= fanout);
}

HIPLET_FN i64 number_of(const hl_candidates &candidates, i64 i) {
    return candidates.known + u32(candidates.sums[i]);
}
HIPLET_FN i64 first_draw_of(const hl_candidates &candidates, i64 i) {
    return i64(candidates.sums[i] >> 32);
}

HIPLET_FN u64 bits_for(const hl_hop_args &a, i64 node, i64 draw) {
    const Words words = words_of(a.generator, node, draw / 2);
    return draw % 2 ? join(words.at[2], words.at[3]) : join(words.at[0], words.at[1]);
}

// Fills in child i's term of the scan, and returns how many arcs it will draw.
template <class Rows>
HIPLET_FN u64 enlist(const hl_hop_args &a, Rows &rows, i64 i, u32 vertex, bool is_new) {
    const hl_candidates &children = a.children;
    u64 draws = 0;
    if (children.rows) {
        const hl_row row = children.rows[i] = is_new ? rows.row(vertex) : hl_row{};
        draws = takes_all(a, row, children.fanout) ? row.degree : children.fanout;
    }
    children.sums[i] = draws << 32 | is_new;
    return draws;
}

// A seed that is repeated is a node each time.
template <class Rows> HIPLET_FN void enlist_seeds(const hl_hop_args &a, Rows &&rows) {
    u64 draws = 0;
    for (i64 i : grid_range(a.seeds.count)) {
        const u64 seed = integer_at(a.seeds, i);
        const bool exists = seed < u64(a.adjacency.vertices);
        if (!exists) report(a.adjacency, i, HL_NO_SUCH_VERTEX);
        a.nodes[i] = u32(seed);
        draws += enlist(a, rows, i, u32(seed), exists);
    }
    grid_sum(&a.tally->edges, draws);
}

// The arcs that a node has drawn without replacement. They come in a random order, so the tree
// stays shallow without being balanced.
struct Drawn {
    hl_drawn *tree;
    u32 count = 0;
    u64 weight = 0;

    // Where a point among the other arcs lies in the whole row.
    HIPLET_FN u64 skip(u64 point) const {
        for (u32 at = 0; count;) {
            const hl_drawn &one = tree[at];
            const bool right = point + one.weight_on_left >= one.start;
            if (right) point += one.weight_on_left + one.weight;
            if (!(at = one.children[right])) break;
        }
        return point;
    }

    HIPLET_FN void add(u64 start, u64 own_weight) {
        for (u32 at = 0; at < count;) {
            hl_drawn &one = tree[at];
            const bool right = start > one.start;
            if (!right) one.weight_on_left += own_weight;
            if (!one.children[right]) one.children[right] = count;
            at = one.children[right];
        }
        tree[count++] = {start, own_weight};
        weight += own_weight;
    }
};

// Each draw is by weight among the arcs that are left, and takes logarithmic time in the degree and
// the fan-out. It leaves the arc's place in its row for `draw`.
template <class Rows> HIPLET_FN void draw_in_turn(const hl_hop_args &a, Rows &&rows) {
    const hl_candidates &parents = a.parents;
    for (i64 parent : grid_range(whole_waves(parents.count))) {
        const hl_row row = parent < parents.count ? parents.rows[parent] : hl_row{};
        const Lanes lanes = Lanes::all().where(!takes_all(a, row, parents.fanout));
        if (!lanes.has_this_lane()) continue;
        const i64 first = first_draw_of(parents, parent), node = number_of(parents, parent);
        const Intervals<Rows> arcs(rows, row, true);
        Drawn drawn = {a.drawn + first};
        for (i64 k = 0; k < parents.fanout; k++) {
            const u64 point = __umul64hi(bits_for(a, node, k), arcs.total - drawn.weight);
            rows.regroup(lanes);
            const auto [arc, start, end] = arcs.at(drawn.skip(point));
            a.edges[first + k].arc = arc;
            drawn.add(start, end - start);
        }
    }
}

// Place k of a random order of a node's row, at a cost that is the same at any degree. For a small
// fan-out the order is a Fisher-Yates shuffle, whose first k swaps are undone to find what is
// there.
class RandomOrder {
  public:
    HIPLET_FN i64 operator()(const hl_hop_args &a, i64 node, i64 degree, i64 k) {
        if (a.parents.fanout > most_swaps)
            return Permutation(degree, words_of(a.generator, node, 0))(k);
        const auto partner_of = [&](i64 i) {
            return i + i64(__umul64hi(bits_for(a, node, i), degree - i));
        };
        if (node != node_) node_ = node, known_ = 0;
        for (; serial && known_ <= k; known_++) partners_[known_] = partner_of(known_);
        i64 place = k;
        for (i64 i = k; i >= 0; i--) {
            const i64 partner = serial ? partners_[i] : partner_of(i);
            place = place == i ? partner : place == partner ? i : place;
        }
        return place;
    }

  private:
    static constexpr int most_swaps = 32;

    // A core takes a node's draws in turn, so it keeps the swaps.
    i64 node_ = -1, known_ = 0, partners_[serial ? most_swaps : 1] = {};
};

// A thread for each draw. Without replacement, draw k is place k of a random order of the row.
template <class Rows> HIPLET_FN void draw(const hl_hop_args &a, Rows &&rows) {
    const hl_candidates &parents = a.parents;
    const VertexTable firsts = {a.firsts};
    for (i64 node : grid_range(a.children.known)) firsts.insert(a.nodes[node], u32(node));

    RandomOrder order;
    i64 parent = -1;
    for (i64 i : grid_range(whole_waves(a.children.count))) {
        const Lanes lanes = Lanes::all().where(i < a.children.count);
        if (i >= a.children.count) continue;
        const auto ends_after = [&](i64 one) { return first_draw_of(parents, one + 1) > i; };
        if (!serial || parent < 0) parent = first_where(i64(0), parents.count - 1, ends_after);
        while (serial && parent < parents.count - 1 && !ends_after(parent)) parent++;

        const hl_row row = parents.rows[parent];
        const i64 node = number_of(parents, parent), k = i - first_draw_of(parents, parent);
        const i64 arc = takes_all(a, row, parents.fanout) ? k
                        : a.replace
                            ? Intervals<Rows>(rows, row, a.weighted).draw(bits_for(a, node, k))
                        : a.weighted ? a.edges[i].arc
                                     : order(a, node, row.degree, k);
        rows.regroup(lanes);
        a.edges[i] = {serial ? 0 : rows.follow(row, arc), u32(node), row.first + arc};
        if (!serial) firsts.insert(a.edges[i].source, u32(a.children.known + i));
    }
    if (!serial) return;

    // A CPU overlaps cache misses only in a short loop with no atomics. It holds no hubs.
    for (i64 i : grid_range(a.children.count)) {
        a.edges[i].source = rows.follow({}, a.edges[i].arc);
        native::prefetch(a.firsts.slots + firsts.home(a.edges[i].source));
    }
    for (i64 i : grid_range(a.children.count))
        firsts.insert(a.edges[i].source, u32(a.children.known + i));
}

template <class Rows> HIPLET_FN void enlist_draws(const hl_hop_args &a, Rows &&rows) {
    u64 draws = 0;
    for (i64 i : grid_range(a.children.count)) {
        const u32 vertex = a.edges[i].source;
        draws +=
            enlist(a, rows, i, vertex, VertexTable{a.firsts}.find(vertex) == a.children.known + i);
    }
    grid_sum(&a.tally->edges, draws);
}

#define FOR_BOTH_READERS(step) \
    HL_KERNEL(step##_in_memory, hl_hop_args, HL_BLOCK, 1) { step(a, RowsInMemory{a.adjacency}); } \
    HL_KERNEL(step##_in_files, hl_hop_args, HL_BLOCK, 1) { step(a, RowsInFiles(a.adjacency)); }

FOR_BOTH_READERS(enlist_seeds)
FOR_BOTH_READERS(draw_in_turn)
FOR_BOTH_READERS(draw)
FOR_BOTH_READERS(enlist_draws)

HL_KERNEL(relabel, hl_hop_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.children.count)) {
        const u32 vertex = a.edges[i].source, first = VertexTable{a.firsts}.find(vertex);
        const i64 child = first - a.children.known;
        const i64 node = child < 0 ? first : number_of(a.children, child);
        if (child == i) a.nodes[node] = vertex;
        a.edges[i].source = u32(node);
    }
}

HL_KERNEL(write_subgraph, hl_subgraph_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.node_count)) a.nodes_out[i] = a.nodes[i];
    for (i64 i : grid_range(a.edge_count)) {
        const hl_edge edge = a.edges[i];
        a.edge_index[i] = edge.source;
        a.edge_index[a.edge_count + i] = edge.target;
        if (a.edge_ids) a.edge_ids[i] = edge.arc;
    }
}
