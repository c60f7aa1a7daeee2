// The primitives that differ between platforms, for NVRTC and nvcc. Include prelude.h instead.
// on_amd.h and on_cpu.h define the same names; wave.h and atomic.h say what they promise.
#include <hiplet/device/types.h>

#if defined(__CUDACC__) && !defined(__HIP__) && !defined(HIPLET_DEVICE_ON_NVIDIA_H)
#define HIPLET_DEVICE_ON_NVIDIA_H

#define HIPLET_FN __device__ __forceinline__
#define HIPLET_COLD __device__ __noinline__
#define HIPLET_HOST_FN __host__ __device__ __forceinline__
#define HIPLET_MEMCPY memcpy
#define HIPLET_UNROLL _Pragma("unroll")
#define HIPLET_INDEPENDENT
#define HIPLET_ROLLED _Pragma("unroll 1")
#define HIPLET_BOUNDS(threads, blocks) __launch_bounds__(threads, blocks)

#ifdef __CUDACC_RTC__
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long int64_t;
typedef unsigned long uint64_t;
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#define M_PI 3.14159265358979323846

// HIP's wave functions, which CUDA has only with a mask.
#define __shfl(...) __shfl_sync(~0u, __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(~0u, __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(~0u, __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(~0u, __VA_ARGS__)
#define __ballot(predicate) hl_u64(__ballot_sync(~0u, predicate))
#define __any(predicate) __any_sync(~0u, predicate)
#define __all(predicate) __all_sync(~0u, predicate)
#endif

namespace hiplet {

constexpr bool on_host = false, serial = false;
constexpr int wave_size = 32;

namespace native {

HIPLET_FN int lane() {
    int lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}
// The lane's own bit is set already. Setting it again keeps ptxas from taking the mask for uniform:
// groups with different masks can meet later, and a barrier would then test only one of the masks,
// let the other group's lanes through, and leave their partners waiting for ever.
HIPLET_FN hl_u64 active_lanes() { return __activemask() | 1u << lane(); }
HIPLET_FN hl_u64 ballot(hl_u64 lanes, bool vote) { return __ballot_sync(hl_u32(lanes), vote); }
HIPLET_FN hl_u32 shuffle(hl_u64 lanes, hl_u32 word, int from) {
    return __shfl_sync(hl_u32(lanes), word, from);
}
HIPLET_FN void sync_lanes(hl_u64 lanes) { __syncwarp(hl_u32(lanes)); }
HIPLET_FN void pause(unsigned naps) { __nanosleep(100 * naps); }

template <class T> HIPLET_FN T load_once(const T *from) { return __ldcs(from); }

HIPLET_FN void prefetch(const void *at) { asm volatile("prefetch.global.L2 [%0];" ::"l"(at)); }

// Starts a copy of 4, 8 or 16 bytes from global to shared memory, which passes through no register.
// Only the widest can bypass L1. On older chips and other platforms it is an ordinary copy.
template <class Words> HIPLET_FN void begin_copy(Words *to, const Words *from) {
#if __CUDA_ARCH__ >= 800
    const auto address = hl_u32(__cvta_generic_to_shared(to));
    if constexpr (sizeof(Words) == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from)
                     : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(from),
                     "n"(sizeof(Words))
                     : "memory");
#else
    *to = *from;
#endif
}

// Makes a group of the copies that the thread has started since the last.
HIPLET_FN void group_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for all but the thread's newest `Pending` groups.
template <int Pending> HIPLET_FN void await_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

// The compiler can't tell where this value came from. So it leaves what is computed from it where
// it is, rather than take it out of a loop.
HIPLET_FN int opaque(int value) {
    asm volatile("" : "+r"(value));
    return value;
}

// The same for a value that should be computed once and kept. Equal ones share a register.
HIPLET_FN int kept(int value) {
    asm("" : "+r"(value));
    return value;
}

// `pointer + count` in global memory as one instruction, where the compiler would add up the
// indices in 64 bits first.
template <class T> HIPLET_FN T *offset_by(T *pointer, int count) {
    auto address = __cvta_generic_to_global(pointer);
    asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(address) : "r"(count), "n"(int(sizeof(T))));
    return static_cast<T *>(__cvta_global_to_generic(address));
}

// Waits for the launch before this one to finish, and lets the one after start. See hl_shape.
HIPLET_FN void follow_previous_launch() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// Left to itself, the compiler takes a vector apart wherever it sees its elements used singly.
template <class Words> HIPLET_FN Words load_words(const Words *from) {
    Words words;
    hl_u32 *w = words.at;
    if constexpr (sizeof words == 8)
        asm("ld.global.v2.u32 {%0, %1}, [%2];" : "=r"(w[0]), "=r"(w[1]) : "l"(from));
    else
        asm("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
            : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
            : "l"(from));
    return words;
}

template <class Words> HIPLET_FN void store_words(Words *to, Words words) {
    const hl_u32 *w = words.at;
    if constexpr (sizeof words == 8)
        asm volatile("st.global.v2.u32 [%0], {%1, %2};" ::"l"(to), "r"(w[0]), "r"(w[1]));
    else
        asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(w[0]), "r"(w[1]),
                     "r"(w[2]), "r"(w[3]));
}

// The same, but the first to leave the caches.
template <class Words> HIPLET_FN Words load_words_once(const Words *from) {
    Words words;
    hl_u32 *w = words.at;
    if constexpr (sizeof words == 8)
        words = load_words(from);
    else
        asm("ld.global.cs.v4.u32 {%0, %1, %2, %3}, [%4];"
            : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
            : "l"(from));
    return words;
}

template <class Words> HIPLET_FN void store_words_once(Words *to, Words words) {
    const hl_u32 *w = words.at;
    if constexpr (sizeof words == 8)
        __stcs(reinterpret_cast<uint2 *>(to), {w[0], w[1]});
    else
        __stcs(reinterpret_cast<uint4 *>(to), {w[0], w[1], w[2], w[3]});
}

template <class T> HIPLET_FN void store_once(T *to, T value) {
    if constexpr (sizeof(T) < 4)
        *to = value;
    else
        __stcs(to, value);
}

HIPLET_FN void *dynamic_shared() {
    extern __shared__ __align__(16) char hiplet_shared[];
    return hiplet_shared;
}

} // namespace native
} // namespace hiplet

#endif
