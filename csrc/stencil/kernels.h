/* The code of a variant's plans, compiled when it is needed or in the background. */
#ifndef HL_STENCIL_KERNELS_H
#define HL_STENCIL_KERNELS_H

#include "stencil/job.h"

typedef enum hl_readiness { HL_NOT_BEGUN, HL_COMPILING, HL_COMPILED, HL_UNUSABLE } hl_readiness;

hl_readiness hl_readiness_of(const hl_job *, const hl_plan *);

/* Starts a thread that compiles it, unless that has begun. A failure is found by hl_code_for. */
void hl_begin_compiling(hl_job *, const hl_plan *);
void hl_wait_for_compiler(hl_job *, const hl_plan *);

/* Null after a failure. */
const hl_code *hl_code_for(hl_job *, const hl_plan *);

/* For the job's target, with no device. `path` is optional. */
hiplet_status hl_compile_plan(const hl_job *, const hl_plan *, const char *path);

/* The context adopts any that are still compiling, so that their code reaches the cache. */
void hl_forget_kernels(hiplet_context *, hl_variant *);

#endif
