// PageRank by residual push. A round takes every active residual, and only then passes them on:
// by scattering if they are few, and otherwise by gathering, which adds up the same integers.
#include "graph/gather.hpp"
#include "graph/push.hpp"

using namespace hiplet;

HIPLET_FN bool skips(const hl_push_args &a, bool dense) {
    return a.state->outcome || bool(a.worklist.state->dense) != dense;
}

HIPLET_FN bool is_active(const hl_push_args &a, u32 v) {
    return crosses(0, a.residuals[v], a.threshold, arcs_from(a.graph, v));
}

template <class Activations>
HIPLET_FN void deposit(const hl_push_args &a, Activations &activations, u32 v, u64 amount) {
    if (!amount) return;
    const u32 arcs = arcs_from(a.graph, v);
    if (crosses(atomicAdd(&a.residuals[v], amount), amount, a.threshold, arcs))
        activations.add(v, arcs);
}

// What one thread has taken from the residuals.
struct Taken {
    u64 absorbed = 0, dangling = 0, arcs = 0;

    // Returns the vertex's message.
    HIPLET_FN u64 take(const hl_push_args &a, u32 v) {
        const Split split(a.graph, v, a.residuals[v], a.damping);
        a.residuals[v] = split.remainder;
        a.masses[v] += split.kept;
        absorbed += split.kept;
        dangling += a.graph.out_degrees[v] ? 0 : split.message;
        arcs += arcs_from(a.graph, v);
        return split.message;
    }

    HIPLET_FN void report(const hl_push_args &a) const {
        grid_sum(&a.state->absorbed, absorbed);
        grid_sum(a.keeps_dangling ? &a.state->pool : &a.state->dropped, dangling);
        grid_sum(&a.state->arcs, arcs);
    }
};

// The masses found so far lie below the true ones, and at most `missing` is still to come. So
// normalising them is off by at most twice its share.
HIPLET_FN void judge_round(const hl_push_args &a, bool counts) {
    hl_push_state &state = *a.state;
    const u64 absorbed = load_fresh(&state.absorbed),
              settled = absorbed + load_fresh(&state.dropped), arcs = load_fresh(&state.arcs);
    const double missing = double(u64(HL_UNIT) - lesser(settled, u64(HL_UNIT)));
    const u32 before = state.worklist.size;
    begin_next_round(a.worklist);
    const u32 size = state.worklist.size;
    if (counts) state.sizes[state.rounds++ % HL_ROUNDS_AT_ONCE] = before;
    state.bound = absorbed ? 2 * missing / (double(absorbed) + missing) +
                                 4 * double(arcs) / double(absorbed) + a.rounding
                           : 2;
    state.outcome = state.bound <= a.tolerance               ? HL_CONVERGED
                    : !size || state.rounds == a.most_rounds ? HL_EXHAUSTED
                    : arcs > a.budget                        ? HL_OVER_BUDGET
                    : size < a.crossover && size <= before   ? HL_CROSSED_OVER
                                                             : HL_RUNNING;
    state.pool = 0;
}

template <class Activations>
HIPLET_FN void end_round(const hl_push_args &a, Activations &activations, double pool,
                         bool counts = true) {
    for (i64 v : grid_range(pool > 0 ? a.graph.vertices : 0))
        deposit(a, activations, u32(v),
                u64(a.spread ? pool * a.spread[v] : pool / double(a.graph.vertices)));
    activations.finish();
    if (is_last_block(&a.state->arrivals) && threadIdx.x == 0) judge_round(a, counts);
}

HL_KERNEL(seed, hl_push_args, HL_BLOCK, 1) {
    ListedActivations activations(a.worklist);
    end_round(a, activations, HL_UNIT, false);
}

HL_KERNEL(take, hl_push_args, HL_BLOCK, 1) {
    if (skips(a, false)) return;
    Taken taken;
    make_jobs(
        a.graph, a.worklist, [&](u32 v) { return is_active(a, v); },
        [&](u32 v) { return taken.take(a, v); });
    taken.report(a);
}

HL_KERNEL(scatter, hl_push_args, HL_BLOCK, 1) {
    if (skips(a, false)) return;
    ListedActivations activations(a.worklist);
    run_jobs(a.worklist, activations, [&](i64 arc, u64 message) {
        deposit(a, activations, a.graph.out.ends[arc], carried(a.graph, arc, message));
    });
    end_round(a, activations, double(a.state->pool));
}

HL_KERNEL(take_all, hl_push_args, HL_BLOCK, 1) {
    if (skips(a, true)) return;
    Taken taken;
    for (i64 v : grid_range(a.graph.vertices))
        a.messages[v] = is_active(a, u32(v)) ? taken.take(a, u32(v)) : 0;
    taken.report(a);
}

template <class Message, class Weight> HIPLET_FN void gather_messages(const hl_push_args &a) {
    if (skips(a, true)) return;
    const Gather<Message, Weight, u64> gather(a.graph, a.pass,
                                              reinterpret_cast<const Message *>(a.messages));
    CountedActivations activations = {a.worklist};
    gather.run(
        [&](u32 piece) {
            const u64 sum = gather.sum_piece(piece);
            if (lane() == 0) deposit(a, activations, a.graph.piece_rows[piece], sum);
        },
        [&](u32 row, u32 last, int lanes) {
            const u64 sum = gather.sum_row(row, last, lanes);
            if (gather.owns(row, last, lanes)) deposit(a, activations, row, sum);
        });
    if (a.pass.last_source < a.graph.vertices)
        activations.finish();
    else
        end_round(a, activations, double(a.state->pool));
}

HL_KERNEL(gather, hl_push_args, tuned::pull_block_threads, 1) {
    gather_messages<u64, Unweighted>(a);
}
HL_KERNEL(gather_narrow, hl_push_args, tuned::pull_block_threads, 1) {
    gather_messages<double, float>(a);
}
HL_KERNEL(gather_wide, hl_push_args, tuned::pull_block_threads, 1) {
    gather_messages<double, double>(a);
}

HL_KERNEL(normalize_masses, hl_push_args, HL_BLOCK, 1) {
    const double total = double(greater(a.state->absorbed, 1));
    for (i64 i : grid_range(a.graph.vertices)) {
        const double rank = double(a.masses[a.estimate ? i : a.graph.new_of_old[i]]) / total;
        if (a.estimate)
            a.estimate[i] = rank;
        else if (a.single)
            static_cast<float *>(a.ranks)[i] = float(rank);
        else
            static_cast<double *>(a.ranks)[i] = rank;
    }
}
