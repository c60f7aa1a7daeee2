/* The cells that a sub-step applies to. */
#ifndef HL_STENCIL_REGIONS_H
#define HL_STENCIL_REGIONS_H

#include "stencil/job.h"

enum { HL_MOST_PARTS = 64 };

/* The sub-step's region inside the job's box, as boxes that don't overlap. Fills in only their
 * bounds. Returns how many there are, or -1 if the whole box should be stepped instead. */
int hl_region_parts(const hl_job *, int stage, hl_extent parts[HL_MOST_PARTS]);

/* Writes a condition on the rule's `pos` and `shape`. */
void hl_write_region_test(FILE *, const hl_job *, int stage);

#endif
