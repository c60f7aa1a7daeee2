/* What models and indexes share. */
#ifndef HL_CDF_MODEL_H
#define HL_CDF_MODEL_H

#include "cdf/model_args.h"
#include "primitives/sort.h"

/* Fits at least one key, passing over those that are not finite. The tables join `memory`.
 * `tails`: see hiplet_model_fit_tails. */
hiplet_status hl_fit_model(hl_call *, hl_column, int64_t knots, bool tails, hl_block **memory,
                           hiplet_model_handle *, uint64_t *nans);

int64_t hl_model_bytes(const hiplet_model_handle *);

/* Launches a kernel that calls with_model, and first sets its `model_fits`. */
void hl_launch_with_model(hl_call *, const char *file, const char *name,
                          const hiplet_model_handle *, int64_t count, int *model_fits,
                          const void *arguments);

#endif
