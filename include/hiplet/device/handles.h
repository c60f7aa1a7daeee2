/* The values that the host hands to kernels, in C so that both sides can read them. They own
 * nothing and are copied freely. Treat their fields as private.
 *
 * `layout` is HIPLET_HANDLE_LAYOUT as the library knew it. A later release keeps these layouts
 * working, and gives a different one a new number and a new function to ask for it. */
#ifndef HIPLET_DEVICE_HANDLES_H
#define HIPLET_DEVICE_HANDLES_H

#include <hiplet/device/types.h>

enum { HIPLET_HANDLE_LAYOUT = 1 };

typedef struct hiplet_generator_handle {
    hl_u32 layout, launch;
    hl_u64 seed;
} hiplet_generator_handle;

typedef struct hiplet_state_pool_handle {
    hl_u32 layout, states;
    hl_u64 seed;
    hl_u64 *drawn; /* the words that each state has given */
    hl_u64 *locks; /* one for each slice that a launch can have */
} hiplet_state_pool_handle;

/* Walker's alias table. An entry is a threshold above the column to take instead. */
typedef struct hiplet_weights_handle {
    hl_u32 layout, count;
    hl_u64 column_mask; /* the bits of an entry that hold that column */
    const hl_u64 *entries;
} hiplet_weights_handle;

/* A straight piece of a CDF. `key` holds a double, an int64 or a uint64. */
typedef struct hiplet_knot {
    hl_u64 key;
    double probability, slope;
} hiplet_knot;

typedef struct hiplet_model_handle {
    hl_u32 layout;
    hl_i32 knot_count, cell_count;
    hl_i32 code; /* HIPLET_INT, HIPLET_UINT or HIPLET_FLOAT */
    hl_u64 least, greatest;
    double cell_scale;
    const hiplet_knot *knots;
    const hl_u32 *cells; /* how many knots lie in the cells before each */
} hiplet_model_handle;

typedef struct hiplet_file_system_handle {
    hl_u32 layout, port_count;
    struct hl_port *ports; /* in host memory */
    hl_u64 *locks;         /* in device memory: one for each port, then whether any was cancelled */
    const hl_u32 *cancel;
} hiplet_file_system_handle;

typedef struct hiplet_file_array_handle {
    hiplet_file_system_handle system;
    hl_i64 rows, row_bytes;
    const char *resident; /* all the rows, where the device can reach them */
    char *lines;
    hl_u64 *tags;
    hl_i64 line_count;
    struct hl_table_state *state;
} hiplet_file_array_handle;

#endif
