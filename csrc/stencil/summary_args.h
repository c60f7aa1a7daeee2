#ifndef HL_STENCIL_SUMMARY_ARGS_H
#define HL_STENCIL_SUMMARY_ARGS_H

#include <hiplet/device/types.h>

/* `columns` is (steps, taps), and `trace` is (steps, points). Point i has taps starts[i] on. */
typedef struct hl_blend_args {
    const void *columns;
    void *trace;
    const double *weights;
    const int *starts;
    hl_i64 points, steps;
    int bytes;
} hl_blend_args;

/* A number's type, as DLPack has it. */
typedef struct hl_number_type {
    int code, bytes;
} hl_number_type;

enum { HL_MAX, HL_MIN, HL_SUM };
enum { HL_SIGNED, HL_UNSIGNED, HL_REAL };
enum { HL_REDUCED_COMPONENTS = 160, HL_MOST_CHUNKS = 1024, HL_SHORTEST_CHUNK = 4096 };

/* Each member's cells are cut into chunks, one for each block. */
typedef struct hl_reduce_args {
    const void *components[HL_REDUCED_COMPONENTS];
    hl_i64 cells, chunk; /* of one member's component */
    int count, chunks, reducer;
    hl_number_type type, fed_type;
    hl_u64 *partial;  /* (members, chunks) */
    hl_u32 *arrivals; /* for each member; 0 between launches */
    hl_u64 *results;
    void *fed; /* the results again, in a parameter's type; or null */
} hl_reduce_args;

#endif
