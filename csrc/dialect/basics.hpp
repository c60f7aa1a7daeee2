// What every user's source gets. dialect.c says which of the other headers here it does.
//
// A function that the source may define too is a template, `HL_WEAK`, and so loses to the source's.
// hipRTC's own functions are not, so where one must be replaced, a macro gives ours another name.
#include <hiplet/device/prelude.h>

#define HL_WEAK template <int = 0> HIPLET_FN

#if defined(__HIP__)
#define HL_ON_AMD
#elif !defined(HIPLET_CPU_WAVE)
#define HL_ON_NVIDIA
#endif

// Sources choose a vendor's code by these. hipcc defines them, and NVRTC does not.
#if defined(HL_ON_AMD) && !defined(__HIP_PLATFORM_AMD__)
#define __HIP_PLATFORM_AMD__ 1
#elif defined(HL_ON_NVIDIA)
#define __HIP_PLATFORM_NVIDIA__ 1
#endif

#ifdef HIPLET_CPU_WAVE
#include <stddef.h>
#define __noinline__ // empty, as libstdc++ has it inside __attribute__
HL_WEAK void *memcpy(void *to, const void *from, size_t bytes) {
    return __builtin_memcpy(to, from, bytes);
}
HL_WEAK void *memset(void *to, int byte, size_t bytes) { return __builtin_memset(to, byte, bytes); }
#else
#ifndef NULL
#define NULL 0
#endif
#ifndef offsetof
#ifdef HL_ON_AMD
#define offsetof(T, member) __builtin_offsetof(T, member)
#else
#define offsetof(T, member) size_t(__INTADDR__(&static_cast<T *>(nullptr)->member))
#endif
#endif
typedef long ptrdiff_t, intptr_t;
typedef unsigned long uintptr_t;
#endif

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#ifdef HL_ON_NVIDIA
// NVRTC refuses a function for the host alone, even if nothing calls it.
#undef __host__
#define __host__
#else
#define __grid_constant__
#endif

// In ROCm 5, each of threadIdx.x and its kin has a class of its own, which spoils `auto`, templates
// and printf.
#ifdef HL_ON_AMD
#define HL_COORDINATE(name, axis) \
    __declspec(property(get = get_##axis)) unsigned axis; \
    HIPLET_FN static unsigned get_##axis() { return name.axis; }
#define HL_COORDINATES(name) \
    __device__ static constexpr struct { \
        HL_COORDINATE(name, x) \
        HL_COORDINATE(name, y) \
        HL_COORDINATE(name, z) \
        HIPLET_FN operator dim3() const { return {get_x(), get_y(), get_z()}; } \
        HIPLET_FN operator uint3() const { return {get_x(), get_y(), get_z()}; } \
    } hl_##name = {};
HL_COORDINATES(threadIdx)
HL_COORDINATES(blockIdx)
HL_COORDINATES(blockDim)
HL_COORDINATES(gridDim)
#define threadIdx hl_threadIdx
#define blockIdx hl_blockIdx
#define blockDim hl_blockDim
#define gridDim hl_gridDim
#endif

#ifndef HIP_DYNAMIC_SHARED
#define HIP_DYNAMIC_SHARED(T, name) extern __shared__ T name[];
#endif

#ifndef hipThreadIdx_x
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
#endif

// A simulator has no more of the standard library than a GPU does: see std.hpp.
#ifdef HL_SIMULATED
#define std std_on_a_gpu
#endif

namespace hiplet::dialect {

template <bool Condition, class T> struct Enabled {};
template <class T> struct Enabled<true, T> { using Type = T; };
template <bool Condition, class T = void> using If = typename Enabled<Condition, T>::Type;

template <class A, class B> constexpr bool is_same = false;
template <class T> constexpr bool is_same<T, T> = true;
template <class T, class... Any> constexpr bool is_one_of = (is_same<T, Any> || ...);

template <class T>
constexpr bool is_number = is_one_of<T, bool, char, signed char, u8, short, u16, int, u32, long,
                                     unsigned long, i64, u64, float, double> ||
                           __is_enum(T);

template <class T> HIPLET_FN T value_of(); // only for decltype

} // namespace hiplet::dialect
