/* Checks the offsets of ragged segments, and groups the segments by length. */
#ifndef HL_PRIMITIVES_SEGMENTS_H
#define HL_PRIMITIVES_SEGMENTS_H

#include "core/driver.h"
#include "primitives/segments_args.h"

/* Leaves out the empty ones. Waits. The lists live in the call's scratch. */
hiplet_status hl_classify_segments(hl_call *, const hl_i64 *offsets, int64_t segments, int64_t keys,
                                   int64_t short_keys, hl_segments classes[HL_LENGTH_CLASSES]);

#endif
