/* The pieces of the CPU platform. */
#ifndef HL_CPU_H
#define HL_CPU_H

#include <hiplet/device/cpu_block.h>

#include "platform/cpu/table.h"
#include "platform/platform.h"
#include "platform/team.h"

enum { HL_CPU_SHARED_BYTES = 64 << 10, HL_CPU_MAX_THREADS = HL_MAX_BLOCK_THREADS };

/* The instruction sets that built-in kernels are compiled for. */
typedef enum hl_isa { HL_ISA_BASE, HL_ISA_AVX2, HL_ISA_AVX512 } hl_isa;
hl_isa hl_cpu_isa(void);

typedef struct hl_cpu_function {
    struct hl_cpu_function *next;
    hl_cpu_entry entry;
    int wave_size;
    const hl_bytes *code;
} hl_cpu_function;

/* hl_platform's operations on code. The limits are those of all its kernels together. */
hiplet_status hl_cpu_load(hl_device *, const char *name, const hl_bytes *code, void **module);
void hl_cpu_unload(hl_device *, void *module);
hiplet_status hl_cpu_find(hl_device *, void *module, const char *name, void **function);
hiplet_status hl_cpu_variable(hl_device *, void *module, const char *symbol, hl_variable_span *);
hiplet_status hl_cpu_limits(hl_device *, void *function, hl_function_limits *);

/* These copy a source, with the change that each names. The second needs it preprocessed. */
void hl_rewrite_dynamic_shared(FILE *out, const char *source);
void hl_rewrite_launch_bounds(FILE *out, const char *preprocessed);

/* Fails with the part of a compiler's `log` that matters, and the lines of `source` it names. */
hiplet_status hl_report_compile_error(const char *compiler, const char *source, const char *log);

/* Runs one block at a time, on fibers where its threads wait for each other. */
typedef struct hl_runner hl_runner;
hl_runner *hl_runner_create(void);
void hl_runner_destroy(hl_runner *);

typedef struct hl_block_job {
    hl_cpu_entry entry;
    const hl_shape *shape;
    void **arguments;
    int wave_size;
    uint64_t shuffle_seed; /* 0: threads start in order */
} hl_block_job;

typedef enum hl_outcome { HL_BLOCK_DONE, HL_BLOCK_DEADLOCK, HL_BLOCK_NO_STACKS } hl_outcome;

/* `interrupt` may be null. It is asked when threads wait for memory to change. */
hl_outcome hl_run_block(hl_runner *, const hl_block_job *, uint64_t index, const hl_interrupt *);

#endif
