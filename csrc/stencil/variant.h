/* A stencil keeps a variant for each setting that it has been run with. */
#ifndef HL_STENCIL_VARIANT_H
#define HL_STENCIL_VARIANT_H

#include "stencil/job.h"

void hl_use_variant(hl_job *, hl_variant *);

/* Gives the job its variant, from `chain` or added to it. Whether the grid is tiny or huge is
 * worked out here, so the job must have its shape. */
hiplet_status hl_choose_variant(hl_job *, hl_setting *, hl_variant **chain);

/* Strides that the compiler knows make most kernels faster, but a program with grids of many sizes
 * must not compile for each. So the first few extents that get a sizeable run are fixed in theirs.
 */
void hl_consider_fixing(hl_job *);

void hl_forget_variants(hiplet_context *, hl_variant **chain);

#endif
