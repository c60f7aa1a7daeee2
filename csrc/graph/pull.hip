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

template <class T, class Weight> class Sweep {
  public:
    HIPLET_FN explicit Sweep(const hl_pull_args &a)
        : a(a), g(a.graph), from(iterate_at<T>(a.iterates)), to(iterate_at<T>(a.iterates, 1)),
          gather(g, a.pass, from),
          dangling_mass(a.surfer.damping * a.iterates.state->pull.dangling),
          total(a.iterates.state->total) {}

    HIPLET_FN void run() {
        gather.run([&](u32 piece) { sum_piece(piece); },
                   [&](u32 row, u32 last, int lanes) { sum_row(row, last, lanes); });
        if (!is_last_pass()) return;

        report(a.iterates, sums);
        if (!is_last_block(&a.iterates.state->pull.arrivals)) return;
        sums = {};
        for (u32 hub : block_range(g.class_starts[1])) update(hub, vertex(hub), sum_hub(hub));
        report(a.iterates, sums);
        if (threadIdx.x == 0) end_sweep(a.iterates);
    }

  private:
    const hl_pull_args &a;
    const hl_graph &g;
    const T *from;
    T *to;
    const Gather<T, Weight, double> gather;
    const double dangling_mass, total;
    hl_sweep_sums sums = {};

    HIPLET_FN bool is_last_pass() const { return a.pass.last_source == g.vertices; }

    // What an update needs, which is loaded before its gather rather than waited for after.
    struct Vertex {
        decltype(load_out_weight<Weight>(hl_graph(), 0)) out_weight;
        T share;
    };
    HIPLET_FN Vertex vertex(u32 v) const { return {load_out_weight<Weight>(g, v), from[v]}; }

    HIPLET_FN void sum_piece(u32 piece) {
        const double sum = gather.sum_piece(piece);
        if (lane() == 0)
            a.piece_sums[piece] = a.pass.first_source ? a.piece_sums[piece] + sum : sum;
    }

    HIPLET_FN double sum_hub(u32 hub) const {
        constexpr int batch = HL_EDGES_PER_LANE;
        const i64 first = first_piece(g, hub), last = first_piece(g, hub + 1);
        double sum = 0;
        for (i64 piece = first; piece < last; piece += batch) {
            HIPLET_UNROLL
            for (int k = 0; k < batch; k++)
                sum += load_fresh(&a.piece_sums[lesser(piece + k, last - 1)]) * (piece + k < last);
        }
        return sum;
    }

    HIPLET_FN void sum_row(u32 row, u32 last, int lanes) {
        const Vertex old = is_last_pass() ? vertex(lesser(row, last - 1)) : Vertex{};
        double sum = gather.sum_row(row, last, lanes);
        if (!gather.owns(row, last, lanes)) return;
        if (a.pass.first_source) sum += load_once(a.row_sums + row);
        if (is_last_pass())
            update(row, old, sum);
        else
            a.row_sums[row] = sum;
    }

    HIPLET_FN void update(u32 v, Vertex old, double arriving) {
        const double divisor = divisor_of(old.out_weight);
        const Teleport teleport = teleport_to(a.surfer, v, total);
        const T share = T(rank_from(a.surfer, arriving, dangling_mass, teleport) / divisor);
        count_update(sums, old.share, share, divisor, old.out_weight == 0);
        to[v] = share;
    }
};

template <class T, class Weight> HIPLET_FN void sweep(const hl_pull_args &a) {
    if (!a.iterates.state->pull.done) Sweep<T, Weight>(a).run();
}

template <class T> HIPLET_FN void write_ranks(const hl_pull_args &a) {
    for (i64 old : grid_range(a.graph.vertices))
        static_cast<T *>(a.ranks)[old] = newest_rank<T>(a.iterates, a.graph.new_of_old[old]);
}

#define PULL(bits, T) \
    HL_KERNEL(start##bits, hl_pull_args, HL_BLOCK, 1) { start<T>(a.iterates, a.surfer); } \
    HL_KERNEL(sweep##bits, hl_pull_args, tuned::pull_block_threads, 1) { \
        sweep<T, Unweighted>(a); \
    } \
    HL_KERNEL(sweep_narrow##bits, hl_pull_args, tuned::pull_block_threads, 1) { \
        sweep<T, float>(a); \
    } \
    HL_KERNEL(sweep_wide##bits, hl_pull_args, tuned::pull_block_threads, 1) { \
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
