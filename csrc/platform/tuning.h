/* The one table of tuning, with a column for each class of chip. No entry changes a result's bits,
 * except those of PageRank by pull, which the docs promise for one device only.
 *
 * Only the first two columns are measured: on an H100, and on Xeon and EPYC cores. THE OTHER THREE
 * ARE UNMEASURED. They are reasoned from each chip's limits, as the comments say. `sim32` runs with
 * the first column, and `sim64` with CDNA's.
 *
 * A driver reads a row as HL_TUNED(chip, name), and a kernel as tuned::name. A row that is a share
 * of something is applied to what the device reports: see chip.h. */
#ifndef HL_PLATFORM_TUNING_H
#define HL_PLATFORM_TUNING_H

typedef enum hl_chip_class {
    HL_LARGE_NVIDIA, /* A100, H100, B200: over 160 KiB of shared memory on a multiprocessor */
    HL_CPU,
    HL_SMALL_NVIDIA, /* the rest: 64 to 100 KiB */
    HL_CDNA,         /* and GCN: waves of 64, and 64 KiB of LDS on a compute unit */
    HL_RDNA          /* waves of 32, and 128 KiB of LDS on a pair of compute units */
} hl_chip_class;

#ifdef __cplusplus
#ifndef HL_CHIP_CLASS /* which the run-time compilers are given */
#define HL_CHIP_CLASS HL_CPU
#endif
#define HL_ROW(name, a, b, c, d, e) \
    namespace hiplet::tuned { \
    constexpr int name = HL_CHIP_CLASS == 0   ? a \
                         : HL_CHIP_CLASS == 1 ? b \
                         : HL_CHIP_CLASS == 2 ? c \
                         : HL_CHIP_CLASS == 3 ? d \
                                              : e; \
    }
#else
#define HL_ROW(name, ...) static const int hl_tuned_##name[] = {__VA_ARGS__};
#define HL_TUNED(chip, name) hl_tuned_##name[(chip)->family]
#endif

/* clang-format off */
/*                                   large NVIDIA     CPU   small NVIDIA   CDNA     RDNA */

/* ---- A typical chip of the class, for what a device doesn't report or with no device at hand ---- */
HL_ROW(l2_kib,                          51200,       1024,       6144,     8192,     6144)
HL_ROW(shared_kib,                        228,         64,        100,       64,      128)
HL_ROW(registers,                       65536,      65536,      65536,   131072,    65536)
HL_ROW(float64_ratio,                       2,          2,         64,        2,       32)

/* ---- Core ---- */
/* Blocks of a kernel that loops over its items: enough to even out the tail. */
HL_ROW(blocks_per_processor,               64,          1,         48,       64,       64)
/* A pageable copy goes through pinned memory in pieces of this size, and only if it fills one,
 * since pinning the two pieces takes 17 ms. AMD's adapter doesn't relay. */
HL_ROW(relay_piece_kib,                 16384,      16384,      16384,    16384,    16384)

/* ---- Random numbers ---- */
/* Fewer leave the memory idle, and more lengthen the last wave. */
HL_ROW(random_values_per_thread,           32,         32,         32,       32,       32)

/* ---- Sort and search ---- */
/* A leaf's items, to which its bins add a sixth. With the tile that a block scatters, at 8 bytes and
 * a 2-byte bucket a key, it is sized so that a processor holds at least two blocks. */
HL_ROW(sort_leaf_kib,                      48,         48,         24,       24,       48)
HL_ROW(sort_tile_keys,                   4096,       4096,       4096,     2048,     4096)
/* The tile of a large sort with no indices, whose buckets then get longer runs. */
HL_ROW(sort_long_tile_keys,              8192,       4096,       4096,     2048,     4096)
/* Leaves that a processor holds, of 32-bit keys alone. A third of wider items would spill, and
 * Turing has threads for only two. */
HL_ROW(sort_narrow_blocks,                  3,          1,          2,        2,        2)
/* How many blocks ahead a block prefetches to L2: about as many as the device runs at once. */
HL_ROW(sort_prefetch_blocks,              256,          0,        128,      256,      128)
/* The longest segment of wide keys that one block merges. A core does better with a leaf's bins. */
HL_ROW(sort_short_keys,                  4608,        256,       4608,     4608,     4608)
/* Up to so many pairs of keys for each processor, comparing them all beats a block's merges. */
HL_ROW(sort_ranked_pairs,              160000,          0,     160000,    80000,   160000)
/* Up to so many 32-bit keys in all, and a quarter as many wider ones, merging's few launches beat
 * the sample sort's few passes. */
HL_ROW(sort_merge_keys,               1 << 18,          0,    1 << 18,  1 << 19,  1 << 18)
/* The waves of a top-k that a processor holds at once. A core needs only to share the work evenly. */
HL_ROW(sift_waves,                         32,          4,         32,       16,       32)
/* A single search of so many keys, for so many queries, is worth building an index for. */
HL_ROW(search_indexed_keys,           1 << 14,     1 << 4,    1 << 14,  1 << 14,  1 << 14)
HL_ROW(search_indexed_queries,        1 << 23,    1 << 21,    1 << 22,  1 << 23,  1 << 22)
/* Fewer queries than this are not worth the launches that group them. */
HL_ROW(search_grouped_queries,        1 << 22,    1 << 18,    1 << 21,  1 << 22,  1 << 21)
/* The largest model that a block copies to shared memory. The default one has 40 KiB. */
HL_ROW(model_shared_kib,                   44,         44,         44,       44,       44)

/* ---- PageRank ---- */
/* The first column of the gather's rows was measured on an H200. */

/* The most rows of a strip, and the threads of its block. Two such blocks share a processor, so that
 * one streams arcs while the other finishes its rows. */
HL_ROW(gather_strip_rows,                8192,       4096,       4096,     4096,     4096)
HL_ROW(gather_threads,                    512,        512,        512,      512,      512)
/* The same for a large graph with no locality: more rows put more arcs on each cache line of ranks. */
HL_ROW(gather_tall_strip_rows,          16384,       4096,       4096,     4096,     4096)
HL_ROW(gather_tall_threads,              1024,        512,        512,      512,      512)
/* The busiest strips are cut into pieces, of which a processor could do so many in a sweep. */
HL_ROW(gather_processor_pieces,             2,          4,          2,        2,        2)
/* A piece ends by adding all its rows to global memory, which takes so many arcs a row to pay for. */
HL_ROW(gather_piece_degree,                16,          8,         16,       16,       16)
/* Arcs that the one-block solver keeps in registers for each of a thread's two rows, and half as
 * many with weights. They fill the 128 registers that a thread of a 512-thread block can have. */
HL_ROW(pull_small_row_arcs,                24,         24,         24,       24,       24)
HL_ROW(push_batch_blocks,                   4,          1,          4,        4,        4)

/* ---- Stencils ---- */
/* These feed the model that ranks a stencil's kernels. A wrong one costs a long run little, since
 * that times the best few. First, a typical chip again. */
HL_ROW(processors,                        132,          2,         68,      304,       48)
HL_ROW(processor_threads,                2048,          1,       1536,     2048,     2048)
HL_ROW(block_shared_kib,                  227,         64,         99,       64,       64)
/* What one processor does in a nanosecond, counting each thread's. */
HL_ROW(instructions_per_ns,               225,         80,        225,      130,      300)
HL_ROW(shared_words_per_ns,                63,         60,         63,       64,      150)
HL_ROW(l2_bytes_per_ns,                    64,         40,         50,       64,       80)
HL_ROW(memory_bytes_per_ns,                22,         14,         10,       14,       16)
/* How long a wave with a processor to itself takes for ten instructions, a barrier, a load from L2
 * and one from memory; and how long a GPU idles between two launches. */
HL_ROW(ten_instructions_ns,                 7,          4,          7,       20,        7)
HL_ROW(barrier_ns,                         88,          0,         88,      120,       80)
HL_ROW(l2_trip_ns,                        250,          0,        200,      250,      200)
HL_ROW(memory_trip_ns,                    400,          0,        400,      500,      400)
HL_ROW(launch_ns,                         950,       5000,       1500,     4000,     4000)
/* How much of a CPU tile's scratch stays in the core's L2. */
HL_ROW(cpu_tile_kib,                      450,        450,        450,      450,      450)
/* clang-format on */

#undef HL_ROW

#endif
