/* Stable partitions: count each stretch of the keys, add up the counts, and move the rows. */
#include "cdf/model.h"
#include "cdf/partition_args.h"

#include <string.h>

static const char PARTITION[] = "cdf/partition.hip";

/* The host adds up the counters, so they are few. A stretch's fill whole cache lines. */
enum { MOST_COUNTERS = 1 << 17, LINE_COUNTERS = 8, LEAST_STRETCH = 1 << 10 };

static hiplet_status deal(hl_call *call, hl_partition_args *a, const hiplet_view *values,
                          const hiplet_view *out, int64_t *counts) {
    const int64_t count = a->keys.count;
    memset(counts, 0, (size_t)a->buckets * sizeof *counts);
    if (!count) return HIPLET_OK;
    a->pitch = (int)hl_round_up(a->buckets + 1, LINE_COUNTERS);
    a->stretch = hl_round_up(hl_divide_up(count, MOST_COUNTERS / a->pitch), LEAST_STRETCH);
    const int64_t stretches = hl_divide_up(count, a->stretch),
                  waves = call->device->serial ? 1 : HL_BLOCK / call->device->info.wave_size,
                  bytes = stretches * a->pitch * (int64_t)sizeof *a->places;
    a->ordinals = hl_scratch(call, hl_u64, a->splitters.count);
    hl_launch_over(call, PARTITION, "encode_splitters", a->splitters.count, a);
    void *kernel = hl_builtin(call, PARTITION, "deal");
    hl_u64 *places = hl_host_scratch(call, bytes);
    a->places = hl_zeroed_bytes(call, bytes);
    hl_launch(call, kernel, hl_divide_up(stretches, waves), HL_BLOCK, 0, a);
    HL_TRY(hl_download(call, places, a->places, bytes));

    hl_u64 next = 0;
    for (int bucket = 0; bucket < a->buckets; bucket++)
        for (int64_t stretch = 0; stretch < stretches; stretch++) {
            hl_u64 *place = &places[stretch * a->pitch + bucket];
            const hl_u64 rows = *place;
            *place = next;
            next += rows;
            counts[bucket] += (int64_t)rows;
        }

    a->places = hl_upload(call, places, bytes);
    a->from = hl_input(call, values);
    a->to = hl_output(call, out);
    const int64_t row_bytes = hl_bytes_of(values) / count;
    const uint64_t all = (uint64_t)row_bytes | (uintptr_t)a->from | (uintptr_t)a->to;
    a->word_bytes = all % 8 == 0 ? 8 : all % 4 == 0 ? 4 : 1;
    a->words = row_bytes / a->word_bytes;
    hl_launch(call, kernel, hl_divide_up(stretches, waves), HL_BLOCK, 0, a);
    return HIPLET_OK;
}

static hiplet_status check_rows(const hiplet_context *context, const hiplet_view *keys,
                                const hiplet_view *values, const hiplet_view *out) {
    HL_TRY(hl_check_keys(context, keys, "keys"));
    HL_TRY(hl_check_values(context, values, hl_count(keys)));
    return hl_check_result(context, out, "out", values->dtype, hl_count(values));
}

hiplet_status hiplet_partition(hiplet_context *context, const hiplet_view *keys,
                               const hiplet_view *values, const hiplet_view *splitters,
                               const hiplet_view *ties, const hiplet_sort_options *given,
                               const hiplet_view *out, int64_t *counts) {
    hiplet_sort_options options;
    hiplet_sort_defaults(&options, sizeof options);
    HL_TRY(hl_take_options(&options, sizeof options, given));
    HL_TRY(check_rows(context, keys, values, out));
    HL_TRY(hl_check_operand(context, splitters, "splitters", keys->dtype, -1));
    HL_TRY(hl_check_operand(context, ties, "ties", HL_DTYPE(INT, 64), hl_count(splitters)));
    HL_CHECK(hl_count(splitters) < HIPLET_MAX_BUCKETS,
             "%" PRId64 " splitters make more than %d buckets", hl_count(splitters),
             HIPLET_MAX_BUCKETS);
    HL_REQUIRE(counts);
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    hl_partition_args a = {.keys = hl_keys_in(&call, keys),
                           .splitters = hl_keys_in(&call, splitters),
                           .ties = hl_input(&call, ties),
                           .descending = options.descending != 0,
                           .least_is_missing = options.least_is_missing != 0,
                           .buckets = (int)hl_count(splitters) + 1};
    return hl_end(&call, deal(&call, &a, values, out, counts));
}

hiplet_status hiplet_distinct(hiplet_context *context, const hiplet_view *keys,
                              const hiplet_view *values, const hiplet_view *out, int64_t *count) {
    HL_TRY(check_rows(context, keys, values, out));
    HL_REQUIRE(count);
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    hl_partition_args a = {hl_keys_in(&call, keys), .by_repeats = true, .buckets = 2};
    int64_t counts[2];
    HL_TRY(hl_end(&call, deal(&call, &a, values, out, counts)));
    *count = counts[0];
    return HIPLET_OK;
}
