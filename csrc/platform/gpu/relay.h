#ifndef HL_GPU_RELAY_H
#define HL_GPU_RELAY_H

#include "platform/gpu/vendor.h"
#include "platform/team.h"

typedef struct hl_relay {
    const hl_runtime_calls *call;
    hl_team *team;
    char *pinned; /* room for two pieces */
    size_t piece_bytes, grain;
} hl_relay;

/* These copy after what `stream` has queued, wait, and return the runtime's error. */
int hl_relay_to_device(const hl_relay *, char *to, const char *from, size_t bytes, void *stream);
int hl_relay_to_host(const hl_relay *, char *to, const char *from, size_t bytes, void *stream);

#endif
