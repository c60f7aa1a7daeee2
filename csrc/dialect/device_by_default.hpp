// The last header before a user's source. On AMD, as elsewhere, a function or a variable that has
// no `__device__` is the device's.
#ifdef __HIP__
#pragma clang force_cuda_host_device begin
#pragma clang attribute push(__attribute__((device)), apply_to = variable(is_global))
#define HL_END_OF_SOURCE _Pragma("clang attribute pop") _Pragma("clang force_cuda_host_device end")
#pragma clang diagnostic ignored "-Wpragma-clang-attribute"
#else
#define HL_END_OF_SOURCE
#endif
