// A block's keys and indices: in its threads' registers, and in its shared memory.
#ifndef HL_PRIMITIVES_BLOCK_ITEMS_HPP
#define HL_PRIMITIVES_BLOCK_ITEMS_HPP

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
        if constexpr (is_index<Index> && !serial)
            return (key < other.key) | ((key == other.key) & (index < other.index));
        else if constexpr (is_index<Index>)
            return key == other.key ? index < other.index : key < other.key;
        else
            return key < other.key;
    }
};

// each_slot with one branch for each Batch of slots, so that their accesses to memory are in flight
// together. Calls visit(slot, index, is_real), and so for a few slots past `count` too.
template <int Slots, int Batch, class Visit> HIPLET_FN void each_batched(int count, Visit visit) {
    if constexpr (serial) {
        for (int i = 0; i < count; i++) visit(i, i, true);
    } else {
        // Opaque, or the compiler keeps every index and test from one call to the next, and spills.
        const int thread = native::opaque(threadIdx.x), left = count - thread;
        HIPLET_UNROLL
        for (int first = 0; first < Slots; first += Batch) {
            if (first && first * sort_threads >= left) break;
            HIPLET_UNROLL
            for (int k = first; k < lesser(first + Batch, Slots); k++)
                visit(k, i64(u32(thread)) + k * sort_threads, k * sort_threads < left);
        }
    }
}

// In dynamic shared memory: `Capacity` keys, then their indices.
template <class Key, class Index, int Capacity> struct SharedItems {
    using Entry = Item<Key, Index>;

    HIPLET_FN static Key *keys() { return dynamic_shared<Key>(); }
    HIPLET_FN static Index *indices() { return reinterpret_cast<Index *>(keys() + Capacity); }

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
        HIPLET_ROLLED
        for (int i : block_range(count - 1)) sorted &= !(get(i + 1) < get(i));
        return __syncthreads_and(sorted);
    }

    // Sorts runs of `run_length` in registers, and then merges them pairwise. A thread finds where
    // its run of the output begins in the two inputs, and merges from there.
    HIPLET_FN static void merge_sort(Entry (&own)[Capacity / sort_threads], int count) {
        constexpr int run_length = Capacity / HL_SORT_BLOCK;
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
