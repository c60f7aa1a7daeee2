/* Chooses a method for each group of segments. All give the same result. */
#include "primitives/sort.h"
#include "platform/tuning.h"
#include "primitives/merge_sort.h"
#include "primitives/radix_sort.h"
#include "primitives/sample_sort.h"
#include "primitives/segments.h"

const hiplet_sort_options hl_sort_defaults = {sizeof hl_sort_defaults, .learned_levels = 4};

/* A launch has a block for each tile and for each leaf. Rows go in batches that fit 32-bit indices.
 */
static const int64_t MAX_KEYS = INT64_C(1) << 33, BATCH_KEYS = INT32_MAX;

/* A queued call gives up some speed so as not to wait. A simulator merges few keys, so that small
 * tests reach the sample sort. */
enum { QUEUED_MERGE_KEYS = 1 << 22, SIMULATED_MERGE_KEYS = 25000 };

/* From here on, four radix passes over 32-bit keys take less time than two or more merges. */
enum { RADIX_KEYS = 1 << 19, SIMULATED_RADIX_KEYS = 24500 };

/* Below this, a look at the keys' range would add too much to a sort that it doesn't help. */
enum { MEASURE_FROM = 1 << 21 };

static int64_t short_keys(const hl_call *call, int key_bits) {
    return key_bits < 32 ? HL_PIECE_KEYS : HL_TUNED(&call->device->chip, sort_short_keys);
}

/* Up to so many wide keys are sorted with no wait. A graph can hold no sample sort. */
static int64_t most_unwaited_keys(const hl_call *call, int key_bytes) {
    const int64_t tuned = HL_TUNED(&call->device->chip, sort_merge_keys) / (key_bytes == 8 ? 4 : 1);
    if (call->capture) return BATCH_KEYS;
    if (hl_is_host(call->context)) return hl_min(tuned, SIMULATED_MERGE_KEYS);
    return hl_is_queued(call) ? QUEUED_MERGE_KEYS : tuned;
}

void hl_expect_sort(hl_call *call, int64_t count, int key_bytes, bool ordered) {
    if (count <= most_unwaited_keys(call, key_bytes))
        hl_expect_merge_sort(call, count, key_bytes);
    else
        hl_expect_sample_sort(call, count, key_bytes, ordered);
}

static bool outgrows_merging(const hl_call *call, const hl_sort_task *task) {
    const int64_t least = hl_is_host(call->context) ? SIMULATED_RADIX_KEYS : RADIX_KEYS;
    return task->keys.bits == 32 && task->segments.keys >= least &&
           task->segments.length > 4 * HL_PIECE_KEYS;
}

/* Many rows of bytes that fill half a tile each take less time in one radix pass than in merges. */
static bool suits_one_pass(const hl_sort_task *task) {
    return task->keys.bits == 8 && task->segments.keys >= RADIX_KEYS && !task->segments.offsets &&
           task->segments.length > HL_RADIX_TILE / 2;
}

static const hiplet_sort_options *options_of(const hl_sort_job *job) {
    return job->options ? job->options : &hl_sort_defaults;
}

static hiplet_status sort_by_best_method(hl_call *call, const hl_sort_job *job,
                                         const hl_sort_task *task) {
    const bool in_place = job->sorted == job->keys.data && !job->expendable;
    const hl_segments *segments = &task->segments;
    hl_key_range range = {0, task->keys.bits};
    if (segments->length <= short_keys(call, task->keys.bits) && !suits_one_pass(task))
        return hl_merge_sort(call, task, in_place);
    if (range.bits <= HL_RADIX_BITS) return hl_radix_sort(call, task, range, in_place);
    if (!segments->offsets && segments->keys <= most_unwaited_keys(call, task->keys.bits / 8))
        return outgrows_merging(call, task) ? hl_radix_sort_words(call, task, in_place)
                                            : hl_merge_sort(call, task, in_place);

    /* With no order to keep, the sample sort is as quick on few values. */
    if (task->order && segments->keys >= MEASURE_FROM && segments->length > HL_PIECE_KEYS &&
        hl_spans_few_bits(call, task, &range))
        return hl_radix_sort(call, task, range, in_place);
    return hl_sample_sort(call, task, options_of(job)->learned_levels, in_place, job->expendable);
}

static hiplet_status sort_part(hl_call *call, const hl_sort_job *job, int64_t skipped,
                               int64_t count, hl_segments segments) {
    const int64_t bytes = skipped * (job->keys.bits / 8);
    const hl_key_order order = hl_key_order_for(job->keys, options_of(job));
    const hl_sort_task task = {
        {(const char *)job->keys.data + bytes, count, job->keys.code, job->keys.bits},
        job->order ? order : hl_keeping_bits(order),
        segments,
        job->sorted ? (char *)job->sorted + bytes : NULL,
        job->order ? job->order + skipped : NULL};
    const hl_block *mark = call->scratch;
    const hiplet_status status = sort_by_best_method(call, job, &task);
    hl_release_scratch(call, mark);
    return status;
}

/* The long segments go first, as only they can run out of memory. */
static hiplet_status sort_ragged(hl_call *call, const hl_sort_job *job) {
    hl_segments classes[HL_LENGTH_CLASSES];
    const hl_block *mark = call->scratch;
    HL_TRY(hl_classify_segments(call, job->offsets, job->segments, job->keys.count,
                                short_keys(call, job->keys.bits), classes));
    HL_CHECK(classes[HL_LONG_CLASS].keys <= MAX_KEYS,
             "long segments can have at most 2^33 keys in all, not %lld",
             classes[HL_LONG_CLASS].keys);
    for (int c = HL_LONG_CLASS; c >= 0; c--)
        if (classes[c].count) HL_TRY(sort_part(call, job, 0, job->keys.count, classes[c]));
    hl_release_scratch(call, mark);
    return HIPLET_OK;
}

hiplet_status hl_sort(hl_call *call, const hl_sort_job *job) {
    if (call->status) return call->status;
    if (job->offsets) return sort_ragged(call, job);
    const int64_t total = job->keys.count, length = job->row_length ? job->row_length : total;
    HL_CHECK(length <= MAX_KEYS, "at most 2^33 keys can be sorted at once, not %" PRId64, length);
    for (int64_t done = 0, keys; done < total; done += keys) {
        keys = hl_min(total - done, hl_max(BATCH_KEYS / length, 1) * length);
        HL_TRY(sort_part(call, job, done, keys, (hl_segments){keys / length, length, keys}));
    }
    return HIPLET_OK;
}
