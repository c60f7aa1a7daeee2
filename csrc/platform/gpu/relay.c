/* Large copies between a GPU and pageable memory, which NVIDIA's driver makes at the pace of one
 * core. Here two pinned pieces take turns: one crosses the bus while a team fills or empties the
 * other. Only the calling thread uses the runtime. */
#include "platform/gpu/relay.h"

static char *piece_for(const hl_relay *relay, size_t at) {
    return relay->pinned + at % (2 * relay->piece_bytes);
}

static size_t length_of(const hl_relay *relay, size_t at, size_t bytes) {
    return (size_t)hl_min((int64_t)relay->piece_bytes, (int64_t)(bytes - at));
}

int hl_relay_to_device(const hl_relay *relay, char *to, const char *from, size_t bytes,
                       void *stream) {
    /* The source may be where a queued copy lands. */
    int error = relay->call->stream_synchronize(stream);
    for (size_t at = 0; at < bytes && !error; at += relay->piece_bytes) {
        const size_t length = length_of(relay, at, bytes);
        hl_team_copy(relay->team, piece_for(relay, at), from + at, length, relay->grain);
        error = relay->call->stream_synchronize(stream);
        if (!error) error = relay->call->to_device(to + at, piece_for(relay, at), length, stream);
    }
    return error ? error : relay->call->stream_synchronize(stream);
}

int hl_relay_to_host(const hl_relay *relay, char *to, const char *from, size_t bytes,
                     void *stream) {
    int error = relay->call->to_host(relay->pinned, from, length_of(relay, 0, bytes), stream);
    for (size_t at = 0; at < bytes && !error; at += relay->piece_bytes) {
        const size_t next = at + relay->piece_bytes;
        if ((error = relay->call->stream_synchronize(stream))) break;
        if (next < bytes)
            error = relay->call->to_host(piece_for(relay, next), from + next,
                                         length_of(relay, next, bytes), stream);
        hl_team_copy(relay->team, to + at, piece_for(relay, at), length_of(relay, at, bytes),
                     relay->grain);
    }
    return error;
}
