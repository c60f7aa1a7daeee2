/* A run, once its arguments are checked, and the kinds of kernel that can carry it out. */
#ifndef HL_STENCIL_JOB_H
#define HL_STENCIL_JOB_H

#include "stencil/analysis.h"

enum { HL_MOST_FIXED = 4 };

/* A stencil with one setting, and what has been compiled and measured for that. */
typedef struct hl_variant {
    struct hl_variant *next;
    hl_setting setting;
    hl_analysis analysis;
    struct hl_step_kernel *kernels;
    struct hl_contest *contests;
    hl_i64 fixed[HL_MOST_FIXED][3]; /* the extents that have kernels of their own */
} hl_variant;

/* What planning needs to know of a device, of which there may be none at hand. */
typedef struct hl_machine {
    const char *target;
    hl_chip chip;
    int processors, wave_size, block_shared_bytes;
    bool cooperates; /* see hl_shape */
} hl_machine;

typedef struct hl_method hl_method;

/* A method, and its configuration. */
typedef struct hl_plan {
    const hl_method *method;
    int steps;                /* in a launch */
    int cells[3], threads[3]; /* that a thread updates at once, and that a block has */
    int ahead;                /* planes that a marching block has in flight */
    int resident; /* blocks that a processor should hold, or 0 for as many as seem to fit */
} hl_plan;

typedef struct hl_job {
    hl_call *call; /* null if there is no run, and only plans are wanted */
    hiplet_stencil *stencil;
    hl_machine machine;
    hl_variant *variant;
    const hl_setting *setting;   /* the variant's */
    const hl_analysis *analysis; /* likewise */
    int64_t steps, members;
    int most_fused, tuning;
    const char *pinned;    /* a plan's text, or null */
    bool is_fixed;         /* its kernels are compiled for this very extent */
    bool has_memory_limit; /* its own or its context's, which leaves no room for extras */
    bool has_stand_in;     /* see stand_in.h */
    int vector;            /* rows of every field begin at multiples of so many cells */

    bool copies_inputs;                       /* so that they last beyond the call */
    const uint8_t (*tap_faces[HL_FIELDS])[2]; /* in place of a field's own, for its points */

    struct hl_recorder *recorder; /* that takes launches in place of the device, or null */
    double recording_seconds;     /* spent making graphs, which a trial leaves out */
    hl_i64 *clock;                /* for replays, if the kernels count steps */
    hl_arguments a;
} hl_job;

/* The loaded code of a plan. */
typedef struct hl_code {
    void *step[HL_STAGES], *copy_back[HL_STAGES], *points;
    int resident_blocks; /* on the whole device */
} hl_code;

/* What a plan is expected to take. A launch here is all the launches of its `steps`. */
typedef struct hl_estimate {
    double launch_ns;
    double code;     /* instructions that the compiler has to produce */
    double least_ns; /* of a launch that takes fewer steps, if the method knows */
} hl_estimate;

typedef struct hl_bounds {
    int threads, blocks /* that a processor should hold */, shared_bytes;
    int region_blocks; /* the same for a region's own kernel */
} hl_bounds;

typedef void hl_consider(void *chooser, hl_plan);

struct hl_method {
    const char *name, *kernel; /* the kernel is a template in the header of its name */
    bool by_stage;             /* a launch is one sub-step, and leaves the points to another */
    bool takes_fewer_steps;    /* than its plan has, with the same code */

    /* Offers the configurations that are worth weighing, whether they apply or not. */
    void (*propose)(const hl_job *, hl_consider *, void *chooser);
    bool (*applies)(const hl_job *, const hl_plan *);
    hl_estimate (*estimate)(const hl_job *, const hl_plan *);

    /* Writes the method's own members of the Plan, and gives the kernel's launch bounds. Plans for
     * which it writes the same share their code. */
    void (*emit)(FILE *, const hl_job *, const hl_plan *, hl_bounds *);

    /* `stage` matters only if `by_stage`. job->a has the buffers, and the steps to take. */
    void (*launch)(hl_job *, const hl_plan *, const hl_code *, int stage);

    bool cannot_be_recorded; /* for a replay: see submit.h */
    bool visits_regions;     /* a sub-step with a region is launched on that alone */
    bool works_in_place;     /* no block stores a cell before all have read it */
    bool has_inboxes;        /* see inbox.hpp */
};

extern const hl_method hl_plain_method, hl_direct_method, hl_staged_method, hl_tile_method,
    hl_march_method, hl_pipeline_method, hl_persistent_method, hl_scratch_method;

/* For a method's `emit`: these write a function of the Plan that gives entry `i`. */
static inline void hl_write_table(FILE *out, const char *name, const int64_t *entries, int count) {
    fprintf(out, "HIPLET_FN static constexpr int %s(int i) { switch (i) {", name);
    for (int i = 0; i < count; i++)
        if (entries[i]) fprintf(out, " case %d: return %" PRId64 ";", i, entries[i]);
    fputs(" } return 0; }\n", out);
}

static inline void hl_write_by_axis(FILE *out, const char *name, const int entries[3]) {
    fprintf(out,
            "HIPLET_FN static constexpr int %s(int i) { return i == 0 ? %d : i == 1 ? %d : %d; }\n",
            name, entries[0], entries[1], entries[2]);
}

static inline const void *hl_job_input(const hl_job *job, const hiplet_view *view) {
    if (!job->copies_inputs) return hl_input(job->call, view);
    void *copy = hl_scratch_bytes(job->call, hl_bytes_of(view));
    hl_read_view(job->call, view, copy, false);
    return copy;
}

static inline bool hl_is_serial(const hl_job *job) { return job->machine.chip.family == HL_CPU; }
static inline int hl_product(const int of[3]) { return of[0] * of[1] * of[2]; }
static inline int hl_first_axis(const hl_job *job) { return hl_kernel_axis(job->setting->ndim, 0); }

/* The greatest power of two that divides a thread's cells along a row. */
static inline int hl_widest_pack(const hl_plan *plan) {
    return plan->cells[HL_LANES] & -plan->cells[HL_LANES];
}

static inline bool hl_axis_exists(const hl_job *job, int axis) {
    return axis == HL_LANES || axis < job->setting->ndim - 1;
}

static inline int hl_cell_bytes(const hl_job *job, int component) {
    return hl_field_of(job->stencil, component)->dtype.bits / 8;
}

/* The cells of one member's component in the box, which are fewer if it is broadcast. */
static inline int64_t hl_cells_of(const hl_job *job, int field) {
    int64_t cells = 1;
    for (int axis = 0; axis < 3; axis++)
        if (!hl_has_bit(job->setting->lacks[field], axis)) cells *= job->a.head.extent[axis];
    return cells;
}

static inline int64_t hl_field_bytes(const hl_job *job, int f) {
    const hl_variable *field = &job->stencil->fields[f];
    return hl_cells_of(job, f) * field->count * hl_dtype_bytes(field->dtype) *
           (hl_has_bit(job->setting->lacks[f], HL_MEMBERS) ? 1 : job->members);
}

#endif
