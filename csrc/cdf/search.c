/* Searches of an index. Where the keys far outgrow the cache, each query costs a few trips to
 * memory. Many queries are therefore grouped by the region of the keys in which the model puts
 * them, so that the device works through one region at a time, and fetches it once. */
#include "cdf/search.h"
#include "cdf/grouping_args.h"
#include "primitives/scan.h"

static const char GROUPING[] = "cdf/grouping.hip";

/* Grouping pays if the keys fill the cache so many times, and there is a query for so many of their
 * bytes. Crowded slots take more reads, and so it pays sooner. Tuned on an H200. */
enum { LEAST_CACHEFULS = 16, LEAST_CROWDED_CACHEFULS = 4, MOST_BYTES_FOR_A_QUERY = 256 };

/* A simulator groups few queries, so that small tests reach it. */
enum { SIMULATED_QUERIES = 10000 };

/* Of the sample. Grouping is wasted on a query that repeats another or lies near the one before. */
enum { PAIRS = 512, LEAST_SCATTERED_PERCENT = 80, LINE_KEYS = 16 };

const char *hl_search_kernel(const hl_index_args *a) {
    return a->keys.code == HIPLET_FLOAT ? "search_reals" : "search_integers";
}

static void search_as_given(hl_call *call, hl_index_args a) {
    hl_launch_with_model(call, HL_INDEX_KERNELS, hl_search_kernel(&a), &a.model, a.queries.count,
                         &a.model_fits, &a);
}

/* An item for each thread, so that the blocks that run together have neighbouring items. */
static void launch_in_order(hl_call *call, const char *file, const char *name, int64_t count,
                            const void *arguments) {
    const int64_t blocks = hl_is_host(call->context)
                               ? hl_blocks_for(call, count)
                               : hl_min(hl_divide_up(count, HL_BLOCK), hl_most_blocks(HL_BLOCK));
    hl_launch(call, hl_builtin(call, file, name), blocks, HL_BLOCK, 0, arguments);
}

/* Of the widened queries at `room`, which their places replace. */
static hl_index_args in_place(hl_index_args a, hl_u64 *room, int64_t count) {
    a.queries = (hl_column){room, count, a.queries.code, 64};
    a.out = (hl_i64 *)room;
    return a;
}

/* Null if memory is short, which only makes the search slower. */
static hl_u64 *room_if_any(hl_call *call, int64_t words) {
    const int64_t bytes = words * (int64_t)sizeof(hl_u64);
    if (call->status ||
        hl_pool_take(call->context, HL_DEVICE_MEMORY, bytes, HL_WAITING, &call->scratch))
        return NULL;
    return call->scratch->memory;
}

static bool are_many(const hl_call *call, const hl_index_args *a) {
    const int64_t bytes = a->keys.count * (a->keys.bits / 8);
    const int64_t cachefuls = a->fences ? LEAST_CROWDED_CACHEFULS : LEAST_CACHEFULS;
    if (hl_is_host(call->context) && !call->device->serial)
        return a->queries.count >= SIMULATED_QUERIES;
    return bytes >= cachefuls * call->device->chip.l2_bytes &&
           a->queries.count >= hl_max(bytes / MOST_BYTES_FOR_A_QUERY,
                                      HL_TUNED(&call->device->chip, search_grouped_queries));
}

static bool are_scattered(hl_call *call, const hl_index_args *a, hl_grouping_args g) {
    int64_t places[PAIRS][2], lines[4 * PAIRS] = {0};
    g.samples = 2 * PAIRS;
    if (!(g.grouped = room_if_any(call, g.samples))) return false;
    hl_launch_over(call, GROUPING, "sample_queries", g.samples, &g);
    search_as_given(call, in_place(*a, g.grouped, g.samples));
    if (hl_download(call, places, g.grouped, sizeof places)) return false;
    int scattered = 0;
    for (int i = 0; i < PAIRS; i++) {
        const int64_t line = places[i][0] / LINE_KEYS + 1, step = places[i][1] - places[i][0];
        int64_t *seen = &lines[line % HL_COUNT(lines)];
        scattered += *seen != line && hl_max(step, -step) > a->keys.count / HL_REGIONS;
        *seen = line;
    }
    return scattered >= hl_percent_of(PAIRS, LEAST_SCATTERED_PERCENT);
}

static void search_by_region(hl_call *call, const hl_index_args *a, hl_grouping_args g) {
    const int64_t count = a->queries.count;
    const hl_index_args grouped = in_place(*a, g.grouped, count);
    hl_fill(call, g.starts, 0, HL_REGIONS * (int64_t)sizeof *g.starts);
    hl_launch_with_model(call, GROUPING, "rank_in_regions", &g.model, count, &g.model_fits, &g);
    hl_scan(call, g.starts, HL_REGIONS, NULL);
    launch_in_order(call, GROUPING, "group_queries", count, &g);
    launch_in_order(call, HL_INDEX_KERNELS, hl_search_kernel(a), count, &grouped);
    launch_in_order(call, GROUPING, "ungroup_places", count, &g);
}

void hl_search_index(hl_call *call, hl_index_args a) {
    hl_grouping_args g = {a.model, a.queries, .out = a.out};
    if (are_many(call, &a) && are_scattered(call, &a, g) &&
        (g.starts = room_if_any(call, HL_REGIONS + a.queries.count))) {
        g.grouped = g.starts + HL_REGIONS;
        search_by_region(call, &a, g);
        return;
    }
    search_as_given(call, a);
}
