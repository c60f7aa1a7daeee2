// The first few keys of each slice of a row, in one pass. A wave keeps the keys that might be among
// them in shared memory, in their order, and turns the rest away by a bound that only tightens.
#include "primitives/selection.hpp"

using namespace hiplet;

constexpr u32 glanced_keys = 1024; // for a slice's first bound

// The value that has `rank` of the lanes' before it, by a bitonic sort.
template <class Key> HIPLET_FN Key ranked_in_wave(Key own, u32 rank) {
    const Lanes all = Lanes::all();
    const auto compare = [&](int partner, int bit) {
        const Key other = all.shuffle(own, lane() ^ partner);
        own = lane() & bit ? greater(own, other) : lesser(own, other);
    };
    HIPLET_UNROLL
    for (int half = 1; half < wave_size; half *= 2) {
        compare(2 * half - 1, half);
        HIPLET_UNROLL
        for (int bit = half / 2; bit; bit /= 2) compare(bit, bit);
    }
    return all.shuffle(own, int(rank));
}

// In this wave's part of the dynamic shared memory.
template <class Key> struct Candidates {
    Histogram &histogram;
    Key *const ordinals;
    u16 *const places;

    HIPLET_FN explicit Candidates(u32 capacity)
        : histogram(*reinterpret_cast<Histogram *>(
              dynamic_shared<char>() + wave_in_block() * HL_SIFT_BYTES(capacity, sizeof(Key)))),
          ordinals(reinterpret_cast<Key *>(&histogram + 1)),
          places(reinterpret_cast<u16 *>(ordinals + capacity)) {}

    // Keeps the first `k` of so many, and returns the greatest ordinal among those.
    HIPLET_FN Key prune(u32 count, u32 k) {
        const Lanes all = Lanes::all();
        const auto place = [](u32 i) { return i; };
        const Keys<Key, decltype(place), true> keys = {ordinals, count, place, {}};
        const Cut<Key> cut = keys.cut_at(k, histogram);
        Key most = 0;
        u32 kept = 0;
        keys.each([&](bool is_real, Key key, u32 i, Key) {
            const bool stays = is_real && cut.follows(key, i);
            const u16 own_place = places[i];
            const Lanes staying = all.where(stays);
            all.sync();
            if (stays) {
                ordinals[kept + staying.rank()] = key;
                places[kept + staying.rank()] = own_place;
                most = greater(most, key);
            }
            kept += staying.count();
        });
        all.sync();
        return wave_reduce(most, Greatest());
    }

    HIPLET_FN u32 rank_of(u32 i, u32 count) const {
        const Key own = ordinals[i];
        u32 rank = 0;
        for (u32 j = 0; j < count; j++) {
            const Key other = ordinals[j];
            rank += (other < own) | ((other == own) & (j < i));
        }
        return rank;
    }
};

template <class Word> struct Slice {
    using Key = Ordinal<Word>;

    const hl_selection_args &a;
    const PackedKeys<Word> keys;

    // A raw ordinal that at least `k` keys don't exceed. It comes from the slice's end, since keys
    // that keep improving would pass any other.
    HIPLET_FN Key first_bound() const {
        const Key bound = a.depth <= pack_keys ? bound_by_lanes() : greatest_of_last();
        return bound == Key(-1) ? bound : Equals<Key>::of(bound, a.key_order).most;
    }

    HIPLET_FN Key greatest_of_last() const {
        Key most = 0;
        for (u32 at = keys.end - a.k + lane(); at < keys.end; at += wave_size)
            most = greater(most, encoded(keys.keys[at], a.key_order));
        return wave_reduce(most, Greatest()) << spare_bits<Word>;
    }

    // So many lanes each hold `depth` keys that don't exceed this.
    HIPLET_FN Key bound_by_lanes() const {
        Key least[pack_keys];
        HIPLET_UNROLL
        for (Key &one : least) one = Key(-1);
        const u32 first = (keys.end - lesser(keys.end, glanced_keys)) / pack_keys * pack_keys;
        HIPLET_ROLLED
        for (u32 at = first + lane() * pack_keys; at < keys.end; at += pack_step) {
            const auto raw = keys.raw(keys.load(at));
            const u32 real = keys.real(at);
            HIPLET_UNROLL
            for (int k = 0; k < pack_keys; k++)
                if (real & 1u << k) least[k] = lesser(least[k], raw.at[k]);
        }
        Key own = 0;
        HIPLET_ROLLED
        for (u32 taken = 0; taken < a.depth; taken++) {
            own = Key(-1);
            HIPLET_UNROLL
            for (Key &one : least) {
                const Key higher = greater(own, one);
                own = lesser(own, one), one = higher;
            }
        }
        return ranked_in_wave(own, a.deep_lanes - 1);
    }

    // Candidates arrive as places alone, or a few lanes would make the whole wave work on each.
    HIPLET_FN void fetch(Candidates<Key> &candidates, u32 first, u32 count) const {
        Lanes::all().sync();
        for (u32 i = first + lane(); i < count; i += wave_size)
            candidates.ordinals[i] = encoded(keys.keys[candidates.places[i]], a.key_order);
        Lanes::all().sync();
    }

    // Leaves from `k` to `most` candidates, among which are the first `k`, and returns how many.
    HIPLET_FN u32 sift(Candidates<Key> &candidates, u32 most) const {
        Key bound = first_bound();
        u32 count = 0, kept = 0;
        auto next = keys.load(lane() * pack_keys);
        HIPLET_ROLLED
        for (u32 first = 0; first < keys.end + pack_step; first += pack_step) {
            if (count > (first < keys.end ? a.capacity - pack_step : most)) {
                fetch(candidates, kept, count);
                const Key last = candidates.prune(count, a.k) << spare_bits<Word>;
                const Key least = Equals<Key>::of(last, a.key_order).least;
                if (!least) return a.k;
                bound = least - 1, count = kept = a.k; // a later key loses a tie
            }
            if (first >= keys.end) break;
            const u32 at = first + lane() * pack_keys;
            const u32 marks = keys.raw(next).marks_through(bound);
            next = keys.load(at + pack_step);
            if (Lanes::all().any(marks))
                count += list_marks(marks & keys.real(at), at, candidates.places + count);
        }
        fetch(candidates, kept, count);
        return count;
    }
};

// A wave for each slice. With no shortlist to fill, it ranks a whole row's keys for the results.
template <class Word>
HIPLET_FN void sift_slice(const hl_selection_args &a, u32 number,
                          Candidates<Ordinal<Word>> &candidates) {
    const u32 row = a.slices == 1 ? number : number / a.slices, part = number - row * a.slices;
    const u32 longer = a.from.length - a.slices * a.slice_keys,
              first = part * a.slice_keys + lesser(part, longer);
    const Slice<Word> slice = {
        a, {a, i64(row) * a.from.length + first, a.slice_keys + (part < longer)}};
    const u32 count = slice.sift(candidates, a.to.keys ? a.k : greater(a.k, wave_size));
    for (u32 i = lane(); i < count; i += wave_size) {
        const u32 at = candidates.places[i], place = first + at - slice.keys.skew;
        if (a.to.keys)
            shortlist(a, row, part * a.k + i, place, slice.keys.keys[at]);
        else if (const u32 rank = candidates.rank_of(i, count); rank < a.k)
            deliver<Word>(a, row, rank, place);
    }
    Lanes::all().sync();
}

template <class Key> HIPLET_FN void sift(const hl_selection_args &a) {
    Candidates<Key> candidates(a.capacity);
    with_width<Key>(8 * a.key_bytes, [&](auto word) {
        for (i64 number : each_wave(a.rows * a.slices))
            sift_slice<decltype(word)>(a, u32(number), candidates);
    });
}

HL_KERNEL(sift32, hl_selection_args, HL_SIFT_BLOCK, 8) { sift<u32>(a); }
HL_KERNEL(sift64, hl_selection_args, HL_SIFT_BLOCK, 6) { sift<u64>(a); }
