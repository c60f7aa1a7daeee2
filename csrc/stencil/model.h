/* How long a launch takes on a GPU, from what its threads do. It only has to rank a stencil's plans
 * well enough that the best is among the first few. Its factors, and those in each method's
 * estimate, were fitted to the times of about 2,000 plans on an H100 and an H200. */
#ifndef HL_STENCIL_MODEL_H
#define HL_STENCIL_MODEL_H

#include "stencil/job.h"

enum { HL_SECTOR_BYTES = 32, HL_MOST_THREAD_REGISTERS = 255 };

typedef struct hl_work {
    double blocks;
    int threads, resident; /* in a block; blocks that a processor holds */

    /* Of one thread. Words count what they occupy of shared memory's and L1's bandwidth. */
    double instructions, shared_words, barriers;
    double trips; /* to L2 or memory, one after another */

    /* Of all of them: what goes through L2, and what it can't spare the memory. */
    double l2_bytes, memory_bytes;
} hl_work;

/* The share of a launch's traffic that L2 doesn't hold from the launch before. */
double hl_missed_share(const hl_job *);

/* The share of the fields that L2 can hold. */
double hl_l2_share(const hl_job *);

/* A processor's share of what a GPU's memory moves in a nanosecond. */
double hl_memory_bytes_per_ns(const hl_job *);

/* What a byte of a block's traffic costs the memory, for the shape of the block. */
double hl_scatter(const hl_job *, const hl_plan *);

double hl_launch_ns(const hl_job *, const hl_work *);

/* Blocks that a processor can hold, or 0 if the block is too large to launch. A plan that gives the
 * number itself is believed, whatever its registers seem to be. */
int hl_resident_for(const hl_job *, const hl_plan *, double registers, int shared_bytes);

/* The arithmetic of one cell's sub-step, in the time of an ordinary instruction. */
double hl_stage_instructions(const hl_job *, int stage);

/* How many cells of a component a thread reads in a sub-step, other than its own box of `cells`.
 * Axes before `first_axis` are left out. */
double hl_neighbours(const hl_job *, int stage, int component, const int cells[3], int first_axis);

/* The bytes that a launch of whole steps reads and writes, if it moves each cell once. */
void hl_step_bytes(const hl_job *, int steps, double *read, double *written);

/* The launch that applies a step's points, for a method that leaves them to another. */
static inline double hl_points_ns(const hl_job *job) {
    return job->setting->has_points ? 1.5 * HL_TUNED(&job->machine.chip, launch_ns) : 0;
}

/* In registers. */
static inline int hl_cell_words(const hl_job *job, int component) {
    return hl_cell_bytes(job, component) > 4 ? 2 : 1;
}

static inline double hl_all_cells(const hl_job *job) {
    const hl_i64 *extent = job->a.head.extent;
    return (double)job->members * (double)extent[0] * (double)extent[1] * (double)extent[2];
}

#endif
