#include "random/random.h"

#include <stdlib.h>

struct hiplet_state_pool {
    hiplet_context *context;
    hl_block *memory;
    hiplet_state_pool_handle handle;
};

static hiplet_status build(hl_call *call, const hiplet_view *drawn, hiplet_state_pool *pool) {
    const int64_t states = pool->handle.states;
    hl_u64 *words = hl_hold(call, &pool->memory, hl_u64, 2 * states);
    HL_TRY(call->status);
    pool->handle.drawn = words;
    pool->handle.locks = words + states;
    hl_fill(call, words, 0, 2 * states * (int64_t)sizeof *words);
    if (drawn) hl_read_view(call, drawn, words, false);
    return HIPLET_OK;
}

hiplet_status hiplet_state_pool_create(hiplet_context *context, int64_t states, uint64_t seed,
                                       const hiplet_view *drawn, hiplet_state_pool **created) {
    HL_REQUIRE(context);
    HL_CHECK(created, "pool is null");
    HL_CHECK(states > 0 && states <= INT32_MAX, "a pool has 1 to 2^31 - 1 states, not %" PRId64,
             states);
    if (drawn) {
        HL_TRY(hl_check_operand(context, drawn, "drawn", HL_DTYPE(UINT, 64), states));
    }
    hiplet_state_pool *pool = malloc(sizeof *pool);
    if (!pool) return HL_NO_MEMORY();
    *pool = (hiplet_state_pool){hl_retain(context),
                                .handle = {HIPLET_HANDLE_LAYOUT, (hl_u32)states, seed}};
    hl_call call;
    hiplet_status status = hl_begin(context, &call);
    if (!status) status = hl_end(&call, build(&call, drawn, pool));
    if (status) hiplet_state_pool_destroy(pool);
    *created = status ? NULL : pool;
    return status;
}

void hiplet_state_pool_destroy(hiplet_state_pool *pool) {
    if (!pool) return;
    hl_pool_give(pool->context, &pool->memory, NULL);
    hiplet_context_destroy(pool->context);
    free(pool);
}

hiplet_status hiplet_state_pool_get_handle(hiplet_state_pool *pool, int64_t block_threads,
                                           hiplet_state_pool_handle *handle) {
    HL_REQUIRE(pool);
    HL_REQUIRE(handle);
    HL_CHECK(block_threads <= pool->handle.states,
             "a pool of %u states can't serve blocks of %" PRId64 " threads", pool->handle.states,
             block_threads);
    *handle = pool->handle;
    return HIPLET_OK;
}

hiplet_status hiplet_state_pool_save(hiplet_state_pool *pool, const hiplet_view *drawn) {
    HL_REQUIRE(pool);
    HL_TRY(hl_check_result(pool->context, drawn, "drawn", HL_DTYPE(UINT, 64), pool->handle.states));
    hl_call call;
    HL_TRY(hl_begin(pool->context, &call));
    hl_write_view(&call, pool->handle.drawn, drawn, false);
    return hl_end(&call, HIPLET_OK);
}
