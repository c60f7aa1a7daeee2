/* The calls that hiplet makes of a GPU runtime, in HIP's shape, and the names that each vendor
 * gives them. tests/c/check_bindings.cpp holds these lists to the vendors' own headers. */
#ifndef HL_GPU_API_H
#define HL_GPU_API_H

/* X(field, HIP's name, CUDA's name, parameters). Each returns 0 on success. */
#define HL_RUNTIME_CALLS(X) \
    X(init, hipInit, cuInit, (unsigned)) \
    X(device_count, hipGetDeviceCount, cuDeviceGetCount, (int *)) \
    X(device_name, hipDeviceGetName, cuDeviceGetName, (char *, int, int)) \
    X(device_attribute, hipDeviceGetAttribute, cuDeviceGetAttribute, (int *, int, int)) \
    X(device_memory, hipDeviceTotalMem, cuDeviceTotalMem_v2, (size_t *, int)) \
    X(device_synchronize, hipDeviceSynchronize, cuCtxSynchronize, (void)) \
    X(memory_info, hipMemGetInfo, cuMemGetInfo_v2, (size_t *, size_t *)) \
    X(malloc, hipMalloc, cuMemAlloc_v2, (void **, size_t)) \
    X(free, hipFree, cuMemFree_v2, (void *)) \
    X(host_malloc, hipHostMalloc, cuMemHostAlloc, (void **, size_t, unsigned)) \
    X(host_free, hipHostFree, cuMemFreeHost, (void *)) \
    X(to_device, hipMemcpyHtoDAsync, cuMemcpyHtoDAsync_v2, (void *, const void *, size_t, void *)) \
    X(to_host, hipMemcpyDtoHAsync, cuMemcpyDtoHAsync_v2, (void *, const void *, size_t, void *)) \
    X(on_device, hipMemcpyDtoDAsync, cuMemcpyDtoDAsync_v2, (void *, const void *, size_t, void *)) \
    X(memset, hipMemsetD8Async, cuMemsetD8Async, (void *, unsigned char, size_t, void *)) \
    X(stream_create, hipStreamCreateWithFlags, cuStreamCreate, (void **, unsigned)) \
    X(stream_destroy, hipStreamDestroy, cuStreamDestroy_v2, (void *)) \
    X(stream_query, hipStreamQuery, cuStreamQuery, (void *)) \
    X(stream_synchronize, hipStreamSynchronize, cuStreamSynchronize, (void *)) \
    X(stream_wait, hipStreamWaitEvent, cuStreamWaitEvent, (void *, void *, unsigned)) \
    X(stream_is_capturing, hipStreamIsCapturing, cuStreamIsCapturing, (void *, int *)) \
    X(exchange_capture_mode, hipThreadExchangeStreamCaptureMode, \
      cuThreadExchangeStreamCaptureMode, (int *)) \
    X(event_create, hipEventCreateWithFlags, cuEventCreate, (void **, unsigned)) \
    X(event_destroy, hipEventDestroy, cuEventDestroy_v2, (void *)) \
    X(event_record, hipEventRecord, cuEventRecord, (void *, void *)) \
    X(event_query, hipEventQuery, cuEventQuery, (void *)) \
    X(module_load, hipModuleLoadData, cuModuleLoadData, (void **, const void *)) \
    X(module_unload, hipModuleUnload, cuModuleUnload, (void *)) \
    X(module_function, hipModuleGetFunction, cuModuleGetFunction, (void **, void *, const char *)) \
    X(module_variable, hipModuleGetGlobal, cuModuleGetGlobal_v2, \
      (void **, size_t *, void *, const char *)) \
    X(function_limit, hipFuncGetAttribute, cuFuncGetAttribute, (int *, int, void *)) \
    X(occupancy, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, \
      cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *, void *, int, size_t)) \
    X(launch, hipModuleLaunchKernel, cuLaunchKernel, \
      (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, \
       void **, void **))

#define HL_COMPILER_CALLS(X) \
    X(version, hiprtcVersion, nvrtcVersion, (int *, int *)) \
    X(create, hiprtcCreateProgram, nvrtcCreateProgram, \
      (void **, const char *, const char *, int, const char **, const char **)) \
    X(destroy, hiprtcDestroyProgram, nvrtcDestroyProgram, (void **)) \
    X(add_name, hiprtcAddNameExpression, nvrtcAddNameExpression, (void *, const char *)) \
    X(compile, hiprtcCompileProgram, nvrtcCompileProgram, (void *, int, const char **)) \
    X(symbol, hiprtcGetLoweredName, nvrtcGetLoweredName, (void *, const char *, const char **)) \
    X(log_size, hiprtcGetProgramLogSize, nvrtcGetProgramLogSize, (void *, size_t *)) \
    X(log, hiprtcGetProgramLog, nvrtcGetProgramLog, (void *, char *)) \
    X(code_size, hiprtcGetCodeSize, nvrtcGetCUBINSize, (void *, size_t *)) \
    X(code, hiprtcGetCode, nvrtcGetCUBIN, (void *, char *))

/* X(field, name, parameters): the calls that only one vendor has. */
#define HL_HIP_CALLS(X) \
    X(get_device, hipGetDevice, (int *)) \
    X(set_device, hipSetDevice, (int)) \
    X(capture_info, hipStreamGetCaptureInfo, (void *, int *, unsigned long long *)) \
    X(take_last_error, hipGetLastError, (void))

#define HL_CUDA_CALLS(X) \
    X(driver_version, cuDriverGetVersion, (int *)) \
    X(error_text, cuGetErrorString, (int, const char **)) \
    X(retain_context, cuDevicePrimaryCtxRetain, (void **, int)) \
    X(release_context, cuDevicePrimaryCtxRelease_v2, (int)) \
    X(push_context, cuCtxPushCurrent_v2, (void *)) \
    X(pop_context, cuCtxPopCurrent_v2, (void **)) \
    X(pointer_attributes, cuPointerGetAttributes, (unsigned, int *, void **, const void *)) \
    X(function_attribute, cuFuncSetAttribute, (void *, int, int)) \
    X(launch_configured, cuLaunchKernelEx, (const void *, void *, void **, void **)) \
    X(begin_capture, cuStreamBeginCapture_v2, (void *, int)) \
    X(end_capture, cuStreamEndCapture, (void *, void **)) \
    X(instantiate_graph, cuGraphInstantiateWithFlags, (void **, void *, unsigned long long)) \
    X(launch_graph, cuGraphLaunch, (void *, void *)) \
    X(create_user_object, cuUserObjectCreate, \
      (void **, void *, void (*)(void *), unsigned, unsigned)) \
    X(retain_user_object, cuGraphRetainUserObject, (void *, void *, unsigned, unsigned)) \
    X(destroy_graph, cuGraphDestroy, (void *)) \
    X(destroy_instance, cuGraphExecDestroy, (void *))

#define HL_NVRTC_CALLS(X) \
    X(chip_count, nvrtcGetNumSupportedArchs, (int *)) \
    X(chips, nvrtcGetSupportedArchs, (int *))

/* X(field, HIP's name, its value, CUDA's name, its value) */
#define HL_RUNTIME_CONSTANTS(X) \
    X(out_of_memory, hipErrorOutOfMemory, 2, CUDA_ERROR_OUT_OF_MEMORY, 2) \
    X(not_ready, hipErrorNotReady, 600, CUDA_ERROR_NOT_READY, 600) \
    X(non_blocking, hipStreamNonBlocking, 1, CU_STREAM_NON_BLOCKING, 1) \
    X(untimed, hipEventDisableTiming, 2, CU_EVENT_DISABLE_TIMING, 2) \
    X(relaxed_capture, hipStreamCaptureModeRelaxed, 2, CU_STREAM_CAPTURE_MODE_RELAXED, 2) \
    X(mapped, hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent, 0x40000003, \
      CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP, 3) \
    X(block_threads, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0, \
      CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0) \
    X(static_shared_bytes, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1, \
      CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1) \
    X(wave_size, hipDeviceAttributeWarpSize, 87, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 10) \
    X(processors, hipDeviceAttributeMultiprocessorCount, 63, \
      CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16) \
    X(shared_bytes, hipDeviceAttributeMaxSharedMemoryPerBlock, 74, \
      CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
    X(processor_shared_bytes, hipDeviceAttributeMaxSharedMemoryPerMultiprocessor, 10002, \
      CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 81) \
    X(registers, hipDeviceAttributeMaxRegistersPerBlock /* which is a whole unit's */, 71, \
      CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 82) \
    X(l2_bytes, hipDeviceAttributeL2CacheSize, 19, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 38)

/* X(our name, name, value) */
#define HL_CUDA_CONSTANTS(X) \
    X(HL_CUDA_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
    X(HL_CUDA_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
    X(HL_CUDA_FLOAT64_RATIO, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, 87) \
    X(HL_CUDA_CAN_COOPERATE, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, 95) \
    X(HL_CUDA_MEMORY_KHZ, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 36) \
    X(HL_CUDA_BUS_BITS, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 37) \
    X(HL_CUDA_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2) \
    X(HL_CUDA_DYNAMIC_SHARED, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8) \
    X(HL_CUDA_OVERLAP, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 6) \
    X(HL_CUDA_COOPERATIVE, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 2) \
    X(HL_CUDA_DESTROY_LATER, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC, 1) \
    X(HL_CUDA_MOVE_REFERENCE, CU_GRAPH_USER_OBJECT_MOVE, 1)

/* CUlaunchAttribute and CUlaunchConfig. */
typedef struct hl_cuda_attribute {
    int id, padding, value[16];
} hl_cuda_attribute;

typedef struct hl_cuda_launch {
    unsigned grid[3], block[3], shared_bytes;
    void *stream;
    const hl_cuda_attribute *attributes;
    unsigned attribute_count;
} hl_cuda_launch;

/* Where hipDeviceProp_t has gcnArchName, for each version of hipGetDeviceProperties. */
enum { HL_HIP_CHIP_OFFSET = 396, HL_HIP_CHIP_OFFSET_R0600 = 1160, HL_HIP_PROPERTIES_BYTES = 2048 };

#endif
