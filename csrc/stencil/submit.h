/* Launches go to the device, or to a recorder that will have them replayed. */
#ifndef HL_STENCIL_SUBMIT_H
#define HL_STENCIL_SUBMIT_H

#include "stencil/job.h"

typedef struct hl_recorder {
    hl_node *nodes;
    char *arguments;
    int count;
} hl_recorder;

/* With job->a as it is now. A large grid of blocks takes several launches. */
void hl_submit(hl_job *, void *function, int64_t blocks, int threads, int shared_bytes);
void hl_submit_grid(hl_job *, void *function, const uint32_t grid[3], int threads,
                    int shared_bytes);

/* For blocks that wait for each other, which are never recorded. */
void hl_submit_together(hl_job *, void *function, int64_t first_block, int64_t blocks, int threads,
                        int shared_bytes);

/* Between these two, up to `most` launches are recorded, which must be an even number of them.
 * The second queues them all `times` times, from step `first_step` on. */
void hl_begin_recording(hl_job *, hl_recorder *, int most);
void hl_end_recording(hl_job *, int64_t first_step, int64_t times);

#endif
