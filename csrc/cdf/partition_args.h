#ifndef HL_CDF_PARTITION_ARGS_H
#define HL_CDF_PARTITION_ARGS_H

#include "cdf/model_args.h"

typedef struct hl_partition_args {
    hl_keys keys, splitters;
    hl_u64 *ordinals; /* of the splitters */
    const hl_i64 *ties;
    int by_repeats; /* instead of by splitters: a key that equals the one before is in bucket 1 */
    int descending, least_is_missing;
    int buckets, pitch;
    hl_i64 stretch; /* keys for each wave */
    hl_u64 *places; /* `pitch` for each stretch: where its next row of each bucket goes */
    const void *from;
    void *to; /* null: only count */
    hl_i64 words;
    int word_bytes;
} hl_partition_args;

#endif
