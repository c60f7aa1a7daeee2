#include "core/capture.h"

#include <stdlib.h>

typedef struct pin {
    struct pin *next;
    atomic_int *graphs;
} pin;

struct hl_capture {
    hl_capture *next;
    hiplet_context *context;
    void *stream;
    uint64_t id;
    pin *pins;
    atomic_int holders; /* the context, and the graph if the runtime will tell of its end */
    bool is_watched;
};

/* The runtime calls this on a thread of its own, once the graph's last replay has finished. */
static void let_go(void *capture) {
    if (!--((hl_capture *)capture)->holders) free(capture);
}

hiplet_status hl_capture_of(hiplet_context *context, void *stream, uint64_t id,
                            hl_capture **found) {
    for (*found = context->captures; *found; *found = (*found)->next)
        if ((*found)->id == id && (*found)->stream == stream) return HIPLET_OK;

    hl_capture *capture = malloc(sizeof *capture);
    if (!capture) return HL_NO_MEMORY();
    *capture = (hl_capture){context->captures, context, stream, id, .holders = 2};
    capture->is_watched =
        context->device->platform->streams->watch_graph(context->device, stream, let_go, capture);
    if (!capture->is_watched) capture->holders = 1;
    *found = context->captures = capture;
    return HIPLET_OK;
}

hiplet_status hl_capture_pin(hl_capture *capture, atomic_int *graphs) {
    for (const pin *known = capture->pins; known; known = known->next)
        if (known->graphs == graphs) return HIPLET_OK;
    pin *added = malloc(sizeof *added);
    if (!added) return HL_NO_MEMORY();
    *added = (pin){capture->pins, graphs};
    capture->pins = added;
    ++*graphs;
    return HIPLET_OK;
}

hiplet_status hl_capture_pin_memory(hl_capture *capture, const void *address) {
    hl_block *block = hl_pool_block_at(capture->context, address);
    return block ? hl_capture_pin(capture, &block->graphs) : HIPLET_OK;
}

static hiplet_status take_pinned(hl_capture *capture, hl_memory kind, int64_t bytes,
                                 hl_block **chain) {
    HL_TRY(hl_pool_take(capture->context, kind, bytes, HL_CAPTURED, chain));
    return hl_capture_pin(capture, &(*chain)->graphs);
}

/* An array from before the capture holds an input of every replay, and so is never taken back. */
hiplet_status hl_capture_take(hl_capture *capture, hl_memory kind, int64_t bytes,
                              hl_block **chain) {
    if (hl_pool_take_back(capture->context, capture, kind, bytes, chain)) return HIPLET_OK;
    HL_TRY(take_pinned(capture, kind, bytes, chain));
    (*chain)->taken_by = capture;
    return HIPLET_OK;
}

hiplet_status hl_capture_keep(hl_capture *capture, int64_t bytes, void **memory) {
    hl_block *block = NULL;
    const hiplet_status status = take_pinned(capture, HL_DEVICE_MEMORY, bytes, &block);
    if (!status) *memory = block->memory;
    hl_pool_give(capture->context, &block, NULL);
    return status;
}

void hl_captures_release(hiplet_context *context, bool all) {
    for (hl_capture **link = &context->captures; *link;) {
        hl_capture *capture = *link;
        if (!all && !(capture->is_watched && capture->holders == 1)) {
            link = &capture->next;
            continue;
        }
        *link = capture->next;
        for (pin *next; capture->pins; capture->pins = next) {
            next = capture->pins->next;
            --*capture->pins->graphs;
            free(capture->pins);
        }
        hl_pool_unpinned(context, capture);
        let_go(capture);
    }
}
