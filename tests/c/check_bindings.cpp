// Compiles only if platform/gpu/api.h agrees with a vendor's headers: HIP's, or with CHECK_CUDA,
// NVIDIA's. hiplet declares handles as void * and enums as int, so what must match is how each
// parameter is passed.
#ifdef CHECK_CUDA
#include <cuda.h>
#include <nvrtc.h>
#else
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#endif

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "platform/gpu/api.h"

template <class Ours, class Theirs> constexpr bool same_passing() {
    if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>)
        return std::is_void_v<std::remove_pointer_t<Ours>> ||
               same_passing<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
    else if constexpr (std::is_pointer_v<Ours>)
        return std::is_same_v<Theirs, unsigned long long>; // CUdeviceptr
    else if constexpr (std::is_enum_v<Theirs>)
        return std::is_same_v<Ours, int> && sizeof(Theirs) == sizeof(int);
    else
        return std::is_same_v<std::remove_cv_t<Ours>, std::remove_cv_t<Theirs>>;
}

template <class> struct Declared;
template <class... Ours> struct Declared<int(Ours...)> {
    template <class Result, class... Theirs> static constexpr bool as(Result (*)(Theirs...)) {
        return same_passing<int, Result>() && (same_passing<Ours, Theirs>() && ...);
    }
};

// A name that the header redefines, such as cuMemFree to cuMemFree_v2, is not the symbol to bind.
#define SPELT(name) #name
#define CALL(field, name, parameters) \
    static_assert(Declared<int parameters>::as(name), #name "'s parameters differ");
#define UNRENAMED(name, spelling) \
    static_assert(std::string_view(SPELT(name)) == spelling, spelling " has a newer version");
#define OWN_CALL(field, name, parameters) CALL(field, name, parameters) UNRENAMED(name, #name)
#define CONSTANT(field, name, value) static_assert((name) == (value), #name " differs");

#ifdef CHECK_CUDA
#define SHARED_CALL(field, hip, cuda, parameters) \
    CALL(field, cuda, parameters) UNRENAMED(cuda, #cuda)
#define SHARED_CONSTANT(field, hip, hip_value, cuda, value) CONSTANT(field, cuda, value)
HL_CUDA_CALLS(OWN_CALL)
HL_NVRTC_CALLS(OWN_CALL)
HL_CUDA_CONSTANTS(CONSTANT)

static_assert(sizeof(hl_cuda_attribute) == sizeof(CUlaunchAttribute) &&
              offsetof(hl_cuda_attribute, value) == offsetof(CUlaunchAttribute, value));
static_assert(sizeof(hl_cuda_launch) == sizeof(CUlaunchConfig) &&
              offsetof(hl_cuda_launch, stream) == offsetof(CUlaunchConfig, hStream) &&
              offsetof(hl_cuda_launch, attribute_count) == offsetof(CUlaunchConfig, numAttrs));
#else
#define SHARED_CALL(field, hip, cuda, parameters) CALL(field, hip, parameters) UNRENAMED(hip, #hip)
#define SHARED_CONSTANT(field, hip, value, cuda, cuda_value) CONSTANT(field, hip, value)
HL_HIP_CALLS(OWN_CALL)

static_assert(std::is_same_v<decltype(hipGetErrorString(hipSuccess)), const char *>);
static_assert(Declared<int(void *, int)>::as(hipGetDeviceProperties));
#if HIP_VERSION_MAJOR >= 6
UNRENAMED(hipGetDeviceProperties, "hipGetDevicePropertiesR0600")
static_assert(offsetof(hipDeviceProp_t, gcnArchName) == HL_HIP_CHIP_OFFSET_R0600);
#else
static_assert(offsetof(hipDeviceProp_t, gcnArchName) == HL_HIP_CHIP_OFFSET);
#endif
static_assert(sizeof(hipDeviceProp_t) <= HL_HIP_PROPERTIES_BYTES);
#endif

HL_RUNTIME_CALLS(SHARED_CALL)
HL_COMPILER_CALLS(SHARED_CALL)
HL_RUNTIME_CONSTANTS(SHARED_CONSTANT)
