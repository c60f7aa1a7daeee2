// HIP's keywords and intrinsics for a host compiler. Include prelude.h instead.
//
// HIPLET_CPU_WAVE is the wave's width. At 1 a block is a single thread, so that barriers vanish
// and loops over the block vectorise. At 32 or 64 threads wait for each other on fibers.
#include <hiplet/device/cpu_block.h>

#if defined(HIPLET_CPU_WAVE) && !defined(HIPLET_DEVICE_ON_CPU_H)
#define HIPLET_DEVICE_ON_CPU_H

#include <math.h>
#include <stdint.h>

#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline __attribute__((always_inline))
#ifndef __launch_bounds__
#define __launch_bounds__(...)
#endif
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ thread_local // a block's fibers all run on one host thread

#define HIPLET_FN __forceinline__
#define HIPLET_COLD __attribute__((noinline))
#define HIPLET_HOST_FN HIPLET_FN
#define HIPLET_MEMCPY __builtin_memcpy
#if HIPLET_CPU_WAVE == 1
#define HIPLET_UNROLL _Pragma("GCC unroll 16")
#else
#define HIPLET_UNROLL // a simulation is better off compiled quickly
#endif
#define HIPLET_INDEPENDENT _Pragma("GCC ivdep")
#define HIPLET_ROLLED _Pragma("GCC unroll 1")
#define HIPLET_BOUNDS(threads, blocks)

namespace hiplet {

constexpr int wave_size = HIPLET_CPU_WAVE;
constexpr bool on_host = true, serial = wave_size == 1;

namespace native {

static thread_local hl_cpu_block *block;

HIPLET_FN int lane() { return serial ? 0 : block->lane; }
HIPLET_FN int barrier(int vote) { return serial ? vote : block->barrier(block, vote); }

HIPLET_COLD static hl_u64 converge() { return block->converge(block, __builtin_return_address(0)); }
HIPLET_FN hl_u64 active_lanes() { return serial ? 1 : converge(); }

HIPLET_FN hl_u64 ballot(hl_u64 lanes, bool vote) {
    if (serial) return vote;
    const hl_u32 *votes = block->exchange(block, &lanes, vote);
    hl_u64 result = 0;
    for (int i = 0; i < wave_size; i++) result |= hl_u64(votes[i] & 1) << i;
    return result & lanes;
}
HIPLET_FN hl_u32 shuffle(hl_u64 lanes, hl_u32 word, int from) {
    return serial ? word : block->exchange(block, &lanes, word)[from & (wave_size - 1)];
}
HIPLET_FN void sync_lanes(hl_u64 lanes) { shuffle(lanes, 0, 0); }
HIPLET_FN void pause(unsigned) { block->pause(block); }

HIPLET_FN void prefetch(const void *at) { __builtin_prefetch(at); }
template <class Words> HIPLET_FN void begin_copy(Words *to, const Words *from) {
    HIPLET_MEMCPY(to, from, sizeof *to);
}
HIPLET_FN void group_copies() {}
template <int Pending> HIPLET_FN void await_copies() {}
HIPLET_FN void follow_previous_launch() {}
HIPLET_FN int opaque(int value) { return value; }
HIPLET_FN int kept(int value) { return value; }
template <class T> HIPLET_FN T *offset_by(T *pointer, int count) { return pointer + count; }
template <class Words> HIPLET_FN Words load_words(const Words *from) { return *from; }
template <class Words> HIPLET_FN void store_words(Words *to, Words words) { *to = words; }
template <class Words> HIPLET_FN Words load_words_once(const Words *from) { return *from; }
template <class Words> HIPLET_FN void store_words_once(Words *to, Words words) { *to = words; }

template <class T> HIPLET_FN void store_once(T *to, T value) { *to = value; }
template <class T> HIPLET_FN T load_once(const T *from) { return *from; }
// Constant for as long as a kernel runs. Saying so keeps the lookup out of inner loops.
HIPLET_COLD __attribute__((const)) static void *dynamic_shared() { return block->shared; }

// What `extern __shared__ T name[]` is rewritten to start from.
struct DynamicShared {
    template <class T> operator T *() const { return static_cast<T *>(block->shared); }
};

template <class... Rest> constexpr int first_bound(int threads, Rest...) { return threads; }

template <class T> HIPLET_FN T shuffle_value(T value, int from) {
    hl_u32 words[(sizeof(T) + 3) / 4] = {};
    __builtin_memcpy(words, &value, sizeof value);
    for (hl_u32 &word : words) word = shuffle(~0ull, word, from);
    __builtin_memcpy(&value, words, sizeof value);
    return value;
}

template <class T, class Change> HIPLET_FN T update(T *at, Change change) {
#ifdef HL_SIMULATED
    static_assert(sizeof(T) >= 4 || __is_class(T), "a GPU has no atomics for so small a number");
#endif
    T seen, wanted;
    __atomic_load(at, &seen, __ATOMIC_RELAXED);
    do wanted = change(seen);
    while (
        !__atomic_compare_exchange(at, &seen, &wanted, true, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED));
    return seen;
}

// Calls itself with one more index until it has one for each parameter.
template <int... I, class... Parameters>
HIPLET_FN void unpack(void (*kernel)(Parameters...), [[maybe_unused]] void **arguments) {
    if constexpr (sizeof...(I) == sizeof...(Parameters))
        kernel(*static_cast<Parameters *>(arguments[I])...);
    else
        unpack<I..., int(sizeof...(I))>(kernel, arguments);
}

// Runs a block's threads one after another. When one has to wait, the runner enters here again
// on another fiber, which carries on with the rest.
template <auto Kernel> HIPLET_FN void run_block(hl_cpu_block *running) {
    block = running;
    if (serial)
        unpack(Kernel, running->arguments);
    else
        while (running->next_thread(running)) unpack(Kernel, running->arguments);
}

} // namespace native
} // namespace hiplet

#if HIPLET_CPU_WAVE == 1
#define threadIdx (hl_dim3{0, 0, 0})
#define blockDim (hl_dim3{1, 1, 1})
#else
#define threadIdx (hiplet::native::block->thread)
#define blockDim (hiplet::native::block->size)
#endif
#define blockIdx (hiplet::native::block->index)
#define gridDim (hiplet::native::block->grid)
constexpr int warpSize = hiplet::wave_size;

HIPLET_FN void __syncthreads() { hiplet::native::barrier(0); }
HIPLET_FN int __syncthreads_count(int vote) { return hiplet::native::barrier(vote != 0); }
HIPLET_FN int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
HIPLET_FN int __syncthreads_and(int vote) { return __syncthreads_count(!vote) == 0; }
HIPLET_FN void __threadfence() { __atomic_thread_fence(__ATOMIC_ACQ_REL); }
HIPLET_FN void __threadfence_block() { __atomic_signal_fence(__ATOMIC_ACQ_REL); }
HIPLET_FN void __threadfence_system() { __threadfence(); }

HIPLET_FN hl_u64 __ballot(int vote) { return hiplet::native::ballot(~0ull, vote); }
HIPLET_FN int __any(int vote) { return __ballot(vote) != 0; }
HIPLET_FN int __all(int vote) { return __ballot(!vote) == 0; }

template <class T> HIPLET_FN T __shfl(T value, int from, int width = warpSize) {
    return hiplet::native::shuffle_value(value,
                                         (hiplet::native::lane() & -width) + (from & (width - 1)));
}
template <class T> HIPLET_FN T __shfl_up(T value, int delta, int width = warpSize) {
    const int lane = hiplet::native::lane() & (width - 1);
    return __shfl(value, lane < delta ? lane : lane - delta, width);
}
template <class T> HIPLET_FN T __shfl_down(T value, int delta, int width = warpSize) {
    const int lane = hiplet::native::lane() & (width - 1);
    return __shfl(value, lane + delta < width ? lane + delta : lane, width);
}
template <class T> HIPLET_FN T __shfl_xor(T value, int mask, int width = warpSize) {
    const int lane = hiplet::native::lane(), other = lane ^ mask;
    return hiplet::native::shuffle_value(value, other < (lane & -width) + width ? other : lane);
}

#define HIPLET_CPU_ATOMIC(name, result) \
    template <class T, class Operand> HIPLET_FN T name(T *at, Operand operand) { \
        return hiplet::native::update( \
            at, [b = T(operand)]([[maybe_unused]] T a) { return T(result); }); \
    }
HIPLET_CPU_ATOMIC(atomicAdd, a + b)
HIPLET_CPU_ATOMIC(atomicSub, a - b)
HIPLET_CPU_ATOMIC(atomicExch, b)
HIPLET_CPU_ATOMIC(atomicMin, b < a ? b : a)
HIPLET_CPU_ATOMIC(atomicMax, a < b ? b : a)
HIPLET_CPU_ATOMIC(atomicAnd, (a & b))
HIPLET_CPU_ATOMIC(atomicOr, a | b)
HIPLET_CPU_ATOMIC(atomicXor, a ^ b)
HIPLET_CPU_ATOMIC(atomicInc, a >= b ? 0 : a + 1)
HIPLET_CPU_ATOMIC(atomicDec, a == 0 || a > b ? b : a - 1)
#undef HIPLET_CPU_ATOMIC

template <class T, class A, class B> HIPLET_FN T atomicCAS(T *at, A expected, B wanted) {
    T seen = T(expected), next = T(wanted);
    __atomic_compare_exchange(at, &seen, &next, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    return seen;
}

HIPLET_FN int __popc(hl_u32 x) { return __builtin_popcount(x); }
HIPLET_FN int __popcll(hl_u64 x) { return __builtin_popcountll(x); }
HIPLET_FN int __clz(hl_u32 x) { return x ? __builtin_clz(x) : 32; }
HIPLET_FN int __clzll(hl_u64 x) { return x ? __builtin_clzll(x) : 64; }
HIPLET_FN int __ffs(hl_u32 x) { return __builtin_ffs(int(x)); }
HIPLET_FN int __ffsll(hl_u64 x) { return __builtin_ffsll(hl_i64(x)); }
HIPLET_FN hl_u32 __umulhi(hl_u32 a, hl_u32 b) { return hl_u32(hl_u64(a) * b >> 32); }
HIPLET_FN hl_u64 __umul64hi(hl_u64 a, hl_u64 b) { return hl_u64(__uint128_t(a) * b >> 64); }
HIPLET_FN int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
HIPLET_FN hl_u32 __float_as_uint(float x) { return __builtin_bit_cast(hl_u32, x); }
HIPLET_FN float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
HIPLET_FN float __uint_as_float(hl_u32 x) { return __builtin_bit_cast(float, x); }
HIPLET_FN hl_i64 __double_as_longlong(double x) { return __builtin_bit_cast(hl_i64, x); }
HIPLET_FN double __longlong_as_double(hl_i64 x) { return __builtin_bit_cast(double, x); }
template <int = 0> HIPLET_FN float rsqrtf(float x) noexcept { return 1 / sqrtf(x); }
template <int = 0> HIPLET_FN double rsqrt(double x) noexcept { return 1 / sqrt(x); }
template <class T> HIPLET_FN T __ldg(const T *from) { return *from; }

#define HIPLET_CPU_VECTORS(T, name) \
    struct alignas(2 * sizeof(T)) name##2 { \
        T x, y; \
    }; \
    struct name##3 { \
        T x, y, z; \
    }; \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { \
        T x, y, z, w; \
    }; \
    template <int = 0> HIPLET_FN name##2 make_##name##2(T x, T y) { return {x, y}; } \
    template <int = 0> HIPLET_FN name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
    template <int = 0> HIPLET_FN name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
HIPLET_CPU_VECTORS(hl_u8, uchar)
HIPLET_CPU_VECTORS(int, int)
HIPLET_CPU_VECTORS(hl_u32, uint)
HIPLET_CPU_VECTORS(float, float)
HIPLET_CPU_VECTORS(double, double)

#endif
