// Power iteration: gather, update, and decide whether to stop. A sweep is one kernel.
#include "graph/gather.hpp"
#include "graph/iterates.hpp"
#include "graph/pull_args.h"

using namespace hiplet;

template <class Weight> HIPLET_FN auto load_out_weight(const hl_graph &g, u32 v) {
    if constexpr (is_weighted<Weight>)
        return load_once(g.out_weights + v);
    else
        return load_once(g.out_degrees + v);
}

HIPLET_FN float nearest(float x) { return rintf(x); }
HIPLET_FN double nearest(double x) { return rint(x); }

// The flow of a Gather. Its amounts are ranks times `a.scale`.
template <class T, class W> struct Sweep {
    using Value = T;
    using Weight = W;
    static constexpr bool has_fraction = sizeof(T) == 8;

    const hl_pull_args &a;
    const T *values = iterate_at<T>(a.iterates);
    T *next = iterate_at<T>(a.iterates, 1);
    const double dangling_mass = a.surfer.damping * a.iterates.state->pull.dangling,
                 total = a.iterates.state->total;
    hl_sweep_sums sums = {};
    u64 to_lump = 0;

    HIPLET_FN Amount carried(T share, Weight weight) const {
        if constexpr (is_weighted<Weight>)
            return amount_of(double(share) * weight * a.scale);
        else
            return amount_of(share * T(a.scale));
    }

    template <class Real> HIPLET_FN static Amount amount_of(Real scaled) {
        if constexpr (has_fraction) {
            const i64 whole = i64(scaled);
            return {u64(whole), u32((scaled - double(whole)) * 0x1p32)};
        } else {
            return {u64(i64(nearest(scaled))), 0};
        }
    }

    struct Vertex {
        decltype(load_out_weight<Weight>(hl_graph(), 0)) out_weight;
        T share;
    };
    // A lumped sink has no share of its own, and its change is not used.
    HIPLET_FN Vertex load(u32 v) const {
        return {load_out_weight<Weight>(a.graph, v),
                __ldg(values + lesser(v, u32(a.iterates.vertices - 1)))};
    }

    HIPLET_FN void finish(u32 v, Vertex old, Amount sum) {
        const double arriving = (double(i64(sum.whole)) + sum.fraction * 0x1p-32) * a.unit,
                     divisor = divisor_of(old.out_weight);
        const Teleport teleport = teleport_to(a.surfer, v, total);
        const double rank = rank_from(a.surfer, arriving, dangling_mass, teleport);
        const T share = T(rank / divisor);
        count_update(sums, old.share, share, divisor, old.out_weight == 0);
        if (a.iterates.lumped) to_lump += to_fixed(a.surfer.damping * old.share * divisor - rank);
        next[v] = share;
    }

    // The lump gets all that is passed on or restarts, less what the other vertices got.
    HIPLET_FN void update_lump(hl_sweep_sums &all) const {
        const i64 lump = lump_of(a.iterates);
        const double d = a.surfer.damping;
        next[lump] = lump_share<T>(a.iterates, d * values[lump] + (1 - d) * total);
        count_update(all, values[lump], next[lump], 1, true);
    }
};

template <class T, class Weight> HIPLET_FN void sweep(const hl_pull_args &a) {
    native::follow_previous_launch();
    const hl_iterates &ring = a.iterates;
    if (ring.state->pull.done && !a.unlumps) return;
    Sweep<T, Weight> flow = {a};
    Gather<Sweep<T, Weight>>(a.graph, a.scratch, flow).run();
    report(ring, flow.sums);
    if (a.unlumps) return;
    if (ring.lumped) grid_sum(&ring.state->to_lump, flow.to_lump);
    if (!is_last_thread(ring)) return;
    hl_sweep_sums all = collect(ring);
    if (ring.lumped) flow.update_lump(all);
    end_sweep(ring, all);
}

// The lump is shared out in proportion to the sinks' own sweep. The ranks then differ from a whole
// sweep's result by no more than that sweep's change, which keeps them within the bound.
template <class T> HIPLET_FN void write_ranks(const hl_pull_args &a) {
    const hl_iterates &ring = a.iterates;
    const T *swept = iterate_at<T>(ring, 1);
    // Each sink's term in the sum has lost less than a unit.
    const double all_swept = from_fixed(ring.state->pull.next_dangling + ring.lumped + 1),
                 scale = iterate_at<T>(ring)[ring.vertices - 1] / (all_swept * ring.state->total);
    for (i64 old : grid_range(a.graph.vertices)) {
        const u32 v = a.graph.new_of_old[old];
        static_cast<T *>(a.ranks)[old] =
            v < lump_of(ring) ? newest_rank<T>(ring, v) : T(swept[v] * scale);
    }
}

#define PULL(bits, T) \
    HL_KERNEL(start##bits, hl_pull_args, HL_BLOCK, 1) { \
        native::follow_previous_launch(); \
        start<T>(a.iterates, a.surfer); \
    } \
    HL_KERNEL(sweep##bits, hl_pull_args, tuned::gather_tall_threads, 1) { \
        sweep<T, Unweighted>(a); \
    } \
    HL_KERNEL(sweep_narrow##bits, hl_pull_args, tuned::gather_tall_threads, 1) { \
        sweep<T, float>(a); \
    } \
    HL_KERNEL(sweep_wide##bits, hl_pull_args, tuned::gather_tall_threads, 1) { \
        sweep<T, double>(a); \
    } \
    HL_KERNEL(write_ranks##bits, hl_pull_args, HL_BLOCK, 1) { write_ranks<T>(a); }

PULL(32, float)
PULL(64, double)

// A warm start is in the kernels' order of vertices, and ranks are in the user's.
HL_KERNEL(widen_ranks, hl_precision_args, HL_BLOCK, 1) {
    for (i64 old : grid_range(a.graph.vertices)) a.wide[a.graph.new_of_old[old]] = a.narrow[old];
}

HL_KERNEL(narrow_ranks, hl_precision_args, HL_BLOCK, 1) {
    for (i64 old : grid_range(a.graph.vertices)) a.narrow[old] = float(a.wide[old]);
}
