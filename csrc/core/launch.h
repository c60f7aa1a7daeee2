/* Launching kernels, and sizing their grids. */
#ifndef HL_CORE_LAUNCH_H
#define HL_CORE_LAUNCH_H

#include "core/limits.h"
#include "core/module.h"

/* The most blocks along a grid's first axis. HIP wants fewer than 2^32 threads there. */
static inline int64_t hl_most_blocks(int64_t threads) {
    return hl_min(INT32_MAX, UINT32_MAX / threads);
}

/* As a built-in kernel has them: of a wave, and of a block that is launched with so many threads.
 */
static inline int hl_wave_lanes(const hl_call *call) {
    return call->device->serial ? 1 : call->device->info.wave_size;
}
static inline int hl_waves_in(const hl_call *call, int threads) {
    return call->device->serial ? 1 : threads / call->device->info.wave_size;
}

/* More than hl_most_blocks is a failure. */
void hl_launch(hl_call *, void *function, int64_t blocks, int threads, int shared_bytes,
               const void *arguments);

/* The same for a kernel that begins with follow_previous_launch(). See hl_shape. */
void hl_launch_overlapping(hl_call *, void *function, int64_t blocks, int threads, int shared_bytes,
                           const void *arguments);
void hl_launch_shaped(hl_call *, void *function, const hl_shape *, void **arguments);

/* For a kernel of HL_BLOCK threads that loops over grid_range(count). */
int64_t hl_blocks_for(const hl_call *, int64_t count);
void hl_launch_over(hl_call *, const char *file, const char *name, int64_t count,
                    const void *arguments);

/* A word in scratch that holds HL_NO_FAULT, for kernels to lower to the first fault they find. */
#define HL_NO_FAULT UINT64_MAX
hl_u64 *hl_fault_word(hl_call *);

/* hl_launch_over for such a kernel. `fault` is the field of `arguments` that gets the word's
 * address. Waits, and gives HL_NO_FAULT after a failure too. */
uint64_t hl_find_fault(hl_call *, const char *file, const char *name, int64_t count, hl_u64 **fault,
                       const void *arguments);

/* How many blocks of a kernel the device runs at once. */
int hl_resident_blocks(hl_call *, void *function, int threads, int shared_bytes);

#endif
