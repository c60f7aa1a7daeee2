// For every vertex, the sum over its arcs in of the source's value times the arc's weight.
#ifndef HL_GRAPH_GATHER_HPP
#define HL_GRAPH_GATHER_HPP

#include "core/builtin.hpp"
#include "graph/gather_args.h"

namespace hiplet {

struct Unweighted {};

template <class Weight> constexpr bool is_weighted = sizeof(Weight) >= 4;

HIPLET_FN i64 first_piece(const hl_graph &g, u32 hub) {
    return g.in.offsets[hub] / HL_PIECE_EDGES + hub;
}

// Each term is converted to `Total` before it is added.
template <class Value, class Weight, class Total> class Gather {
  public:
    HIPLET_FN Gather(const hl_graph &g, const hl_gather_pass &pass, const Value *values)
        : g(g), pass(pass), values(values) {}

    // Calls on_piece(piece) for each piece of a hub, and on_row(row, last, lanes) for the other
    // rows, with whole waves. Each run of `lanes` lanes has a row, which may be `last` or beyond.
    template <class OnPiece, class OnRow> HIPLET_FN void run(OnPiece on_piece, OnRow on_row) const {
        for (u32 v : block_range(pass.hot)) dynamic_shared<Value>()[v] = values[v];
        __shared__ u32 tasks_taken;
        if (threadIdx.x == 0) tasks_taken = 0;
        __syncthreads();

        // Tasks are dealt out to the blocks, the heaviest classes first, and a wave takes its
        // block's next as soon as it is free.
        const auto next_task = [&] {
            const u32 turn = Lanes::all().broadcast(lane() ? 0 : block_add(&tasks_taken, 1));
            const u32 shift = turn < pass.single_tasks ? 0 : pass.run_shift,
                      in_run = (turn - pass.single_tasks) & ((1u << shift) - 1);
            return (turn - in_run) * gridDim.x + (blockIdx.x << shift) + in_run;
        };
        u32 task = next_task(), before = u32(g.pieces);
        for (; task < before; task = next_task()) on_piece(task);
        for (int c = 1; c < HL_CLASSES; c++) {
            const int lanes = lesser(64 >> c, wave_size),
                      rows = serial ? serial_rows : wave_size / lanes;
            const u32 first = g.class_starts[c], last = g.class_starts[c + 1],
                      tasks = divide_up(last - first, rows);
            for (; task - before < tasks; task = next_task())
                for (int k = 0; k < (serial ? rows : 1); k++)
                    on_row(first + (task - before) * rows + k + (lane() >> (__ffs(lanes) - 1)),
                           last, lanes);
            before += tasks;
        }
    }

    HIPLET_FN Total sum_piece(u32 piece) const {
        const u32 hub = g.piece_rows[piece];
        const i64 first = g.in.offsets[hub] + (piece - first_piece(g, hub)) * HL_PIECE_EDGES;
        return sum(first, int(lesser(g.in.offsets[hub + 1] - first, HL_PIECE_EDGES)), wave_size);
    }

    HIPLET_FN Total sum_row(u32 row, u32 last, int lanes) const {
        const i64 first = load_once(g.in.offsets + lesser(row, last));
        const int count = int(load_once(g.in.offsets + lesser(row + 1, last)) - first);

        // Roads and meshes are bound by instructions, many of them for slots that no row fills.
        const bool sparse = !serial && lanes == 1 && !Lanes::all().any(count > batch / 2);
        return sparse ? sum<batch / 2>(first, count, 1) : sum(first, count, lanes);
    }

    // Whether this is the one lane that should use a row's sum.
    HIPLET_FN static bool owns(u32 row, u32 last, int lanes) {
        return row < last && !(lane() & (lanes - 1));
    }

  private:
    static constexpr int serial_rows = 64; // keeps two cores' writes on different cache lines
    static constexpr int serial_ahead = 64;
    static constexpr int batch = HL_EDGES_PER_LANE;

    const hl_graph &g;
    const hl_gather_pass &pass;
    const Value *values;

    HIPLET_FN Total term(Value value, i64 arc) const {
        if constexpr (is_weighted<Weight>)
            return Total(double(value) *
                         load_once(static_cast<const Weight *>(g.in.weights) + arc));
        else
            return value;
    }

    // The sum over `count` arcs from `first`, shared among `lanes` lanes. Each issues all its
    // loads of sources, and then all its gathers, before it waits for any.
    template <int Batch = batch> HIPLET_FN Total sum(i64 first, int count, int lanes) const {
        const u32 *sources = g.in.ends + first;
        const u32 range = pass.last_source - pass.first_source;
        Total total = 0;
        if constexpr (serial) {
            // Rows end unpredictably, and the core would not look past that on its own.
            const int ahead = first + count + serial_ahead <= g.arcs ? serial_ahead : 0;
            for (int i = 0; i < count; i++) {
                native::prefetch(values + sources[i + ahead]);
                total += term(values[sources[i]], first + i);
            }
            return total;
        }

        for (int i = lane() & (lanes - 1); i < count; i += Batch * lanes) {
            u32 source[Batch];
            Value value[Batch];
            HIPLET_UNROLL
            for (int k = 0; k < Batch; k++)
                source[k] = i + k * lanes < count ? load_once(sources + i + k * lanes) : ~0u;
            HIPLET_UNROLL
            for (int k = 0; k < Batch; k++) {
                value[k] = 0;
                if (source[k] < pass.hot) value[k] = dynamic_shared<Value>()[source[k]];
                if (source[k] >= pass.hot && source[k] - pass.first_source < range)
                    value[k] = __ldg(values + source[k]);
            }
            HIPLET_UNROLL
            for (int k = 0; k < Batch; k++)
                total +=
                    is_weighted<Weight> && !value[k] ? 0 : term(value[k], first + i + k * lanes);
        }
        return wave_reduce(total, Sum(), lanes);
    }
};

} // namespace hiplet

#endif
