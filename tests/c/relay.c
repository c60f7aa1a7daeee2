/* The relay, on a stream that makes each copy as early or as late as a GPU might, or fails. */
#include "platform/gpu/relay.h"

#undef NDEBUG
#include <assert.h>
#include <string.h>

enum { PIECE = 1000, GRAIN = 64, THREADS = 4, MOST = 5 * PIECE + 7, FAILURE = 719 };

typedef struct stream {
    bool late;
    int calls, failing_call, count;
    struct {
        void *to;
        const void *from;
        size_t bytes;
    } queue[8];
} stream;

static void flush(stream *self) {
    for (int i = 0; i < self->count; i++)
        memcpy(self->queue[i].to, self->queue[i].from, self->queue[i].bytes);
    self->count = 0;
}

static int synchronize(void *handle) {
    stream *self = handle;
    flush(self);
    return ++self->calls == self->failing_call ? FAILURE : 0;
}

static int enqueue(void *to, const void *from, size_t bytes, void *handle) {
    stream *self = handle;
    if (++self->calls == self->failing_call) return FAILURE;
    assert(self->count < HL_COUNT(self->queue));
    self->queue[self->count].to = to;
    self->queue[self->count].from = from;
    self->queue[self->count++].bytes = bytes;
    if (!self->late) flush(self);
    return 0;
}

/* Returns whether the copy got as far as its failing call. */
static bool try_copy(const hl_relay *relay, bool to_host, size_t bytes, stream on) {
    char wanted[MOST], from[MOST] = {0}, to[MOST + 1] = {0};
    for (size_t i = 0; i < bytes; i++) wanted[i] = (char)(1 + (i + bytes) % 101);
    memset(relay->pinned, 0, 2 * relay->piece_bytes);
    on.queue[0].to = from, on.queue[0].from = wanted, on.queue[0].bytes = bytes, on.count = 1;

    const int error =
        (to_host ? hl_relay_to_host : hl_relay_to_device)(relay, to, from, bytes, &on);
    const bool failed = on.calls >= on.failing_call;
    assert(error == (failed ? FAILURE : 0));
    assert(failed || (!on.count && !memcmp(to, wanted, bytes) && !to[bytes]));
    return failed;
}

int main(void) {
    const hl_runtime_calls calls = {
        .to_device = enqueue, .to_host = enqueue, .stream_synchronize = synchronize};
    char pinned[2 * PIECE];
    const hl_relay relay = {&calls, hl_team_create(THREADS), pinned, PIECE, GRAIN};
    const size_t sizes[] = {1, PIECE - 1, PIECE, PIECE + 1, PIECE + PIECE, MOST};
    for (int i = 0; i < HL_COUNT(sizes); i++)
        for (int to_host = 0; to_host < 2; to_host++)
            for (int late = 0; late < 2; late++)
                for (int call = 1; try_copy(&relay, to_host, sizes[i], (stream){late, 0, call});)
                    call++;
    hl_team_destroy(relay.team);
}
