// Selects the first row of each run of equal keys.
#include "primitives/order.hpp"
#include "primitives/rows.hpp"
#include "primitives/select_args.h"

using namespace hiplet;

HIPLET_FN bool begins_run(const hl_select_args &a, i64 i) {
    return i == 0 || ordinal_at(a.keys, i, a.order) != ordinal_at(a.keys, i - 1, a.order);
}

HL_KERNEL(count_distinct, hl_select_args, HL_BLOCK, 1) {
    const i64 first = blockIdx.x * a.stretch;
    u64 count = 0;
    for (i64 i : block_range(lesser(a.keys.count - first, a.stretch)))
        count += begins_run(a, first + i);
    count = block_reduce(count);
    if (threadIdx.x == 0) a.starts[blockIdx.x] = count;
}

HL_KERNEL(write_distinct, hl_select_args, HL_BLOCK, 1) {
    const i64 first = blockIdx.x * a.stretch, last = lesser(first + a.stretch, a.keys.count);
    i64 before = i64(a.starts[blockIdx.x]);
    for (i64 i = first + threadIdx.x; i - threadIdx.x < last; i += blockDim.x) {
        const bool selected = i < last && begins_run(a, i);
        const Prefix<u32> prefix = block_scan(u32(selected));
        const i64 place = before + prefix.before;
        if (selected || (i < last && a.rest_start >= 0))
            move_row(a.rows, i, selected ? place : a.rest_start + i - place);
        before += prefix.total;
    }
}
