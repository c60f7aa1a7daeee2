// The kernels of one level of the sort, in the order they run.
#ifndef HL_PRIMITIVES_SORT_KERNELS_HPP
#define HL_PRIMITIVES_SORT_KERNELS_HPP

#include "primitives/block_sort.hpp"
#include "primitives/classifier.hpp"
#include "primitives/ranking.hpp"
#include "primitives/task.hpp"

namespace hiplet {

template <class Key, class Index> struct Sort {
    static constexpr bool indexed = is_index<Index>;
    using Entry = Item<Key, Index>;
    using Leaf = BlockSort<Key, Index, tuned::sort_leaf_kib << 10>;

    // What a segment is split by: a key or an index.
    using Digit = Choose<(sizeof(Index) > sizeof(Key)), Index, Key>;
    using Sample = BlockSort<Digit, NoIndex, HL_SAMPLE_BYTES>;

    static constexpr int resident_leaves =
        sizeof(Key) == 4 && !indexed ? tuned::sort_narrow_blocks : 2;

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
    HIPLET_FN static void prefetch_ahead(const hl_sort_args &a, const Work *works, u32 count) {
        constexpr int distance = tuned::sort_prefetch_blocks, line_items = 128 / sizeof(Key);
        if (on_host || !distance || blockIdx.x + distance >= count) return;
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

    // Queues a run as a segment of the next level.
    HIPLET_FN static void add_segment(const hl_sort_args &a, hl_run run, int split) {
        const int fan = hl_fan_for(run.count, Leaf::capacity, run.count == a.task.segments.keys,
                                   a.next_by_range);
        atomicAdd(&a.next->keys, u64(run.count));
        a.next_segments[atomicAdd(&a.next->segments, 1u)] = {
            run,
            {},
            atomicAdd(&a.next->tiles, u32(divide_up(run.count, a.tile_keys))),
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

    // One key from each of `count` even stretches, at a place that the input can't foresee.
    struct Sampler {
        const hl_sort_args &a;
        const hl_segment &segment;
        const int step = hl_samples_per_bucket(Sample::capacity, segment.fan),
                  count = step * segment.fan;
        const double stretch = double(segment.run.count) / count;

        HIPLET_FN Digit operator()(i64 i) const {
            const double jitter = double(u32(scramble(a.seed + segment.run.to + i))) * 0x1p-32;
            const i64 at = lesser(i64((int(i) + jitter) * stretch), segment.run.count - 1);
            return digit_of(load(a, segment.run.from + at), segment.split);
        }

        template <class Splitter>
        HIPLET_FN void keep(int rank, Digit digit, Splitter *splitters) const {
            if (rank && rank % step == 0) splitters[rank / step - 1] = digit;
        }
    };

    HIPLET_FN static void split_by_sample(const hl_sort_args &a, const hl_segment &segment,
                                          Digit *splitters) {
        const Sampler sampler = {a, segment};
        Sample::run(
            sampler.count, 1, 0, [&](i64 i) { return Item<Digit, NoIndex>{sampler(i)}; },
            [&](auto &items) {
                HIPLET_UNROLL
                for (auto &item : items)
                    if (a.raw) item.key = encode(Key(item.key), a.task.key_order);
            },
            [&](int rank, Item<Digit, NoIndex> item) { sampler.keep(rank, item.key, splitters); });
    }

    // Even rows are the first level's segments as they stand, with no launch to list them.
    HIPLET_FN static hl_segment segment_at(const hl_sort_args &a, u32 number) {
        const hl_segments &rows = a.task.segments;
        if (!a.raw || rows.offsets) return a.segments[number];
        const i64 from = number * rows.length;
        const int fan = hl_fan_for(rows.length, Leaf::capacity, rows.count == 1, a.by_range);
        return {{0, Key(-1), from, from, rows.length},
                {},
                number * u32(divide_up(rows.length, a.tile_keys)),
                number * fan,
                HL_BY_KEY,
                fan};
    }

    // The device would idle while one block sorted a lone row's sample, so all of it ranks that.
    HIPLET_FN static void draw_sample(const hl_sort_args &a) {
        if (sizeof(Key) > 4) return;
        const hl_segment segment = segment_at(a, 0);
        const Sampler sampler = {a, segment};
        for (i64 i : grid_range(sampler.count))
            static_cast<Key *>(a.next_keys)[i] = encode(Key(sampler(i)), a.task.key_order);
    }
    HIPLET_FN static void rank_sample(const hl_sort_args &a) {
        if (sizeof(Key) > 4) return;
        const hl_segment segment = segment_at(a, 0);
        const Sampler sampler = {a, segment};
        rank_against_all(
            sampler.count, blockIdx.x * wave_size,
            [&](u32 i) { return static_cast<const Key *>(a.next_keys)[i]; },
            [&](u32, u32 rank, Key key) { sampler.keep(rank, key, a.splitters); });
    }

    // A block for each segment: its tiles, its splitters and their table.
    HIPLET_FN static void learn(const hl_sort_args &a) {
        HL_SHARED Digit quantiles[HL_MAX_FAN];
        Digit *const splitters = dynamic_shared<Digit>();
        if (blockIdx.x == 0 && threadIdx.x == 0) *a.next = {};
        hl_segment segment = segment_at(a, blockIdx.x);
        const hl_run run = segment.run;
        const int count = segment.fan - 1;
        for (i64 t : block_range(divide_up(run.count, a.tile_keys)))
            a.tiles[segment.first_tile + t] = {
                run.from + t * a.tile_keys, blockIdx.x,
                segment.first_bucket,       u16(lesser(run.count - t * a.tile_keys, a.tile_keys)),
                u16(segment.fan),           segment.split};
        if (segment.split == HL_SETTLED) return;

        if (a.by_range) {
            const u64 range = run.most - run.least, step = range / segment.fan + 1;
            for (int i : block_range(count))
                quantiles[i] = Digit(run.least + lesser(step * (i + 1), range));
        } else if (a.is_ranked) {
            for (int i : block_range(count)) quantiles[i] = Digit(a.splitters[i]);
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
        segment.cell_map = cell_map_for(splitters[0], splitters[count - 1], cells);
        const auto before = [&](u32 cell) {
            return first_where(
                0, count, [&](int i) { return cell_of(splitters[i], segment.cell_map) >= cell; });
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
        HL_SHARED Classifier<Digit> classifier;
        HL_SHARED u32 counts[HL_MAX_FAN];
        for (u32 t = blockIdx.x * tiles_at_once;
             t < lesser((blockIdx.x + 1) * tiles_at_once, a.tile_count);) {
            const hl_tile tile = a.tiles[t];
            const hl_segment segment = a.segments[tile.segment];
            const u32 end = segment.first_tile + u32(divide_up(segment.run.count, a.tile_keys));
            const u32 last = lesser(end, (blockIdx.x + 1) * tiles_at_once);
            const i64 skipped = i64(t - segment.first_tile) * a.tile_keys;
            const int keys = int(lesser(segment.run.count - skipped, i64(last - t) * a.tile_keys));
            t = last;
            if (segment.split == HL_SETTLED) continue;

            __syncthreads();
            classifier.fetch(a, tile, [] {});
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
                for (int k = 0; k < batch; k++) {
                    if (position(first + k * sort_threads) >= keys) continue;
                    const Digit digit = digit_of(items[k], segment.split);
                    block_add(&counts[classifier.bucket_of(segment.cell_map, digit)], 1);
                }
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

    // Turns a tile's counts into where each bucket's group starts. The groups may lie in any order,
    // so each wave takes room for its own, and none waits for another.
    HIPLET_FN static u32 take_room(u32 size, u32 *taken) {
        const u32 through = wave_scan(size);
        const u32 base = lane() == wave_size - 1 ? block_add(taken, through) : 0;
        return Lanes::all().shuffle(base, wave_size - 1) + through - size;
    }

    // A block for each tile: groups its keys by bucket in shared memory, reserves room with one
    // atomic a bucket, and writes each group as a run. A group that doesn't fit goes to the spare
    // tile past the end; the counts come out exact all the same, for a second try.
    template <int TileKeys> HIPLET_FN static void scatter_tile(const hl_sort_args &a) {
        constexpr int per_thread = TileKeys / sort_threads,
                      buckets_per_thread = HL_MAX_FAN / sort_threads;
        union Stage {
            Classifier<Digit> classifier;
            Digit grouped[TileKeys];
        };
        static_assert(sizeof(Stage) <= HL_STAGE_BYTES(TileKeys, sizeof(Digit)));
        Stage &stage = *dynamic_shared<Stage>();
        HL_SHARED u16 bucket_at[TileKeys];
        HL_SHARED u32 counts[HL_MAX_FAN], taken;
        HL_SHARED i64 offsets[HL_MAX_FAN];

        const hl_tile tile = a.tiles[blockIdx.x];
        const hl_segment &segment = a.segments[tile.segment];
        const auto each_own = [&](auto visit) {
            each_batched<per_thread, per_thread>(tile.count, visit);
        };
        const auto each_real = [&](auto visit) { // with no branch, unless the tile is a last one
            if (!serial && tile.count == TileKeys)
                each_own([&](int k, i64 i, bool) { visit(k, i); });
            else
                each_own([&](int k, i64 i, bool is_real) {
                    if (is_real) visit(k, i);
                });
        };
        if (!indexed && tile.split == HL_SETTLED) {
            const hl_run run = segment.run;
            Key *to = static_cast<Key *>(a.task.sorted) + run.to + (tile.from - run.from);
            for (int i : block_range(int(tile.count)))
                to[i] = key_of(Key(run.least), a.task.key_order);
            return;
        }

        Entry own[per_thread] = {};
        u32 place[per_thread]; // the bucket; then that above the rank in it, and then the slot
        each_real([&](int k, i64 i) { own[k] = load(a, tile.from + i); });
        const hl_cell_map map = segment.cell_map;
        stage.classifier.fetch(a, tile, [&] { prefetch_ahead(a, a.tiles, gridDim.x); });
        each_bucket(tile, [&](int, int i) { counts[i] = 0; });
        if (threadIdx.x == 0) taken = 0;
        encode_if_raw(a, own, tile.count);
        __syncthreads();

        constexpr int most = serial ? 1 : indexed ? 4 : 8; // more would spill
        constexpr int batch = lesser(most, per_thread);
        static_assert(per_thread % batch == 0);
        HIPLET_UNROLL
        for (int first = 0; first < (serial ? tile.count : per_thread); first += batch)
            stage.classifier.template classify<batch>(
                map, [&](int k) { return digit_of(own[first + k], tile.split); }, place + first);
        each_own([&](int k, i64, bool is_real) {
            const u32 rank = block_add(&counts[is_real ? place[k] : threadIdx.x], is_real);
            place[k] = place[k] << 16 | (is_real ? rank : 0);
        });
        __syncthreads();

        // The atomics' results are not needed until the keys are grouped.
        i64 reserved[buckets_per_thread];
        u32 sizes[buckets_per_thread];
        hl_bucket buckets[buckets_per_thread];
        each_bucket(tile, [&](int k, int i) {
            sizes[k] = counts[i];
            if (sizes[k]) {
                buckets[k] = a.buckets[tile.first_bucket + i];
                reserved[k] = i64(atomicAdd(&a.counts[tile.first_bucket + i], u64(sizes[k])));
            }
            for (u32 j = 0; serial && j < sizes[k]; j += 64 / sizeof(Key))
                native::prefetch(static_cast<Key *>(a.next_keys) +
                                 lesser(buckets[k].start + reserved[k] + j, a.room));
            counts[i] = take_room(sizes[k], &taken);
        });
        __syncthreads();

        each_own([&](int k, i64 i, bool is_real) {
            const u32 start = counts[place[k] >> 16];
            place[k] += is_real ? start : u32(i);
        });
        each_own([&](int k, i64, bool) {
            stage.grouped[u16(place[k])] = own[k].key;
            bucket_at[u16(place[k])] = u16(place[k] >> 16);
        });
        each_bucket(tile, [&](int k, int i) {
            if (!sizes[k]) return;
            const bool fits = reserved[k] + sizes[k] <= buckets[k].room;
            offsets[i] = (fits ? buckets[k].start + reserved[k] : a.room) - counts[i];
        });
        __syncthreads();
        const auto write_groups = [&](auto *to) {
            each_real([&](int, i64 i) { (to + i)[offsets[bucket_at[i]]] = stage.grouped[i]; });
        };
        write_groups(static_cast<Key *>(a.next_keys));

        if constexpr (indexed) {
            __syncthreads();
            each_own([&](int k, i64, bool) { stage.grouped[u16(place[k])] = own[k].index; });
            __syncthreads();
            write_groups(static_cast<Index *>(a.next_indices));
        }
    }

    HIPLET_FN static void scatter(const hl_sort_args &a) { scatter_tile<tuned::sort_tile_keys>(a); }
    HIPLET_FN static void scatter_long(const hl_sort_args &a) {
        if constexpr (!indexed && tuned::sort_long_tile_keys > tuned::sort_tile_keys)
            scatter_tile<tuned::sort_long_tile_keys>(a);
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

    // A block for each leaf that there might be, since the host has yet to hear of them.
    HIPLET_FN static void finish(const hl_sort_args &a) {
        const hl_run run = a.leaves[blockIdx.x];
        const u32 leaves = a.next->leaves, overflowed = a.next->overflowed;
        if (a.report && blockIdx.x == 0 && threadIdx.x == 0) *a.report = *a.next;
        if (overflowed | (blockIdx.x >= leaves)) return;
        const hl_segments &rows = a.task.segments;
        const i64 origin = rows.count == 1 || rows.offsets ? 0 : run.to - run.to % rows.length;
        Leaf::run(
            int(run.count), Key(run.least), Key(run.most),
            [&](i64 i) { return load(a, run.from + i); },
            [&](auto &items) {
                prefetch_ahead(a, a.leaves, leaves);
                encode_if_raw(a, items, int(run.count));
            },
            [&](int rank, Entry item) { write_out(a, run.to + rank, item, origin); });
    }
};

} // namespace hiplet

#define HL_SORT_KERNEL(name, blocks) \
    HL_KERNEL(name, hl_sort_args, HL_SORT_BLOCK, blocks) { \
        hiplet::native::follow_previous_launch(); \
        Kernels::name(a); \
    }

#define HL_SORT_KERNELS(Key, Index) \
    using Kernels = hiplet::Sort<Key, Index>; \
    HL_SORT_KERNEL(begin, 1) \
    HL_SORT_KERNEL(draw_sample, 1) \
    HL_SORT_KERNEL(rank_sample, 2) \
    HL_SORT_KERNEL(learn, 1) \
    HL_SORT_KERNEL(count, 2) \
    HL_SORT_KERNEL(lay_out, 1) \
    HL_SORT_KERNEL(scatter, 2) \
    HL_SORT_KERNEL(scatter_long, 2) \
    HL_SORT_KERNEL(settle, 1) \
    HL_SORT_KERNEL(finish, Kernels::resident_leaves)

#endif
