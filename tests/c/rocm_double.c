/* A stand-in for libamdhip64, written against HIP's own headers. It has two devices, runs kernels
 * on hiplet's simulator with waves of 64, and ends the process when one of HIP's rules is broken.
 * Device memory is unreadable outside its calls. It says nothing about real hardware. */
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include "platform/platform.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { DEVICES = 2, SIM64 = 2, MOST_ALLOCATIONS = 1 << 14 };
static const size_t MEMORY_BYTES = (size_t)4 << 30;

#define RULE(holds) \
    ((holds) ? (void)0 : (fprintf(stderr, "ROCm double: %s: %s\n", __func__, #holds), abort()))

struct ihipStream_t {
    int device;
    bool busy; /* until it has been queried once */
};

struct ihipEvent_t {
    bool pending; /* until it has been queried once */
};

static struct allocation {
    char *start;
    size_t bytes;
    int device; /* -1 for the host */
} allocations[MOST_ALLOCATIONS];

static int allocation_count, streams, events, modules;
static _Thread_local int current;
static hl_device *simulator;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((destructor)) static void check_for_leaks(void) {
    if (getenv("ROCM_DOUBLE_LEAKS")) RULE(!allocation_count && !streams && !events && !modules);
}

static void enter(hipStream_t stream) {
    pthread_mutex_lock(&lock);
    RULE(!stream || stream->device == current);
    if (stream) stream->busy = true;
}

static hipError_t leave(hipError_t error) {
    pthread_mutex_unlock(&lock);
    return error;
}

static const struct allocation *on_device(const void *pointer, size_t bytes) {
    const char *first = pointer;
    for (const struct allocation *one = allocations; one < allocations + allocation_count; one++)
        if (one->device == current && first >= one->start &&
            first + bytes <= one->start + one->bytes)
            return one;
    return NULL;
}

static void expose(const struct allocation *one, bool open) {
    if (one && one->device == current)
        mprotect(one->start, one->bytes, open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

static void expose_all(bool open) {
    for (int i = 0; i < allocation_count; i++) expose(&allocations[i], open);
}

/* ---- Devices ---- */

hipError_t hipInit(unsigned flags) {
    int unused;
    const hiplet_context_options options = {.threads = 1};
    RULE(!flags && !hl_cpu_platform.open(SIM64, &options, &simulator));
    return hl_cpu_platform.enter(simulator, &unused) ? hipErrorOutOfMemory : hipSuccess;
}

const char *hipGetErrorString(hipError_t error) {
    return error == hipErrorOutOfMemory ? "out of memory" : hiplet_last_error();
}

hipError_t hipGetDeviceCount(int *count) { return *count = DEVICES, hipSuccess; }
hipError_t hipGetDevice(int *device) { return *device = current, hipSuccess; }
hipError_t hipGetLastError(void) { return hipSuccess; }
hipError_t hipDeviceSynchronize(void) { return hipSuccess; }

hipError_t hipSetDevice(int device) {
    RULE(device >= 0 && device < DEVICES);
    return current = device, hipSuccess;
}

hipError_t hipDeviceGetName(char *name, int length, hipDevice_t device) {
    return snprintf(name, (size_t)length, "test double %d, not a gfx chip", device), hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device) {
    *properties = (hipDeviceProp_t){.gcnArchName = "gfx90a:sramecc+:xnack-"};
    return hipDeviceGetName(properties->name, sizeof properties->name, device);
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device) {
    switch (attribute) {
    case hipDeviceAttributeWarpSize: *value = 64; break;
    case hipDeviceAttributeMultiprocessorCount: *value = 2; break;
    case hipDeviceAttributeMaxSharedMemoryPerBlock:
    case hipDeviceAttributeMaxSharedMemoryPerMultiprocessor: *value = 64 << 10; break;
    case hipDeviceAttributeL2CacheSize: *value = 8 << 20; break;
    case hipDeviceAttributeMaxRegistersPerBlock:
    case hipDeviceAttributeMaxRegistersPerMultiprocessor: *value = 128 << 10; break;
    case hipDeviceAttributeMaxThreadsPerMultiProcessor: *value = 2048; break;
    default: *value = 0;
    }
    RULE(*value && device < DEVICES);
    return hipSuccess;
}

/* ---- Memory ---- */

hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t device) {
    RULE(device < DEVICES);
    return *bytes = MEMORY_BYTES, hipSuccess;
}

hipError_t hipMemGetInfo(size_t *available, size_t *total) {
    return *available = *total = MEMORY_BYTES, hipSuccess;
}

static hipError_t allocate(void **memory, size_t bytes, int device) {
    if (bytes > MEMORY_BYTES) return hipErrorOutOfMemory;
    enter(NULL);
    *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    RULE(*memory != MAP_FAILED && allocation_count < MOST_ALLOCATIONS);
    memset(*memory, 0xA5, bytes); /* nothing promises zeros */
    allocations[allocation_count] = (struct allocation){*memory, bytes, device};
    expose(&allocations[allocation_count++], false);
    return leave(hipSuccess);
}

static hipError_t release(void *memory, int device) {
    enter(NULL);
    struct allocation *one = allocations;
    while (one < allocations + allocation_count && one->start != memory) one++;
    RULE(one < allocations + allocation_count && one->device == device);
    munmap(memory, one->bytes);
    *one = allocations[--allocation_count];
    return leave(hipSuccess);
}

hipError_t hipMalloc(void **memory, size_t bytes) { return allocate(memory, bytes, current); }
hipError_t hipFree(void *memory) { return release(memory, current); }
hipError_t hipHostFree(void *memory) { return release(memory, -1); }

hipError_t hipHostMalloc(void **memory, size_t bytes, unsigned flags) {
    RULE(flags & hipHostMallocMapped && flags & hipHostMallocCoherent);
    return allocate(memory, bytes, -1);
}

static hipError_t copy(void *to, const void *from, size_t bytes, hipMemcpyKind kind,
                       hipStream_t stream) {
    enter(stream);
    const struct allocation *target = on_device(to, bytes), *source = on_device(from, bytes);
    RULE(!target == (kind == hipMemcpyDeviceToHost) && !source == (kind == hipMemcpyHostToDevice));
    expose(target, true), expose(source, true);
    memcpy(to, from, bytes);
    expose(target, false), expose(source, false);
    return leave(hipSuccess);
}

hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, void *from, size_t bytes, hipStream_t stream) {
    return copy(to, from, bytes, hipMemcpyHostToDevice, stream);
}

hipError_t hipMemcpyDtoHAsync(void *to, hipDeviceptr_t from, size_t bytes, hipStream_t stream) {
    return copy(to, from, bytes, hipMemcpyDeviceToHost, stream);
}

hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t to, hipDeviceptr_t from, size_t bytes,
                              hipStream_t stream) {
    return copy(to, from, bytes, hipMemcpyDeviceToDevice, stream);
}

hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char byte, size_t bytes,
                            hipStream_t stream) {
    enter(stream);
    const struct allocation *target = on_device(to, bytes);
    RULE(target);
    expose(target, true);
    memset(to, byte, bytes);
    expose(target, false);
    return leave(hipSuccess);
}

/* ---- Streams and kernels ---- */

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
    enter(NULL);
    RULE(flags == hipStreamNonBlocking && (*stream = malloc(sizeof **stream)));
    **stream = (struct ihipStream_t){current};
    streams++;
    return leave(hipSuccess);
}

hipError_t hipStreamDestroy(hipStream_t stream) {
    enter(stream);
    free(stream);
    streams--;
    return leave(hipSuccess);
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
    if (stream) stream->busy = false;
    return hipSuccess;
}

hipError_t hipStreamQuery(hipStream_t stream) {
    const bool busy = stream && stream->busy;
    hipStreamSynchronize(stream);
    return busy ? hipErrorNotReady : hipSuccess;
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status) {
    return *status = hipStreamCaptureStatusNone, hipSuccess;
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
    RULE(event && !flags);
    return hipSuccess;
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
    enter(NULL);
    RULE((*event = calloc(1, sizeof **event)));
    events++;
    return leave(hipSuccess);
}

hipError_t hipEventDestroy(hipEvent_t event) {
    enter(NULL);
    free(event);
    events--;
    return leave(hipSuccess);
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
    return event->pending = true, hipSuccess;
}

hipError_t hipEventSynchronize(hipEvent_t event) { return event->pending = false, hipSuccess; }

hipError_t hipEventQuery(hipEvent_t event) {
    const bool pending = event->pending;
    hipEventSynchronize(event);
    return pending ? hipErrorNotReady : hipSuccess;
}

/* A code object is a shared library, behind its length. */
hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
    const hl_bytes code = {(char *)image + sizeof code.size, *(const size_t *)image};
    enter(NULL);
    RULE(!hl_cpu_platform.load(simulator, "the module", &code, (void **)module));
    modules++;
    return leave(hipSuccess);
}

hipError_t hipModuleUnload(hipModule_t module) {
    enter(NULL);
    hl_cpu_platform.unload(simulator, module);
    modules--;
    return leave(hipSuccess);
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
    return hl_cpu_platform.find(simulator, module, name, (void **)function) ? hipErrorNotFound
                                                                            : hipSuccess;
}

/* The simulator's modules export no variables. */
hipError_t hipModuleGetGlobal(hipDeviceptr_t *address, size_t *bytes, hipModule_t module,
                              const char *name) {
    return hipErrorNotFound;
}

hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute attribute,
                               hipFunction_t function) {
    RULE(function);
    switch (attribute) {
    case HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = 1024; break;
    case HIP_FUNC_ATTRIBUTE_NUM_REGS: *value = 64; break;
    case HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: *value = 64 << 10; break;
    default: *value = 0;
    }
    return hipSuccess;
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, hipFunction_t function,
                                                              int threads, size_t shared_bytes) {
    RULE(function && threads <= 1024 && shared_bytes <= 64 << 10);
    return *blocks = 2, hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned gx, unsigned gy, unsigned gz,
                                 unsigned bx, unsigned by, unsigned bz, unsigned shared_bytes,
                                 hipStream_t stream, void **arguments, void **extra) {
    const hl_shape shape = {{gx, gy, gz}, {bx, by, bz}, shared_bytes};
    RULE(gx && gy && gz && (uint64_t)gx * bx <= UINT32_MAX && !extra);
    RULE(bx && by && bz && bx * by * bz <= 1024 && shared_bytes <= 64 << 10);
    enter(stream);
    expose_all(true);
    const bool failed = hl_cpu_platform.launch(simulator, function, &shape, arguments, NULL);
    expose_all(false);
    return leave(failed ? hipErrorLaunchFailure : hipSuccess);
}

/* ---- hipRTC, which ROCm 5.2 has in this library too ---- */

struct _hiprtcProgram {
    hl_compile_job job;
    hl_binary binary;
};

hiprtcResult hiprtcVersion(int *major, int *minor) { return *major = *minor = 0, HIPRTC_SUCCESS; }

hiprtcResult hiprtcCreateProgram(hiprtcProgram *program, const char *source, const char *name,
                                 int count, const char **headers, const char **names) {
    for (int i = 0; i < count; i++) RULE(*headers[i] && *names[i]);
    RULE(*source && *name && (*program = malloc(sizeof **program)));
    **program = (struct _hiprtcProgram){{"sim64", source}};
    return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram *program) {
    free((*program)->binary.code.data);
    free((*program)->binary.symbol.data);
    free((*program)->binary.log.data);
    free(*program);
    return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcAddNameExpression(hiprtcProgram program, const char *name) {
    return program->job.kernel = name, HIPRTC_SUCCESS;
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int count, const char **options) {
    RULE(!strncmp(options[0], "--offload-arch=gfx", 18));
    for (int i = 0; i < count; i++) {
        if (!strncmp(options[i], "-I", 2)) program->job.include = options[i] + 2;
        program->job.fma |= !strcmp(options[i], "-ffp-contract=fast");
    }
    return hl_cpu_compiler.compile(&program->job, &program->binary) ? HIPRTC_ERROR_COMPILATION
                                                                    : HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetLoweredName(hiprtcProgram program, const char *name, const char **symbol) {
    RULE(!strcmp(name, program->job.kernel));
    return *symbol = program->binary.symbol.data, HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram program, size_t *size) {
    return *size = program->binary.log.size, HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetProgramLog(hiprtcProgram program, char *log) {
    return memcpy(log, program->binary.log.data, program->binary.log.size), HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t *size) {
    return *size = sizeof *size + program->binary.code.size, HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCode(hiprtcProgram program, char *image) {
    const hl_bytes *code = &program->binary.code;
    memcpy(image, &code->size, sizeof code->size);
    memcpy(image + sizeof code->size, code->data, code->size);
    return HIPRTC_SUCCESS;
}
