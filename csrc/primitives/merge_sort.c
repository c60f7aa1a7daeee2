#include "primitives/merge_sort.h"
#include "platform/tuning.h"

#include <math.h>

static const char MERGE_SORT[] = "primitives/merge_sort.hip";
static const char *const KERNELS[2][2] = {{"sort_pieces32", "merge_runs32"},
                                          {"sort_pieces64", "merge_runs64"}};

/* A key is searched for in each other run of its merge. While the device has threads to spare, that
 * costs less than another launch. */
enum { FEW_KEYS = 1 << 17, MOST_WAYS = 16, BUSY_WAYS = 4 };

/* Of the keys in a row: see ranking.hpp. */
enum { MOST_TINY = 16, LEAST_RANKED = 64 };

void hl_expect_merge_sort(hl_call *call, int64_t length, int key_bytes) {
    if (length > HL_PIECE_KEYS) hl_compile_ahead(call, MERGE_SORT, KERNELS[key_bytes / 8], 2);
}

static int ordinal_bytes(const hl_sort_task *task) { return task->keys.bits == 64 ? 8 : 4; }

/* A block has a thread for each strand, and takes as many pieces as fill it. */
static void sort_pieces(hl_call *call, hl_merge_args *a) {
    const int64_t pieces = a->task.segments.count * a->runs_in_row;
    a->strands = (int)hl_divide_up(a->run_keys, HL_STRAND);
    a->pieces = (int)hl_min(hl_max(HL_BLOCK / a->strands, 1), pieces);
    const int threads = a->pieces * a->strands, slots = threads * HL_STRAND + 1;
    const int shared_bytes =
        a->pieces * HL_PIECE_HEADER_BYTES + slots * (ordinal_bytes(&a->task) + (int)sizeof(hl_u16));
    const int64_t at_once = hl_most_blocks(threads) * a->pieces;
    void *kernel = hl_builtin(call, MERGE_SORT, KERNELS[a->task.keys.bits / 64][0]);
    for (a->first_piece = 0; a->first_piece < pieces; a->first_piece += at_once)
        hl_launch(call, kernel, hl_divide_up(hl_min(pieces - a->first_piece, at_once), a->pieces),
                  threads, shared_bytes, a);
}

/* Blocks read each other's keys, so they can't write over them. */
static bool suits_ranking(const hl_call *call, const hl_sort_task *task) {
    const hl_segments *rows = &task->segments;
    const int64_t pairs = HL_TUNED(&call->device->chip, sort_ranked_pairs);
    return rows->length >= LEAST_RANKED && task->sorted != task->keys.data &&
           rows->count * rows->length * rows->length <= pairs * call->device->info.processors;
}

static void rank_rows(hl_call *call, const hl_merge_args *a) {
    const int lanes = call->device->info.wave_size;
    const int64_t groups = hl_divide_up(a->run_keys, lanes);
    hl_launch(call, hl_builtin(call, MERGE_SORT, "rank_rows"), a->task.segments.count * groups,
              (int)hl_min(groups * lanes, HL_RANKING_BLOCK), 0, a);
}

static void sort_short_rows(hl_call *call, hl_merge_args *a) {
    const hl_segments *rows = &a->task.segments;
    if (rows->length <= MOST_TINY && !rows->offsets && !call->device->serial)
        hl_launch_over(call, MERGE_SORT, "rank_tiny_rows", rows->keys, a);
    else if (suits_ranking(call, &a->task))
        rank_rows(call, a);
    else
        sort_pieces(call, a);
}

/* If there must be several merges, they are alike. */
static int ways_for(const hl_sort_task *task, int64_t runs) {
    if (task->keys.count > FEW_KEYS) return BUSY_WAYS;
    return runs <= MOST_WAYS ? MOST_WAYS : (int)ceil(sqrt((double)runs));
}

static hl_runs take_runs(hl_call *call, const hl_sort_task *task) {
    return (hl_runs){hl_scratch_bytes(call, task->keys.count * ordinal_bytes(task)),
                     task->order ? hl_scratch(call, hl_u32, task->keys.count) : NULL};
}

hiplet_status hl_merge_sort(hl_call *call, const hl_sort_task *task, bool in_place) {
    const int64_t length = task->segments.length, runs = hl_divide_up(length, HL_PIECE_KEYS);
    hl_merge_args a = {*task, .run_keys = (hl_u32)hl_divide_up(length, runs),
                       .runs_in_row = (hl_u32)runs};
    if (runs == 1) {
        call->committed |= in_place;
        sort_short_rows(call, &a);
        return call->status;
    }

    const int most_ways = ways_for(task, runs);
    hl_expect_merge_sort(call, length, ordinal_bytes(task));
    a.to = take_runs(call, task);
    if (runs > most_ways) a.from = take_runs(call, task);
    sort_pieces(call, &a);
    while (a.runs_in_row > 1) {
        a.ways = (int)hl_min(a.runs_in_row, most_ways);
        const hl_u32 merged = (hl_u32)hl_divide_up(a.runs_in_row, a.ways);
        const hl_runs spare = a.from;
        a.from = a.to;
        a.to = merged > 1 ? spare : (hl_runs){0};
        call->committed |= in_place && merged == 1;
        hl_launch_over(call, MERGE_SORT, KERNELS[task->keys.bits / 64][1], task->keys.count, &a);
        a.runs_in_row = merged;
        a.run_keys *= (hl_u32)a.ways;
    }
    return call->status;
}
