/* The relay, on streams that make each copy as early or as late as a GPU might, or fail. */
#include "platform/gpu/relay.h"

#undef NDEBUG
#include <assert.h>
#include <string.h>

enum { PIECE = 1000, GRAIN = 64, THREADS = 4, MOST = 5 * PIECE + 7, FAILURE = 719 };
enum { SPANS = 4, ROOM = MOST + SPANS };

typedef struct copy {
    void *to;
    const void *from;
    size_t bytes;
} copy;

typedef struct stream {
    bool late, has_failed;
    int calls, failing_call, count;
    copy queue[8];
} stream;

static bool fails(stream *self) {
    self->has_failed |= ++self->calls == self->failing_call;
    return self->calls == self->failing_call;
}

static void flush(stream *self) {
    for (int i = 0; i < self->count; i++)
        memcpy(self->queue[i].to, self->queue[i].from, self->queue[i].bytes);
    self->count = 0;
}

static int synchronize(void *handle) {
    stream *self = handle;
    flush(self);
    return fails(self) ? FAILURE : 0;
}

static int enqueue(void *to, const void *from, size_t bytes, void *handle) {
    stream *self = handle;
    if (fails(self)) return FAILURE;
    assert(self->count < HL_COUNT(self->queue));
    self->queue[self->count++] = (copy){to, from, bytes};
    if (!self->late) flush(self);
    return 0;
}

/* Of uneven lengths, with a byte left out after each. */
static hl_spans spread(char *memory, size_t bytes, hl_span room[SPANS]) {
    for (size_t i = 0, at = 0; i < SPANS; at += room[i++].bytes)
        room[i] = (hl_span){memory + at + i, at, i == SPANS - 1 ? bytes - at : bytes * i / 7};
    return (hl_spans){room, bytes ? SPANS : 0};
}

static void scatter(hl_spans spans, const char *from) {
    for (const hl_span *span = spans.first; span < spans.first + spans.count; span++)
        memcpy(span->memory, from + span->at, span->bytes);
}

/* Returns whether the copy got as far as a failing call. */
static bool try_copy(const hl_relay *relay, size_t down_bytes, size_t up_bytes, stream down,
                     stream up) {
    char before[MOST], after[MOST], device[MOST] = {0};
    char source[ROOM] = {0}, landing[ROOM] = {0}, result[ROOM] = {0}, wanted[ROOM] = {0};
    hl_span spans[4][SPANS];
    for (size_t i = 0; i < MOST; i++) {
        before[i] = (char)(1 + (i + down_bytes) % 101);
        after[i] = (char)(i < up_bytes ? 1 + i % 103 : down_bytes ? (size_t)before[i] : 0);
    }
    scatter(spread(source, up_bytes, spans[0]), after);
    scatter(spread(wanted, down_bytes, spans[1]), before);
    for (int i = 0; i < 2; i++) memset(relay->pinned[i], 0, 2 * relay->piece_bytes);

    /* What each leg is to copy is itself the target of a queued copy. */
    down.queue[0] = (copy){device, before, MOST}, down.count = down_bytes > 0;
    up.queue[0] = (copy){landing, source, ROOM}, up.count = up_bytes > 0;
    const int error =
        hl_relay_copy(relay, device, (hl_relay_leg){spread(result, down_bytes, spans[2]), &down},
                      (hl_relay_leg){spread(landing, up_bytes, spans[3]), &up});
    const bool failed = down.has_failed || up.has_failed;
    assert(error == (failed ? FAILURE : 0));
    assert(failed || (!down.count && !up.count));
    assert(failed || (!memcmp(device, after, MOST) && !memcmp(result, wanted, ROOM)));
    return failed;
}

static void try_streams(const hl_relay *relay, size_t down_bytes, size_t up_bytes) {
    for (int late = 0; late < 4; late++) {
        stream down = {late & 1}, up = {late & 2};
        for (down.failing_call = 1; try_copy(relay, down_bytes, up_bytes, down, up);)
            down.failing_call++;
        for (up.failing_call = 1; try_copy(relay, down_bytes, up_bytes, down, up);)
            up.failing_call++;
    }
}

int main(void) {
    const hl_runtime_calls calls = {
        .to_device = enqueue, .to_host = enqueue, .stream_synchronize = synchronize};
    char pinned[2][2 * PIECE];
    const hl_relay relay = {&calls, hl_team_create(THREADS), {pinned[0], pinned[1]}, PIECE, GRAIN};
    const size_t sizes[] = {0, 1, PIECE - 1, PIECE, PIECE + 1, PIECE + PIECE, MOST};
    for (int down = 0; down < HL_COUNT(sizes); down++)
        for (int up = 0; up < HL_COUNT(sizes); up++) try_streams(&relay, sizes[down], sizes[up]);
    hl_team_destroy(relay.team);
}
