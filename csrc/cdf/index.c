#include "cdf/index.h"
#include "cdf/search.h"

#include <stdlib.h>

static const char INDEX[] = HL_INDEX_KERNELS;

/* The table takes 1.6% of the keys' memory, and the model at most 2%. Finer slots would save
 * little searching, and push the table out of L2 sooner. */
enum { SLOT_BYTES = 512, KNOT_BYTES = 2048, MOST_KNOTS = 1024 };

/* Fences take another 1.6%, for which there is room once the model has all its knots. Fewer keys
 * than this stay in a cache, and need none. */
enum { FENCED_FROM_BYTES = 2 * MOST_KNOTS * KNOT_BYTES };

/* With fewer queries, bisection takes less time than a pass over the keys to build an index. */
enum { KEYS_FOR_A_QUERY = 4 };

struct hiplet_index {
    hiplet_context *context;
    hl_block *memory;
    hl_index_args a;
    hiplet_index_info info;
};

static void put_up_fences(hl_call *call, hiplet_index *index) {
    hl_index_args *a = &index->a;
    const int64_t fences = hl_divide_up(a->keys.count, HL_FENCE_KEYS),
                  bytes = fences * (a->keys.bits / 8);
    a->fences = hl_hold(call, &index->memory, char, bytes);
    hl_launch_over(call, INDEX, "copy_fences", fences, a);
    index->info.bytes += bytes;
}

/* Of keys that are there, and in order. */
static hiplet_status learn(hl_call *call, hiplet_index *index) {
    hl_index_args *a = &index->a;
    const int64_t bytes = a->keys.count * (a->keys.bits / 8);
    HL_TRY(hl_fit_model(call, a->keys, hl_min(bytes / KNOT_BYTES, MOST_KNOTS), false,
                        &index->memory, &a->model, NULL));
    a->slots = hl_divide_up(bytes, SLOT_BYTES);
    a->starts = hl_hold(call, &index->memory, hl_i64, a->slots + 1);
    a->widest = hl_zeroed(call, hl_u64, 1);
    hl_launch_over(call, INDEX, "find_starts", a->slots + 1, a);
    hl_launch_over(call, INDEX, "widest_window", a->slots, a);
    index->info.bytes = hl_model_bytes(&a->model) + (a->slots + 1) * (int64_t)sizeof *a->starts;
    HL_TRY(hl_download(call, &index->info.window, a->widest, sizeof index->info.window));
    if (index->info.window > HL_CROWDED_KEYS && bytes >= FENCED_FROM_BYTES)
        put_up_fences(call, index);
    return call->status;
}

static bool repays_an_index(const hl_call *call, const hl_index_args *a) {
    const hl_chip *chip = &call->device->chip;
    return a->keys.count >= HL_TUNED(chip, search_indexed_keys) &&
           a->queries.count >=
               hl_max(HL_TUNED(chip, search_indexed_queries), a->keys.count / KEYS_FOR_A_QUERY);
}

static hiplet_status search_once(hl_call *call, hl_index_args a, bool by_index) {
    hiplet_index index = {.a = a};
    if (!by_index) {
        hl_launch_over(call, INDEX, "bisect", a.queries.count, &a);
        return call->status;
    }
    if (!hl_note(call, learn(call, &index))) hl_search_index(call, index.a);
    hl_wait(call);
    hl_pool_give(call->context, &index.memory, NULL);
    return call->status;
}

hiplet_status hl_find_places(hl_call *call, hl_column keys, hl_column queries, hl_i64 *places) {
    const hl_index_args a = {.keys = keys, .queries = queries, .out = places};
    return search_once(call, a, repays_an_index(call, &a));
}

static hiplet_status build(hl_call *call, const hiplet_view *keys, hiplet_index *index) {
    hl_index_args *a = &index->a;
    const int64_t bytes = hl_bytes_of(keys);
    a->keys = (hl_column){hl_data(keys), hl_count(keys), keys->dtype.code, keys->dtype.bits};
    index->info.keys = a->keys.count;
    if (!bytes) return HIPLET_OK;
    if (a->keys.bits < 32) {
        a->keys = hl_widened(call, hl_column_of(call, keys), &index->memory);
    } else if (!hl_usable_in_place(call, keys)) {
        void *copy = hl_hold(call, &index->memory, char, bytes);
        hl_read_view(call, keys, copy, false);
        a->keys.data = copy;
    }

    const char *const kernels[] = {hl_search_kernel(a), "check_order", "find_starts",
                                   "widest_window"};
    hl_compile_ahead(call, INDEX, kernels, HL_COUNT(kernels));
    const uint64_t fault = hl_find_fault(call, INDEX, "check_order", a->keys.count, &a->fault, a);
    HL_CHECK(fault == HL_NO_FAULT,
             "the keys are not sorted: key %" PRIu64 " comes before key %" PRIu64, fault,
             fault - 1);
    return learn(call, index);
}

hiplet_status hiplet_index_create(hiplet_context *context, const hiplet_view *keys,
                                  hiplet_index **created) {
    HL_TRY(hl_check_sortable(context, keys, "keys"));
    HL_CHECK(created, "index is null");
    hiplet_index *index = malloc(sizeof *index);
    if (!index) return HL_NO_MEMORY();
    *index = (hiplet_index){hl_retain(context)};
    hl_call call;
    hiplet_status status = hl_begin(context, &call);
    if (!status) status = hl_end(&call, build(&call, keys, index));
    if (status) hiplet_index_destroy(index);
    *created = status ? NULL : index;
    return status;
}

void hiplet_index_destroy(hiplet_index *index) {
    if (!index) return;
    hl_pool_give(index->context, &index->memory, NULL);
    hiplet_context_destroy(index->context);
    free(index);
}

hiplet_status hiplet_index_describe(const hiplet_index *index, hiplet_index_info *info,
                                    size_t size) {
    HL_REQUIRE(index);
    HL_REQUIRE(info);
    hl_give_struct(info, size, &index->info, sizeof index->info);
    return HIPLET_OK;
}

hiplet_status hiplet_index_search(const hiplet_index *index, const hiplet_view *queries,
                                  int right_side, const hiplet_view *out) {
    HL_REQUIRE(index);
    HL_TRY(hl_check_sortable(index->context, queries, "queries"));
    HL_TRY(hl_check_result(index->context, out, "out", HL_DTYPE(INT, 64), hl_count(queries)));
    hl_call call;
    HL_TRY(hl_begin(index->context, &call));
    hl_index_args a = index->a;
    a.queries = hl_wide_column_of(&call, queries);
    a.out = hl_output(&call, out);
    a.right_side = right_side != 0;
    if (a.keys.count)
        hl_search_index(&call, a);
    else
        hl_fill(&call, a.out, 0, hl_bytes_of(out));
    return hl_end(&call, HIPLET_OK);
}

hiplet_status hiplet_searchsorted(hiplet_context *context, const hiplet_view *keys,
                                  const hiplet_view *queries, int right_side,
                                  const hiplet_view *out) {
    HL_TRY(hl_check_sortable(context, keys, "keys"));
    HL_TRY(hl_check_sortable(context, queries, "queries"));
    HL_TRY(hl_check_result(context, out, "out", HL_DTYPE(INT, 64), hl_count(queries)));
    hl_call call;
    HL_TRY(hl_begin_queued(context, &call, "a search"));
    hl_index_args a = {.keys = hl_wide_column_of(&call, keys), .right_side = right_side != 0};
    a.queries = hl_wide_column_of(&call, queries);
    a.out = hl_output(&call, out);
    const bool by_index =
        !hl_is_queued(&call) && repays_an_index(&call, &a) &&
        hl_find_fault(&call, INDEX, "check_order", a.keys.count, &a.fault, &a) == HL_NO_FAULT;
    return hl_end(&call, search_once(&call, a, by_index));
}
