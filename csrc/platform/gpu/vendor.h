/* What the GPU platform's shared code needs from a vendor's adapter. */
#ifndef HL_GPU_VENDOR_H
#define HL_GPU_VENDOR_H

#include "platform/gpu/api.h"
#include "platform/gpu/library.h"

#define HL_SHARED_FIELD(field, hip, cuda, parameters) int(*field) parameters;
#define HL_OWN_FIELD(field, name, parameters) int(*field) parameters;
#define HL_CONSTANT_FIELD(field, ...) int field;
#define HL_HIP_NAME(field, hip, cuda, parameters) #hip,
#define HL_CUDA_NAME(field, hip, cuda, parameters) #cuda,
#define HL_OWN_NAME(field, name, parameters) #name,

typedef struct hl_runtime_calls {
    HL_RUNTIME_CALLS(HL_SHARED_FIELD)
} hl_runtime_calls;

typedef struct hl_vendor {
    const hl_platform *platform;
    int location;
    const char *device_file; /* exists if the machine has such a GPU */
    struct {
        HL_RUNTIME_CONSTANTS(HL_CONSTANT_FIELD)
    } constant;

    hiplet_status (*bind)(hl_runtime_calls *);
    const char *(*error_text)(int error);
    int (*target)(int index, char *text, size_t size);
    int (*retain)(int index, void **context);
    void (*release)(int index);
    int (*enter)(int index, void *context, int *previous);
    void (*leave)(int previous);
    int (*allow_shared)(void *function, int bytes);
    bool (*wants_relay)(const void *host_memory); /* null: never. See relay.c. */
    int float64_ratio_attribute;                  /* 0 if the runtime has none */
    int cooperation_attribute, memory_khz_attribute, bus_bits_attribute; /* likewise */

    /* For a shape that `overlaps` or `cooperates`. Null where launches can't. */
    int (*launch_configured)(const hl_device *, void *function, const hl_shape *, void *stream,
                             void **arguments);

    /* For a stream that is being captured. See hl_streams; `watch_graph` may be null. */
    int (*capture_id)(void *stream, unsigned long long *id);
    bool (*watch_graph)(void *stream, void (*ended)(void *), void *user);

    /* Filled on first use. */
    hl_runtime_calls call;
    bool bound;
    int generation, devices;
    char problem[512];
} hl_vendor;

const hl_vendor *hl_vendor_of(const hl_device *);

/* A runtime's error code as a status, with a message that says what was being done. */
hiplet_status hl_gpu_status(const hl_vendor *, int error, const char *doing);
#define HL_CALL(vendor, function, ...) \
    hl_gpu_status(vendor, (vendor)->call.function(__VA_ARGS__), #function)

hiplet_status hl_gpu_count(hl_vendor *, int *count, bool *present);
hiplet_status hl_gpu_describe(hl_vendor *, int index, hiplet_device_info *);
hiplet_status hl_gpu_open(hl_vendor *, int index, const hiplet_context_options *, hl_device **);
void hl_gpu_close(hl_device *);
hiplet_status hl_gpu_enter(hl_device *, int *previous);
void hl_gpu_leave(hl_device *, int previous);
hiplet_status hl_gpu_allocate(hl_device *, hl_memory, size_t bytes, void **memory);
void hl_gpu_release(hl_device *, hl_memory, void *memory, size_t bytes);
int64_t hl_gpu_free_bytes(hl_device *);
hiplet_status hl_gpu_load(hl_device *, const char *name, const hl_bytes *code, void **module);
void hl_gpu_unload(hl_device *, void *module);
hiplet_status hl_gpu_find(hl_device *, void *module, const char *name, void **function);
hiplet_status hl_gpu_variable(hl_device *, void *module, const char *symbol, hl_variable_span *);
hiplet_status hl_gpu_limits(hl_device *, void *function, hl_function_limits *);
int hl_gpu_resident_blocks(hl_device *, void *function, int threads, size_t shared_bytes);
hiplet_status hl_gpu_copy(hl_device *, void *to, const void *from, size_t, hl_direction,
                          bool aside);
hiplet_status hl_gpu_swap(hl_device *, void *memory, hl_spans out, hl_spans in);
hiplet_status hl_gpu_fill(hl_device *, void *to, uint8_t byte, size_t bytes);
hiplet_status hl_gpu_launch(hl_device *, void *function, const hl_shape *, void **arguments,
                            const hl_interrupt *);
hiplet_status hl_gpu_finish(hl_device *, const hl_interrupt *);
hiplet_status hl_gpu_drain(hl_device *);
extern const hl_streams hl_gpu_streams;

/* The part of an hl_platform's initialiser that follows `open`. */
#define HL_GPU_OPERATIONS \
    hl_gpu_close, hl_gpu_enter, hl_gpu_leave, hl_gpu_allocate, hl_gpu_release, hl_gpu_free_bytes, \
        hl_gpu_load, hl_gpu_unload, hl_gpu_find, hl_gpu_variable, hl_gpu_limits, \
        hl_gpu_resident_blocks, hl_gpu_copy, hl_gpu_fill, hl_gpu_launch, hl_gpu_finish, \
        hl_gpu_drain, &hl_gpu_streams, hl_gpu_swap

#endif
