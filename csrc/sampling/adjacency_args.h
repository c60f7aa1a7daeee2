/* An adjacency as the kernels see it: CSR rows, in device memory or in files.
 *
 * Weights are integers, so that no sum depends on its order. `cumulative` has their running total
 * before each arc and after the last. It wraps round, but a row's own total is below
 * 2^HL_WEIGHT_BITS, so differences within a row are exact. */
#ifndef HL_SAMPLING_ADJACENCY_ARGS_H
#define HL_SAMPLING_ADJACENCY_ARGS_H

#include <hiplet/device/handles.h>

#include "core/limits.h"

enum { HL_OFFSETS, HL_ENDS, HL_CUMULATIVE, HL_ROW_ARRAYS };
enum { HL_WEIGHT_BITS = 62 };

/* A fault is an index times HL_ROW_FAULTS, plus the array that it is in or else one of these. */
enum { HL_UNSORTED_END = HL_ROW_ARRAYS, HL_NO_SUCH_VERTEX, HL_ROW_FAULTS };

/* Maps vertices to 32-bit values. An empty slot is all ones, and at least half of them are. */
typedef struct hl_vertex_table {
    hl_u64 *slots;
    hl_i64 size;
} hl_vertex_table;

/* Copies of the longest rows in the files. The table gives each one's place among `words`. There it
 * has its first arc and its degree, then any cumulative weights, then its ends. */
typedef struct hl_hubs {
    hl_vertex_table table;
    hl_u64 *words;
    hl_u64 *reads;
} hl_hubs;

HL_SHARED_FN hl_i64 hl_words_before_ends(hl_i64 degree, int weighted) {
    return 2 + (weighted ? degree + 1 : 0);
}
HL_SHARED_FN hl_i64 hl_hub_words(hl_i64 degree, int weighted) {
    return hl_words_before_ends(degree, weighted) + (degree + 1) / 2;
}

typedef struct hl_adjacency {
    hl_i64 vertices, arcs;
    int weighted;
    const hl_i64 *offsets;
    const hl_u32 *ends;
    const hl_u64 *cumulative;
    hiplet_file_array_handle files[HL_ROW_ARRAYS];
    hl_hubs hubs;
    hl_u64 *fault;
} hl_adjacency;

/* One vertex's arcs. */
typedef struct hl_row {
    hl_i64 first, degree;
    const hl_u64 *hub; /* its words, if it is one */
} hl_row;

typedef struct hl_prepare_args {
    hl_adjacency adjacency;
    const double *weights;
    hl_u64 *heaviest, *units;
} hl_prepare_args;

#endif
