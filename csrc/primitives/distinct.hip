// Selects the first row of each run of equal keys.
#include "primitives/distinct_args.h"
#include "primitives/order.hpp"
#include "primitives/rows.hpp"

using namespace hiplet;

HIPLET_FN bool begins_run(const hl_distinct_args &a, i64 i) {
    const u64 key = ordinal_at(a.keys, i, a.order);
    return i == 0 || key != ordinal_at(a.keys, i - 1, a.order) || (a.has_loner && key == a.loner);
}

HIPLET_FN void tabulate(const hl_distinct_args &a, i64 i, i64 run, bool is_first) {
    const hl_run_tables &tables = a.tables;
    if (tables.inverse) tables.inverse[tables.order[i]] = run;
    if (tables.firsts && is_first) tables.firsts[run] = tables.order[i];
    if (tables.starts && is_first) tables.starts[run] = i;
    if (tables.starts && i == 0) tables.starts[a.runs] = a.keys.count;
}

HL_KERNEL(count_distinct, hl_distinct_args, HL_BLOCK, 1) {
    const i64 first = blockIdx.x * a.stretch;
    u64 count = 0;
    for (i64 i : block_range(lesser(a.keys.count - first, a.stretch)))
        count += begins_run(a, first + i);
    count = block_reduce(count);
    if (threadIdx.x == 0) a.starts[blockIdx.x] = count;
}

HL_KERNEL(write_distinct, hl_distinct_args, HL_BLOCK, 1) {
    const i64 first = blockIdx.x * a.stretch, last = lesser(first + a.stretch, a.keys.count);
    i64 before = i64(a.starts[blockIdx.x]);
    for (i64 i = first + threadIdx.x; i - threadIdx.x < last; i += blockDim.x) {
        const bool selected = i < last && begins_run(a, i);
        const Prefix<u32> prefix = block_scan(u32(selected));
        const i64 place = before + prefix.before;
        if (selected || (i < last && a.rest_start >= 0))
            move_row(a.rows, i, selected ? place : a.rest_start + i - place);
        if (i < last) tabulate(a, i, place + selected - 1, selected);
        before += prefix.total;
    }
}

HL_KERNEL(measure_runs, hl_distinct_args, HL_BLOCK, 1) {
    for (i64 run : grid_range(a.runs))
        a.tables.counts[run] = a.tables.starts[run + 1] - a.tables.starts[run];
}
