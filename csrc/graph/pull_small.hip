// All the sweeps of a small graph in one block, because launches would cost more than they do.
// The shares stay in shared memory, a thread sums a row, and one barrier parts two sweeps.
#include "graph/graph.hpp"
#include "graph/pull_args.h"
#include "graph/sweep.hpp"

using namespace hiplet;

// A thread keeps `slots` rows in registers, each with up to `room` arcs.
constexpr int slots = 2;
template <bool Weighted> constexpr u32 room = tuned::pull_small_row_arcs / (Weighted ? 2 : 1);
constexpr u32 group = 4;

// Its share is zero. Sources are padded with it, so that one test serves a group of them.
constexpr u32 padding = HL_SMALL_VERTICES;

// A sum over the block. NVIDIA's shared memory adds 64 bits only in a retry loop, so the sum is
// kept in limbs, which have room for every wave's part without a carry.
struct alignas(16) Total {
    static constexpr int bits = 22;
    u32 limbs[3];

    HIPLET_FN void add(u64 own) {
        const u64 part = wave_reduce(own);
        for (int i = lane(); i < 3; i += wave_size)
            atomicAdd(limbs + i, u32(part >> i * bits) % (1 << bits));
    }
    HIPLET_FN u64 value() const {
        return limbs[0] + (u64(limbs[1]) << bits) + (u64(limbs[2]) << 2 * bits);
    }
};

struct Totals {
    Total change, dangling;

    HIPLET_FN void add(hl_sweep_sums own) {
        change.add(own.change);
        if (Lanes::all().any(own.dangling)) dangling.add(own.dangling);
    }
};

// What every sweep needs of one vertex.
template <bool Weighted, u32 Room> class Row {
  public:
    HIPLET_FN void load(const hl_small_args &a, u32 v) {
        const hl_graph &g = a.graph;
        first = u32(g.in.row_offsets[v]), last = u32(g.in.row_offsets[v + 1]);
        kept = lesser(last - first, Room);
        HIPLET_UNROLL
        for (u32 i = 0; i != Room; i++) {
            sources[i] = i < kept ? g.in.words[first + i] >> g.in.shift : padding;
            weights[i] = Weighted && i < kept ? weight_of(g, g.in.weights, first + i) : 0;
        }
        dangles = !g.out_degrees[v];
        divisor = divisor_of(out_weight(g, v)), reciprocal = 1 / divisor;
        teleport = teleport_to(a.surfer, v, 1);
    }

    template <class T>
    HIPLET_FN T next_share(const hl_small_args &a, const T *shares, u32 v, double dangling_mass,
                           hl_sweep_sums &sums) const {
        const T share =
            T(rank_from(a.surfer, gather(a.graph, shares), dangling_mass, teleport) * reciprocal);
        count_update(sums, shares[v], share, divisor, dangles);
        return share;
    }

  private:
    u32 first, last, kept, sources[Room ? Room : 1];
    bool dangles;
    double divisor, reciprocal, weights[Room ? Room : 1];
    Teleport teleport;

    template <class T> HIPLET_FN double gather(const hl_graph &g, const T *shares) const {
        double sum = 0;
        HIPLET_UNROLL
        for (u32 i = 0; i != Room; i += group) {
            if (i >= kept) break;
            HIPLET_UNROLL
            for (u32 k = i; k < i + group; k++)
                sum += shares[sources[k]] * (Weighted ? weights[k] : 1);
        }
        const auto term = [&](u32 i) {
            return shares[g.in.words[i] >> g.in.shift] *
                   (Weighted ? weight_of(g, g.in.weights, i) : 1);
        };
        u32 i = first + kept;
        // Weights leave no registers for a group of loads.
        HIPLET_ROLLED
        for (; !Weighted && i + group <= last; i += group) {
            HIPLET_UNROLL
            for (u32 k = 0; k != group; k++) sum += term(i + k);
        }
        HIPLET_ROLLED
        for (; i < last; i++) sum += term(i);
        return sum;
    }
};

template <class T, bool Weighted> HIPLET_FN void solve(const hl_small_args &a) {
    constexpr int threads = threads_of(HL_SMALL_BLOCK);
    HL_SHARED T shares[2][HL_SMALL_VERTICES + 1];
    HL_SHARED Totals totals[3]; // each is added to, read and cleared, in turn
    const hl_graph &g = a.graph;
    const u32 n = u32(g.vertices), resident = lesser(n, u32(slots * threads));
    Row<Weighted, room<Weighted>> rows[slots];
    each_slot<slots, threads>(resident, [&](int slot, u32 v) { rows[slot].load(a, v); });

    hl_sweep_sums start = {};
    HIPLET_ROLLED
    for (u32 v : block_range(n))
        shares[0][v] = first_share<T>(a.surfer, v, out_weight(g, v), start);
    if (threadIdx.x == 0) shares[0][padding] = shares[1][padding] = 0, totals[0] = totals[1] = {};
    __syncthreads();
    totals[0].add(start);
    __syncthreads();

    hl_pull_state state = {0, 0, double(totals[0].dangling.value()) / HL_UNIT};
    for (u32 turn = 1, next = 2; !state.done; turn = next, next = next == 2 ? 0 : next + 1) {
        const T *from = shares[state.sweeps & 1];
        T *to = shares[~state.sweeps & 1];
        const double dangling_mass = a.surfer.damping * state.dangling;
        hl_sweep_sums sums = {};
        each_slot<slots, threads>(resident, [&](int slot, u32 v) {
            to[v] = rows[slot].next_share(a, from, v, dangling_mass, sums);
        });
        HIPLET_ROLLED
        for (u32 v = resident + threadIdx.x; v < n; v += threads) {
            Row<Weighted, 0> row;
            row.load(a, v);
            to[v] = row.next_share(a, from, v, dangling_mass, sums);
        }
        totals[turn].add(sums);
        if (threadIdx.x == 0) totals[next] = {};
        __syncthreads();
        end_sweep(a.stopping, {totals[turn].change.value(), totals[turn].dangling.value()}, 1,
                  state);
    }

    HIPLET_ROLLED
    for (u32 v : block_range(n))
        static_cast<T *>(a.ranks)[g.old_of_new[v]] =
            T(shares[state.sweeps & 1][v] * divisor_of(out_weight(g, v)));
    if (threadIdx.x == 0) *a.state = state;
}

HL_KERNEL(solve32, hl_small_args, HL_SMALL_BLOCK, 1) { solve<float, false>(a); }
HL_KERNEL(solve64, hl_small_args, HL_SMALL_BLOCK, 1) { solve<double, false>(a); }
HL_KERNEL(weighted_solve32, hl_small_args, HL_SMALL_BLOCK, 1) { solve<float, true>(a); }
HL_KERNEL(weighted_solve64, hl_small_args, HL_SMALL_BLOCK, 1) { solve<double, true>(a); }
