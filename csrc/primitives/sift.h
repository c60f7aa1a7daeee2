/* Selection's rounds for the first few keys of each row. sift.hip has the method. */
#ifndef HL_PRIMITIVES_SIFT_H
#define HL_PRIMITIVES_SIFT_H

#include "core/driver.h"
#include "primitives/selection_args.h"

/* Whether sifting is the quickest way on from these rows. */
bool hl_suits_sifting(const hl_call *, const hl_selection_args *);

/* Cuts the rows into slices, and returns the length of the shortlists that those will give, or 0 if
 * the round will give the results themselves. */
int64_t hl_plan_sift(const hl_call *, hl_selection_args *);

void hl_sift(hl_call *, const hl_selection_args *);

#endif
