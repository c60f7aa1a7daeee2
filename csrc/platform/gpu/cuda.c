/* The adapter for NVIDIA's driver API. */
#include "platform/gpu/rtc.h"

#include <stdio.h>

#define CONSTANT(ours, name, value) ours = (value),
enum { HL_CUDA_CONSTANTS(CONSTANT) OLDEST_DRIVER = 12000 };

static struct { HL_CUDA_CALLS(HL_OWN_FIELD) } cuda;
static hl_vendor vendor;

/* CUDA 13's header declares only a later version, which drivers before 12.3 lack. */
static int (*capture_info)(void *stream, int *status, unsigned long long *id, void **graph,
                           const void *dependencies, size_t *count);
static int driver_version;

int hl_cuda_driver_version(void) { return driver_version; }

static hiplet_status bind(hl_runtime_calls *calls) {
    void *handle;
    HL_TRY(hl_open_library(&(hl_library){{"libcuda.so.1"}, NULL, "/usr/lib/wsl", "lib"}, &handle));
    HL_TRY(hl_bind(handle, (const char *[]){HL_CUDA_CALLS(HL_OWN_NAME) NULL}, &cuda));
    HL_TRY(hl_bind(handle, (const char *[]){HL_RUNTIME_CALLS(HL_CUDA_NAME) NULL}, calls));
    HL_TRY(hl_bind(handle, (const char *[]){"cuStreamGetCaptureInfo_v2", NULL}, &capture_info));
    cuda.driver_version(&driver_version);
    if (driver_version >= OLDEST_DRIVER) return HIPLET_OK;
    return HL_FAIL(UNAVAILABLE, "the driver is for CUDA %d.%d, and hiplet needs 12 or later",
                   driver_version / 1000, driver_version % 1000 / 10);
}

static const char *error_text(int error) {
    const char *text = NULL;
    return cuda.error_text(error, &text) ? "unknown error" : text;
}

static int target(int index, char *text, size_t size) {
    int major = 0, minor = 0;
    const int error = vendor.call.device_attribute(&major, HL_CUDA_MAJOR, index);
    vendor.call.device_attribute(&minor, HL_CUDA_MINOR, index);
    snprintf(text, size, "sm_%d%d", major, minor);
    return error;
}

static int retain(int index, void **context) { return cuda.retain_context(context, index); }
static void release(int index) { cuda.release_context(index); }

static int enter(int index, void *context, int *previous) {
    *previous = index; /* unused: the driver keeps a stack of its own */
    return cuda.push_context(context);
}

static void leave(int previous) {
    (void)previous;
    void *ours;
    cuda.pop_context(&ours);
}

static int allow_shared(void *function, int bytes) {
    return cuda.function_attribute(function, HL_CUDA_DYNAMIC_SHARED, bytes);
}

/* Memory that the driver has not pinned has no type. */
static bool is_pageable(const void *memory) {
    unsigned type = 0;
    cuda.pointer_attributes(1, (int[]){HL_CUDA_MEMORY_TYPE}, (void *[]){&type}, memory);
    return !type;
}

/* Programmatic dependent launch came with sm_90, and graphs have had it since CUDA 12.3. */
static int launch_configured(const hl_device *device, void *function, const hl_shape *shape,
                             void *stream, void **arguments) {
    const bool is_supported =
        driver_version >= 12030 && strtol(device->info.target + strlen("sm_"), NULL, 10) >= 90;
    hl_cuda_attribute attribute = {shape->cooperates ? HL_CUDA_COOPERATIVE : HL_CUDA_OVERLAP,
                                   .value = {1}};
    const hl_cuda_launch launch = {{shape->grid[0], shape->grid[1], shape->grid[2]},
                                   {shape->block[0], shape->block[1], shape->block[2]},
                                   shape->shared_bytes,
                                   stream,
                                   &attribute,
                                   shape->cooperates || (shape->overlaps && is_supported)};
    return cuda.launch_configured(&launch, function, arguments, NULL);
}

static int capture(hl_device *device, const hl_node *nodes, int count, void *stream, void **graph) {
    int error = cuda.begin_capture(stream, vendor.constant.relaxed_capture);
    if (error) return error;
    for (const hl_node *node = nodes; node < nodes + count && !error; node++) {
        if (node->shape.shared_bytes) allow_shared(node->function, (int)node->shape.shared_bytes);
        error = launch_configured(device, node->function, &node->shape, stream,
                                  (void *[]){node->argument});
    }
    const int ending = cuda.end_capture(stream, graph);
    return error ? error : ending;
}

/* On a stream of its own, since the device's may be the default one, which can't capture. */
static hiplet_status record(hl_device *device, const hl_node *nodes, int count, void **instance) {
    void *stream = NULL, *graph = NULL;
    int error = vendor.call.stream_create(&stream, vendor.constant.non_blocking);
    if (!error) error = capture(device, nodes, count, stream, &graph);
    if (!error) error = cuda.instantiate_graph(instance, graph, 0);
    if (graph) cuda.destroy_graph(graph);
    if (stream) vendor.call.stream_destroy(stream);
    return hl_gpu_status(&vendor, error, "recording a graph");
}

static hiplet_status replay(hl_device *device, void *instance) {
    return hl_gpu_status(&vendor, cuda.launch_graph(instance, device->stream), "launching a graph");
}

/* The driver lets its queued launches finish first. */
static void forget(void *instance) { cuda.destroy_instance(instance); }

static int capture_id(void *stream, unsigned long long *id) {
    return capture_info(stream, &(int){0}, id, NULL, NULL, NULL);
}

/* A user object lives as long as the graph, its clones, its instances and their launches. One that
 * the graph refuses is left alive, so that `ended` is never called. */
static bool watch_graph(void *stream, void (*ended)(void *), void *user) {
    void *graph = NULL, *object;
    return !capture_info(stream, &(int){0}, NULL, &graph, NULL, NULL) && graph &&
           !cuda.create_user_object(&object, user, ended, 1, HL_CUDA_DESTROY_LATER) &&
           !cuda.retain_user_object(graph, object, 1, HL_CUDA_MOVE_REFERENCE);
}

#define VALUE(field, hip, hip_value, name, value) .field = (value),
static hl_vendor vendor = {&hl_cuda_platform,
                           HIPLET_CUDA,
                           "/dev/nvidiactl",
                           {HL_RUNTIME_CONSTANTS(VALUE)},
                           bind,
                           error_text,
                           target,
                           retain,
                           release,
                           enter,
                           leave,
                           allow_shared,
                           is_pageable,
                           HL_CUDA_FLOAT64_RATIO,
                           HL_CUDA_CAN_COOPERATE,
                           HL_CUDA_MEMORY_KHZ,
                           HL_CUDA_BUS_BITS,
                           launch_configured,
                           capture_id,
                           watch_graph};

static hiplet_status count(int *n, bool *present) { return hl_gpu_count(&vendor, n, present); }

static hiplet_status describe(int index, hiplet_device_info *info) {
    return hl_gpu_describe(&vendor, index, info);
}

static hiplet_status open(int index, const hiplet_context_options *options, hl_device **device) {
    return hl_gpu_open(&vendor, index, options, device);
}

const hl_platform hl_cuda_platform = {
    "cuda",           count,           describe, open, HL_GPU_OPERATIONS, .record = record,
    .replay = replay, .forget = forget};
