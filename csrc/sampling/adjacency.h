/* An adjacency's insides, and making one from CSR rows. */
#ifndef HL_SAMPLING_ADJACENCY_H
#define HL_SAMPLING_ADJACENCY_H

#include <hiplet/sampling.h>

#include "core/driver.h"
#include "sampling/adjacency_args.h"

struct hiplet_adjacency {
    hiplet_context *context;
    hl_block *memory; /* the rows, or the hubs of rows in files */
    hl_adjacency on_device;

    /* The rest is for one that was opened. */
    char *folder;
    uint64_t checksum;
    int file_count;
    hiplet_adjacency_file_info files[HL_ROW_ARRAYS];
    int64_t hub_bytes, hubs;
};

/* Checks the views' dtypes and lengths. */
hiplet_status hl_check_csr(const hiplet_context *, const hiplet_csr *);

/* Copies checked views to `memory`, and checks what they hold. `weights` gets any, in scratch. */
hiplet_status hl_prepare_rows(hl_call *, const hiplet_csr *, hl_block **memory, hl_adjacency *,
                              const double **weights);

#endif
