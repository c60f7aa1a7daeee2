/* The SIGBUS handler that lets hiplet outlive the truncation of a mapped file. */
#ifndef HL_FS_GUARD_H
#define HL_FS_GUARD_H

#include <stdatomic.h>

#include "core/status.h"

typedef struct hl_region {
    char *start;
    int64_t length;
    atomic_bool damaged;
    struct hl_region *_Atomic next;
} hl_region;

/* Until it is unguarded, reading a page that has gone from any region of the chain gives zeros and
 * sets that region's `damaged`. The chain may grow meanwhile. */
hiplet_status hl_guard(hl_region *chain);
void hl_unguard(hl_region *chain);

#endif
