// A stable merge sort: of pieces within a block, and then of their runs across the grid.
#include "primitives/bits.hpp"
#include "primitives/merge_sort_args.h"
#include "primitives/ranking.hpp"
#include "primitives/task.hpp"

using namespace hiplet;

// Writes a key of the row at `row`, for the next merge or else for good.
template <class Word>
HIPLET_FN void pass_on(const hl_merge_args &a, i64 row, u32 rank, Ordinal<Word> key, u32 index) {
    if (!a.to.ordinals)
        return emit<Word>(a.task, row + rank, key, row + index, origin_of(a.task.segments, row));
    static_cast<Ordinal<Word> *>(a.to.ordinals)[row + rank] = key;
    if (a.to.indices) a.to.indices[row + rank] = index;
}

// A block's pieces lie side by side in shared memory, each padded to whole strands with the
// greatest ordinal, which stability keeps behind any real key. A key's `place` is the slot it began
// in. Narrow keys carry that below their ordinals, so only wide ones with an order are `Placed`.
template <class Key, bool Placed> class Pieces {
  public:
    HIPLET_FN explicit Pieces(const hl_merge_args &a)
        : a(a), threads(a.pieces * a.strands), pitch(a.strands * HL_STRAND),
          per_pitch(~0u / pitch + 1), pieces(dynamic_shared<Piece>()),
          keys(reinterpret_cast<Key *>(pieces + a.pieces)),
          places(reinterpret_cast<u16 *>(keys + threads * HL_STRAND + 1)) {}

    HIPLET_FN void sort() const {
        for (int i : block_range(a.pieces))
            pieces[i] = locate(a.first_piece + i64(blockIdx.x) * a.pieces + i);
        __syncthreads();
        with_own_width([&](auto word) { load<decltype(word)>(); });
        __syncthreads();
        rewrite([&](int strand) { return sorted_strand(strand); });
        for (int width = 1; width < a.strands; width *= 2)
            rewrite([&](int strand) { return merged_strand(strand, width); });
        with_own_width([&](auto word) { store<decltype(word)>(); });
    }

  private:
    struct alignas(HL_PIECE_HEADER_BYTES) Piece {
        i64 row;
        u32 skipped, count;
    };
    struct Strand {
        Key keys[HL_STRAND];
        u32 places[HL_STRAND];
    };

    const hl_merge_args &a;
    const int threads, pitch;
    const u32 per_pitch; // 2^32 / pitch, which divides a slot exactly
    Piece *const pieces;
    Key *const keys;
    u16 *const places;

    HIPLET_FN Piece locate(i64 piece) const {
        const i64 row = a.runs_in_row == 1 ? piece : piece / a.runs_in_row;
        if (row >= a.task.segments.count) return {};
        const Span span = span_of(a.task.segments, row);
        const u32 skipped = u32(piece - row * a.runs_in_row) * a.run_keys;
        return {span.from, skipped, u32(greater(lesser(span.count - skipped, a.run_keys), 0))};
    }

    template <class Visit> HIPLET_FN void with_own_width(Visit visit) const {
        if constexpr (Placed)
            visit(Key());
        else
            with_width<Key>(a.task.keys.bits, visit);
    }

    // Calls visit(k, slot, its piece, the piece's first slot) for a thread's share of the slots.
    template <class Visit> HIPLET_FN void each_striped(int thread, Visit visit) const {
        HIPLET_UNROLL
        for (int k = 0; k < HL_STRAND; k++) {
            const u32 slot = serial ? thread * HL_STRAND + k : k * threads + thread;
            const u32 piece = __umulhi(slot, per_pitch);
            visit(k, slot, Piece(pieces[piece]), piece * pitch);
        }
    }

    template <class Word> HIPLET_FN void load() const {
        const Word *from = static_cast<const Word *>(a.task.keys.data);
        for (int thread : block_range(threads)) {
            Word words[HL_STRAND];
            bool is_real[HL_STRAND];
            each_striped(thread, [&](int k, u32 slot, Piece piece, u32 first) {
                is_real[k] = slot - first < piece.count;
                words[k] = is_real[k] ? from[piece.row + (piece.skipped + slot - first)] : 0;
            });
            each_striped(thread, [&](int k, u32 slot, Piece, u32) {
                const Key key = encoded(words[k], a.task.key_order);
                keys[slot] = !is_real[k] ? Key(-1) : sizeof(Word) < 4 ? key << 16 | slot : key;
            });
        }
    }

    template <class Word> HIPLET_FN void store() const {
        HIPLET_ROLLED
        for (u32 slot : block_range(u32(threads * HL_STRAND))) {
            const u32 number = __umulhi(slot, per_pitch), first = number * pitch;
            const Piece piece = pieces[number];
            if (slot - first >= piece.count) continue;
            const Key key = keys[slot];
            pass_on<Word>(a, piece.row, piece.skipped + slot - first,
                          sizeof(Word) < 4 ? key >> 16 : key,
                          piece.skipped + (Placed ? places[slot] : u16(key)) - first);
        }
    }

    // Replaces each strand with produce(strand), which may read any of the old ones.
    template <class Produce> HIPLET_FN void rewrite(Produce produce) const {
        Strand made[serial ? HL_MOST_STRANDS : 1];
        const int first = threadIdx.x, count = serial ? threads : 1;
        for (int i = 0; i < count; i++) made[i] = produce(first + i);
        __syncthreads();
        for (int i = 0; i < count; i++) {
            HIPLET_UNROLL
            for (int k = 0; k < HL_STRAND; k++) {
                keys[(first + i) * HL_STRAND + k] = made[i].keys[k];
                if (Placed) places[(first + i) * HL_STRAND + k] = u16(made[i].places[k]);
            }
        }
        __syncthreads();
    }

    // Odd-even transposition, which swaps only neighbours and so is stable.
    HIPLET_FN Strand sorted_strand(int strand) const {
        Strand own;
        HIPLET_UNROLL
        for (int k = 0; k < HL_STRAND; k++) {
            own.places[k] = strand * HL_STRAND + k;
            own.keys[k] = keys[own.places[k]];
        }
        HIPLET_UNROLL
        for (int round = 0; round < HL_STRAND; round++) {
            HIPLET_UNROLL
            for (int k = round % 2; k + 1 < HL_STRAND; k += 2) {
                const bool swap = own.keys[k + 1] < own.keys[k];
                order_pair(own.keys + k, swap);
                order_pair(own.places + k, swap);
            }
        }
        return own;
    }

    template <class T> HIPLET_FN static void order_pair(T *pair, bool swap) {
        const T low = pair[0], high = pair[1];
        pair[0] = swap ? high : low;
        pair[1] = swap ? low : high;
    }

    // A strand of the merge of two runs of `width` strands. It finds where the merge path crosses
    // its diagonal, and follows the path from there. The slot past the end is read, and not used.
    HIPLET_FN Strand merged_strand(int strand, int width) const {
        const int at = strand * HL_STRAND, piece = int(__umulhi(at, per_pitch));
        const int left = at - ((strand - piece * a.strands) & (2 * width - 1)) * HL_STRAND,
                  right = lesser(left + width * HL_STRAND, (piece + 1) * pitch),
                  end = lesser(right + width * HL_STRAND, (piece + 1) * pitch);
        int i = first_where(greater(left, at - (end - right)), lesser(at, right),
                            [&](int cut) { return keys[right + at - cut - 1] < keys[cut]; });
        int j = right + at - i;
        Key one = keys[i], other = keys[j];
        Strand own;
        HIPLET_UNROLL
        for (int k = 0; k < HL_STRAND; k++) {
            const bool from_right = (j < end) & ((i >= right) | (other < one));
            const int taken = from_right ? j : i;
            own.keys[k] = from_right ? other : one;
            own.places[k] = Placed ? places[taken] : 0;
            const Key next = keys[taken + 1];
            i += !from_right, one = from_right ? one : next;
            j += from_right, other = from_right ? next : other;
        }
        return own;
    }
};

template <class Key> HIPLET_FN void sort_pieces(const hl_merge_args &a) {
    if (a.task.order && a.task.keys.bits >= 32)
        Pieces<Key, true>(a).sort();
    else
        Pieces<Key, false>(a).sort();
}

// A block for each wave's width of a row's keys.
template <class Word> HIPLET_FN void rank_in_row(const hl_merge_args &a) {
    const u32 groups = divide_up(a.run_keys, wave_size);
    const Span row = span_of(a.task.segments, blockIdx.x / groups);
    const Word *keys = static_cast<const Word *>(a.task.keys.data) + row.from;
    rank_against_all(
        u32(row.count), blockIdx.x % groups * wave_size,
        [&](u32 at) { return encoded(keys[at], a.task.key_order); },
        [&](u32 at, u32 rank, Ordinal<Word> key) { pass_on<Word>(a, row.from, rank, key, at); });
}

// A key's rank in a merge is the sum of its ranks in the runs. Neighbouring threads have
// neighbouring keys, so their searches read the same lines, and each has several in flight.
template <class Key> HIPLET_FN void merge_runs(const hl_merge_args &a) {
    constexpr int at_once = 3;
    const u32 length = u32(a.task.segments.length);
    for (i64 i : grid_range(a.task.keys.count)) {
        const u32 at = u32(a.task.segments.count == 1 ? i : i % length);
        const Key *row = static_cast<const Key *>(a.from.ordinals) + (i - at), key = row[at];
        const u32 own = at / a.run_keys, first = own - own % a.ways;
        u32 rank = at - (own - first) * a.run_keys;
        for (int searched = 0; searched < a.ways - 1; searched += at_once) {
            u32 begin[at_once], end[at_once], reached[at_once];
            Key last[at_once]; // the greatest that comes before: ties go to the earlier run
            HIPLET_UNROLL
            for (int k = 0; k < at_once; k++) {
                const u32 run = first + searched + k + (first + searched + k >= own);
                const bool counts =
                    searched + k < a.ways - 1 && run < a.runs_in_row && (run < own || key);
                reached[k] = begin[k] = counts ? run * a.run_keys : 0;
                end[k] = counts ? greater(lesser(begin[k] + a.run_keys, length), begin[k]) : 0;
                last[k] = key - (run > own);
            }
            for (u32 step = 1u << (bit_width(a.run_keys) - 1); step; step /= 2) {
                HIPLET_UNROLL
                for (int k = 0; k < at_once; k++) {
                    const u32 probe = reached[k] + step;
                    const Key found = row[lesser(probe, length) - 1];
                    if ((probe <= end[k]) & (found <= last[k])) reached[k] = probe;
                }
            }
            HIPLET_UNROLL
            for (int k = 0; k < at_once; k++) rank += reached[k] - begin[k];
        }
        const u32 index = a.from.indices ? a.from.indices[i] : 0;
        with_width<Key>(a.task.keys.bits,
                        [&](auto word) { pass_on<decltype(word)>(a, i - at, rank, key, index); });
    }
}

HL_KERNEL(sort_pieces32, hl_merge_args, HL_MOST_STRANDS, 3) { sort_pieces<u32>(a); }
HL_KERNEL(sort_pieces64, hl_merge_args, HL_MOST_STRANDS, 2) { sort_pieces<u64>(a); }
HL_KERNEL(rank_tiny_rows, hl_merge_args, HL_BLOCK, 4) {
    const hl_sort_task &task = a.task;
    with_word(task.keys.bits / 8, [&](auto word) {
        using Word = decltype(word);
        each_ranked(static_cast<const Word *>(task.keys.data), task.segments.count, a.run_keys,
                    task.key_order, [&](i64 row, u32 place, u32 rank, Word bits) {
                        const i64 at = row * a.run_keys + rank;
                        if (task.order) task.order[at] = place;
                        if (task.sorted) static_cast<Word *>(task.sorted)[at] = bits;
                    });
    });
}
HL_KERNEL(rank_rows, hl_merge_args, HL_RANKING_BLOCK, 2) {
    with_word(a.task.keys.bits / 8, [&](auto word) { rank_in_row<decltype(word)>(a); });
}
HL_KERNEL(merge_runs32, hl_merge_args, HL_BLOCK, 1) { merge_runs<u32>(a); }
HL_KERNEL(merge_runs64, hl_merge_args, HL_BLOCK, 1) { merge_runs<u64>(a); }
