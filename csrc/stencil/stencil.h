/* What the files of this part share. */
#ifndef HL_STENCIL_STENCIL_H
#define HL_STENCIL_STENCIL_H

#include <hiplet/stencil.h>

#include "core/driver.h"
#include "stencil/step_args.h"

enum { HL_MAX_NAME = 63 };

typedef struct hl_variable {
    char name[HL_MAX_NAME + 1];
    hiplet_dtype dtype;
    bool read_only;
} hl_variable;

typedef enum hl_method { HL_DIRECT, HL_STRIP, HL_TILE, HL_LEAPFROG } hl_method;

/* All that a compiled kernel depends on, besides the stencil. Compared as bytes. */
typedef struct hl_plan {
    uint64_t varying; /* a bit for each parameter that has a value for each step */
    int32_t ndim, boundary[3][2];
    int32_t method, steps;
    int32_t planes, rows, width; /* cells that a thread updates at once; of a tile, the block */
    int32_t thread_rows;         /* of a strip's team */
    int32_t prefetch_planes;     /* that a strip loads ahead */
    int32_t column_planes;       /* that a thread of the direct kernel goes down */
    int32_t line_cells;          /* that a tile's rows are aligned to */
    int32_t leap_reach;          /* of a leapfrog rule, along any axis */
    int32_t aligned;             /* whether `width` cells can move as one */
    int32_t resident;            /* blocks that a multiprocessor should hold */
    int32_t zero;                /* in place of padding, whose bytes would be anything */
} hl_plan;

typedef struct hl_compiled {
    struct hl_compiled *next;
    hl_plan plan;
    hl_module *module;
} hl_compiled;

struct hiplet_stencil {
    hiplet_context *context;
    char *rules[HIPLET_MAX_SUB_STEPS], *helpers;
    hl_variable fields[HL_FIELDS], params[HL_PARAMS];
    int stages, field_count, param_count, radius;
    bool fma;
    char warning[256];
    hl_compiled *compiled;
};

/* What can be read off the rules' text. */
typedef struct hl_analysis {
    hl_reach reach[HIPLET_MAX_SUB_STEPS][HL_FIELDS];
    int below[3], above[3]; /* of a whole step */
    int reads;              /* in a step: a measure of its weight */
    bool changes[HL_FIELDS], draws;

    /* A field that each step only overwrites with what `leader` was, and that is read only in its
     * own cell, as in leapfrog schemes; or -1. Swapping their buffers saves writing it. */
    int follower, leader;
} hl_analysis;

/* For `plan`'s dimensions and boundaries. With no dimensions, only checks the rules. */
hiplet_status hl_analyse(const hiplet_stencil *, const hl_plan *, hl_analysis *);
void hl_find_promotion(hiplet_stencil *);

static inline int hl_strip_threads(const hl_plan *plan) {
    return plan->ndim == 3 ? plan->thread_rows * HL_BAND_LANES : HL_STRIP_BLOCK;
}

/* A grid's axis as the kernels number it. */
static inline int hl_kernel_axis(int ndim, int axis) { return axis == ndim - 1 ? HL_LANES : axis; }

/* The caller frees the text. */
hiplet_status hl_stencil_source(const hiplet_stencil *, const hl_plan *, const hl_analysis *,
                                char **text);

/* Passes `status` on. If a rule failed to compile for an unknown name, its message now says so. */
hiplet_status hl_explain_unknown_name(const hiplet_stencil *, hiplet_status status);

/* A run, once its arguments are checked and its small inputs are on the device. */
typedef struct hl_job {
    hl_call *call;
    hiplet_stencil *stencil;
    hl_chip chip;
    hl_plan base; /* up to `method` */
    hl_analysis analysis;
    hl_step_args a;
    int most_fused;
    int64_t steps;
    hl_point *sources, *probes; /* on the host, in the grid's coordinates */
    int64_t source_count, probe_count;
} hl_job;

/* Plans for a box. `steps` is how many are left; a plan takes as many of them as pay. */
hl_plan hl_plan_steps(const hl_job *, int64_t steps, uintptr_t addresses);
hl_plan hl_plan_patches(const hl_job *, int steps);

/* How a leapfrog's blocks share out the box, and how many planes the busiest processor goes down.
 */
typedef struct hl_leaps {
    int64_t down, across, segment, planes;
} hl_leaps;

hl_leaps hl_plan_leaps(const hl_job *, int reach);

/* Dense device memory for a box, whose `extent` and `origin` are in the job's arguments. */
typedef struct hl_box {
    const void *in[HL_FIELDS];
    void *out[HL_FIELDS],
        *spare[HL_FIELDS]; /* `out` may be `in`; a null `spare` is taken if needed */
    int64_t owned[2];      /* the range of the first axis whose probes to record */
} hl_box;

/* Queues `steps` steps from job->a.step. With `report`, also waits now and then to report progress.
 */
void hl_step_box(hl_job *, hl_box *, int64_t steps, bool report);

/* Puts the box's points in the job's arguments, with their images out to `steps` steps' reach. */
void hl_place_points(hl_job *, const hl_box *, int steps, hl_point **on_host);

/* The sorted tiles of `plan` that the placed points affect, on the device. */
void hl_find_patches(hl_job *, const hl_plan *, const hl_point *on_host);

hiplet_status hl_take_points(hl_job *, const hiplet_run_options *, const hiplet_view *grid);

/* Steps grids in host memory slab by slab, within `limit` bytes of device memory. */
hiplet_status hl_stream(hl_job *, const hiplet_view *in, const hiplet_view *out, int64_t limit);

#endif
