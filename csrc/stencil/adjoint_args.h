#ifndef HL_STENCIL_ADJOINT_ARGS_H
#define HL_STENCIL_ADJOINT_ARGS_H

#include "stencil/step_args.h"

enum { HL_SEEDED_COMPONENTS = 160, HL_SUM_TERMS = 64 };

/* The points of one row of their values, on fields of floats. */
typedef struct hl_last_points_args {
    const hl_point *points;
    hl_i64 count, row, cells; /* of one member's component */
    void *components[HL_SEEDED_COMPONENTS];
    unsigned char siblings[HL_SEEDED_COMPONENTS], bytes[HL_SEEDED_COMPONENTS];
} hl_last_points_args;

/* `from` is (outer, length, inner), and `to` is (outer, sums, inner), which makes `count`. */
typedef struct hl_sum_args {
    const void *from;
    void *to;
    hl_i64 count, length, sums, inner;
    int from_bytes, to_bytes;
} hl_sum_args;

#endif
