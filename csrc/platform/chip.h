/* What the tuning needs to know of a chip. */
#ifndef HL_PLATFORM_CHIP_H
#define HL_PLATFORM_CHIP_H

#include <stdbool.h>
#include <stdint.h>

#include "platform/tuning.h"

typedef struct hl_chip {
    hl_chip_class family;
    int l2_bytes;
    int shared_bytes, registers; /* of one processor; a register has 32 bits */
    int float64_ratio;           /* how many times as long float64 takes as float32 */
    bool has_async_copies;       /* from global to shared memory: see native::begin_copy */
    int memory_bytes_per_ns;     /* a GPU's peak, or 0 if it is not known */
    int l3_share_bytes;          /* a CPU's L3 divided among its threads, or 0 if it is not known */
} hl_chip;

/* The class depends on the target's name alone, so that kernels can be compiled with no device. The
 * rest is typical of the class, until a device's own report replaces it. */
hl_chip hl_chip_of(const char *target);

static inline int64_t hl_percent_of(int64_t whole, int percent) { return whole * percent / 100; }

#endif
