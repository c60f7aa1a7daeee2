/* An entry in the linker section that lists one instruction set's built-in kernels. */
#ifndef HL_CPU_TABLE_H
#define HL_CPU_TABLE_H

#include <hiplet/device/cpu_block.h>

typedef struct __attribute__((aligned(32))) hl_cpu_kernel {
    const char *file, *name;
    hl_cpu_entry entry;
} hl_cpu_kernel;

#endif
