/* What every driver that reads an adjacency does, whether that is in memory or in files. */
#ifndef HL_SAMPLING_READING_H
#define HL_SAMPLING_READING_H

#include "primitives/order.h"
#include "sampling/adjacency.h"

/* Checks the handles, and that the folder still holds the graph that was opened. */
hiplet_status hl_check_files(const hiplet_adjacency *, const hiplet_file_array_handle *files);

/* The same, and the other arguments that every sampler has. */
hiplet_status hl_check_sampling(const hiplet_adjacency *, const hiplet_file_array_handle *files,
                                const hiplet_view *vertices, const char *name,
                                const hiplet_generator_handle *);

/* For kernels' arguments, during a call. */
hl_adjacency hl_adjacency_with(const hiplet_adjacency *, const hiplet_file_array_handle *files,
                               hl_u64 *fault);

/* hl_launch_over for a kernel that reads rows, and has a twin for those in files. */
typedef struct hl_row_kernel {
    const char *file, *in_memory, *in_files;
} hl_row_kernel;
void hl_launch_over_rows(hl_call *, const hl_row_kernel *, const hl_adjacency *, int64_t count,
                         const void *arguments);

/* Fails unless `fault` is HL_NO_FAULT. `vertices` is the call's own, and `name` what it calls it.
 */
hiplet_status hl_report_row_fault(hl_call *, const hiplet_adjacency *, uint64_t fault,
                                  hl_column vertices, const char *name);

#endif
