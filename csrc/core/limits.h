/* Numbers that the drivers and the kernels agree on. */
#ifndef HL_CORE_LIMITS_H
#define HL_CORE_LIMITS_H

enum {
    HL_BLOCK = 256, /* threads, unless a kernel has its own reason */
    HL_MAX_DIMS = 8
};

#endif
