/* The adapter for AMD's HIP runtime and hipRTC. */
#include "platform/gpu/vendor.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define ROCM_LIBRARY(name) \
    { {name ".so", name ".so.7", name ".so.6", name ".so.5"}, "ROCM_PATH", "/opt/rocm", "lib" }

static const hl_library runtime_library = ROCM_LIBRARY("libamdhip64");
static const hl_library compiler_library = ROCM_LIBRARY("libhiprtc");

static struct { HL_HIP_CALLS(HL_OWN_FIELD) } hip;
static struct {
    const char *(*error_text)(int);
    int (*properties)(void *, int);
} irregular;

static int chip_offset;

static hiplet_status bind(hl_runtime_calls *calls) {
    void *handle;
    HL_TRY(hl_open_library(&runtime_library, &handle));
    const bool since_6 = dlsym(handle, "hipGetDevicePropertiesR0600");
    const char *properties = since_6 ? "hipGetDevicePropertiesR0600" : "hipGetDeviceProperties";
    chip_offset = since_6 ? HL_HIP_CHIP_OFFSET_R0600 : HL_HIP_CHIP_OFFSET;
    HL_TRY(hl_bind(handle, (const char *[]){"hipGetErrorString", properties, NULL}, &irregular));
    HL_TRY(hl_bind(handle, (const char *[]){HL_HIP_CALLS(HL_OWN_NAME) NULL}, &hip));
    return hl_bind(handle, (const char *[]){HL_RUNTIME_CALLS(HL_HIP_NAME) NULL}, calls);
}

/* ROCm 7 keeps a failure until it is asked for, and the host program would take ours for its own.
 */
static const char *error_text(int error) {
    hip.take_last_error();
    return irregular.error_text(error);
}

/* Only hipDeviceProp_t names the chip. */
static int target(int index, char *text, size_t size) {
    _Alignas(16) char properties[HL_HIP_PROPERTIES_BYTES] = {0};
    const int error = irregular.properties(properties, index);
    snprintf(text, size, "%s", properties + chip_offset);
    return error;
}

/* HIP has no contexts to speak of: a thread's current device is all its state. */
static int retain(int index, void **context) {
    (void)index;
    *context = &hip;
    return 0;
}

static void release(int index) { (void)index; }

static int enter(int index, void *context, int *previous) {
    (void)context;
    const int error = hip.get_device(previous);
    return error ? error : hip.set_device(index);
}

static void leave(int previous) { hip.set_device(previous); }

static int allow_shared(void *function, int bytes) {
    (void)function, (void)bytes;
    return 0;
}

#define VALUE(field, name, value, cuda, cuda_value) .field = (value),
static hl_vendor vendor = {&hl_rocm_platform,
                           HIPLET_ROCM,
                           "/dev/kfd",
                           {HL_RUNTIME_CONSTANTS(VALUE)},
                           bind,
                           error_text,
                           target,
                           retain,
                           release,
                           enter,
                           leave,
                           allow_shared};

static hiplet_status count(int *n, bool *present) { return hl_gpu_count(&vendor, n, present); }

static hiplet_status describe(int index, hiplet_device_info *info) {
    return hl_gpu_describe(&vendor, index, info);
}

static hiplet_status open(int index, const hiplet_context_options *options, hl_device **device) {
    return hl_gpu_open(&vendor, index, options, device);
}

const hl_platform hl_rocm_platform = {"rocm", count, describe, open, HL_GPU_OPERATIONS};

static bool oldest_compiler;

/* A runtime can't load the code of a later release's compiler, so it gets its own: the one beside
 * it or, in ROCm 5.2, inside it. */
static hiplet_status open_hiprtc(void **handle) {
    void *runtime;
    if (hl_open_library(&runtime_library, &runtime))
        return hl_open_library(&compiler_library, handle);
    *handle = hl_open_beside(&compiler_library, runtime);
    oldest_compiler = !*handle;
    if (oldest_compiler) *handle = runtime;
    return HIPLET_OK;
}

static const char *const hiprtc_symbols[] = {HL_COMPILER_CALLS(HL_HIP_NAME) NULL};
static hl_rtc hiprtc = {"hipRTC", open_hiprtc, hiprtc_symbols};

static hiplet_status identify(const char *chip, char *text, size_t size) {
    /* That release aborts the process on a chip that it doesn't know. */
    static const char known[] = " gfx803 gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90a gfx90c "
                                "gfx1010 gfx1011 gfx1012 gfx1013 gfx1030 gfx1031 gfx1032 gfx1033 "
                                "gfx1034 gfx1035 ";
    char word[64];
    snprintf(word, sizeof word, " %.*s ", (int)strcspn(chip, ":"), chip);
    HL_TRY(hl_rtc_identify(&hiprtc, text, size));
    if (oldest_compiler && !strstr(known, word))
        return HL_FAIL(UNAVAILABLE, "%s does not know %s: that needs a later ROCm", text, chip);
    return HIPLET_OK;
}

static hiplet_status compile(const hl_compile_job *job, hl_binary *binary) {
    char architecture[80];
    snprintf(architecture, sizeof architecture, "--offload-arch=%s", job->target);
    const char *options[] = {architecture, "-std=c++17", "-O3",
                             job->fma ? "-ffp-contract=fast" : "-ffp-contract=off", NULL};
    return hl_rtc_compile(&hiprtc, job, options, HL_COUNT(options) - 1, binary);
}

const hl_compiler hl_hiprtc_compiler = {identify, compile};
