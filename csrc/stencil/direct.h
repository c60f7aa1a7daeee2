/* The direct kernel can also be launched on a sub-step's region alone. */
#ifndef HL_STENCIL_DIRECT_H
#define HL_STENCIL_DIRECT_H

#include "stencil/job.h"

typedef struct hl_placed_region {
    const hl_extent *parts; /* on the device */
    int count;              /* -1: step the whole box */
    int64_t blocks;
} hl_placed_region;

/* For each sub-step. */
void hl_place_regions(hl_job *, const hl_plan *, hl_placed_region *regions);
void hl_launch_region(hl_job *, void *function, const hl_placed_region *);

#endif
