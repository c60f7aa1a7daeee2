/* The source of a plan's kernels: a struct that describes it to the templates, and the user's text.
 */
#ifndef HL_STENCIL_SOURCE_H
#define HL_STENCIL_SOURCE_H

#include "stencil/job.h"

/* What the plan's method has to say. Two plans with the same share their code. The caller frees
 * this text, and the next. */
hiplet_status hl_plan_constants(const hl_job *, const hl_plan *, hl_bounds *, char **text);

/* With `rewritten`, see hl_rewrite. */
hiplet_status hl_stencil_source(const hl_job *, const hl_plan *, bool rewritten, char **text);

/* Whether a region's sub-step assigns a component that it can't update in place. */
bool hl_needs_copy_back(const hl_job *, int stage);

#endif
