/* Which states a run keeps, so that it can be retraced backwards in bounded memory.
 *
 * The steps are cut into stretches, and the tapes hold one stretch. Each is taped just before the
 * adjoint needs it, from the nearest checkpoint. Checkpoints lie where Griewank's binomial schedule
 * has them, which repeats the fewest stretches. */
#ifndef HL_STENCIL_SCHEDULE_H
#define HL_STENCIL_SCHEDULE_H

#include <stdint.h>

typedef struct hl_schedule {
    int64_t steps, stretch, stretches; /* only the first stretch may be short */
    int checkpoints;                   /* one of which holds the start, unless there are none */
} hl_schedule;

/* The bytes that the most frugal schedule needs, given a checkpoint's and a step's on the tapes. */
int64_t hl_least_schedule_bytes(int64_t steps, int64_t state_bytes, int64_t taped_bytes);

/* The one that repeats the fewest steps in `bytes`, which is at least that. */
hl_schedule hl_schedule_for(int64_t steps, int64_t state_bytes, int64_t taped_bytes, int64_t bytes);

/* How many steps are taken a second time or oftener, by a run and its first pull. */
int64_t hl_repeated_steps(const hl_schedule *);

/* To retrace `stretches` with `checkpoints`, at least two, of which one holds their start: how many
 * stretches lie before the next checkpoint. */
int64_t hl_next_checkpoint(int64_t stretches, int checkpoints);

/* The steps before a stretch. */
static inline int64_t hl_stretch_start(const hl_schedule *schedule, int64_t number) {
    return number ? schedule->steps - (schedule->stretches - number) * schedule->stretch : 0;
}

#endif
