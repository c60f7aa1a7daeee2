// What selection's kernels share: cuts in a row's order, and how a wave finds one.
#ifndef HL_PRIMITIVES_SELECTION_HPP
#define HL_PRIMITIVES_SELECTION_HPP

#include "primitives/bits.hpp"
#include "primitives/packs.hpp"
#include "primitives/waves.hpp"

namespace hiplet {

constexpr int digit_bits = HL_SELECTED_BITS, digits = 1 << digit_bits;

// A wave's counts of digits, in shared memory, of which each lane scans some.
constexpr int per_lane = digits / wave_size;
using Counts = Pack<u32, per_lane>;
using Histogram = Counts[wave_size];

template <class Key> struct Cut {
    Key ordinal;
    u32 place;

    HIPLET_FN static Cut first() { return {0, 0}; }
    HIPLET_FN static Cut last() { return {Key(-1), ~0u}; }
    HIPLET_FN bool follows(Key key, u32 at) const {
        return (key < ordinal) | ((key == ordinal) & (at < place));
    }
};

// `count` keys of a row, of which the i-th lies at place(i). Places never fall.
template <class Word, class Place, bool InShared = false> struct Keys {
    using Key = Ordinal<Word>;

    const Word *row;
    u32 count;
    Place place;
    hl_key_order order;

    // The whole wave calls visit(is_real, ordinal, place, bits), a wave's width of keys at a time.
    template <class Visit> HIPLET_FN void each(Visit visit) const {
        constexpr int batch = serial || InShared ? 1 : 8; // loads in flight
        HIPLET_ROLLED
        for (u32 first = 0; first < count; first += batch * wave_size) {
            Word words[batch];
            u32 places[batch];
            HIPLET_UNROLL
            for (int k = 0; k < batch; k++) {
                places[k] = place(lesser(first + k * wave_size + lane(), count - 1));
                words[k] = row[places[k]];
            }
            HIPLET_UNROLL
            for (int k = 0; k < batch; k++)
                if (first + k * wave_size < count)
                    visit(first + k * wave_size + lane() < count, encoded(words[k], order),
                          places[k], words[k]);
        }
    }

    // The cut that has `rank` of these keys before it, by a radix selection. It stops at the digit
    // that settles the matter, and goes by place only among equal keys.
    HIPLET_FN Cut<Key> cut_at(u32 rank, Histogram &histogram) const {
        if (rank == 0) return Cut<Key>::first();
        if (rank >= count) return Cut<Key>::last();
        Key least = 0, span = Word(-1);
        if constexpr (sizeof(Word) == 8 || InShared) measure(least, span); // top bits often agree
        for (int bits = bit_width(span); bits && rank;) {
            bits = greater(bits - digit_bits, 0);
            least += Key(digit_at(rank, least, span, bits, histogram)) << bits;
            span = lesser((Key(1) << bits) - 1, Key(~least));
        }
        return {least, rank ? place_of_tie(least, rank) : 0};
    }

  private:
    HIPLET_FN void measure(Key &least, Key &span) const {
        Key most = 0;
        least = Key(-1);
        each([&](bool, Key key, u32, Word) {
            least = lesser(least, key), most = greater(most, key);
        });
        least = wave_reduce(least, Least());
        span = wave_reduce(most, Greatest()) - least;
    }

    // Among the keys within `span` of `least`, the digit above `shift` of the one at `rank`, which
    // becomes its rank among those with that digit.
    HIPLET_FN u32 digit_at(u32 &rank, Key least, Key span, int shift, Histogram &histogram) const {
        const Lanes all = Lanes::all();
        histogram[lane()] = {};
        all.sync();
        each([&](bool is_real, Key key, u32, Word) {
            if (is_real && key - least <= span)
                block_add(reinterpret_cast<u32 *>(histogram) + u32((key - least) >> shift), 1);
        });
        all.sync();
        const Counts own = histogram[lane()];
        u32 sum = 0, passed = 0, before = 0;
        HIPLET_UNROLL
        for (u32 size : own.at) sum += size;
        const u32 through = wave_scan(sum);
        before = sum = through - sum;
        HIPLET_UNROLL
        for (u32 size : own.at)
            if ((sum += size) <= rank) before = sum, passed++;
        const int holder = all.where(through > rank).leader();
        rank -= all.shuffle(before, holder);
        return holder * per_lane + all.shuffle(passed, holder);
    }

    HIPLET_FN u32 place_of_tie(Key ordinal, u32 rank) const {
        u32 found = 0, seen = 0;
        each([&](bool is_real, Key key, u32 at, Word) {
            const Lanes ties = Lanes::all().where(is_real && key == ordinal);
            if (is_real && key == ordinal && seen + ties.rank() == rank) found = at;
            seen += ties.count();
        });
        return wave_reduce(found, Greatest());
    }
};

// Puts the key from `place` at `at` in its row's shortlist.
template <class Word>
HIPLET_FN void shortlist(const hl_selection_args &a, i64 row, u32 at, u32 place, Word bits) {
    static_cast<Word *>(a.to.keys)[row * a.to.length + at] = bits;
    if (a.to.places)
        a.to.places[row * a.to.length + at] =
            a.from.places ? a.from.places[row * a.from.length + place] : place;
}

// Puts the key from `place` in the last shortlist at `at` in its row of the results.
template <class Word>
HIPLET_FN void deliver(const hl_selection_args &a, i64 row, i64 at, i64 place) {
    const i64 from = row * a.from.length + place, to = row * a.pitch + at;
    if (a.values) static_cast<Word *>(a.values)[to] = static_cast<const Word *>(a.from.keys)[from];
    if (a.indices) a.indices[to] = a.from.places ? a.from.places[from] : place;
}

} // namespace hiplet

#endif
