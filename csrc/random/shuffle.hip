// Shuffles with no sort: each item of the output works out where it comes from.
#include "random/fill.hpp"
#include "random/shuffle_args.h"

using namespace hiplet;

HL_KERNEL(sample, hl_shuffle_args, HL_BLOCK, 1) {
    const Permutation order = own_stream(a.fill, hl_first_position(&a.fill)).permutation(a.length);
    for (i64 i : grid_range(a.words)) static_cast<i64 *>(a.fill.out)[i] = order(i);
}

HIPLET_FN i64 source_of(const hl_shuffle_args &a, u64 start, u64 item) {
    const u64 row = a.lanes == 1 ? item : item / a.lanes, lane = item - row * a.lanes;
    const u64 group = row < u64(a.length) ? 0 : row / a.length;
    const i64 place = i64(row - group * a.length);
    Stream stream = own_stream(a.fill, start + (a.fill.count == 1 ? 0 : group * a.lanes + lane));
    return i64(item) + (stream.permutation(a.length)(place) - place) * a.lanes;
}

// A thread's loads all come before its stores, so that they are in flight together.
template <class Word>
HIPLET_FN void move_tile(const hl_shuffle_args &a, const i64 *distances, i64 first, int count) {
    constexpr int threads = threads_of(HL_BLOCK), slots = HL_SHUFFLE_TILE / threads;
    const Word *from = static_cast<const Word *>(a.from) + first;
    Word *to = static_cast<Word *>(a.fill.out) + first;

    // An item that is wider than a tile counts as just that wide, which keeps this in 32 bits.
    const u32 width = u32(lesser(a.item_words, HL_SHUFFLE_TILE));
    const u32 behind = width - u32(lesser(a.item_words - first % a.item_words, width));
    Word words[slots];
    each_slot<slots, threads>(count, [&](int slot, int i) {
        words[slot] = load_pack<Word>(from + i + distances[(behind + i) / width]);
    });
    each_slot<slots, threads>(count, [&](int slot, int i) { store_pack(to + i, words[slot]); });
}

HL_KERNEL(shuffle, hl_shuffle_args, HL_BLOCK, 4) {
    HL_SHARED i64 distances[HL_SHUFFLE_TILE]; // in words, from each item of the tile to its source
    const u64 start = hl_first_position(&a.fill);
    for (i64 tile : each_block(divide_up(a.words, HL_SHUFFLE_TILE))) {
        const i64 first = tile * HL_SHUFFLE_TILE, first_item = first / a.item_words;
        const int count = int(lesser(a.words - first, HL_SHUFFLE_TILE));
        for (int i : block_range(int((first + count - 1) / a.item_words - first_item) + 1))
            distances[i] = (source_of(a, start, first_item + i) - (first_item + i)) * a.item_words;
        __syncthreads();
        if (a.word_bytes == 16)
            move_tile<Words>(a, distances, first, count);
        else
            with_word(a.word_bytes,
                      [&](auto word) { move_tile<decltype(word)>(a, distances, first, count); });
        __syncthreads();
    }
}
