// Power iteration: gather, update, and decide whether to stop. A sweep is one kernel.
#include "graph/pull.hpp"

using namespace hiplet;

template <class T> struct Vertex {
    u32 degree;
    T share;
};

template <class T, bool Weighted> class Sweep {
  public:
    HIPLET_FN explicit Sweep(const hl_pull_args &a)
        : a(a), g(a.graph),
          from(static_cast<const T *>(a.state->sweeps % 2 ? a.shares[1] : a.shares[0])),
          to(static_cast<T *>(a.state->sweeps % 2 ? a.shares[0] : a.shares[1])),
          dangling_mass(a.surfer.damping * a.state->dangling) {}

    HIPLET_FN void run() {
        for (u32 v : block_range(a.hot)) dynamic_shared<T>()[v] = from[v];
        __shared__ u32 tasks_taken;
        if (threadIdx.x == 0) tasks_taken = 0;
        __syncthreads();

        // Tasks are dealt out to the blocks, the heaviest classes first, and a wave takes its
        // block's next as soon as it is free.
        const auto next_task = [&] {
            return Lanes::all().broadcast(lane() ? 0 : block_add(&tasks_taken, 1)) * gridDim.x +
                   blockIdx.x;
        };
        u32 task = next_task(), before = u32(g.pieces);
        for (; task < before; task = next_task()) sum_piece(task);
        for (int c = 1; c < HL_CLASSES; c++) {
            const int lanes = lesser(64 >> c, wave_size),
                      rows = serial ? serial_rows : wave_size / lanes;
            const u32 first = g.class_starts[c], last = g.class_starts[c + 1],
                      tasks = divide_up(last - first, rows);
            for (; task - before < tasks; task = next_task())
                for (int k = 0; k < (serial ? rows : 1); k++)
                    sum_row(first + (task - before) * rows + k + (lane() >> (__ffs(lanes) - 1)),
                            last, lanes);
            before += tasks;
        }
        if (a.last_source < g.vertices) return;

        report();
        if (!is_last_block(&a.state->arrivals)) return;
        for (u32 hub : block_range(g.class_starts[1])) {
            double sum = 0;
            const i64 first = first_piece(hub), last = first_piece(hub + 1);
            for (i64 piece = first; piece < last; piece += batch) {
                HIPLET_UNROLL
                for (int k = 0; k < batch; k++)
                    sum +=
                        load_fresh(&a.piece_sums[lesser(piece + k, last - 1)]) * (piece + k < last);
            }
            update(hub, vertex(hub), sum);
        }
        report();
        if (threadIdx.x == 0)
            end_sweep(
                a, {atomicExch(&a.state->change, 0ull), atomicExch(&a.state->next_dangling, 0ull)},
                *a.state);
    }

  private:
    static constexpr int serial_rows = 64; // keeps two cores' writes on different cache lines

    static constexpr int serial_ahead = 64;
    static constexpr int batch = HL_EDGES_PER_LANE;

    const hl_pull_args &a;
    const hl_graph &g;
    const T *from;
    T *to;
    const double dangling_mass;
    hl_sweep_sums sums = {};

    // What an update needs, which is loaded before its gather rather than waited for after.
    HIPLET_FN Vertex<T> vertex(u32 v) const { return {load_once(g.out_degrees + v), from[v]}; }
    HIPLET_FN i64 first_piece(u32 hub) const { return g.in.offsets[hub] / HL_PIECE_EDGES + hub; }

    // The sum over `count` arcs from `first`, shared among `lanes` lanes. Each issues all its
    // loads of sources, and then all its gathers, before it waits for any.
    template <int Batch = batch> HIPLET_FN double gather(i64 first, int count, int lanes) const {
        const u32 *sources = g.in.ends + first;
        const u32 range = a.last_source - a.first_source;
        double sum = 0;
        if constexpr (serial) {
            // Rows end unpredictably, and the core would not look past that on its own.
            const int ahead = first + count + serial_ahead <= g.arcs ? serial_ahead : 0;
            for (int i = 0; i < count; i++) {
                native::prefetch(from + sources[i + ahead]);
                sum +=
                    Weighted ? from[sources[i]] * g.in.probabilities[first + i] : from[sources[i]];
            }
            return sum;
        }

        for (int i = lane() & (lanes - 1); i < count; i += Batch * lanes) {
            u32 source[Batch];
            T share[Batch];
            HIPLET_UNROLL
            for (int k = 0; k < Batch; k++)
                source[k] = i + k * lanes < count ? load_once(sources + i + k * lanes) : ~0u;
            HIPLET_UNROLL
            for (int k = 0; k < Batch; k++) {
                share[k] = 0;
                if (source[k] < a.hot) share[k] = dynamic_shared<T>()[source[k]];
                if (source[k] >= a.hot && source[k] - a.first_source < range)
                    share[k] = __ldg(from + source[k]);
            }
            HIPLET_UNROLL
            for (int k = 0; k < Batch; k++)
                sum += Weighted && share[k]
                           ? share[k] * load_once(g.in.probabilities + first + i + k * lanes)
                           : share[k];
        }
        return wave_reduce(sum, Sum(), lanes);
    }

    HIPLET_FN void sum_piece(u32 piece) {
        const u32 hub = g.piece_rows[piece];
        const i64 first = g.in.offsets[hub] + (piece - first_piece(hub)) * HL_PIECE_EDGES;
        const double sum =
            gather(first, int(lesser(g.in.offsets[hub + 1] - first, HL_PIECE_EDGES)), wave_size);
        if (lane() == 0) a.piece_sums[piece] = a.first_source ? a.piece_sums[piece] + sum : sum;
    }

    HIPLET_FN void sum_row(u32 row, u32 last, int lanes) {
        const i64 first = load_once(g.in.offsets + lesser(row, last));
        const auto old = a.last_source < g.vertices ? Vertex<T>{} : vertex(lesser(row, last - 1));
        const int count = int(load_once(g.in.offsets + lesser(row + 1, last)) - first);

        // Roads and meshes are bound by instructions, many of them for slots that no row fills.
        const bool sparse = !serial && lanes == 1 && !Lanes::all().any(count > batch / 2);
        double sum = sparse ? gather<batch / 2>(first, count, 1) : gather(first, count, lanes);
        if (row >= last || lane() & (lanes - 1)) return;
        if (a.first_source) sum += load_once(a.row_sums + row);
        if (a.last_source < g.vertices)
            a.row_sums[row] = sum;
        else
            update(row, old, sum);
    }

    HIPLET_FN void update(u32 v, Vertex<T> old, double arriving) {
        const double divisor = Weighted ? 1 : greater(old.degree, 1);
        const T share =
            T(rank_from(a.surfer, arriving, dangling_mass, teleport_to(a.surfer, v)) / divisor);
        count_update(sums, old.share, share, divisor, !old.degree);
        to[v] = share;
    }

    HIPLET_FN void report() {
        grid_sum(&a.state->change, sums.change);
        grid_sum(&a.state->next_dangling, sums.dangling);
        sums = {};
    }
};

template <class T> HIPLET_FN void start(const hl_pull_args &a) {
    hl_sweep_sums sums = {};
    for (i64 v : grid_range(a.graph.vertices))
        static_cast<T *>(a.shares[0])[v] = first_share<T>(a, v, sums);
    grid_sum(&a.state->next_dangling, sums.dangling);
    if (is_last_block(&a.state->arrivals) && threadIdx.x == 0)
        a.state->dangling = double(atomicExch(&a.state->next_dangling, 0ull)) / HL_UNIT;
}

template <class T> HIPLET_FN void write_ranks(const hl_pull_args &a) {
    const T *shares = static_cast<const T *>(a.state->sweeps % 2 ? a.shares[1] : a.shares[0]);
    for (i64 old : grid_range(a.graph.vertices)) {
        const u32 v = a.graph.new_of_old[old];
        static_cast<T *>(a.ranks)[old] = T(shares[v] * divisor_of(a.graph, v));
    }
}

#define PULL(bits, T) \
    HL_KERNEL(start##bits, hl_pull_args, HL_BLOCK, 1) { start<T>(a); } \
    HL_KERNEL(sweep##bits, hl_pull_args, tuned::pull_block_threads, 1) { \
        if (!a.state->done) Sweep<T, false>(a).run(); \
    } \
    HL_KERNEL(weighted_sweep##bits, hl_pull_args, tuned::pull_block_threads, 1) { \
        if (!a.state->done) Sweep<T, true>(a).run(); \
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
