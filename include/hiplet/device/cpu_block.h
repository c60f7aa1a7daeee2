/* Where a kernel compiled for the CPU meets the runner that hiplet gives it. Not for users. */
#ifndef HIPLET_DEVICE_CPU_BLOCK_H
#define HIPLET_DEVICE_CPU_BLOCK_H

#include <hiplet/device/types.h>

typedef struct hl_dim3 {
    hl_u32 x, y, z;
#ifdef __cplusplus
    /* To uint3 or dim3, as threadIdx converts on a GPU. */
    template <class T, class = decltype(T::z)> operator T() const { return {x, y, z}; }
#endif
} hl_dim3;

typedef struct hl_cpu_block hl_cpu_block;

struct hl_cpu_block {
    hl_dim3 grid, size, index;
    hl_dim3 thread; /* the thread that is running now */
    int lane;
    void **arguments;
    void *shared;

    /* Moves `thread` to one that has not started, or returns 0. */
    int (*next_thread)(hl_cpu_block *);
    /* Returns the sum of the block's votes. */
    int (*barrier)(hl_cpu_block *, int vote);
    /* Waits for `lanes`, and returns each one's word until this thread next waits. */
    const hl_u32 *(*exchange)(hl_cpu_block *, hl_u64 *lanes, hl_u32 word);
    /* The lanes that reach `site` before the wave can go no further. */
    hl_u64 (*converge)(hl_cpu_block *, const void *site);
    void (*pause)(hl_cpu_block *);
    /* Ends the running thread. Not at a wave of 1. */
    void (*exit)(hl_cpu_block *);
};

typedef void (*hl_cpu_entry)(hl_cpu_block *);

#endif
