/* The adapter for AMD's HIP runtime. */
#include "platform/gpu/rtc.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

const hl_library hl_hip_runtime = HL_ROCM_LIBRARY("libamdhip64");

static struct { HL_HIP_CALLS(HL_OWN_FIELD) } hip;
static struct {
    const char *(*error_text)(int);
    int (*properties)(void *, int);
} irregular;

static int chip_offset;

static hiplet_status bind(hl_runtime_calls *calls) {
    void *handle;
    HL_TRY(hl_open_library(&hl_hip_runtime, &handle));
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

static int capture_id(void *stream, unsigned long long *id) {
    return hip.capture_info(stream, &(int){0}, id);
}

/* There is no watch_graph. HIP has user objects from ROCm 5.3, but doesn't promise that an instance
 * keeps those of its graph, which PyTorch destroys at once. */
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
                           allow_shared,
                           .capture_id = capture_id};

static hiplet_status count(int *n, bool *present) { return hl_gpu_count(&vendor, n, present); }

static hiplet_status describe(int index, hiplet_device_info *info) {
    return hl_gpu_describe(&vendor, index, info);
}

static hiplet_status open(int index, const hiplet_context_options *options, hl_device **device) {
    return hl_gpu_open(&vendor, index, options, device);
}

const hl_platform hl_rocm_platform = {"rocm", count, describe, open, HL_GPU_OPERATIONS};
