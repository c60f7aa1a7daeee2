// Sorts a few thousand keys in shared memory. Between two neighbouring quantiles a CDF is nearly
// straight, so interpolating spreads the keys over bins of one or two, and a key finds its place
// by looking at its bin alone. Where the CDF is not straight, the crowded bins are spread again.
#ifndef HL_PRIMITIVES_BLOCK_SORT_HPP
#define HL_PRIMITIVES_BLOCK_SORT_HPP

#include "primitives/block_items.hpp"

namespace hiplet {

// The least and the greatest of some items' keys, and of their indices.
template <class Key, class Index> struct Extent {
    Item<Key, Index> least, most;

    HIPLET_FN static Extent of_none() {
        Extent extent = {{Key(-1)}};
        if constexpr (is_index<Index>) extent.least.index = Index(-1);
        return extent;
    }

    HIPLET_FN void include(Item<Key, Index> item) {
        least.key = lesser(least.key, item.key);
        most.key = greater(most.key, item.key);
        if constexpr (is_index<Index>) {
            least.index = lesser(least.index, item.index);
            most.index = greater(most.index, item.index);
        }
    }

    HIPLET_FN void join_wave() {
        least.key = wave_reduce(least.key, Least());
        most.key = wave_reduce(most.key, Greatest());
        if constexpr (is_index<Index>) {
            least.index = wave_reduce(least.index, Least());
            most.index = wave_reduce(most.index, Greatest());
        }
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

// Needs `Bytes` of dynamic shared memory at most.
template <class Key, class Index, int Bytes> class BlockSort {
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
        HL_SHARED Table table;
        Own own = {};
        Places places;
        each_batched<per_thread, per_thread>(count, [&](int k, i64 i, bool is_real) {
            if (is_real) own[k] = load(i);
        });
        table.clear();
        prepare(own);
        const auto bin_of = is_index<Index> || least > most
                                ? measure(own, count)
                                : Binning<Key, Index, bins>({least}, {most});
        __syncthreads();
        const bool crowded =
            group(table, own, places, count, [&](int k) { return bin_of(own[k]); });

        if (bin_of.is_exact() || crowded || serial) {
            if (!bin_of.is_exact() && crowded) sort_crowded(table, bin_of, native::opaque(count));
            if (!bin_of.is_exact() && !crowded && serial) Shared::sort_nearly_sorted(count);
            HIPLET_ROLLED
            for (int i : block_range(count)) emit(i, Shared::get(i));
            return;
        }
        HIPLET_ROLLED
        for (int i = threadIdx.x; i < count; i += sort_threads) {
            const Entry item = Shared::get(i);
            emit(table.has_small_bins_at(i) ? rank_among_neighbours(item, i)
                                            : rank_in_bin(table, bin_of(item), item, i),
                 item);
        }
    }

  private:
    static constexpr int per_thread = capacity / sort_threads, batch = 4;
    static constexpr int bins = Bytes / 12, runs = HL_SORT_BLOCK, waves = sort_threads / wave_size;

    // A small bin has at most `reach` items on either side of each.
    static constexpr int reach = 3, stripe = 32;

    // Comparing within bins is quadratic. Past this sum of squares for a thread's bins, it is
    // cheaper to spread those of `crowd` items or more again, and after so many rounds to merge.
    static constexpr u32 crowding = 96 * 96, crowd = 16;
    static constexpr int most_rounds = 3;

    using Shared = SharedItems<Key, Index, capacity>;
    using Own = Entry[per_thread];
    using Places = u32[per_thread]; // an item's bin, above its rank of arrival there

    // The bins' counts, which are then turned into where each bin starts.
    struct Table {
        using Run = Pack<u32, bins / 2 / runs>; // a thread's, with two 16-bit counts to a word
        Run words[runs];
        u32 end, spare[wave_size];                   // the second is where slots with no item count
        u32 large[divide_up(capacity, 32 * stripe)]; // a bit for each stripe that a large bin meets

        template <class Visit> HIPLET_FN static void each_run(Visit visit) {
            each_batched<1, 1>(runs, [&](int, i64 i, bool) { visit(int(i)); });
        }

        HIPLET_FN void clear() {
            each_run([&](int i) {
                words[i] = {};
                if (i < int(sizeof large / sizeof *large)) large[i] = 0;
            });
        }

        // Returns the count before.
        HIPLET_FN u32 add(u32 bin) {
            const u32 shift = bin % 2 * 16;
            return block_add(reinterpret_cast<u32 *>(this) + bin / 2, 1u << shift) >> shift &
                   0xffff;
        }

        HIPLET_FN static u32 spare_bin() { return bins + 2 + 2 * lane(); }
        HIPLET_FN int start(u32 bin) const { return reinterpret_cast<const u16 *>(this)[bin]; }
        HIPLET_FN int size(u32 bin) const { return start(bin + 1) - start(bin); }

        HIPLET_FN bool has_small_bins_at(u32 i) const {
            return !(large[i / stripe / 32] >> i / stripe % 32 & 1);
        }

        // Returns whether any bins are crowded.
        HIPLET_FN bool counts_to_starts(u32 count) {
            bool crowded = false;
            u32 carried = 0;
            each_run([&](int i) {
                Run run = words[i];
                u32 sum = 0, squares = 0, excess = 0;
                HIPLET_UNROLL
                for (u32 &pair : run.at) {
                    const u32 even = pair & 0xffff, odd = pair >> 16;
                    excess |= pair + (0x8000 - (reach + 2)) * 0x10001u;
                    pair = sum | (sum + even) << 16;
                    sum += even + odd;
                    squares += even * even + odd * odd;
                }
                const Prefix<u32> prefix = block_scan(sum);
                const u32 first = carried + prefix.before, last = first + sum;
                HIPLET_UNROLL
                for (u32 &pair : run.at) pair += first * 0x10001;
                words[i] = run;
                carried += prefix.total;
                crowded |= squares > crowding;

                // The items at the two ends lack neighbours, and so count as in large bins.
                const bool is_at_end = first < reach || last + reach > count;
                if (!serial && sum && !crowded && (excess & 0x80008000 || is_at_end)) {
                    HIPLET_ROLLED
                    for (u32 at = first / stripe; at * stripe < last; at++)
                        atomicOr(&large[at / 32], 1u << at % 32);
                }
            });
            if (threadIdx.x == 0) end = count;
            return __syncthreads_or(crowded);
        }
    };

    template <class Visit> HIPLET_FN static void each_own(int count, Visit visit) {
        each_batched<per_thread, 1>(count, [&](int k, i64, bool is_real) {
            if (is_real) visit(k);
        });
    }

    HIPLET_FN static Binning<Key, Index, bins> measure(const Own &own, int count) {
        HL_SHARED Extent<Key, Index> of_wave[waves];
        auto extent = Extent<Key, Index>::of_none();
        each_own(count, [&](int k) { extent.include(own[k]); });
        extent.join_wave();
        if (lane() == 0) of_wave[threadIdx.x / wave_size] = extent;
        __syncthreads();
        extent = of_wave[lane() % waves];
        extent.join_wave();
        return {extent.least, extent.most};
    }

    // Puts the items in shared memory, in the order of bin_of(slot). The table must be clear.
    // Returns whether any bins are crowded. Slots with no item go after all those.
    template <class BinOf>
    HIPLET_FN static bool group(Table &table, const Own &own, Places &places, int count,
                                BinOf bin_of) {
        each_batched<per_thread, batch>(count, [&](int k, i64, bool is_real) {
            const u32 wanted = bin_of(k), bin = is_real ? wanted : Table::spare_bin();
            places[k] = native::kept(bin << 16 | table.add(bin));
        });
        __syncthreads();
        const bool crowded = table.counts_to_starts(count);
        each_batched<per_thread, batch>(count, [&](int k, i64 i, bool is_real) {
            const int at = position(table, places[k]);
            Shared::put(is_real ? at : int(i), own[k]);
        });
        __syncthreads();
        return crowded;
    }

    HIPLET_FN static int position(const Table &table, u32 place) {
        return table.start(place >> 16) + int(place & 0xffff);
    }

    // These give the rank of the item at `i`. Looking beyond its bin is harmless, because the bins
    // are in order, and saves finding out where it ends.
    HIPLET_FN static int rank_among_neighbours(Entry item, int i) {
        int rank = i;
        HIPLET_UNROLL
        for (int step = 1; step <= reach; step++)
            rank += int(Shared::get(i + step) < item) - int(item < Shared::get(i - step));
        return rank;
    }
    HIPLET_FN static int rank_in_bin(const Table &table, u32 bin, Entry item, int i) {
        const int first = table.start(bin), last = table.start(bin + 1);
        int rank = first;
        HIPLET_ROLLED
        for (int j = first; j < last; j++) {
            const Entry other = Shared::get(j);
            rank += j < i ? !(item < other) : other < item;
        }
        return rank;
    }

    // The line along which a crowd's ranks rise. It takes the place of the crowd's first keys in
    // shared memory, since every item is in some thread's registers too.
    struct Line {
        Entry least;
        float slope;
        u32 has_one_key; // and so it goes by the indices, or with none by arrival

        HIPLET_FN static Line &at(int first) { // at an even key, for its alignment
            return *reinterpret_cast<Line *>(Shared::keys() + first + first % 2);
        }
    };

    // The waves take the bins in turn, because crowds tend to be neighbours.
    HIPLET_FN static void measure_crowds(const Table &table) {
        const Lanes all = Lanes::all();
        HIPLET_ROLLED
        for (int base = int(threadIdx.x) / wave_size; base < bins; base += sort_threads) {
            Lanes crowds = all.where(u32(table.size(base + lane() * waves)) >= crowd);
            for (; crowds.mask; crowds.mask &= crowds.mask - 1) {
                const int bin = base + crowds.leader() * waves;
                const int first = table.start(bin), last = table.start(bin + 1);
                auto extent = Extent<Key, Index>::of_none();
                for (int i = first + lane(); i < last; i += wave_size)
                    extent.include(Shared::get(i));
                extent.join_wave();
                all.sync();
                u64 run = extent.most.key - extent.least.key;
                const bool has_one_key = !run;
                if constexpr (is_index<Index>)
                    if (has_one_key) run = extent.most.index - extent.least.index;
                const float slope = run ? float(last - first - 1) / float(run) : 1;
                if (lane() == 0) Line::at(first) = {extent.least, slope, has_one_key};
            }
        }
        __syncthreads();
    }

    // Each step rounds monotonically, so no two items change order.
    HIPLET_FN static float estimated_rank(const Table &table, Entry item, u32 place) {
        const int first = table.start(place >> 16), size = table.size(place >> 16);
        if (u32(size) < crowd) return float(first);
        const Line line = Line::at(first);
        if (!line.has_one_key) return float(first) + float(item.key - line.least.key) * line.slope;
        if constexpr (is_index<Index>)
            return float(first) + float(item.index - line.least.index) * line.slope;
        else
            return float(position(table, place));
    }

    // Sorts grouped items of which some share crowded bins.
    // It takes them from shared memory anew, so that the usual case needn't keep them in registers.
    HIPLET_FN static void sort_crowded(Table &table, const Binning<Key, Index, bins> &bin_of,
                                       int count) {
        const float bins_per_rank = float(bins - 1) / float(count);
        Own own = {};
        Places places = {};
        each_batched<per_thread, batch>(count, [&](int k, i64 i, bool is_real) {
            own[k] = Shared::get(i);
            const u32 bin = is_real ? bin_of(own[k]) : 0;
            places[k] = bin << 16 | (u32(i) - table.start(bin));
        });
        HIPLET_ROLLED
        for (int round = 0; round < most_rounds; round++) {
            if (Shared::is_sorted(count)) return;
            measure_crowds(table);
            each_own(count, [&](int k) {
                places[k] = u32(estimated_rank(table, own[k], places[k]) * bins_per_rank);
            });
            __syncthreads();
            table.clear();
            __syncthreads();
            if (group(table, own, places, count, [&](int k) { return places[k]; })) continue;

            if (serial) return Shared::sort_nearly_sorted(count);
            each_own(count, [&](int k) {
                places[k] = rank_in_bin(table, places[k] >> 16, own[k], position(table, places[k]));
            });
            __syncthreads();
            each_own(count, [&](int k) { Shared::put(places[k], own[k]); });
            __syncthreads();
            return;
        }
        if (!Shared::is_sorted(count)) Shared::merge_sort(own, native::opaque(count));
    }
};

} // namespace hiplet

#endif
