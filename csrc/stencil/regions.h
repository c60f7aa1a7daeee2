/* The cells that a sub-step applies to. */
#ifndef HL_STENCIL_REGIONS_H
#define HL_STENCIL_REGIONS_H

#include "stencil/job.h"

enum { HL_MOST_PARTS = 64 };

/* The sub-step's region inside the job's box, as boxes that don't overlap. Fills in only their
 * bounds. Returns how many there are, or -1 if the whole box should be stepped instead. */
int hl_region_parts(const hl_job *, int stage, hl_extent parts[HL_MOST_PARTS]);

/* The sizes of a sub-step's boxes on the job's grid, added up even if they overlap. */
int64_t hl_cells_of_boxes(const hl_job *, const hiplet_stencil *, int stage);

/* Writes a condition on the rule's `pos` and `shape`. */
void hl_write_region_test(FILE *, const hl_job *, int stage);

#endif
