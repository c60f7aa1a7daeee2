// The kernels of selection, in the order they run. Waves work alone, so none has a barrier.
#include "primitives/ranking.hpp"
#include "primitives/selection.hpp"

using namespace hiplet;

constexpr int waves = threads_of(HL_BLOCK) / wave_size;

template <class Word, class Place>
HIPLET_FN Keys<Word, Place> keys_of(const hl_selection_args &a, i64 row, u32 count, Place place) {
    return {static_cast<const Word *>(a.from.keys) + row * a.from.length, count, place,
            a.key_order};
}

HIPLET_FN u32 rank_in(const hl_selection_args &a, i64 row) {
    return a.from.ranks ? a.from.ranks[row] : a.rank;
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

// A cut's ordinal need not be a key's, and may lie beyond the canonical one of its equals.
template <class Word>
HIPLET_FN hl_cut in_raw_ordinals(const hl_selection_args &a, Cut<Ordinal<Word>> cut) {
    const auto equals = Equals<Ordinal<Word>>::of(cut.ordinal << spare_bits<Word>, a.key_order);
    const bool is_beyond =
        encoded(decoded<Word>(cut.ordinal, a.key_order), a.key_order) < cut.ordinal;
    return {equals.least, equals.most,
            is_beyond ? a.from.length : lesser(cut.place, a.from.length)};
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
            using Word = decltype(word);
            const auto cut =
                keys_of<Word>(a, row, a.samples, place).cut_at(rank, histograms[wave_in_block()]);
            if (lane() == 0) a.cuts[2 * row + is_upper] = in_raw_ordinals<Word>(a, cut);
        });
    }
}

// A round has fewer than 2^32 keys, and a 32-bit division is far the quicker.
HIPLET_FN i64 row_at(const hl_selection_args &a, i64 stretch) { return u32(stretch) / a.stretches; }

template <class Word> HIPLET_FN PackedKeys<Word> row_of(const hl_selection_args &a, i64 row) {
    return {a, row * a.from.length, a.from.length};
}

// A bit for each key of a pack that is before a cut. All that tie with it go the same way.
template <class Key>
HIPLET_FN u32 marks_before(const RawOrdinals<Key> &raw, const hl_cut &cut, bool with_ties) {
    const u32 marks = raw.marks_through(with_ties ? Key(cut.most) : Key(cut.least) - 1);
    return with_ties || Key(cut.least) ? marks : 0;
}

// A wave for each stretch: the one pass over the keys. A pack's marks are a byte.
template <class Word> HIPLET_FN void mark_stretch(const hl_selection_args &a, i64 stretch) {
    using Words = typename PackedKeys<Word>::Words;
    constexpr int packs = HL_MARKED_KEYS / pack_keys;
    constexpr int batch = lesser(packs, int(64 / sizeof(Words))); // loads in flight
    const i64 row = row_at(a, stretch);
    const PackedKeys<Word> keys = row_of<Word>(a, row);
    const hl_cut lower = a.cuts[2 * row], upper = a.cuts[2 * row + 1];
    u32 at = u32(stretch - row * a.stretches) * packs * pack_step + lane() * pack_keys, tallies = 0;
    u8 *marks = reinterpret_cast<u8 *>(a.marks + stretch * wave_size) + lane();
    HIPLET_ROLLED
    for (int turn = 0; turn < packs; turn += batch) {
        Words own[batch];
        HIPLET_UNROLL
        for (int i = 0; i < batch; i++) own[i] = keys.load(at + i * pack_step);
        HIPLET_UNROLL
        for (int i = 0; i < batch; i++, at += pack_step, marks += wave_size) {
            const auto raw = keys.raw(own[i]);
            const u32 real = keys.real(at);
            u32 low = 0;
            if (a.rank)
                low = real & marks_before(raw, lower, at + pack_keys <= lower.place + keys.skew);
            const u32 between =
                real & ~low & marks_before(raw, upper, at < upper.place + keys.skew);
            *marks = u8(between);
            tallies += __popc(low) << 16 | __popc(between);
        }
    }
    tallies = wave_reduce(tallies);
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

// A wave for each stretch copies its marked keys. It lists them first, so that lanes share them
// evenly, and write side by side.
HL_KERNEL(collect, hl_selection_args, HL_BLOCK, 4) {
    HL_SHARED u16 lists[waves][HL_MARKED_KEYS * wave_size];
    const Lanes all = Lanes::all();
    u16 *const list = lists[wave_in_block()];
    for (i64 stretch : each_wave(a.rows * a.stretches)) {
        const i64 row = row_at(a, stretch);
        const u32 part = u32(stretch - row * a.stretches);
        const u32 marks = a.marks[stretch * wave_size + lane()];
        const u32 before = u32(a.tallies[stretch] - a.tallies[stretch - part]);
        const Enclosed enclosed = enclosed_in(a, row);
        if (!enclosed.serves) continue;
        if (a.to.ranks && part == 0 && lane() == 0)
            a.to.ranks[row] = rank_in(a, row) - enclosed.before;
        all.sync();
        const u32 count = list_marks(marks, lane() * HL_MARKED_KEYS, list);
        all.sync();
        with_word(a.key_bytes, [&](auto word) {
            const auto keys = row_of<decltype(word)>(a, row);
            for (u32 i = lane(); i < count; i += wave_size) {
                const u32 at = part * HL_MARKED_KEYS * wave_size + list[i];
                shortlist(a, row, before + i, at - keys.skew, keys.keys[at]);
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
                select_in_row<decltype(word)>(a, row, histograms[wave_in_block()]);
    });
}

// The whole selection, for rows that are no longer than a wave.
HL_KERNEL(select_in_tiny_rows, hl_selection_args, HL_BLOCK, 4) {
    with_word(a.key_bytes, [&](auto word) {
        using Word = decltype(word);
        each_ranked(static_cast<const Word *>(a.from.keys), a.rows, a.from.length, a.key_order,
                    [&](i64 row, u32 place, u32 rank, Word bits) {
                        if (rank - a.rank >= a.k) return;
                        const i64 at = row * a.pitch + (rank - a.rank);
                        if (a.values) static_cast<Word *>(a.values)[at] = bits;
                        if (a.indices) a.indices[at] = place;
                    });
    });
}

HL_KERNEL(pick, hl_selection_args, HL_BLOCK, 1) {
    with_word(a.key_bytes, [&](auto word) {
        for (i64 i : grid_range(a.rows * a.k)) {
            const i64 row = u32(i) / a.k, at = i - row * a.k;
            const i64 place = a.order ? a.order[row * a.from.length + rank_in(a, row) + at] : 0;
            deliver<decltype(word)>(a, row, at, place);
        }
    });
}
