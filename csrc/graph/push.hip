// PageRank by residual push. A round takes every active residual, and only then scatters them.
#include "graph/push.hpp"

using namespace hiplet;

// Gathers a block's newly active vertices, so that the worklist's counter sees one atomic for many.
class Activations {
  public:
    HIPLET_FN explicit Activations(const hl_push_args &a) : a(a) {
        __shared__ Queue shared;
        queue = &shared;
        if (threadIdx.x == 0) queue->size = 0;
        __syncthreads();
    }

    HIPLET_FN void deposit(u32 v, u64 amount) const {
        if (!amount || !crosses(atomicAdd(&a.residuals[v], amount), amount, a.threshold,
                                arcs_from(a.graph, v)))
            return;
        const u32 at = block_add(&queue->size, 1);
        (at < room ? queue->vertices[at] : a.worklist[atomicAdd(&a.state->next_size, 1u)]) = v;
    }

    HIPLET_FN void flush(u32 unless_under = 1) const {
        __syncthreads();
        const u32 size = lesser(queue->size, u32(room));
        __syncthreads();
        if (size < unless_under) return;
        if (threadIdx.x == 0) queue->base = atomicAdd(&a.state->next_size, size), queue->size = 0;
        __syncthreads();
        for (u32 i : block_range(size)) a.worklist[queue->base + i] = queue->vertices[i];
        __syncthreads();
    }

    static constexpr u32 room = 2048;

  private:
    struct Queue {
        u32 size, base, vertices[room];
    };
    const hl_push_args &a;
    Queue *queue;
};

// The masses found so far lie below the true ones, and at most `missing` is still to come. So
// normalising them is off by at most twice its share.
HIPLET_FN void end_round(const hl_push_args &a, bool counts) {
    if (!is_last_block(&a.state->arrivals) || threadIdx.x != 0) return;
    hl_push_state &state = *a.state;
    const u64 absorbed = load_fresh(&state.absorbed),
              settled = absorbed + load_fresh(&state.dropped), arcs = load_fresh(&state.arcs);
    const double missing = double(u64(HL_UNIT) - lesser(settled, u64(HL_UNIT)));
    const u32 size = load_fresh(&state.next_size);
    if (counts) state.sizes[state.rounds++ % HL_ROUNDS_AT_ONCE] = state.size;
    state.bound = absorbed ? 2 * missing / (double(absorbed) + missing) +
                                 4 * double(arcs) / double(absorbed) + a.rounding
                           : 2;
    state.outcome = state.bound <= a.tolerance                 ? HL_CONVERGED
                    : !size || state.rounds == a.most_rounds   ? HL_EXHAUSTED
                    : arcs > a.budget                          ? HL_OVER_BUDGET
                    : size < a.crossover && size <= state.size ? HL_CROSSED_OVER
                                                               : HL_RUNNING;
    state.size = size;
    state.next_size = 0;
    state.jobs = state.pool = 0;
}

HIPLET_FN void spread_pool(const hl_push_args &a, const Activations &activations, double pool) {
    for (i64 v : grid_range(a.graph.vertices))
        activations.deposit(u32(v),
                            u64(a.spread ? pool * a.spread[v] : pool / double(a.graph.vertices)));
}

HL_KERNEL(seed, hl_push_args, HL_BLOCK, 1) {
    const Activations activations(a);
    spread_pool(a, activations, HL_UNIT);
    activations.flush();
    end_round(a, false);
}

// Cuts each vertex's arcs into jobs, so that a hub is shared among many blocks.
HL_KERNEL(take, hl_push_args, HL_BLOCK, 1) {
    if (a.state->outcome) return;
    u64 absorbed = 0, dangling = 0, arcs = 0;
    const Range<i64> own = grid_range(a.state->size);
    for (i64 i = own.first; i - lane() < own.last; i += own.step) {
        hl_push_job all = {};
        if (i < own.last) {
            const u32 v = a.worklist[i];
            const Split split(a.graph, v, a.residuals[v], a.damping);
            all = {a.graph.out.offsets[v], split.amount, a.graph.out_degrees[v]};
            a.residuals[v] = split.remainder;
            a.masses[v] += split.kept;
            absorbed += split.kept;
            dangling += all.count ? 0 : split.amount;
            arcs += arcs_from(a.graph, v);
        }
        const u64 chunks = divide_up(u64(all.count), HL_PUSH_CHUNK), through = wave_scan(chunks);
        const u64 base = lane() == wave_size - 1 ? atomicAdd(&a.state->jobs, through) : 0;
        hl_push_job *job = a.jobs + Lanes::all().shuffle(base, wave_size - 1) + through - chunks;
        for (i64 done = 0; done < all.count; done += HL_PUSH_CHUNK)
            *job++ = {all.first + done, all.amount, u32(lesser(all.count - done, HL_PUSH_CHUNK))};
    }
    grid_sum(&a.state->absorbed, absorbed);
    grid_sum(a.keeps_dangling ? &a.state->pool : &a.state->dropped, dangling);
    grid_sum(&a.state->arcs, arcs);
}

HL_KERNEL(scatter, hl_push_args, HL_BLOCK, 1) {
    if (a.state->outcome) return;
    const Activations activations(a);
    const Range<i64> own = grid_range(i64(a.state->jobs));
    for (i64 i = own.first; i - threadIdx.x < own.last; i += own.step) {
        each_arc(a.graph, i < own.last ? a.jobs[i] : hl_push_job{},
                 [&](u32 v, u64 amount) { activations.deposit(v, amount); });
        activations.flush(Activations::room / 2);
    }
    if (a.state->pool) spread_pool(a, activations, double(a.state->pool));
    activations.flush();
    end_round(a, true);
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
