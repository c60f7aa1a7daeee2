// Groups ragged segments by length. A block tallies its share in shared memory, so that it adds to
// each class only once.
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

// Calls visit(class, lanes that have it, segment, its length or 0 in the other lanes) in a whole
// wave, for each class among each wave's width of this block's segments.
template <class Visit> HIPLET_FN void each_class(const hl_classify_args &a, Visit visit) {
    const Lanes all = Lanes::all();
    const i64 share = divide_up(a.segments + 1, gridDim.x), first = blockIdx.x * share,
              end = lesser(first + share, a.segments + 1);
    for (i64 i = first + threadIdx.x; i - lane() < end; i += blockDim.x) {
        const i64 length = i < end ? length_after(a, i) : 0;
        const int own = length <= 0             ? -1
                        : length > a.short_keys ? int(HL_LONG_CLASS)
                                                : bit_width(u32(length - 1) / HL_STRAND);
        for (Lanes left = all.where(own >= 0); left.mask;) {
            const int c = all.shuffle(own, left.leader());
            const Lanes same = all.where(own == c);
            visit(c, same, i, u64(own == c ? length : 0));
            left.mask &= ~same.mask;
        }
    }
}

HL_KERNEL(measure_classes, hl_classify_args, HL_BLOCK, 1) {
    HL_SHARED hl_length_class tallies[HL_LENGTH_CLASSES];
    for (int c : block_range(int(HL_LENGTH_CLASSES))) tallies[c] = {};
    __syncthreads();
    each_class(a, [&](int c, Lanes same, i64, u64 length) {
        const u64 keys = wave_reduce(length), longest = wave_reduce(length, Greatest());
        if (!same.leads()) return;
        block_add(&tallies[c].segments, u64(same.count()));
        block_add(&tallies[c].keys, keys);
        atomicMax(&tallies[c].longest, longest);
    });
    __syncthreads();
    for (int c : block_range(int(HL_LENGTH_CLASSES))) {
        if (!tallies[c].segments) continue;
        a.starts[blockIdx.x * HL_LENGTH_CLASSES + c] =
            atomicAdd(&a.classes[c].segments, tallies[c].segments);
        atomicAdd(&a.classes[c].keys, tallies[c].keys);
        atomicMax(&a.classes[c].longest, tallies[c].longest);
    }
}

HL_KERNEL(list_classes, hl_classify_args, HL_BLOCK, 1) {
    HL_SHARED u32 listed[HL_LENGTH_CLASSES];
    for (int c : block_range(int(HL_LENGTH_CLASSES))) listed[c] = 0;
    __syncthreads();
    each_class(a, [&](int c, Lanes same, i64 segment, u64 length) {
        const u32 before = same.leads() ? block_add(&listed[c], u32(same.count())) : 0;
        const u32 at = Lanes::all().shuffle(before, same.leader()) + same.rank();
        if (length) a.lists[c][a.starts[blockIdx.x * HL_LENGTH_CLASSES + c] + at] = segment;
    });
}
