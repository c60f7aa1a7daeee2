// Where a sort's kernels find their segments, and how they write their results.
#ifndef HL_PRIMITIVES_TASK_HPP
#define HL_PRIMITIVES_TASK_HPP

#include "primitives/order.hpp"
#include "primitives/task_args.h"

namespace hiplet {

struct Span {
    i64 from, count;
};

HIPLET_FN Span span_of(const hl_segments &segments, i64 i) {
    if (!segments.offsets) return {i * segments.length, segments.length};
    const i64 *ends = segments.offsets + segments.list[i];
    return {ends[0], ends[1] - ends[0]};
}

// What the indices of the segment at `from` count from.
HIPLET_FN i64 origin_of(const hl_segments &segments, i64 from) {
    return segments.offsets ? 0 : from;
}

// Puts the key from `position` at `at` in the outputs. A sort with an order is stable, so its
// ordinals are canonical, and the few that don't tell their key's bits are looked up.
template <class Word>
HIPLET_FN void emit(const hl_sort_task &task, i64 at, Ordinal<Word> ordinal, i64 position,
                    i64 origin) {
    if (task.order) task.order[at] = position - origin;
    if (!task.sorted) return;
    Word bits = decoded<Word>(ordinal, task.key_order);
    if (task.order && is_ambiguous(bits, task.key_order))
        bits = static_cast<const Word *>(task.keys.data)[position];
    static_cast<Word *>(task.sorted)[at] = bits;
}

} // namespace hiplet

#endif
