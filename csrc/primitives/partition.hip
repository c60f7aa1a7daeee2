// Moves rows into buckets, in their order.
#include "primitives/bits.hpp"
#include "primitives/order.hpp"
#include "primitives/partition_args.h"
#include "primitives/rows.hpp"

using namespace hiplet;

HL_KERNEL(encode_splitters, hl_partition_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.splitters.count)) a.ordinals[i] = ordinal_at(a.splitters, i, a.order);
}

// The search has no branch that depends on the key, which a CPU would mispredict half the time.
HIPLET_FN int bucket_of(const hl_partition_args &a, i64 i) {
    const u64 key = ordinal_at(a.keys, i, a.order);
    int bucket = 0;
    for (int open = a.buckets; open > 1; open -= open / 2) {
        const int middle = bucket + open / 2 - 1;
        const u64 splitter = a.ordinals[middle];
        bucket += open / 2 * ((key > splitter) | ((key == splitter) & (i >= a.ties[middle])));
    }
    return bucket;
}

// Lanes past the end of a stretch count themselves into a spare bucket after the last.
HL_KERNEL(distribute, hl_partition_args, HL_BLOCK, 1) {
    const i64 stretch = i64(thread_in_grid() / wave_size),
              last = lesser((stretch + 1) * a.stretch, a.keys.count);
    for (i64 first = stretch * a.stretch; first < last; first += wave_size) {
        const i64 i = first + lane();
        const int bucket = i < last ? bucket_of(a, i) : a.buckets;
        const Lanes same = lanes_with(bucket, bit_width(a.buckets));
        u64 place = 0;
        if (same.leads()) place = block_add(a.places + stretch * a.pitch + bucket, same.count());
        place = Lanes::all().shuffle(place, same.leader()) + same.rank();
        if (a.rows.to && i < last) move_row(a.rows, i, i64(place));
    }
}
