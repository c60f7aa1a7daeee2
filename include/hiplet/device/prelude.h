// What every kernel starts from: HIP's spelling on each platform, and hiplet's basic types.
// Kernels that hiplet compiles get it without asking.
#ifndef HIPLET_DEVICE_PRELUDE_H
#define HIPLET_DEVICE_PRELUDE_H

#include <hiplet/device/on_amd.h>
#include <hiplet/device/on_cpu.h>
#include <hiplet/device/on_nvidia.h>

namespace hiplet {

using u8 = hl_u8;
using u16 = hl_u16;
using u32 = hl_u32;
using u64 = hl_u64;
using i32 = hl_i32;
using i64 = hl_i64;

template <bool Condition, class Then, class Else> struct Choice { using Type = Then; };
template <class Then, class Else> struct Choice<false, Then, Else> { using Type = Else; };
template <bool Condition, class Then, class Else>
using Choose = typename Choice<Condition, Then, Else>::Type;

// T, in a parameter that takes no part in deducing it.
template <class T> using Same = Choose<true, T, T>;

template <class T> HIPLET_FN constexpr T lesser(T a, Same<T> b) { return b < a ? b : a; }
template <class T> HIPLET_FN constexpr T greater(T a, Same<T> b) { return a < b ? b : a; }
template <class T> HIPLET_FN constexpr T divide_up(T a, Same<T> b) { return (a + b - 1) / b; }

template <class To, class From> HIPLET_FN To bit_cast(const From &from) {
    static_assert(sizeof(To) == sizeof(From), "bit_cast needs types of one size");
    To to;
    HIPLET_MEMCPY(&to, &from, sizeof to);
    return to;
}

// N elements that move in one aligned access.
template <class T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack { T at[N]; };

// first, first + step, ... below last, for range-based loops.
template <class Index> struct Range {
    Index first, last, step;

    HIPLET_FN Range begin() const { return *this; }
    HIPLET_FN Index end() const { return last; }
    HIPLET_FN Index operator*() const { return first; }
    HIPLET_FN void operator++() { first += step; }
    HIPLET_FN bool operator!=(Index limit) const { return first < limit; }
};

// This thread's share of 0 .. n - 1, dealt out over a one-dimensional block.
template <class Index> HIPLET_FN Range<Index> block_range(Index n) {
    return {Index(threadIdx.x), n, Index(blockDim.x)};
}

// This block's share of 0 .. n - 1.
HIPLET_FN Range<i64> each_block(i64 n) { return {i64(blockIdx.x), n, i64(gridDim.x)}; }

// This thread's share of 0 .. n - 1, dealt out over a one-dimensional grid: interleaved for a
// GPU's coalescing, and in one run for a CPU's vectors.
HIPLET_FN Range<i64> grid_range(i64 n) {
    if (serial) {
        const i64 share = divide_up(n, gridDim.x);
        return {blockIdx.x * share, lesser((blockIdx.x + 1) * share, n), 1};
    }
    return {i64(blockIdx.x) * blockDim.x + threadIdx.x, n, i64(gridDim.x) * blockDim.x};
}

// This thread's number in its block, and the block's size, in any number of dimensions.
HIPLET_FN u32 thread_in_block() {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}
HIPLET_FN u32 block_size() { return blockDim.x * blockDim.y * blockDim.z; }

HIPLET_FN u64 block_in_grid() {
    return blockIdx.x + gridDim.x * (blockIdx.y + u64(gridDim.y) * blockIdx.z);
}
HIPLET_FN u64 thread_in_grid() { return block_in_grid() * block_size() + thread_in_block(); }

} // namespace hiplet

#endif
