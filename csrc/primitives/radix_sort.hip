// One pass of a least-significant-digit radix sort: count, and after a scan, scatter.
#include "primitives/bits.hpp"
#include "primitives/radix_sort_args.h"
#include "primitives/task.hpp"

using namespace hiplet;

constexpr int most_digits = 1 << HL_DIGIT_BITS, threads = threads_of(HL_BLOCK);
constexpr int waves = threads / wave_size, per_thread = HL_RADIX_TILE / threads;

HL_KERNEL(measure_range, hl_range_args, HL_BLOCK, 1) {
    u64 most = 0, least = ~0ull;
    with_word(a.keys.bits / 8, [&](auto word) {
        const auto *keys = static_cast<const decltype(word) *>(a.keys.data);
        for (i64 i : grid_range(a.keys.count / a.stride)) {
            const u64 ordinal = encoded(keys[i * a.stride], a.key_order);
            most = greater(most, ordinal);
            least = lesser(least, ordinal);
        }
    });
    grid_max(a.extremes, most);
    grid_max(a.extremes + 1, ~least);
}

HL_KERNEL(count_stretches, hl_radix_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.task.segments.count))
        a.first_stretches[i] = divide_up(span_of(a.task.segments, i).count, a.stretch);
}

// It has no keys if its number is past the last segment's.
struct Stretch {
    i64 segment_from, from, to;
    u64 *table; // the segment's part
    u32 number, siblings;

    HIPLET_FN u64 &entry(int digit) const { return table[i64(digit) * siblings + number]; }
};

HIPLET_FN Stretch stretch_at(const hl_radix_args &a, u32 number) {
    const hl_segments &segments = a.task.segments;
    const u32 even = a.stretches_in_row;
    const i64 segment =
        !a.first_stretches ? number / even : first_where(i64(0), segments.count, [&](i64 i) {
            return a.first_stretches[i + 1] > number;
        });
    if (segment == segments.count) return {};
    const i64 first = a.first_stretches ? i64(a.first_stretches[segment]) : segment * even;
    const Span span = span_of(segments, segment);
    const i64 from = span.from + (number - first) * a.stretch;
    return {span.from,
            from,
            lesser(from + a.stretch, span.from + span.count),
            a.table + (first << a.bits),
            u32(number - first),
            a.first_stretches ? u32(a.first_stretches[segment + 1] - first) : even};
}

// Each wave has a part of the tile, in order. A thread's keys lie a wave's width apart, from here
// on.
HIPLET_FN int first_place() {
    return int(threadIdx.x) / wave_size * per_thread * wave_size + lane();
}

HIPLET_FN u32 digit_of(const hl_radix_args &a, u32 code) {
    return code >> a.shift & ((1u << a.bits) - 1);
}

// Past `count`, a value is of no key in particular. All loads are in flight before the first is
// used.
template <class Word, class Convert>
HIPLET_FN void load_strided(const Word *words, int count, u32 (&values)[per_thread],
                            Convert convert) {
    const int left = count - first_place();
    decltype(+*words) loaded[per_thread];
    words += first_place();
    HIPLET_UNROLL
    for (int k = 0; k < per_thread; k++)
        loaded[k] = k * wave_size < left ? words[k * wave_size] : 0;
    HIPLET_UNROLL
    for (int k = 0; k < per_thread; k++) values[k] = convert(loaded[k]);
}

HIPLET_FN void load_codes(const hl_radix_args &a, i64 from, int count, u32 (&codes)[per_thread]) {
    if (a.codes) return load_strided(a.codes + from, count, codes, [](u32 code) { return code; });
    with_word(a.task.keys.bits / 8, [&](auto word) {
        using Word = decltype(word);
        load_strided(
            static_cast<const Word *>(a.task.keys.data) + from, count, codes, [&](Word bits) {
                return (u32(encoded(bits, a.task.key_order)) - u32(a.least)) >> a.skipped_bits;
            });
    });
}

// The counts of a stretch's keys before its tile at `from`, which is not its first. Each such tile
// follows a whole one, so no two share a row.
HIPLET_FN u32 *earlier_counts(const hl_radix_args &a, i64 from) {
    return a.earlier + ((u64(from) / HL_RADIX_TILE - 1) << a.bits);
}

// A block for each stretch.
HL_KERNEL(count_digits, hl_radix_args, HL_BLOCK, 4) {
    HL_SHARED u32 counts[most_digits];
    const Stretch stretch = stretch_at(a, blockIdx.x);
    if (!stretch.table) return;
    for (i64 from = stretch.from; from < stretch.to; from += HL_RADIX_TILE) {
        const int count = int(lesser(stretch.to - from, HL_RADIX_TILE));
        u32 codes[per_thread];
        load_codes(a, from, count, codes);
        for (int digit = threadIdx.x; digit < 1 << a.bits; digit += threads) {
            if (from == stretch.from)
                counts[digit] = 0;
            else
                earlier_counts(a, from)[digit] = counts[digit];
        }
        __syncthreads();
        const int left = count - first_place();
        HIPLET_UNROLL
        for (int k = 0; k < per_thread; k++)
            if (k * wave_size < left) block_add(&counts[digit_of(a, codes[k])], 1);
        __syncthreads();
    }
    for (int digit : block_range(1 << a.bits)) stretch.entry(digit) = counts[digit];
}

using LaneMask = Choose<wave_size == 64, u64, u32>;

// What a wave knows of each digit while it ranks its part of a tile.
struct Ranker {
    u32 counts[most_digits];
    LaneMask holders[most_digits]; // the lanes that have it now

    // The wave's keys before this one with the same digit. The lanes find each other through shared
    // memory, in a quarter of the instructions that a ballot for each bit takes.
    HIPLET_FN u32 rank(u32 digit, bool is_real) {
        if (serial) return rank_in_any_order(digit, is_real);
        const Lanes all = Lanes::all();
        const LaneMask own = LaneMask(1) << lane();
        if (is_real) atomicOr(&holders[digit], own);
        all.sync();
        const LaneMask same = holders[digit];
        const u32 before = counts[digit] + __popcll(same & (own - 1));
        all.sync();
        if (same >> lane() == 1) holders[digit] = 0, counts[digit] = before + 1; // the last of them
        all.sync();
        return before;
    }

    HIPLET_FN u32 rank_in_any_order(u32 digit, bool is_real) {
        return block_add(&counts[is_real ? digit : lane()], is_real);
    }
};

// Calls write(where it goes, code, index) for each key of a tile that is grouped by digit. An item
// is a code above its place in the tile, and item i of a digit goes to offsets[digit] + i.
struct GroupedTile {
    const u32 *items, *indices; // the second by place, or null in the first pass
    const i64 *offsets;
    i64 from, first_index;
    int count;

    template <class Write> HIPLET_FN void each(const hl_radix_args &a, Write write) const {
        constexpr int batch = serial ? 1 : 4; // reads in flight
        const bool has_high = a.codes && a.high_indices;
        HIPLET_ROLLED
        for (int first = threadIdx.x; first < count; first += batch * threads) {
            u32 own[batch], low[batch];
            i64 at[batch];
            HIPLET_UNROLL
            for (int k = 0; k < batch; k++) {
                own[k] = items[first + k * threads];
                low[k] = indices ? indices[own[k] & 0xffff] : own[k] & 0xffff;
                at[k] = offsets[digit_of(a, own[k] >> 16)] + first;
            }
            HIPLET_UNROLL
            for (int k = 0; k < batch; k++) {
                if (first + k * threads >= count) break;
                const i64 base =
                    has_high ? i64(a.high_indices[from + (own[k] & 0xffff)]) << 32 : first_index;
                write(at[k] + k * threads, own[k] >> 16, base + low[k]);
            }
        }
    }
};

HIPLET_FN void write_tile(const hl_radix_args &a, i64 segment_from, const GroupedTile &tile) {
    if (a.next_codes)
        return tile.each(a, [&](i64 at, u32 code, i64 index) {
            a.next_codes[at] = u16(code);
            if (a.indices) a.indices[at] = u32(index);
            if (a.high_indices) a.high_indices[at] = u8(index >> 32);
        });
    const i64 origin = origin_of(a.task.segments, segment_from);
    with_word(a.task.keys.bits / 8, [&](auto word) {
        using Word = decltype(word);
        tile.each(a, [&](i64 at, u32 code, i64 index) {
            emit<Word>(a.task, at, Ordinal<Word>(a.least + code), segment_from + index, origin);
        });
    });
}

// A tile's keys, grouped by digit in shared memory.
struct Grouper {
    union {
        Ranker rankers[waves];
        u32 indices[HL_RADIX_TILE]; // once those are done with
    };
    u32 items[HL_RADIX_TILE], starts[most_digits];

    // A thread's `own` are codes, which this overwrites. rank(ranker, digit,
    // is_real) counts the keys of that digit that the wave has before this one.
    template <class Rank>
    HIPLET_FN void group(const hl_radix_args &a, u32 (&own)[per_thread], int count, Rank rank) {
        const int place = native::opaque(first_place()), left = count - place;
        Ranker &ranker = rankers[threadIdx.x / wave_size];
        for (int digit = lane(); digit < most_digits; digit += wave_size)
            ranker.counts[digit] = 0, ranker.holders[digit] = 0;
        Lanes::all().sync();
        HIPLET_UNROLL
        for (int k = 0; k < per_thread; k++)
            own[k] = own[k] << 16 | rank(ranker, digit_of(a, own[k]), k * wave_size < left);
        __syncthreads();
        counts_to_starts();
        HIPLET_UNROLL
        for (int k = 0; k < per_thread; k++) own[k] += ranker.counts[digit_of(a, own[k] >> 16)];
        HIPLET_UNROLL
        for (int k = 0; k < per_thread; k++) {
            const int here = place + k * wave_size;
            items[k * wave_size < left ? int(own[k] & 0xffff) : here] =
                (own[k] & 0xffff0000) + here;
        }
        __syncthreads();
    }

    HIPLET_FN void counts_to_starts() {
        u32 carried = 0;
        for (int digit = threadIdx.x; digit < most_digits; digit += threads) {
            u32 total = 0;
            for (const Ranker &of_wave : rankers) total += of_wave.counts[digit];
            const Prefix<u32> prefix = block_scan(total);
            u32 start = starts[digit] = carried + prefix.before;
            for (Ranker &of_wave : rankers) {
                const u32 size = of_wave.counts[digit];
                of_wave.counts[digit] = start;
                start += size;
            }
            carried += prefix.total;
        }
        __syncthreads();
    }
};

// A block for each tile, which it groups so that it is written in runs. Blocks that run at the same
// time have neighbouring tiles, whose short runs join in L2 to whole lines. It has no keys if it is
// past its stretch's end.
struct Scatter {
    const hl_radix_args &a;
    Grouper &tile;
    i64 *const offsets;
    const Stretch stretch = stretch_at(a, blockIdx.x / a.stretch_tiles);
    const i64 from = stretch.from + blockIdx.x % a.stretch_tiles * HL_RADIX_TILE;
    const int count = int(greater(lesser(stretch.to - from, HL_RADIX_TILE), 0));

    HIPLET_FN void group(bool has_indices, bool keeps_order) const {
        u32 own[per_thread];
        load_codes(a, from, count, own);
        if (!serial && has_indices && int(threadIdx.x) * per_thread < count)
            native::prefetch(a.indices + from + threadIdx.x * per_thread);
        for (int digit = threadIdx.x; digit < 1 << a.bits; digit += threads)
            offsets[digit] = stretch.segment_from + i64(stretch.entry(digit) - stretch.table[0]) +
                             (from == stretch.from ? 0 : earlier_counts(a, from)[digit]);
        if (keeps_order)
            tile.group(a, own, count, [](Ranker &ranker, u32 digit, bool is_real) {
                return ranker.rank(digit, is_real);
            });
        else
            tile.group(a, own, count, [](Ranker &ranker, u32 digit, bool is_real) {
                return ranker.rank_in_any_order(digit, is_real);
            });
        for (int digit = threadIdx.x; digit < 1 << a.bits; digit += threads)
            offsets[digit] -= tile.starts[digit];
    }

    // The grouped tile, whose indices are these `words`, or with none its keys' places.
    HIPLET_FN GroupedTile carrying(const u32 *words) const {
        if (words) {
            u32 own[per_thread];
            load_strided(words + from, count, own, [](u32 word) { return word; });
            HIPLET_UNROLL
            for (int k = 0; k < per_thread; k++)
                tile.indices[first_place() + k * wave_size] = own[k];
        }
        __syncthreads();
        return {tile.items, words ? tile.indices : nullptr,          offsets,
                from,       words ? 0 : from - stretch.segment_from, count};
    }
};

HL_KERNEL(scatter_digits, hl_radix_args, HL_BLOCK, 4) {
    HL_SHARED Grouper tile;
    HL_SHARED i64 offsets[most_digits];
    const Scatter scatter = {a, tile, offsets};
    if (!scatter.count) return;
    scatter.group(a.codes && a.indices, a.codes || a.task.order);
    write_tile(a, scatter.stretch.segment_from, scatter.carrying(a.codes ? a.indices : nullptr));
}

HL_KERNEL(scatter_words, hl_radix_args, HL_BLOCK, 4) {
    HL_SHARED Grouper tile;
    HL_SHARED i64 offsets[most_digits];
    const Scatter scatter = {a, tile, offsets};
    if (!scatter.count) return;
    scatter.group(a.indices, true);
    if (a.next_keys)
        scatter.carrying(static_cast<const u32 *>(a.task.keys.data))
            .each(a, [&](i64 at, u32, i64 bits) { a.next_keys[at] = u32(bits); });
    if (!a.task.order) return;
    __syncthreads();
    scatter.carrying(a.indices).each(a, [&](i64 at, u32, i64 index) {
        if (a.next_indices)
            a.next_indices[at] = u32(index);
        else
            a.task.order[at] = index;
    });
}
