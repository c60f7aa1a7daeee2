// Personalised PageRank for many sources: a block pushes from one source at a time, in arrays of
// its own, and clears only what it touched. It stops after a bounded amount of work, wherever it
// has got to, and the next launch carries on from there.
#include "graph/push.hpp"

using namespace hiplet;

// Arcs and list entries that a block visits in a launch: a few tens of milliseconds.
constexpr i64 work_per_launch = 1 << 21;

// Up to here a pass over the pushed vertices for each place is quicker than sorting them.
constexpr i64 most_selected = 64;

class LocalPush {
  public:
    HIPLET_FN LocalPush(const hl_batch_args &a, hl_batch_sizes &sizes)
        : a(a), g(a.graph), sizes(sizes), at(a.saved[blockIdx.x].cursor) {
        const i64 n = g.vertices, base = blockIdx.x * n;
        residuals = a.residuals + base, masses = a.masses + base, amounts = a.amounts + base;
        worklists = a.lists + 4 * base, touched = worklists + 2 * n, pushed = touched + n;
        if (threadIdx.x == 0) sizes = a.saved[blockIdx.x].sizes;
    }

    HIPLET_FN void run() {
        while (work < work_per_launch && (at.phase != HL_BATCH_IDLE || take_source())) {
            if (at.phase == HL_BATCH_SORTING)
                sort_pass();
            else if (at.position < at.size || start_round())
                scatter();
            else
                rank();
        }
        __syncthreads();
        if (threadIdx.x == 0) a.saved[blockIdx.x] = {at, sizes};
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
    hl_batch_sizes &sizes;
    hl_batch_cursor at; // the same in every thread, as is `work`
    i64 work = 0;
    u64 *residuals, *masses, *amounts;
    u32 *worklists, *touched, *pushed;

    HIPLET_FN u32 *current() const { return worklists + at.parity * g.vertices; }
    HIPLET_FN u32 *coming() const { return worklists + (1 - at.parity) * g.vertices; }
    HIPLET_FN u32 source() const { return g.new_of_old[a.sources[sizes.row]]; }

    HIPLET_FN bool take_source() {
        __syncthreads();
        if (threadIdx.x == 0) sizes = {i64(atomicAdd(&a.progress->started, 1ull))};
        __syncthreads();
        if (sizes.row >= a.count) return false;
        at = {HL_BATCH_PUSHING};
        if (threadIdx.x == 0) {
            deposit(source(), u64(HL_UNIT));
            coming()[0] = source(), sizes.worklist = 1; // even a hub that is below its threshold
        }
        return true;
    }

    // Takes the residuals of the next worklist, unless that is empty.
    HIPLET_FN bool start_round() {
        __syncthreads();
        at.size = sizes.worklist, at.position = 0, at.parity = 1 - at.parity;
        __syncthreads();
        if (threadIdx.x == 0) sizes.worklist = 0;
        for (u32 i : block_range(at.size)) amounts[i] = take(current()[i]);
        __syncthreads();
        return at.size;
    }

    HIPLET_FN void scatter() {
        for (; at.position < at.size && work < work_per_launch; at.position += blockDim.x) {
            const u32 i = at.position + threadIdx.x;
            hl_arc_job job = {};
            if (i < at.size)
                job = {g.out.offsets[current()[i]], amounts[i], g.out_degrees[current()[i]]};
            if (i < at.size && !job.count) deposit(source(), job.message);
            work += blockDim.x + each_arc(job, [&](i64 arc, u64 message) {
                        deposit(g.out.ends[arc], carried(g, arc, message));
                    });
        }
    }

    HIPLET_FN void deposit(u32 v, u64 amount) const {
        if (!amount) return;
        const u64 before = block_add(&residuals[v], amount);
        if (!before) touched[block_add(&sizes.touched, 1)] = v;
        if (crosses(before & ~mark, amount, a.threshold, arcs_from(g, v)))
            coming()[block_add(&sizes.worklist, 1)] = v;
    }

    HIPLET_FN u64 take(u32 v) const {
        const Split split(g, v, load_fresh(&residuals[v]) & ~mark, a.damping);
        residuals[v] = split.remainder | mark;
        if (!masses[v]) pushed[block_add(&sizes.pushed, 1)] = v;
        masses[v] += split.kept;
        return split.message;
    }

    // Once pushing has ended, `amounts` and `pushed` are the entries to be ranked.
    HIPLET_FN Entry entry(u32 i) const { return {amounts[i], pushed[i]}; }
    HIPLET_FN void put(u32 i, Entry one) const {
        amounts[i] = one.mass, pushed[i] = u32(one.vertex);
    }

    HIPLET_FN void write(i64 place, Entry one) const {
        a.best[sizes.row * a.k + place] = one.vertex;
        a.scores[sizes.row * a.k + place] = double(one.mass) / HL_UNIT;
    }

    HIPLET_FN void rank() {
        for (u32 i : block_range(sizes.touched)) residuals[touched[i]] = 0;
        for (u32 i : block_range(sizes.pushed)) {
            const u32 v = pushed[i];
            put(i, {masses[v], g.old_of_new[v]});
            masses[v] = 0;
        }
        __syncthreads();
        work += sizes.touched;
        if (a.k <= most_selected && a.k * sizes.pushed <= 8 * work_per_launch)
            select();
        else
            at.phase = HL_BATCH_SORTING, at.level = at.step = 0;
    }

    // Each place goes to the best entry that is worse than the last.
    HIPLET_FN void select() {
        Entry last = {~0ull, 0};
        for (i64 place = 0; place < a.k; place++) {
            Entry top = {0, -1};
            if (last.mass) {
                for (u32 i : block_range(sizes.pushed))
                    if (entry(i) < last && top < entry(i)) top = entry(i);
                top = block_reduce(top, Greatest());
            }
            if (threadIdx.x == 0) write(place, top);
            last = top;
        }
        work += a.k * sizes.pushed / 8;
        finish();
    }

    // A pass of a bitonic sort that merges runs of 2^level. A merge's first pass pairs an entry
    // with its mirror image, so all pairs are ordered alike and the list needs no padding.
    HIPLET_FN void sort_pass() {
        const u32 count = sizes.pushed, run = 1u << at.level, stride = run >> at.step;
        if (run >= count) {
            for (i64 place : block_range(a.k))
                write(place, place < count ? entry(u32(place)) : Entry{0, -1});
            work += a.k;
            return finish();
        }
        for (u32 low : block_range(count)) {
            const u32 high = low ^ (at.step ? stride : 2 * run - 1);
            if (high < low || high >= count) continue;
            if (const Entry first = entry(low), second = entry(high); first < second)
                put(low, second), put(high, first);
        }
        __syncthreads();
        work += blockDim.x + count;
        if (at.step++ == at.level) at.level++, at.step = 0;
    }

    HIPLET_FN void finish() {
        if (threadIdx.x == 0) atomicAdd(&a.progress->finished, 1ull);
        at.phase = HL_BATCH_IDLE;
    }
};

HL_KERNEL(push_locally, hl_batch_args, HL_BLOCK, 1) {
    __shared__ hl_batch_sizes sizes;
    LocalPush push(a, sizes);
    __syncthreads();
    push.run();
}
