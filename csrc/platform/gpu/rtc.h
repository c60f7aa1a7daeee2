/* Run-time compilation, written once for hipRTC and NVRTC. */
#ifndef HL_GPU_RTC_H
#define HL_GPU_RTC_H

#include "platform/gpu/vendor.h"

typedef struct hl_rtc {
    const char *name;
    void *handle;
    struct {
        HL_COMPILER_CALLS(HL_SHARED_FIELD)
    } call;
    char identity[128];
} hl_rtc;

/* Fills in the calls and the identity. `backend` is a library that does the work for it, or null.
 */
hiplet_status hl_rtc_bind(hl_rtc *, const char *const *symbols, void *backend);

/* `options` has room for one more. */
hiplet_status hl_rtc_compile(const hl_rtc *, const hl_compile_job *, const char **options,
                             int count, hl_binary *);

/* What each compiler must know of the runtime that will load its code. */

#define HL_ROCM_LIBRARY(name) \
    { {name ".so", name ".so.7", name ".so.6", name ".so.5"}, "ROCM_PATH", "/opt/rocm", "lib" }
extern const hl_library hl_hip_runtime;

/* 12040 for CUDA 12.4, or 0 if no driver has been started. */
int hl_cuda_driver_version(void);

#endif
