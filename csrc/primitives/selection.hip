// The kernels of selection, in the order they run. Waves work alone, so none has a barrier.
#include "primitives/bits.hpp"
#include "primitives/order.hpp"
#include "primitives/selection_args.h"

using namespace hiplet;

constexpr int digit_bits = 8, digits = 1 << digit_bits, waves = threads_of(HL_BLOCK) / wave_size;

// A wave's counts of digits, in shared memory, of which each lane scans some.
constexpr int per_lane = digits / wave_size;
using Counts = Pack<u32, per_lane>;
using Histogram = Counts[wave_size];

// This wave's share of 0 .. n - 1.
HIPLET_FN Range<i64> each_wave(i64 n) {
    if (serial) return grid_range(n);
    return {i64(thread_in_grid() / wave_size), n, i64(gridDim.x) * waves};
}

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
template <class Word, class Place> struct Keys {
    using Key = Ordinal<Word>;

    const Word *row;
    u32 count;
    Place place;
    hl_key_order order;

    // The whole wave calls visit(is_real, ordinal, place, bits), a wave's width of keys at a time.
    template <class Visit> HIPLET_FN void each(Visit visit) const {
        constexpr int batch = serial ? 1 : 8; // loads in flight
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
        if constexpr (sizeof(Word) == 8) measure(least, span); // its top bits are often unused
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

template <class Word, class Place>
HIPLET_FN Keys<Word, Place> keys_of(const hl_selection_args &a, i64 row, u32 count, Place place) {
    return {static_cast<const Word *>(a.from.keys) + row * a.from.length, count, place,
            a.key_order};
}

HIPLET_FN u32 rank_in(const hl_selection_args &a, i64 row) {
    return a.from.ranks ? a.from.ranks[row] : a.rank;
}

// Puts the key from `place` at `at` in its row's shortlist.
template <class Word>
HIPLET_FN void shortlist(const hl_selection_args &a, i64 row, u32 at, u32 place, Word bits) {
    static_cast<Word *>(a.to.keys)[row * a.to.length + at] = bits;
    if (a.to.places)
        a.to.places[row * a.to.length + at] =
            a.from.places ? a.from.places[row * a.from.length + place] : place;
}

// Pads a shortlist from `first` on, as one of `parts` waves.
template <class Word>
HIPLET_FN void pad(const hl_selection_args &a, i64 row, u32 first, u32 parts) {
    for (u32 at = first + lane(); at < a.to.length; at += parts * wave_size) {
        static_cast<Word *>(a.to.keys)[row * a.to.length + at] =
            decoded<Word>(Word(-1), a.key_order);
        if (a.to.places) a.to.places[row * a.to.length + at] = 0;
    }
}

// A wave for each cut. The sample has a key from each of its even stretches of the row, so its
// ranks are the row's CDF, and the cuts lie a margin outside the ranks that are wanted.
HL_KERNEL(learn_cuts, hl_selection_args, HL_BLOCK, 4) {
    HL_SHARED Histogram histograms[waves];
    const u64 stretch = (u64(a.from.length) << 16) / a.samples; // with 16 bits of fraction
    for (i64 i : each_wave(2 * a.rows)) {
        const bool is_upper = i < a.rows;
        const i64 row = is_upper ? i : i - a.rows;
        const u32 expected = u32(u64(rank_in(a, row) + is_upper * a.k) * a.samples / a.from.length);
        const u32 rank = is_upper ? expected + a.margin : expected - lesser(expected, a.margin);
        const auto place = [=, seed = u32(scramble(a.seed + row))](u32 sample) {
            const u32 mixed = (sample ^ seed) * 0x9E3779B9,
                      jitter = (mixed ^ mixed >> 16) * 0x85EBCA6B;
            return u32(sample * stretch >> 16) + __umulhi(jitter, u32(stretch >> 16));
        };
        with_word(a.key_bytes, [&](auto word) {
            const auto cut = keys_of<decltype(word)>(a, row, a.samples, place)
                                 .cut_at(rank, histograms[threadIdx.x / wave_size]);
            if (lane() == 0) a.cuts[2 * row + is_upper] = {cut.ordinal, cut.place};
        });
    }
}

// A wave for each stretch: the one pass over the keys. Lane l is left with the marks of the
// l-th 32.
template <class Word> HIPLET_FN void mark_stretch(const hl_selection_args &a, i64 stretch) {
    using Key = Ordinal<Word>;
    const i64 row = stretch / a.stretches;
    const u32 first = u32(stretch - row * a.stretches) * HL_MARKED_KEYS * wave_size;
    const hl_cut *cuts = a.cuts + 2 * row;
    const Cut<Key> lower = {Key(cuts[0].ordinal), cuts[0].place},
                   upper = {Key(cuts[1].ordinal), cuts[1].place};
    constexpr int batch = 8; // loads in flight
    const Word *keys =
        static_cast<const Word *>(a.from.keys) + row * a.from.length + first + lane();
    const int count = int(lesser(a.from.length - first, HL_MARKED_KEYS * wave_size)) - lane();
    u32 marks = 0, before = 0;
    HIPLET_ROLLED
    for (int turn = 0; turn < HL_MARKED_KEYS; turn += batch, keys += batch * wave_size) {
        const int left = count - turn * wave_size,
                  own_turn = lane() * HL_MARKED_KEYS / wave_size - turn;
        const u32 place = first + turn * wave_size + lane();
        Key own[batch];
        HIPLET_UNROLL
        for (int k = 0; k < batch; k++) own[k] = k * wave_size < left ? keys[k * wave_size] : 0;
        const auto vote = [&](auto is_before) {
            HIPLET_UNROLL
            for (int k = 0; k < batch; k++) {
                const Key key = encoded(Word(own[k]), a.key_order);
                const bool is_real = k * wave_size < left,
                           is_low = is_before(key, place + k * wave_size);
                const u64 votes =
                    Lanes::all()
                        .where(is_real & !is_low & upper.follows(key, place + k * wave_size))
                        .mask;
                if (serial) marks |= u32(votes) << (turn + k);
                if (!serial && own_turn == k)
                    marks = u32(votes >> lane() * HL_MARKED_KEYS % wave_size);
                before += is_real & is_low;
            }
        };
        if (a.rank)
            vote([&](Key key, u32 at) { return lower.follows(key, at); });
        else
            vote([](Key, u32) { return false; });
    }
    a.marks[stretch * wave_size + lane()] = marks;
    const u32 tallies = wave_reduce(before << 16 | __popc(marks));
    if (lane() == 0) a.tallies[stretch] = tallies & 0xffff;
    if (lane() == 0 && a.rank) a.tallies[a.rows * a.stretches + stretch] = tallies >> 16;
}

HL_KERNEL(mark, hl_selection_args, HL_BLOCK, 4) {
    with_word(a.key_bytes, [&](auto word) {
        for (i64 stretch : each_wave(a.rows * a.stretches))
            mark_stretch<decltype(word)>(a, stretch);
    });
}

// What the cuts of a row turned out to enclose.
struct Enclosed {
    u32 before, count;
    bool serves;
};

HIPLET_FN Enclosed enclosed_in(const hl_selection_args &a, i64 row) {
    const auto sum = [&](i64 at) {
        return u32(a.tallies[(at + 1) * a.stretches] - a.tallies[at * a.stretches]);
    };
    const u32 rank = rank_in(a, row), before = a.rank ? sum(a.rows + row) : 0, count = sum(row);
    return {before, count, before <= rank && rank + a.k <= before + count && count <= a.to.length};
}

// A wave for each stretch copies its marked keys.
HL_KERNEL(collect, hl_selection_args, HL_BLOCK, 4) {
    for (i64 stretch : each_wave(a.rows * a.stretches)) {
        const i64 row = stretch / a.stretches;
        const u32 part = u32(stretch - row * a.stretches),
                  first = (part * wave_size + lane()) * HL_MARKED_KEYS;
        u32 marks = a.marks[stretch * wave_size + lane()];
        u32 at = u32(a.tallies[stretch] - a.tallies[stretch - part]) + wave_scan(__popc(marks)) -
                 __popc(marks);
        const Enclosed enclosed = enclosed_in(a, row);
        if (!enclosed.serves) continue;
        if (a.to.ranks && first == 0) a.to.ranks[row] = rank_in(a, row) - enclosed.before;
        with_word(a.key_bytes, [&](auto word) {
            const auto *keys =
                static_cast<const decltype(word) *>(a.from.keys) + row * a.from.length;
            for (; marks; marks &= marks - 1) {
                const u32 place = first + __ffs(marks) - 1;
                shortlist(a, row, at++, place, keys[place]);
            }
            pad<decltype(word)>(a, row, enclosed.count + part * wave_size, a.stretches);
        });
    }
}

template <class Word>
HIPLET_FN void select_in_row(const hl_selection_args &a, i64 row, Histogram &histogram) {
    using Key = Ordinal<Word>;
    const auto keys = keys_of<Word>(a, row, a.from.length, [](u32 i) { return i; });
    const u32 rank = rank_in(a, row);
    Cut<Key> lower = Cut<Key>::first(), upper = lower;
    HIPLET_ROLLED
    for (u32 end = 0; end < 2; end++)
        lower = upper, upper = keys.cut_at(rank + end * a.k, histogram);
    u32 taken = 0;
    keys.each([&](bool is_real, Key key, u32 place, Word bits) {
        const bool is_wanted = is_real && !lower.follows(key, place) && upper.follows(key, place);
        const Lanes wanted = Lanes::all().where(is_wanted);
        if (is_wanted) shortlist(a, row, taken + wanted.rank(), place, bits);
        taken += wanted.count();
    });
    pad<Word>(a, row, a.k, 1);
    if (a.to.ranks && lane() == 0) a.to.ranks[row] = 0;
}

// A wave for each row shortlists just the keys that are wanted. After a round that went by a
// sample, it repairs the rows whose sample misled.
HL_KERNEL(select_exactly, hl_selection_args, HL_BLOCK, 4) {
    HL_SHARED Histogram histograms[waves];
    with_word(a.key_bytes, [&](auto word) {
        for (i64 row : each_wave(a.rows))
            if (!a.tallies || !enclosed_in(a, row).serves)
                select_in_row<decltype(word)>(a, row, histograms[threadIdx.x / wave_size]);
    });
}

HL_KERNEL(pick, hl_selection_args, HL_BLOCK, 1) {
    with_word(a.key_bytes, [&](auto word) {
        using Word = decltype(word);
        for (i64 i : grid_range(a.rows * a.k)) {
            const i64 row = i / a.k, j = i - row * a.k, first = row * a.from.length;
            const i64 place = a.order ? a.order[first + rank_in(a, row) + j] : 0,
                      to = row * a.pitch + j;
            if (a.values)
                static_cast<Word *>(a.values)[to] =
                    static_cast<const Word *>(a.from.keys)[first + place];
            if (a.indices) a.indices[to] = a.from.places ? a.from.places[first + place] : place;
        }
    });
}
