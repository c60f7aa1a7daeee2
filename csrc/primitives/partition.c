/* Counts each stretch of the keys, scans the counts, and moves the rows. */
#include "primitives/partition.h"
#include "primitives/partition_args.h"
#include "primitives/scan.h"

#include <string.h>

static const char PARTITION[] = "primitives/partition.hip";

/* The counters stay in L2, and those of a stretch fill whole cache lines. */
enum { MOST_COUNTERS = 1 << 17, LINE_COUNTERS = 8, LEAST_STRETCH = 1 << 10 };

hiplet_status hl_partition(hl_call *call, hl_column keys, hl_column splitters, const hl_i64 *ties,
                           hl_key_order order, hl_rows rows, int64_t *counts) {
    hl_partition_args a = {keys, splitters, order, ties, .buckets = (int)splitters.count + 1};
    memset(counts, 0, (size_t)a.buckets * sizeof *counts);
    if (!keys.count) return call->status;
    a.pitch = (int)hl_round_up(a.buckets + 1, LINE_COUNTERS);
    a.stretch = hl_round_up(hl_divide_up(keys.count, MOST_COUNTERS / a.pitch), LEAST_STRETCH);
    const int64_t stretches = hl_divide_up(keys.count, a.stretch),
                  waves = hl_waves_in(call, HL_BLOCK);
    a.ordinals = hl_scratch(call, hl_u64, splitters.count);
    a.places = hl_zeroed(call, hl_u64, stretches * a.pitch);
    hl_launch_over(call, PARTITION, "encode_splitters", splitters.count, &a);
    void *distribute = hl_builtin(call, PARTITION, "distribute");
    hl_launch(call, distribute, hl_divide_up(stretches, waves), HL_BLOCK, 0, &a);
    hl_scan_columns(call, a.places, stretches, a.buckets, a.pitch, NULL);

    /* The first stretch's places are where the buckets start. */
    HL_TRY(hl_download(call, counts, a.places, a.buckets * (int64_t)sizeof *counts));
    for (int bucket = 0; bucket < a.buckets; bucket++)
        counts[bucket] =
            (bucket + 1 < a.buckets ? counts[bucket + 1] : keys.count) - counts[bucket];
    a.rows = rows;
    hl_launch(call, distribute, hl_divide_up(stretches, waves), HL_BLOCK, 0, &a);
    return call->status;
}
