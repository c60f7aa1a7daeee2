// The kernels of one level of the sort, in the order they run.
#ifndef HL_PRIMITIVES_SORT_KERNELS_HPP
#define HL_PRIMITIVES_SORT_KERNELS_HPP

#include "primitives/block_sort.hpp"
#include "primitives/task.hpp"

namespace hiplet {

template <class Key, class Index> struct Sort {
    static constexpr bool indexed = is_index<Index>;
    using Entry = Item<Key, Index>;
    using Leaf = BlockSort<Key, Index, tuned::sort_leaf_kib << 10>;

    // What a segment is split by: a key or an index.
    using Digit = Choose<(sizeof(Index) > sizeof(Key)), Index, Key>;
    using Sample = BlockSort<Digit, NoIndex, HL_SAMPLE_BYTES>;

    static constexpr int resident = sizeof(Key) == 4 && !indexed ? tuned::sort_narrow_blocks : 2;
    static constexpr int tile_keys = tuned::sort_tile_keys;

    // With indices the sort is stable, so keys that compare equal must be equal.
    HIPLET_FN static Key encode(Key bits, const hl_key_order &order) {
        return ordinal<indexed>(bits, order);
    }

    // Loading and encoding are apart, so that a thread can have all its loads in flight at once.
    HIPLET_FN static Entry load(const hl_sort_args &a, i64 i) {
        Entry item = {load_once(static_cast<const Key *>(a.keys) + i)};
        if constexpr (indexed)
            item.index = a.raw ? Index(i) : load_once(static_cast<const Index *>(a.indices) + i);
        return item;
    }

    // So few blocks are resident that memory would idle while they compute. Each has L2 fetch the
    // items of one that will start a little later.
    template <class Work>
    HIPLET_FN static void prefetch_ahead(const hl_sort_args &a, const Work *works) {
        constexpr int distance = tuned::sort_prefetch_blocks, line_items = 128 / sizeof(Key);
        if (on_host || blockIdx.x + distance >= gridDim.x) return;
        const Work &later = works[blockIdx.x + distance];
        const i64 at = later.from + threadIdx.x * line_items;
        if (threadIdx.x * line_items >= later.count) return;
        native::prefetch(static_cast<const Key *>(a.keys) + at);
        if (indexed && !a.raw) native::prefetch(static_cast<const Index *>(a.indices) + at);
    }

    template <int Count>
    HIPLET_FN static void encode_if_raw(const hl_sort_args &a, Entry (&items)[Count], int count) {
        if (!a.raw) return;
        HIPLET_UNROLL
        for (int k = 0; k < (serial ? count : Count); k++)
            items[k].key = encode(items[k].key, a.task.key_order);
    }

    HIPLET_FN static Digit digit_of(Entry item, int split) {
        if constexpr (indexed)
            if (split == HL_BY_INDEX) return item.index;
        return item.key;
    }

    // A segment's learned CDF, as a bucket for each digit: the number of splitters not above it.
    // A table over even cells of the range leaves, as a rule, one of them to compare with.
    struct alignas(16) Classifier {
        Digit splitters[HL_MAX_FAN];
        u32 cells[HL_CELLS_PER_BUCKET *
                  HL_MAX_FAN]; // the splitters before the cell, and through it

        HIPLET_FN static u32 cell_of(Digit digit, const hl_segment &segment) {
            const Digit base = Digit(segment.cell_base),
                        last = HL_CELLS_PER_BUCKET * segment.fan - 1;
            return digit < base ? 0 : u32(lesser(Digit(digit - base) >> segment.cell_shift, last));
        }

        HIPLET_FN void fetch(const hl_sort_args &a, const hl_segment &segment) {
            const u32 *table = a.cells + HL_CELLS_PER_BUCKET * i64(segment.first_bucket);
            HIPLET_ROLLED
            for (int i : block_range(segment.fan)) {
                splitters[i] = Digit(a.splitters[segment.first_bucket + i]);
                reinterpret_cast<Pack<u32, HL_CELLS_PER_BUCKET> *>(cells)[i] =
                    reinterpret_cast<const Pack<u32, HL_CELLS_PER_BUCKET> *>(table)[i];
            }
        }

        HIPLET_FN u32 bucket_of(Entry item, const hl_segment &segment) const {
            const Digit digit = digit_of(item, segment.split);
            const u32 cell = cells[cell_of(digit, segment)];
            const u32 first = cell & 0xffff, last = cell >> 16;
            if (last - first > 1)
                return first_where(first, last, [&](u32 i) { return digit < splitters[i]; });
            if (serial) return first + ((first < last) & (digit >= splitters[first])); // no branch
            return first < last && digit >= splitters[first] ? last : first;
        }
    };

    // Queues a run as a segment of the next level.
    HIPLET_FN static void add_segment(const hl_sort_args &a, hl_run run, int split) {
        const int fan = hl_fan_for(run.count, Leaf::capacity, run.count == a.task.segments.keys,
                                   a.next_by_range);
        atomicAdd(&a.next->keys, u64(run.count));
        a.next_segments[atomicAdd(&a.next->segments, 1u)] = {
            run,
            0,
            atomicAdd(&a.next->tiles, u32(divide_up(run.count, tile_keys))),
            atomicAdd(&a.next->buckets, u32(fan)),
            split,
            fan};
    }

    HIPLET_FN static void begin(const hl_sort_args &a) {
        for (i64 i : grid_range(a.task.segments.count)) {
            const auto [from, count] = span_of(a.task.segments, i);
            if (count > Leaf::capacity)
                add_segment(a, {0, Key(-1), from, from, count}, HL_BY_KEY);
            else
                a.leaves[atomicAdd(&a.next->leaves, 1u)] = {1, 0, from, from, count};
        }
    }

    // One key from each of `samples` even stretches, at a place that the input can't foresee.
    HIPLET_FN static void split_by_sample(const hl_sort_args &a, const hl_segment &segment,
                                          Digit *splitters) {
        const int step = lesser(Sample::capacity / segment.fan, 64), samples = step * segment.fan;
        const double stretch = double(segment.run.count) / samples;
        Sample::run(
            samples, 1, 0,
            [&](int i) {
                const double jitter = double(u32(scramble(a.seed + segment.run.to + i))) * 0x1p-32;
                const i64 at = lesser(i64((i + jitter) * stretch), segment.run.count - 1);
                return Item<Digit, NoIndex>{
                    digit_of(load(a, segment.run.from + at), segment.split)};
            },
            [&](auto &items) {
                HIPLET_UNROLL
                for (auto &item : items)
                    if (a.raw) item.key = encode(Key(item.key), a.task.key_order);
            },
            [&](int rank, Item<Digit, NoIndex> item) {
                if (rank && rank % step == 0) splitters[rank / step - 1] = item.key;
            });
    }

    // A block for each segment: its tiles, its splitters and their table.
    HIPLET_FN static void learn(const hl_sort_args &a) {
        HL_SHARED Digit quantiles[HL_MAX_FAN];
        Digit *const splitters = dynamic_shared<Digit>();
        hl_segment segment = a.segments[blockIdx.x];
        const hl_run run = segment.run;
        const int count = segment.fan - 1;
        for (i64 t : block_range(divide_up(run.count, tile_keys)))
            a.tiles[segment.first_tile + t] = {run.from + t * tile_keys,
                                               u32(lesser(run.count - t * tile_keys, tile_keys)),
                                               blockIdx.x};
        if (segment.split == HL_SETTLED) return;

        if (a.by_range) {
            const u64 range = run.most - run.least, step = range / segment.fan + 1;
            for (int i : block_range(count))
                quantiles[i] = Digit(run.least + lesser(step * (i + 1), range));
        } else {
            split_by_sample(a, segment, quantiles);
        }
        __syncthreads();

        // A key that spans two quantiles is frequent, and gets the bucket [key, key + 1) to itself.
        for (int i : block_range(count)) {
            splitters[i] =
                quantiles[i] + (i && quantiles[i] == quantiles[i - 1] && quantiles[i] < run.most);
            a.splitters[segment.first_bucket + i] = splitters[i];
        }
        __syncthreads();

        const int cells = HL_CELLS_PER_BUCKET * segment.fan;
        segment.cell_base = splitters[0];
        segment.cell_shift = bit_width(u64(splitters[count - 1] - splitters[0]) / cells);
        const auto before = [&](u32 cell) {
            return first_where(0, count, [&](int i) {
                return Classifier::cell_of(splitters[i], segment) >= cell;
            });
        };
        for (int cell : block_range(cells))
            a.cells[HL_CELLS_PER_BUCKET * i64(segment.first_bucket) + cell] =
                before(cell) | before(cell + 1) << 16;
        for (int i : block_range(segment.fan)) a.counts[segment.first_bucket + i] = 0;
        if (threadIdx.x == 0) a.segments[blockIdx.x] = segment;
    }

    // Counts one run of keys in `stride`. A block takes the stretch of a segment that begins among
    // its tiles, so that it fetches the classifier once for many keys.
    HIPLET_FN static void count(const hl_sort_args &a) {
        constexpr int run_keys = 16;
        const u32 tiles_at_once = a.counted_tiles;
        HL_SHARED Classifier classifier;
        HL_SHARED u32 counts[HL_MAX_FAN];
        for (u32 t = blockIdx.x * tiles_at_once;
             t < lesser((blockIdx.x + 1) * tiles_at_once, a.tile_count);) {
            const hl_segment segment = a.segments[a.tiles[t].segment];
            const u32 end = segment.first_tile + u32(divide_up(segment.run.count, tile_keys));
            const u32 last = lesser(end, (blockIdx.x + 1) * tiles_at_once);
            const i64 skipped = i64(t - segment.first_tile) * tile_keys;
            const int keys = int(lesser(segment.run.count - skipped, i64(last - t) * tile_keys));
            t = last;
            if (segment.split == HL_SETTLED) continue;

            __syncthreads();
            classifier.fetch(a, segment);
            for (int i : block_range(segment.fan)) counts[i] = 0;
            __syncthreads();
            constexpr int batch = serial ? 1 : 8;
            const auto position = [&](int i) {
                return i / run_keys * run_keys * a.stride + i % run_keys;
            };
            for (int first = threadIdx.x; position(first) < keys; first += batch * sort_threads) {
                Entry items[batch];
                HIPLET_UNROLL
                for (int k = 0; k < batch; k++)
                    items[k] = load(a, segment.run.from + skipped +
                                           lesser(position(first + k * sort_threads), keys - 1));
                encode_if_raw(a, items, batch);
                HIPLET_UNROLL
                for (int k = 0; k < batch; k++)
                    if (position(first + k * sort_threads) < keys)
                        block_add(&counts[classifier.bucket_of(items[k], segment)], 1);
            }
            __syncthreads();
            for (int i : block_range(segment.fan))
                if (counts[i]) atomicAdd(&a.counts[segment.first_bucket + i], u64(counts[i]));
        }
    }

    // Calls visit(bucket, sum before it) for each bucket of a segment, and returns the whole sum.
    template <class Size, class Visit>
    HIPLET_FN static auto scan_buckets(int fan, Size size, Visit visit) {
        decltype(size(0)) carried = 0;
        for (int i : block_range(serial ? fan : HL_MAX_FAN)) {
            const auto prefix = block_scan(i < fan ? size(i) : 0);
            if (i < fan) visit(i, carried + prefix.before);
            carried += prefix.total;
        }
        return carried;
    }

    // A block for each segment: gives each bucket room for its count, or for the most that an
    // estimate could mean.
    HIPLET_FN static void lay_out(const hl_sort_args &a) {
        HL_SHARED i64 base;
        const hl_segment segment = a.segments[blockIdx.x];
        if (segment.split == HL_SETTLED) return;
        u64 *counts = a.counts + segment.first_bucket;
        hl_bucket *buckets = a.buckets + segment.first_bucket;
        const auto room = [&](int i) {
            const i64 estimate = i64(counts[i]) * a.stride;
            return a.stride == 1
                       ? estimate
                       : estimate + i64(HL_COUNT_SIGMAS * sqrtf(float(estimate * a.stride))) +
                             HL_COUNT_SLACK;
        };
        const i64 total = scan_buckets(segment.fan, room, [&](int i, i64 start) {
            buckets[i] = {start, room(i)};
        });
        if (threadIdx.x == 0) base = i64(atomicAdd(&a.next->room_taken, u64(total)));
        __syncthreads();
        for (int i : block_range(segment.fan)) {
            buckets[i].start += base;
            if (base + total > a.room) buckets[i].room = 0;
            counts[i] = 0;
        }
    }

    // A block for each tile: groups its keys by bucket in shared memory, reserves room with one
    // atomic a bucket, and writes each group as a run. A group that doesn't fit goes to the spare
    // tile past the end; the counts come out exact all the same, for a second try.
    HIPLET_FN static void scatter(const hl_sort_args &a) {
        constexpr int per_thread = tile_keys / sort_threads,
                      buckets_per_thread = HL_MAX_FAN / sort_threads;
        union Stage {
            Classifier classifier;
            Digit grouped[tile_keys];
        };
        HL_SHARED Stage stage;
        HL_SHARED u16 bucket_at[tile_keys];
        HL_SHARED u32 counts[HL_MAX_FAN];
        HL_SHARED i64 offsets[HL_MAX_FAN];

        const hl_tile tile = a.tiles[blockIdx.x];
        const hl_segment segment = a.segments[tile.segment];
        const auto each_own = [&](auto visit) {
            each_slot<per_thread, sort_threads>(tile.count, visit);
        };
        if (!indexed && segment.split == HL_SETTLED) {
            Key *to =
                static_cast<Key *>(a.task.sorted) + segment.run.to + (tile.from - segment.run.from);
            each_own([&](int, int i) { to[i] = key_of(Key(segment.run.least), a.task.key_order); });
            return;
        }

        Entry own[per_thread] = {};
        u32 place[per_thread]; // the bucket above the rank in it, and later the place in the tile
        each_own([&](int k, int i) { own[k] = load(a, tile.from + i); });
        prefetch_ahead(a, a.tiles);
        stage.classifier.fetch(a, segment);
        for (int i : block_range(segment.fan)) counts[i] = 0;
        encode_if_raw(a, own, tile.count);
        __syncthreads();

        each_own([&](int k, int) {
            const u32 bucket = stage.classifier.bucket_of(own[k], segment);
            place[k] = bucket << 16 | block_add(&counts[bucket], 1);
        });
        __syncthreads();

        // The atomics' results are not needed until the keys are grouped.
        i64 reserved[buckets_per_thread];
        u32 sizes[buckets_per_thread];
        hl_bucket buckets[buckets_per_thread];
        const auto each_bucket = [&](auto visit) {
            each_slot<buckets_per_thread, sort_threads>(segment.fan, visit);
        };
        each_bucket([&](int k, int i) {
            sizes[k] = counts[i];
            buckets[k] = a.buckets[segment.first_bucket + i];
            reserved[k] =
                sizes[k] ? i64(atomicAdd(&a.counts[segment.first_bucket + i], u64(sizes[k]))) : 0;
            for (u32 j = 0; serial && j < sizes[k]; j += 64 / sizeof(Key))
                native::prefetch(static_cast<Key *>(a.next_keys) +
                                 lesser(buckets[k].start + reserved[k] + j, a.room));
        });
        scan_buckets(
            segment.fan, [&](int i) { return counts[i]; },
            [&](int i, u32 start) { counts[i] = start; });
        __syncthreads();

        each_own([&](int k, int) {
            const u32 bucket = place[k] >> 16;
            place[k] = counts[bucket] + (place[k] & 0xffff);
            stage.grouped[place[k]] = own[k].key;
            bucket_at[place[k]] = u16(bucket);
        });
        each_bucket([&](int k, int i) {
            const hl_bucket &bucket = buckets[k];
            offsets[i] =
                (reserved[k] + sizes[k] <= bucket.room ? bucket.start + reserved[k] : a.room) -
                counts[i];
        });
        __syncthreads();
        each_own([&](int, int i) {
            static_cast<Key *>(a.next_keys)[offsets[bucket_at[i]] + i] = Key(stage.grouped[i]);
        });

        if constexpr (indexed) {
            __syncthreads();
            each_own([&](int k, int) { stage.grouped[place[k]] = own[k].index; });
            __syncthreads();
            each_own([&](int, int i) {
                static_cast<Index *>(a.next_indices)[offsets[bucket_at[i]] + i] =
                    Index(stage.grouped[i]);
            });
        }
    }

    // A block for each segment: turns its buckets into leaves and the next level's segments.
    HIPLET_FN static void settle(const hl_sort_args &a) {
        const hl_segment segment = a.segments[blockIdx.x];
        if (segment.split == HL_SETTLED) return;
        const u64 *splitters = a.splitters + segment.first_bucket;
        const auto size = [&](int i) { return i64(a.counts[segment.first_bucket + i]); };
        scan_buckets(segment.fan, size, [&](int i, i64 before) {
            const hl_bucket bucket = a.buckets[segment.first_bucket + i];
            const bool first = i == 0, last = i == segment.fan - 1;
            hl_run run = {first ? segment.run.least : splitters[i - 1],
                          last ? segment.run.most : splitters[i] - 1, bucket.start,
                          segment.run.to + before, size(i)};
            if (run.count > bucket.room) {
                store_fresh(&a.next->overflowed, 1);
            } else if (run.count <= Leaf::capacity) {
                // An outer bucket's bound may lie far from its keys.
                if (first || last) run.least = 1, run.most = 0;
                if (run.count) a.leaves[atomicAdd(&a.next->leaves, 1u)] = run;
            } else if (run.least < run.most) {
                add_segment(a, run, segment.split);
            } else {
                if (indexed) run.least = 0, run.most = a.task.keys.count - 1;
                add_segment(a, run, indexed ? HL_BY_INDEX : HL_SETTLED);
            }
        });
    }

    HIPLET_FN static void write_out(const hl_sort_args &a, i64 at, Entry item, i64 origin) {
        if constexpr (indexed)
            emit<Key>(a.task, at, item.key, i64(item.index), origin);
        else
            static_cast<Key *>(a.task.sorted)[at] = key_of(item.key, a.task.key_order);
    }

    // A block for each leaf.
    HIPLET_FN static void finish(const hl_sort_args &a) {
        const hl_run run = a.leaves[blockIdx.x];
        const hl_segments &rows = a.task.segments;
        const i64 origin = rows.count == 1 || rows.offsets ? 0 : run.to - run.to % rows.length;
        Leaf::run(
            int(run.count), Key(run.least), Key(run.most),
            [&](int i) { return load(a, run.from + i); },
            [&](auto &items) {
                prefetch_ahead(a, a.leaves);
                encode_if_raw(a, items, int(run.count));
            },
            [&](int rank, Entry item) { write_out(a, run.to + rank, item, origin); });
    }
};

} // namespace hiplet

#define HL_SORT_KERNEL(name, blocks) \
    HL_KERNEL(name, hl_sort_args, HL_SORT_BLOCK, blocks) { Kernels::name(a); }

#define HL_SORT_KERNELS(Key, Index) \
    using Kernels = hiplet::Sort<Key, Index>; \
    HL_SORT_KERNEL(begin, 1) \
    HL_SORT_KERNEL(learn, 1) \
    HL_SORT_KERNEL(count, 2) \
    HL_SORT_KERNEL(lay_out, 1) \
    HL_SORT_KERNEL(scatter, Kernels::resident) \
    HL_SORT_KERNEL(settle, 1) \
    HL_SORT_KERNEL(finish, Kernels::resident)

#endif
