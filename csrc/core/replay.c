#include "core/replay.h"

enum { MOST_RECORDINGS = 8 };

typedef struct hl_recording {
    struct hl_recording *next;
    void *graph;
    int count;
    hl_node nodes[]; /* and after them their arguments */
} hl_recording;

static bool has_nodes(const hl_recording *recording, const hl_node *nodes, int count,
                      size_t argument_bytes) {
    if (recording->count != count) return false;
    for (int i = 0; i < count; i++) {
        const hl_node *kept = &recording->nodes[i];
        if (kept->function != nodes[i].function ||
            memcmp(&kept->shape, &nodes[i].shape, sizeof kept->shape) != 0 ||
            memcmp(kept->argument, nodes[i].argument, argument_bytes) != 0)
            return false;
    }
    return true;
}

static void forget_from(hiplet_context *context, hl_recording **link) {
    for (hl_recording *next; *link; *link = next) {
        next = (*link)->next;
        context->device->platform->forget((*link)->graph);
        free(*link);
    }
}

void hl_forget_recordings(hiplet_context *context) { forget_from(context, &context->recordings); }

static void *graph_of(hl_call *call, const hl_node *nodes, int count, size_t argument_bytes) {
    hl_recording **link = &call->context->recordings;
    for (int passed = 0; *link && passed < MOST_RECORDINGS; passed++) {
        if (has_nodes(*link, nodes, count, argument_bytes)) return (*link)->graph;
        if (passed + 1 < MOST_RECORDINGS) link = &(*link)->next;
    }
    forget_from(call->context, link);

    hl_recording *made = malloc(sizeof *made + (size_t)count * (sizeof *nodes + argument_bytes));
    if (!made) hl_note(call, HL_NO_MEMORY());
    if (!made ||
        hl_note(call, call->device->platform->record(call->device, nodes, count, &made->graph))) {
        free(made);
        return NULL;
    }
    char *argument = (char *)&made->nodes[count];
    for (int i = 0; i < count; i++, argument += argument_bytes)
        made->nodes[i] = (hl_node){nodes[i].function, nodes[i].shape,
                                   memcpy(argument, nodes[i].argument, argument_bytes)};
    made->count = count;
    made->next = call->context->recordings;
    call->context->recordings = made;
    return made->graph;
}

void hl_replay(hl_call *call, const hl_node *nodes, int count, size_t argument_bytes,
               int64_t times) {
    if (call->status) return;
    const hl_platform *platform = call->device->platform;
    void *graph =
        platform->record && !call->capture ? graph_of(call, nodes, count, argument_bytes) : NULL;
    call->busy = true;
    for (; times > 0 && !call->status; times--) {
        if (graph) hl_note(call, platform->replay(call->device, graph));
        for (const hl_node *node = nodes; !graph && node < nodes + count && !call->status; node++)
            hl_note(call, platform->launch(call->device, node->function, &node->shape,
                                           (void *[]){node->argument}, &call->interrupt));
    }
}
