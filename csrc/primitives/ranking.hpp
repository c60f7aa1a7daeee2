// Ranks in the stable order, by comparing each key with all of its row. That is the most work and
// the fewest steps, which suits tiny rows, and so few keys that most of the device is idle.
#ifndef HL_PRIMITIVES_RANKING_HPP
#define HL_PRIMITIVES_RANKING_HPP

#include "primitives/order.hpp"
#include "primitives/waves.hpp"

namespace hiplet {

// Rows that are no longer than a wave lie side by side in one, a key to a lane.
// Calls visit(row, place, rank, bits).
template <class Word, class Visit>
HIPLET_FN void each_ranked(const Word *keys, i64 rows, u32 length, const hl_key_order &order,
                           Visit visit) {
    constexpr int batch = 4; // loads in flight
    const u32 abreast = wave_size / length, beside = lane() / length, place = lane() % length;
    for (i64 group : each_wave(divide_up(rows, batch * abreast))) {
        const i64 first = group * batch * abreast + beside;
        const u32 left =
            beside < abreast ? u32(lesser(greater(rows - first, 0), batch * abreast)) : 0;
        Word words[batch];
        Ordinal<Word> own[batch];
        u32 ranks[batch] = {};
        HIPLET_UNROLL
        for (int k = 0; k < batch; k++)
            words[k] =
                k * abreast < left ? keys[first * length + (k * abreast * length + place)] : 0;
        HIPLET_UNROLL
        for (int k = 0; k < batch; k++) own[k] = encoded(words[k], order);
        HIPLET_ROLLED
        for (u32 at = 0; at < length; at++) {
            HIPLET_UNROLL
            for (int k = 0; k < batch; k++) {
                const auto other = Lanes::all().shuffle(own[k], int(lane() - place + at));
                ranks[k] += (other < own[k]) | ((other == own[k]) & (at < place));
            }
        }
        HIPLET_UNROLL
        for (int k = 0; k < batch; k++)
            if (k * abreast < left) visit(first + k * abreast, place, ranks[k], words[k]);
    }
}

// Of key_at(0) ... key_at(count - 1), a block ranks a wave's width from `own` on, and its waves
// share out the others. Calls visit(place, rank, key).
template <class KeyAt, class Visit>
HIPLET_FN void rank_against_all(u32 count, u32 own, KeyAt key_at, Visit visit) {
    using Key = decltype(key_at(0));
    HL_SHARED u32 ranks[wave_size];
    if (own >= count) return;
    const auto padded = [&](u32 at) {
        const Key key = key_at(lesser(at, count - 1));
        return at < count ? key : Key(-1);
    };
    const Key key = padded(own + lane());
    Key next = padded(threadIdx.x);
    if (threadIdx.x < wave_size) ranks[lane()] = 0;
    __syncthreads();
    u32 rank = 0;
    for (u32 first = wave_in_block() * wave_size; first < count; first += blockDim.x) {
        const Key others = next;
        next = padded(first + blockDim.x + lane());
        const auto tally = [&](auto precedes) {
            HIPLET_UNROLL
            for (int i = 0; i < wave_size; i++)
                rank += precedes(Lanes::all().shuffle(others, i), i);
        };
        if (first < own) tally([&](Key other, int) { return other <= key; });
        if (first > own) tally([&](Key other, int) { return other < key; });
        if (first == own)
            tally(
                [&](Key other, int i) { return (other < key) | ((other == key) & (i < lane())); });
    }
    block_add(&ranks[lane()], rank);
    __syncthreads();
    if (threadIdx.x < wave_size && own + lane() < count) visit(own + lane(), ranks[lane()], key);
}

} // namespace hiplet

#endif
