/* A place between cells, as cells with weights. */
#ifndef HL_STENCIL_INTERPOLATE_H
#define HL_STENCIL_INTERPOLATE_H

#include <stdint.h>

enum { HL_MOST_TAPS = 8 };

typedef struct hl_taps {
    int count;
    int64_t cells[HL_MOST_TAPS];
    double weights[HL_MOST_TAPS];
} hl_taps;

/* Along an axis of `length` cells. Those past a face are what `boundary` makes of them, and past a
 * constant one are left out. */
hl_taps hl_taps_at(double place, int interpolation, int64_t length, const uint8_t boundary[2]);

#endif
