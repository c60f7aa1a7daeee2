// A worklist for any algorithm in rounds that activates a vertex at most once in each.
#ifndef HL_GRAPH_WORKLIST_HPP
#define HL_GRAPH_WORKLIST_HPP

#include "core/builtin.hpp"
#include "graph/worklist_args.h"

namespace hiplet {

// A sparse round's activations. A block gathers them, so that the list's counter sees one atomic
// for many. All its threads construct, drain and finish together.
class ListedActivations {
  public:
    HIPLET_FN explicit ListedActivations(const hl_worklist &list) : list(list) {
        __shared__ Queue shared;
        queue = &shared;
        if (threadIdx.x == 0) queue->size = 0;
        __syncthreads();
    }

    HIPLET_FN void add(u32 v, u32 its_arcs) {
        const u32 at = block_add(&queue->size, 1);
        (at < room ? queue->vertices[at] : list.vertices[atomicAdd(&list.state->next_size, 1u)]) =
            v;
        arcs += its_arcs;
    }

    HIPLET_FN void drain(u32 unless_under = room / 2) const {
        __syncthreads();
        const u32 size = lesser(queue->size, u32(room));
        __syncthreads();
        if (size < unless_under) return;
        if (threadIdx.x == 0)
            queue->base = atomicAdd(&list.state->next_size, size), queue->size = 0;
        __syncthreads();
        for (u32 i : block_range(size)) list.vertices[queue->base + i] = queue->vertices[i];
        __syncthreads();
    }

    HIPLET_FN void finish() const {
        drain(1);
        grid_sum(&list.state->next_arcs, arcs);
    }

  private:
    static constexpr u32 room = 2048;
    struct Queue {
        u32 size, base, vertices[room];
    };
    const hl_worklist &list;
    Queue *queue;
    u64 arcs = 0;
};

// A dense round's.
struct CountedActivations {
    const hl_worklist &list;
    u64 size = 0, arcs = 0;

    HIPLET_FN void add(u32, u32 its_arcs) { size++, arcs += its_arcs; }

    HIPLET_FN void finish() const {
        const u32 all = u32(block_reduce(size));
        if (threadIdx.x == 0) atomicAdd(&list.state->next_size, all);
        grid_sum(&list.state->next_arcs, arcs);
    }
};

// For one thread, once every block has finished its activations. Returns how many there were.
HIPLET_FN u32 begin_next_round(const hl_worklist &list) {
    hl_worklist_state &state = *list.state;
    const bool was_dense = state.dense;
    const u64 arcs = atomicExch(&state.next_arcs, 0ull);
    const u32 size = atomicExch(&state.next_size, 0u);
    state.listed = !was_dense;
    state.dense = arcs >= list.dense_arcs >> was_dense;
    state.jobs = 0;
    return state.size = size;
}

// Begins a sparse round: take(v) gives each active vertex's message, and its arcs are cut into
// jobs, so that a hub is shared among many blocks.
template <class IsActive, class Take>
HIPLET_FN void make_jobs(const hl_graph &g, const hl_worklist &list, IsActive is_active,
                         Take take) {
    const bool listed = list.state->listed;
    const Range<i64> own = grid_range(listed ? list.state->size : g.vertices);
    for (i64 i = own.first; i - lane() < own.last; i += own.step) {
        hl_arc_job all = {};
        if (i < own.last && (listed || is_active(u32(i)))) {
            const u32 v = listed ? list.vertices[i] : u32(i);
            all = {g.out.offsets[v], take(v), g.out_degrees[v]};
        }
        const u64 jobs = divide_up(u64(all.count), HL_JOB_ARCS), through = wave_scan(jobs);
        const u64 base =
            lane() == wave_size - 1 && through ? atomicAdd(&list.state->jobs, through) : 0;
        hl_arc_job *job = list.jobs + Lanes::all().shuffle(base, wave_size - 1) + through - jobs;
        for (i64 done = 0; done < all.count; done += HL_JOB_ARCS)
            *job++ = {all.first + done, all.message, u32(lesser(all.count - done, HL_JOB_ARCS))};
    }
}

// Shares the arcs of one job a thread evenly among the block: calls follow(arc, message).
// Returns how many the block had.
template <class Follow> HIPLET_FN i64 each_arc(hl_arc_job own, Follow follow) {
    if constexpr (serial) {
        for (u32 i = 0; i < own.count; i++) follow(own.first + i, own.message);
        return own.count;
    } else {
        __shared__ i64 ends[HL_BLOCK], firsts[HL_BLOCK];
        __shared__ u64 messages[HL_BLOCK];
        const Prefix<i64> prefix = block_scan(i64(own.count));
        ends[threadIdx.x] = prefix.before + own.count;
        firsts[threadIdx.x] = own.first - prefix.before;
        messages[threadIdx.x] = own.message;
        __syncthreads();
        for (i64 i : block_range(prefix.total)) {
            const int job = first_where(0, HL_BLOCK, [&](int j) { return ends[j] > i; });
            follow(firsts[job] + i, messages[job]);
        }
        __syncthreads();
        return prefix.total;
    }
}

// The rest of a sparse round, in a later kernel than make_jobs.
template <class Follow>
HIPLET_FN void run_jobs(const hl_worklist &list, const ListedActivations &activations,
                        Follow follow) {
    const Range<i64> own = grid_range(i64(list.state->jobs));
    for (i64 i = own.first; i - threadIdx.x < own.last; i += own.step) {
        each_arc(i < own.last ? list.jobs[i] : hl_arc_job{}, follow);
        activations.drain();
    }
}

} // namespace hiplet

#endif
