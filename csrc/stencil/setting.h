/* From a run's arguments to its job: the grid's shape, the setting, and the kernels' arguments. */
#ifndef HL_STENCIL_SETTING_H
#define HL_STENCIL_SETTING_H

#include "stencil/job.h"

/* A job with no grid yet, on the stencil's own device or on a typical chip of `target`'s. */
void hl_begin_job(hl_job *, const hiplet_stencil *, const char *target, int64_t steps);

hiplet_status hl_take_run_options(hl_job *, const hiplet_run_options *given, hiplet_run_options *);

/* `shape` begins with the batch's axis, if there is one. Also takes the faces and their values. */
hiplet_status hl_take_grid(hl_job *, const hiplet_run_options *, int ndim, const int64_t *shape,
                           hl_setting *);

/* Checks the views, and takes the grid from them. `inputs` gets `in` without the axes along which a
 * field is broadcast. */
hiplet_status hl_take_fields(hl_job *, const hiplet_run_options *, const hiplet_view *in,
                             const hiplet_view *out, hiplet_view *inputs, hl_setting *);

/* Leaves alone those that the setting already has in memory, for reductions to feed. */
hiplet_status hl_take_params(hl_job *, const hiplet_run_options *, hl_setting *);

/* How many axes a field's views have before the grid's. */
static inline int hl_leading_axes(const hl_setting *setting, const hl_variable *field) {
    return setting->is_batch + (field->count > 1);
}

#endif
