// Sorts a few thousand keys in shared memory. Between two neighbouring quantiles a CDF is nearly
// straight, so interpolating spreads the keys over bins of one or two, and a key finds its place
// by looking at its bin alone.
#ifndef HL_PRIMITIVES_BLOCK_SORT_HPP
#define HL_PRIMITIVES_BLOCK_SORT_HPP

#include "primitives/bits.hpp"
#include "primitives/sort_args.h"

namespace hiplet {

constexpr int sort_threads = threads_of(HL_SORT_BLOCK);

struct NoIndex {};
template <class Index> constexpr bool is_index = sizeof(Index) > 1;

template <class Key, class Index> struct Item {
    Key key;
    Index index;

    HIPLET_FN bool operator<(const Item &other) const {
        if constexpr (is_index<Index>)
            if (key == other.key) return index < other.index;
        return key < other.key;
    }
};

// A monotone map from items to bins. Where there are few keys to tell apart, the indices' high
// bits divide each key's share further.
template <class Key, class Index, int Bins> class Binning {
  public:
    HIPLET_FN Binning(Item<Key, Index> least, Item<Key, Index> most) : least_(least) {
        constexpr int precision = 24;
        const int key_bits = bit_width(most.key - least.key);
        key_shift_ = greater(key_bits - precision, 0);
        if constexpr (is_index<Index>) {
            const int index_bits = bit_width(most.index - least.index);
            index_bits_ = lesser(greater(precision - key_bits, 0), index_bits);
            index_shift_ = index_bits - index_bits_;
        }
        const u32 top = position(most);
        scale_ = top < Bins ? 0 : u32(Bins * 0x1p32f * 0.99999f / float(top + 1));
    }

    HIPLET_FN u32 operator()(Item<Key, Index> item) const {
        return scale_ ? __umulhi(position(item), scale_) : position(item);
    }

    // Whether items that share a bin are equal.
    HIPLET_FN bool is_exact() const { return !is_index<Index> && !scale_; }

  private:
    HIPLET_FN u32 position(Item<Key, Index> item) const {
        const u32 of_key = u32((item.key - least_.key) >> key_shift_);
        if constexpr (is_index<Index>)
            if (index_bits_)
                return of_key << index_bits_ | u32((item.index - least_.index) >> index_shift_);
        return of_key;
    }

    Item<Key, Index> least_;
    int key_shift_, index_bits_ = 0, index_shift_ = 0;
    u32 scale_;
};

// Needs `Bytes` of dynamic shared memory at most: `capacity` keys, then their indices.
template <class Key, class Index, int Bytes> class BlockSort {
    // Two 16-bit counts to a word, and a run of words to each thread.
    static constexpr int bins = Bytes / 12, runs = HL_SORT_BLOCK;
    using Counts = Pack<u32, bins / 2 / runs>;

  public:
    using Entry = Item<Key, Index>;
    static constexpr int capacity = HL_BLOCK_SORT_CAPACITY(
        Bytes, int(sizeof(Key)) + (is_index<Index> ? int(sizeof(Index)) : 0));

    // Calls emit(rank, item) for each of load(0) ... load(count - 1), once prepare(items) has
    // seen a thread's array of them. The keys lie from `least` to `most`; if those are the wrong
    // way round, they are measured instead.
    template <class Load, class Prepare, class Emit>
    HIPLET_FN static void run(int count, Key least, Key most, Load load, Prepare prepare,
                              Emit emit) {
        // The bins' counts, which are then turned into where each bin starts.
        HL_SHARED Counts words[runs + 1];
        u32 *const pairs = words[0].at;
        const u16 *const starts = reinterpret_cast<u16 *>(pairs);

        Entry own[per_thread] = {};
        u32 place[per_thread]; // the bin, above the rank in it
        each_own(count, [&](int k, int i) { own[k] = load(i); });
        for (int i : block_range(runs)) words[i] = {};
        prepare(own);
        const auto bin_of = is_index<Index> || least > most
                                ? measure(own, count)
                                : Binning<Key, Index, bins>({least}, {most});
        __syncthreads();

        each_own(count, [&](int k, int) {
            const u32 bin = bin_of(own[k]), shift = bin % 2 * 16;
            place[k] = bin << 16 | (block_add(&pairs[bin / 2], 1u << shift) >> shift & 0xffff);
        });
        __syncthreads();
        const bool crowded = counts_to_starts(words);
        each_own(count,
                 [&](int k, int) { put(starts[place[k] >> 16] + (place[k] & 0xffff), own[k]); });
        __syncthreads();

        if (bin_of.is_exact() || crowded || serial) {
            if (!bin_of.is_exact() && crowded && !is_sorted(count)) merge_sort(own, count);
            if (!bin_of.is_exact() && !crowded && serial) sort_nearly_sorted(count);
            for (int i : block_range(count)) emit(i, get(i));
            return;
        }
        for (int i : block_range(count)) {
            const Entry item = get(i);
            const u32 bin = bin_of(item);
            const int first = starts[bin], last = starts[bin + 1];
            int rank = first;
            HIPLET_ROLLED
            for (int j = first; j < last; j++) {
                const Entry other = get(j);
                rank += j < i ? !(item < other) : other < item;
            }
            emit(rank, item);
        }
    }

  private:
    static constexpr int per_thread = capacity / sort_threads;

    // Comparing within bins is quadratic. Past this sum of squares for a thread's bins, merging
    // is cheaper.
    static constexpr u32 crowding = 96 * 96;

    template <class Visit> HIPLET_FN static void each_own(int count, Visit visit) {
        each_slot<per_thread, sort_threads>(count, visit);
    }

    HIPLET_FN static Key *keys() { return dynamic_shared<Key>(); }
    HIPLET_FN static Index *indices() { return reinterpret_cast<Index *>(keys() + capacity); }

    HIPLET_FN static Entry get(int i) {
        if constexpr (is_index<Index>)
            return {keys()[i], indices()[i]};
        else
            return {keys()[i]};
    }
    HIPLET_FN static void put(int i, Entry item) {
        keys()[i] = item.key;
        if constexpr (is_index<Index>) indices()[i] = item.index;
    }

    HIPLET_FN static Binning<Key, Index, bins> measure(const Entry (&own)[per_thread], int count) {
        Entry least = {Key(-1)}, most = {};
        if constexpr (is_index<Index>) least.index = Index(-1);
        each_own(count, [&](int k, int) {
            least.key = lesser(least.key, own[k].key);
            most.key = greater(most.key, own[k].key);
            if constexpr (is_index<Index>) {
                least.index = lesser(least.index, own[k].index);
                most.index = greater(most.index, own[k].index);
            }
        });
        least.key = block_reduce(least.key, Least());
        most.key = block_reduce(most.key, Greatest());
        if constexpr (is_index<Index>) {
            least.index = block_reduce(least.index, Least());
            most.index = block_reduce(most.index, Greatest());
        }
        return {least, most};
    }

    // Returns whether any bins are crowded.
    HIPLET_FN static bool counts_to_starts(Counts *words) {
        bool crowded = false;
        u32 carried = 0;
        for (int i : block_range(runs)) {
            Counts run = words[i];
            u32 sum = 0, squares = 0;
            HIPLET_UNROLL
            for (u32 &pair : run.at) {
                const u32 even = pair & 0xffff, odd = pair >> 16;
                pair = sum | (sum + even) << 16;
                sum += even + odd;
                squares += even * even + odd * odd;
            }
            const Prefix<u32> prefix = block_scan(sum);
            HIPLET_UNROLL
            for (u32 &pair : run.at) pair += (carried + prefix.before) * 0x10001;
            words[i] = run;
            carried += prefix.total;
            crowded |= squares > crowding;
        }
        if (threadIdx.x == 0) words[runs].at[0] = carried;
        return __syncthreads_or(crowded);
    }

    // For one thread. Passes with no branch leave little for the insertion, which mispredicts.
    HIPLET_FN static void sort_nearly_sorted(int count) {
        for (int pass = 0; pass < 3; pass++) {
            Entry carried = get(0);
            for (int i = 1; i < count; i++) {
                const Entry next = get(i);
                const bool swap = next < carried;
                put(i - 1, swap ? next : carried);
                carried = swap ? carried : next;
            }
            put(count - 1, carried);
        }
        for (int i = 1; i < count; i++) {
            const Entry item = get(i);
            int at = i;
            for (; at && item < get(at - 1); at--) put(at, get(at - 1));
            put(at, item);
        }
    }

    HIPLET_FN static bool is_sorted(int count) {
        bool sorted = true;
        for (int i : block_range(count - 1)) sorted &= !(get(i + 1) < get(i));
        return __syncthreads_and(sorted);
    }

    // Sorts runs of `run_length` in registers, and then merges them pairwise. A thread finds where
    // its run of the output begins in the two inputs, and merges from there.
    HIPLET_FN static void merge_sort(Entry (&own)[per_thread], int count) {
        constexpr int run_length = capacity / HL_SORT_BLOCK;
        const auto rewrite_runs = [&](auto produce) {
            for (int run : block_range(divide_up(count, run_length)))
                produce(run * run_length, own + (serial ? run * run_length : 0));
            __syncthreads();
            for (int run : block_range(divide_up(count, run_length))) {
                HIPLET_UNROLL
                for (int k = 0; k < run_length; k++)
                    put(run * run_length + k, own[serial ? run * run_length + k : k]);
            }
            __syncthreads();
        };

        rewrite_runs([&](int first, Entry *items) {
            HIPLET_UNROLL
            for (int k = 0; k < run_length; k++) {
                items[k] = get(first + k);
                HIPLET_UNROLL
                for (int j = k; j > 0; j--) {
                    const Entry low = items[j - 1], high = items[j];
                    if (first + k < count && high < low) items[j - 1] = high, items[j] = low;
                }
            }
        });
        for (int length = run_length; length < count; length *= 2)
            rewrite_runs([&](int first, Entry *items) {
                const int skipped = first % (2 * length), left = first - skipped;
                const int right = lesser(left + length, count), end = lesser(right + length, count);
                int i = first_where(greater(left, first - (end - right)), lesser(first, right),
                                    [&](int at) { return get(right + first - at - 1) < get(at); });
                int j = right + first - i;
                HIPLET_UNROLL
                for (int k = 0; k < run_length; k++) {
                    const Entry one = get(lesser(i, count - 1)), other = get(lesser(j, count - 1));
                    const bool from_right = j < end && (i >= right || other < one);
                    items[k] = from_right ? other : one;
                    j += from_right, i += !from_right;
                }
            });
    }
};

} // namespace hiplet

#endif
