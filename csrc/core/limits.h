/* What the drivers and the kernels agree on. */
#ifndef HL_CORE_LIMITS_H
#define HL_CORE_LIMITS_H

enum {
    HL_BLOCK = 256, /* threads, unless a kernel has its own reason */
    HL_MAX_DIMS = 8
};

/* Begins a function that both compile. */
#ifdef __cplusplus
#include <hiplet/device/prelude.h>
#define HL_SHARED_FN HIPLET_FN
#else
#define HL_SHARED_FN static inline
#endif

#endif
