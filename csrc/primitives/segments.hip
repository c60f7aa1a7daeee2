// Groups ragged segments by length. A wave adds to each class once for all its segments there.
#include "primitives/bits.hpp"
#include "primitives/segments_args.h"

using namespace hiplet;

// The keys from offset i to the next. Reports an offset that is out of order.
HIPLET_FN i64 length_after(const hl_classify_args &a, i64 i) {
    const i64 from = a.offsets[i];
    if ((i == 0 ? from != 0 : from < a.offsets[i - 1]) || from > a.keys ||
        (i == a.segments && from != a.keys))
        atomicMin(a.fault, u64(i));
    return i < a.segments ? i64(u64(a.offsets[i + 1]) - u64(from)) : 0;
}

HL_KERNEL(classify, hl_classify_args, HL_BLOCK, 1) {
    const Lanes all = Lanes::all();
    for (i64 i : grid_range(whole_waves(a.segments + 1))) {
        const i64 length = i <= a.segments ? length_after(a, i) : 0;
        const int own = length <= 0             ? -1
                        : length > a.short_keys ? int(HL_LONG_CLASS)
                                                : bit_width(u32(length - 1) / HL_STRAND);
        for (Lanes left = all.where(own >= 0); left.mask;) {
            const int c = all.shuffle(own, left.leader());
            const Lanes same = all.where(own == c);
            const u64 counted = own == c ? length : 0;
            const u64 keys = wave_reduce(counted), longest = wave_reduce(counted, Greatest());
            u64 first = 0;
            if (same.leads()) {
                first = atomicAdd(&a.classes[c].segments, u64(same.count()));
                if (!a.lists[c]) atomicAdd(&a.classes[c].keys, keys);
                if (!a.lists[c]) atomicMax(&a.classes[c].longest, longest);
            }
            first = all.shuffle(first, same.leader());
            if (own == c && a.lists[c]) a.lists[c][first + same.rank()] = i;
            left.mask &= ~same.mask;
        }
    }
}
