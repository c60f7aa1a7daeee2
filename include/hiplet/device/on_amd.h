// The primitives that differ between platforms, for hipRTC and hipcc. Include prelude.h instead.
#include <hiplet/device/types.h>

#if defined(__HIP__) && !defined(HIPLET_DEVICE_ON_AMD_H)
#define HIPLET_DEVICE_ON_AMD_H

#ifdef __HIPCC_RTC__
// Macros, because each release of hipRTC predefines another subset of these.
typedef signed char hl_i8;
typedef short hl_i16;
typedef long hl_long;
typedef unsigned long hl_ulong;
#define int8_t hl_i8
#define uint8_t hl_u8
#define int16_t hl_i16
#define uint16_t hl_u16
#define int32_t hl_i32
#define uint32_t hl_u32
#define int64_t hl_long
#define uint64_t hl_ulong
#ifndef INFINITY
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#endif
#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif
#else
#include <hip/hip_runtime.h>
#endif

#define HIPLET_FN __device__ inline __attribute__((always_inline))
#define HIPLET_COLD __device__ __attribute__((noinline))
#define HIPLET_HOST_FN __host__ HIPLET_FN
#define HIPLET_MEMCPY __builtin_memcpy
#define HIPLET_UNROLL _Pragma("unroll")
#define HIPLET_INDEPENDENT
#define HIPLET_ROLLED _Pragma("unroll 1")
// HIP's second bound counts waves on a SIMD, not blocks, so the compiler is left to choose.
#define HIPLET_BOUNDS(threads, blocks) __attribute__((amdgpu_flat_work_group_size(1, threads)))

namespace hiplet {

constexpr bool on_host = false, serial = false;

// ROCm 7 drops the macro. HIP runs GCN and CDNA at 64 lanes, and RDNA at 32.
#if defined(__AMDGCN_WAVEFRONT_SIZE)
constexpr int wave_size = __AMDGCN_WAVEFRONT_SIZE;
#elif defined(__GFX8__) || defined(__GFX9__)
constexpr int wave_size = 64;
#else
constexpr int wave_size = 32;
#endif

namespace native {

// A wave runs in lockstep, so the lanes that reach a call are the ones that its mask names.
HIPLET_FN int lane() { return int(__lane_id()); }
// At a wave of 32, HIP's __ballot(1) reads all of `exec`, whose upper half may hold anything.
HIPLET_FN hl_u64 ballot(hl_u64 lanes, bool vote) {
    return __ballot(vote) & lanes & ~0ull >> (64 - wave_size);
}
HIPLET_FN hl_u64 active_lanes() { return ballot(~0ull, true); }
HIPLET_FN hl_u32 shuffle(hl_u64, hl_u32 word, int from) {
    return hl_u32(__builtin_amdgcn_ds_bpermute((from & (wave_size - 1)) << 2, int(word)));
}
HIPLET_FN void sync_lanes(hl_u64) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
HIPLET_FN void pause(unsigned naps) {
    while (naps--) __builtin_amdgcn_s_sleep(2);
}

HIPLET_FN void prefetch(const void *) {}
template <class Words> HIPLET_FN void begin_copy(Words *to, const Words *from) { *to = *from; }
HIPLET_FN void group_copies() {}
template <int Pending> HIPLET_FN void await_copies() {}
HIPLET_FN void follow_previous_launch() {}
HIPLET_FN int opaque(int value) {
    asm volatile("" : "+v"(value));
    return value;
}
HIPLET_FN int kept(int value) { return value; }
template <class T> HIPLET_FN T *offset_by(T *pointer, int count) { return pointer + count; }
template <class Words> HIPLET_FN Words load_words(const Words *from) { return *from; }
template <class Words> HIPLET_FN void store_words(Words *to, Words words) { *to = words; }
template <class Words> HIPLET_FN Words load_words_once(const Words *from) { return *from; }
template <class Words> HIPLET_FN void store_words_once(Words *to, Words words) { *to = words; }

template <class T> HIPLET_FN void store_once(T *to, T value) { *to = value; }
template <class T> HIPLET_FN T load_once(const T *from) { return __builtin_nontemporal_load(from); }

HIPLET_FN void *dynamic_shared() {
    extern __shared__ __attribute__((aligned(16))) char hiplet_shared[];
    return hiplet_shared;
}

} // namespace native
} // namespace hiplet

#endif
