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

HIPLET_FN void deposit(const hl_push_args &a, ListedActivations &activations, u32 v, u64 amount) {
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
    const i64 rounds = state.rounds + counts;
    const u32 before = state.worklist.size, size = begin_next_round(a.worklist);
    if (counts) state.sizes[(rounds - 1) % HL_ROUNDS_AT_ONCE] = before;
    state.rounds = rounds;
    state.bound = absorbed ? 2 * missing / (double(absorbed) + missing) +
                                 4 * double(arcs) / double(absorbed) + a.rounding
                           : 2;
    state.outcome = state.bound <= a.tolerance             ? HL_CONVERGED
                    : !size || rounds == a.most_rounds     ? HL_EXHAUSTED
                    : arcs > a.budget                      ? HL_OVER_BUDGET
                    : size < a.crossover && size <= before ? HL_CROSSED_OVER
                                                           : HL_RUNNING;
    state.pool = 0;
}

HIPLET_FN u64 part_of(const hl_push_args &a, double pool, i64 v) {
    return u64(a.spread ? pool * a.spread[v] : pool / double(a.graph.vertices));
}

HIPLET_FN void spread(const hl_push_args &a, ListedActivations &activations, double pool) {
    for (i64 v : grid_range(pool > 0 ? a.graph.vertices : 0))
        deposit(a, activations, u32(v), part_of(a, pool, v));
}

template <class Activations>
HIPLET_FN void end_round(const hl_push_args &a, const Activations &activations,
                         bool counts = true) {
    activations.finish();
    if (is_last_block(&a.state->arrivals) && threadIdx.x == 0) judge_round(a, counts);
}

HL_KERNEL(seed, hl_push_args, HL_BLOCK, 1) {
    native::follow_previous_launch();
    ListedActivations activations(a.worklist);
    spread(a, activations, HL_UNIT);
    end_round(a, activations, false);
}

HL_KERNEL(take, hl_push_args, HL_BLOCK, 1) {
    native::follow_previous_launch();
    if (skips(a, false)) return;
    Taken taken;
    make_jobs(
        a.graph, a.worklist, [&](u32 v) { return is_active(a, v); },
        [&](u32 v) { return taken.take(a, v); });
    taken.report(a);
}

HL_KERNEL(scatter, hl_push_args, HL_BLOCK, 1) {
    native::follow_previous_launch();
    if (skips(a, false)) return;
    ListedActivations activations(a.worklist);
    run_jobs(a.worklist, activations, [&](i64 arc, u64 message) {
        deposit(a, activations, a.graph.out.ends[arc], carried(a.graph, arc, message));
    });
    spread(a, activations, double(a.state->pool));
    end_round(a, activations);
}

HL_KERNEL(take_all, hl_push_args, HL_BLOCK, 1) {
    native::follow_previous_launch();
    if (skips(a, true)) return;
    Taken taken;
    for (i64 v : grid_range(a.graph.vertices))
        a.messages[v] = is_active(a, u32(v)) ? taken.take(a, u32(v)) : 0;
    taken.report(a);
}

// The flow of a Gather. An amount's fraction is the low half of a mass.
template <class Message, class W> struct DenseRound {
    using Value = Message;
    using Weight = W;
    static constexpr bool has_fraction = true;

    const hl_push_args &a;
    const Message *values = reinterpret_cast<const Message *>(a.messages);
    const double pool = double(a.state->pool);
    CountedActivations activations = {a.worklist};

    HIPLET_FN Amount carried(Message message, Weight weight) const {
        u64 mass;
        if constexpr (is_weighted<Weight>)
            mass = u64(message * weight);
        else
            mass = message;
        return {mass >> 32, u32(mass)};
    }

    struct Vertex {
        u64 residual;
        u32 arcs;
    };
    HIPLET_FN Vertex load(u32 v) const { return {a.residuals[v], arcs_from(a.graph, v)}; }

    HIPLET_FN void finish(u32 v, Vertex old, Amount sum) {
        const u64 amount = (sum.whole << 32 | sum.fraction) + (pool > 0 ? part_of(a, pool, v) : 0);
        if (!amount) return;
        a.residuals[v] = old.residual + amount;
        if (crosses(old.residual, amount, a.threshold, old.arcs)) activations.add(v, old.arcs);
    }
};

template <class Message, class Weight> HIPLET_FN void gather_messages(const hl_push_args &a) {
    native::follow_previous_launch();
    if (skips(a, true)) return;
    DenseRound<Message, Weight> flow = {a};
    Gather<DenseRound<Message, Weight>>(a.graph, a.scratch, flow).run();
    end_round(a, flow.activations);
}

HL_KERNEL(gather, hl_push_args, tuned::gather_tall_threads, 1) {
    gather_messages<u64, Unweighted>(a);
}
HL_KERNEL(gather_narrow, hl_push_args, tuned::gather_tall_threads, 1) {
    gather_messages<double, float>(a);
}
HL_KERNEL(gather_wide, hl_push_args, tuned::gather_tall_threads, 1) {
    gather_messages<double, double>(a);
}

HL_KERNEL(normalize_masses, hl_push_args, HL_BLOCK, 1) {
    const double total = double(greater(a.state->absorbed, 1));
    for (i64 i : grid_range(a.graph.vertices)) {
        const u64 mass = a.masses[a.estimate ? i : a.graph.new_of_old[i]];
        const double rank = mass ? double(mass) / total : 0; // dividing zero takes the slow path
        if (a.estimate)
            a.estimate[i] = rank;
        else if (a.single)
            static_cast<float *>(a.ranks)[i] = float(rank);
        else
            static_cast<double *>(a.ranks)[i] = rank;
    }
}
