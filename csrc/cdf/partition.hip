// Deals rows into buckets, in their order. Each wave has a stretch of the keys to itself.
#include "cdf/keys.hpp"
#include "cdf/partition_args.h"

using namespace hiplet;

// A key as an unsigned integer that ascends in the sort's order.
HIPLET_FN u64 ordinal(const hl_partition_args &a, u64 key) { return a.descending ? ~key : key; }

HIPLET_FN u64 ordinal(const hl_partition_args &a, i64 key) {
    const u64 above_least = u64(key) + (1ull << (a.keys.bits - 1));
    return a.descending ? ~above_least : above_least - a.least_is_missing;
}

HIPLET_FN u64 ordinal(const hl_partition_args &a, double key) {
    const u64 bits = key == 0 ? 0 : bit_cast<u64>(key);
    return key != key ? ~0ull : ordinal(a, bits ^ (u64(i64(bits) >> 63) | keys::sign));
}

HIPLET_FN u64 ordinal_at(const hl_partition_args &a, const hl_keys &of, i64 i) {
    u64 found = 0;
    with_kind(of, [&](auto read) { found = ordinal(a, read(i)); });
    return found;
}

HL_KERNEL(encode_splitters, hl_partition_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.splitters.count)) a.ordinals[i] = ordinal_at(a, a.splitters, i);
}

// The search has no branch that depends on the key, which a CPU would mispredict half the time.
HIPLET_FN int bucket_of(const hl_partition_args &a, i64 i) {
    const u64 key = ordinal_at(a, a.keys, i);
    if (a.by_repeats) return i && key == ordinal_at(a, a.keys, i - 1);
    int bucket = 0;
    for (int open = a.buckets; open > 1; open -= open / 2) {
        const int middle = bucket + open / 2 - 1;
        const u64 splitter = a.ordinals[middle];
        bucket += open / 2 * ((key > splitter) | ((key == splitter) & (i >= a.ties[middle])));
    }
    return bucket;
}

HIPLET_FN Lanes lanes_with(int bucket, int buckets) {
    Lanes same = Lanes::all();
    for (int bit = 1; !serial && bit <= buckets; bit *= 2) {
        const u64 set = Lanes::all().where(bucket & bit).mask;
        same.mask &= bucket & bit ? set : ~set;
    }
    return same;
}

template <class Word> HIPLET_FN void move_words(const hl_partition_args &a, i64 from, i64 to) {
    for (i64 word = 0; word < a.words; word++)
        static_cast<Word *>(a.to)[to * a.words + word] =
            static_cast<const Word *>(a.from)[from * a.words + word];
}

HIPLET_FN void move_row(const hl_partition_args &a, i64 from, i64 to) {
    switch (a.word_bytes) {
    case 8: return move_words<u64>(a, from, to);
    case 4: return move_words<u32>(a, from, to);
    default: return move_words<u8>(a, from, to);
    }
}

// Lanes past the end of a stretch count themselves into a spare bucket after the last.
HL_KERNEL(deal, hl_partition_args, HL_BLOCK, 1) {
    const i64 stretch = i64(thread_in_grid() / wave_size),
              last = lesser((stretch + 1) * a.stretch, a.keys.count);
    for (i64 first = stretch * a.stretch; first < last; first += wave_size) {
        const i64 i = first + lane();
        const int bucket = i < last ? bucket_of(a, i) : a.buckets;
        const Lanes same = lanes_with(bucket, a.buckets);
        u64 place = 0;
        if (same.leads()) place = block_add(a.places + stretch * a.pitch + bucket, same.count());
        place = Lanes::all().shuffle(place, same.leader()) + same.rank();
        if (a.to && i < last) move_row(a, i, i64(place));
    }
}
