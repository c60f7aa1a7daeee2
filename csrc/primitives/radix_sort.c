#include "primitives/radix_sort.h"
#include "primitives/scan.h"

static const char RADIX_SORT[] = "primitives/radix_sort.hip";

/* A glance at this many keys rules out most inputs before all are read. */
enum { GLANCED_KEYS = 1024 };

/* Blocks for each that a launch over items would have. More only lengthen the scan. */
enum { BLOCKS_DIVISOR = 2 };

/* A segment's last stretch has a block for each tile that it could hold, so longer ones waste more.
 */
enum { MOST_STRETCH_TILES = 16 };

hl_key_range hl_measure_range(hl_call *call, hl_column keys, hl_key_order order, int64_t stride) {
    const hl_range_args a = {keys, order, stride, hl_zeroed(call, hl_u64, 2)};
    hl_u64 extremes[2];
    hl_launch_over(call, RADIX_SORT, "measure_range", keys.count / stride, &a);
    if (hl_download(call, extremes, a.extremes, sizeof extremes))
        return (hl_key_range){0, keys.bits};
    const hl_u64 least = ~extremes[1];
    return (hl_key_range){least, hl_bits_in(extremes[0] - least)};
}

static bool measure(hl_call *call, const hl_sort_task *task, int64_t stride, hl_key_range *range) {
    *range = hl_measure_range(call, task->keys, task->key_order, stride);
    return range->bits <= HL_RADIX_BITS;
}

bool hl_spans_few_bits(hl_call *call, const hl_sort_task *task, hl_key_range *range) {
    return measure(call, task, hl_divide_up(task->keys.count, GLANCED_KEYS), range) &&
           measure(call, task, 1, range);
}

/* Returns the number of stretches, or for ragged segments a bound on it. */
static int64_t cut_into_stretches(hl_call *call, hl_radix_args *a) {
    const hl_segments *segments = &a->task.segments;
    const int64_t blocks = hl_divide_up(hl_blocks_for(call, segments->keys), BLOCKS_DIVISOR);
    const int64_t wanted = hl_min(hl_divide_up(segments->keys, blocks), segments->length);
    a->stretch_tiles = (hl_u32)hl_min(hl_divide_up(wanted, HL_RADIX_TILE), MOST_STRETCH_TILES);
    a->stretch = (int64_t)a->stretch_tiles * HL_RADIX_TILE;
    a->stretches_in_row = (hl_u32)hl_divide_up(segments->length, a->stretch);
    if (!segments->offsets) return segments->count * a->stretches_in_row;
    a->first_stretches = hl_zeroed(call, hl_u64, segments->count + 1);
    hl_launch_over(call, RADIX_SORT, "count_stretches", segments->count, a);
    hl_scan(call, a->first_stretches, segments->count + 1, NULL);
    return segments->keys / a->stretch + segments->count;
}

static int64_t take_tables(hl_call *call, hl_radix_args *a, const char *scatter) {
    hl_compile_ahead(call, RADIX_SORT, (const char *[]){scatter, "count_digits"}, 2);
    hl_expect_scan(call);
    const int64_t stretches = cut_into_stretches(call, a);
    a->table = hl_scratch(call, hl_u64, stretches << a->bits);
    a->earlier = hl_scratch(call, hl_u32, a->task.keys.count / HL_RADIX_TILE << a->bits);
    return stretches;
}

static void run_pass(hl_call *call, const hl_radix_args *a, const char *scatter, int64_t stretches,
                     bool commits) {
    hl_launch(call, hl_builtin(call, RADIX_SORT, "count_digits"), stretches, HL_BLOCK, 0, a);
    hl_scan(call, a->table, stretches << a->bits, NULL);
    call->committed |= commits;
    hl_launch(call, hl_builtin(call, RADIX_SORT, scatter), stretches * a->stretch_tiles, HL_BLOCK,
              0, a);
}

hiplet_status hl_radix_sort(hl_call *call, const hl_sort_task *task, hl_key_range range,
                            bool in_place) {
    static const char scatter[] = "scatter_digits";
    const int64_t count = task->keys.count, bytes = count * (task->keys.bits / 8);
    const bool has_two_digits = range.bits > HL_DIGIT_BITS;
    hl_radix_args a = {*task, .bits = has_two_digits ? (range.bits + 1) / 2 : range.bits,
                       .least = range.least};
    const int64_t stretches = take_tables(call, &a, scatter);
    if (has_two_digits) {
        a.next_codes = hl_scratch(call, hl_u16, count);
        if (task->order) a.indices = hl_scratch(call, hl_u32, count);
        if (task->order && task->segments.length > UINT32_MAX)
            a.high_indices = hl_scratch(call, hl_u8, count);
        run_pass(call, &a, scatter, stretches, false);
        a.codes = a.next_codes;
        a.next_codes = NULL;
        a.shift = a.bits;
    } else if (task->sorted == task->keys.data) {
        void *copy = hl_scratch_bytes(call, bytes);
        hl_transfer(call, copy, task->keys.data, bytes, HL_ON_DEVICE);
        a.task.keys.data = copy;
    }
    run_pass(call, &a, scatter, stretches, in_place);
    return call->status;
}

hiplet_status hl_radix_sort_words(hl_call *call, const hl_sort_task *task, bool in_place) {
    static const char scatter[] = "scatter_words";
    enum { PASSES = 32 / HL_DIGIT_BITS };
    hl_radix_args a = {*task, .bits = HL_DIGIT_BITS};
    const int64_t stretches = take_tables(call, &a, scatter);
    hl_u32 *keys[2], *indices[2];
    for (int i = 0; i < 2; i++) {
        keys[i] = hl_scratch(call, hl_u32, task->keys.count);
        indices[i] = task->order ? hl_scratch(call, hl_u32, task->keys.count) : NULL;
    }
    for (int pass = 0; pass < PASSES; pass++) {
        const bool is_last = pass == PASSES - 1;
        a.skipped_bits = pass * HL_DIGIT_BITS;
        a.next_keys = is_last ? task->sorted : keys[pass % 2];
        a.next_indices = is_last ? NULL : indices[pass % 2];
        run_pass(call, &a, scatter, stretches, in_place && is_last);
        a.task.keys.data = a.next_keys;
        a.indices = a.next_indices;
    }
    return call->status;
}
