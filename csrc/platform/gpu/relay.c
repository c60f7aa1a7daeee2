/* Large copies between a GPU and pageable memory, which NVIDIA's driver makes at the pace of one
 * core. In each direction two pinned pieces take turns: one crosses the bus while a team fills or
 * empties the other. Only the calling thread uses the runtime. */
#include "platform/gpu/relay.h"

#include <stdatomic.h>
#include <string.h>

typedef struct piece {
    hl_spans host;
    char *pinned;
    size_t at, bytes; /* the first is in the device's memory */
} piece;

/* The team's work while two other pieces cross the bus. */
typedef struct turn {
    piece emptied, filled;
    size_t grain;
    atomic_size_t next_emptied, next_filled;
} turn;

static size_t lesser(size_t a, size_t b) { return a < b ? a : b; }

/* It has no bytes if its number is out of range. */
static piece piece_of(const hl_relay *relay, hl_spans host, char *pinned, int64_t number) {
    const size_t at = (size_t)number * relay->piece_bytes, end = hl_span_bytes(host);
    if (number < 0 || at >= end) return (piece){0};
    return (piece){host, pinned + at % (2 * relay->piece_bytes), at,
                   lesser(relay->piece_bytes, end - at)};
}

static const hl_span *span_at(hl_spans host, size_t at) {
    while (host.count > 1) {
        const int64_t half = host.count / 2;
        if (host.first[half].at <= at) host.first += half;
        host.count -= half;
    }
    return host.first;
}

static void copy_grains(const piece *p, size_t grain, atomic_size_t *next, hl_direction direction) {
    for (size_t done; (done = atomic_fetch_add(next, grain)) < p->bytes;) {
        const size_t end = lesser(done + grain, p->bytes);
        for (const hl_span *span = span_at(p->host, p->at + done); done < end; span++) {
            const size_t skipped = p->at + done - span->at,
                         bytes = lesser(span->bytes - skipped, end - done);
            if (direction == HL_TO_HOST)
                memcpy(span->memory + skipped, p->pinned + done, bytes);
            else
                memcpy(p->pinned + done, span->memory + skipped, bytes);
            done += bytes;
        }
    }
}

static void take_turn(void *argument, int member) {
    (void)member;
    turn *t = argument;
    copy_grains(&t->emptied, t->grain, &t->next_emptied, HL_TO_HOST);
    copy_grains(&t->filled, t->grain, &t->next_filled, HL_TO_DEVICE);
}

/* Waits after an `error` too, and returns the first. */
static int wait_for(const hl_relay *relay, hl_relay_leg leg, int error) {
    const int own = leg.host.count ? relay->call->stream_synchronize(leg.stream) : 0;
    return error ? error : own;
}

/* A piece goes up a turn after the one that it replaces has come down. */
int hl_relay_copy(const hl_relay *relay, char *memory, hl_relay_leg down, hl_relay_leg up) {
    const hl_runtime_calls *call = relay->call;
    char *const from_device = relay->pinned[down.host.count && up.host.count];
    char *const to_device = relay->pinned[0];
    int error = wait_for(relay, up, 0); /* its source may be where a queued copy lands */
    for (int64_t n = 0; !error; n++) {
        const piece falling = piece_of(relay, down.host, from_device, n),
                    rising = piece_of(relay, up.host, to_device, n - 1);
        turn t = {piece_of(relay, down.host, from_device, n - 1),
                  piece_of(relay, up.host, to_device, n), relay->grain};
        if (n && !t.emptied.bytes && !rising.bytes) break;
        if (falling.bytes)
            error = call->to_host(falling.pinned, memory + falling.at, falling.bytes, down.stream);
        if (rising.bytes && !error)
            error = call->to_device(memory + rising.at, rising.pinned, rising.bytes, up.stream);
        const int64_t grains = (int64_t)((t.emptied.bytes + t.filled.bytes) / relay->grain) + 1;
        hl_team_run(relay->team, (int)hl_min(grains, hl_team_size(relay->team)), take_turn, &t);
        error = wait_for(relay, up, wait_for(relay, down, error));
    }
    return error;
}
