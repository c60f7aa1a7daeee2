#ifndef HL_STENCIL_STREAM_H
#define HL_STENCIL_STREAM_H

#include "stencil/job.h"

/* Steps grids in host memory slab by slab, within `limit` bytes of device memory. */
hiplet_status hl_stream(hl_job *, const hiplet_view *in, const hiplet_view *out,
                        const hiplet_run_options *, int64_t limit);

#endif
