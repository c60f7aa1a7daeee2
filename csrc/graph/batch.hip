// Personalised PageRank for many sources: a block pushes from one source at a time, in arrays of
// its own, and clears only what it touched.
#include "graph/push.hpp"

using namespace hiplet;

class LocalPush {
  public:
    struct Sizes {
        u32 worklist, touched, pushed, source;
    };

    HIPLET_FN LocalPush(const hl_batch_args &a, Sizes &sizes) : a(a), g(a.graph), sizes(sizes) {
        const i64 n = g.vertices, base = blockIdx.x * n;
        residuals = a.residuals + base, masses = a.masses + base, amounts = a.amounts + base;
        current = a.lists + 4 * base, coming = current + n, touched = coming + n,
        pushed = touched + n;
    }

    HIPLET_FN void spread_from(u32 source) {
        if (threadIdx.x == 0) {
            deposit(source, u64(HL_UNIT));
            coming[0] = source, sizes.worklist = 1; // even a hub that is below its threshold
        }
        for (;;) {
            __syncthreads();
            const u32 size = sizes.worklist;
            u32 *const swapped = current;
            current = coming, coming = swapped;
            __syncthreads();
            if (!size) return;
            if (threadIdx.x == 0) sizes.worklist = 0;
            for (u32 i : block_range(size)) amounts[i] = take(current[i]);
            __syncthreads();
            for (u32 i = threadIdx.x; i - threadIdx.x < size; i += blockDim.x) {
                hl_push_job job = {};
                if (i < size)
                    job = {g.out.offsets[current[i]], amounts[i], g.out_degrees[current[i]]};
                if (i < size && !job.count) deposit(source, job.amount);
                each_arc(g, job, [&](u32 v, u64 amount) { deposit(v, amount); });
            }
        }
    }

    // Each place goes to the best vertex that is worse than the last.
    HIPLET_FN void write_best(i64 *best, double *scores) const {
        Entry last = {~0ull, 0};
        for (i64 place = 0; place < a.k; place++) {
            Entry top = {0, -1};
            if (last.mass) {
                for (u32 i : block_range(sizes.pushed)) {
                    const Entry one = {masses[pushed[i]], g.old_of_new[pushed[i]]};
                    if (one < last && top < one) top = one;
                }
                top = block_reduce(top, Greatest());
            }
            if (threadIdx.x == 0)
                best[place] = top.vertex, scores[place] = double(top.mass) / HL_UNIT;
            last = top;
        }
    }

    HIPLET_FN void clear() const {
        for (u32 i : block_range(sizes.touched)) residuals[touched[i]] = 0;
        for (u32 i : block_range(sizes.pushed)) masses[pushed[i]] = 0;
    }

  private:
    struct Entry {
        u64 mass;
        i64 vertex;
        HIPLET_FN bool operator<(const Entry &other) const {
            return mass != other.mass ? mass < other.mass : vertex > other.vertex;
        }
    };

    // Keeps a residual that has been taken from looking untouched.
    static constexpr u64 mark = 1ull << 63;

    const hl_batch_args &a;
    const hl_graph &g;
    Sizes &sizes;
    u64 *residuals, *masses, *amounts;
    u32 *current, *coming, *touched, *pushed;

    HIPLET_FN void deposit(u32 v, u64 amount) const {
        if (!amount) return;
        const u64 before = block_add(&residuals[v], amount);
        if (!before) touched[block_add(&sizes.touched, 1)] = v;
        if (crosses(before & ~mark, amount, a.threshold, arcs_from(g, v)))
            coming[block_add(&sizes.worklist, 1)] = v;
    }

    HIPLET_FN u64 take(u32 v) const {
        const Split split(g, v, load_fresh(&residuals[v]) & ~mark, a.damping);
        residuals[v] = split.remainder | mark;
        if (!masses[v]) pushed[block_add(&sizes.pushed, 1)] = v;
        masses[v] += split.kept;
        return split.amount;
    }
};

HL_KERNEL(push_locally, hl_batch_args, HL_BLOCK, 1) {
    __shared__ LocalPush::Sizes sizes;
    LocalPush push(a, sizes);
    for (;;) {
        if (threadIdx.x == 0) sizes = {0, 0, 0, atomicAdd(a.next_source, 1u)};
        __syncthreads();
        const i64 i = sizes.source;
        if (i >= a.count) return;
        push.spread_from(a.graph.new_of_old[a.sources[i]]);
        push.write_best(a.best + i * a.k, a.scores + i * a.k);
        push.clear();
        __syncthreads();
    }
}
