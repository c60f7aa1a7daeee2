#ifndef HL_GPU_RELAY_H
#define HL_GPU_RELAY_H

#include "platform/gpu/vendor.h"
#include "platform/team.h"

typedef struct hl_relay {
    const hl_runtime_calls *call;
    hl_team *team;
    char *pinned[2]; /* each has room for two pieces; the second serves a copy both ways */
    size_t piece_bytes, grain;
} hl_relay;

/* One direction of a copy. With no spans there is none. */
typedef struct hl_relay_leg {
    hl_spans host;
    void *stream;
} hl_relay_leg;

/* Copies `memory`, on the device, to the spans of `down`, and replaces it with those of `up`. Each
 * goes after what its stream has queued. Waits, and returns the runtime's error. */
int hl_relay_copy(const hl_relay *, char *memory, hl_relay_leg down, hl_relay_leg up);

#endif
