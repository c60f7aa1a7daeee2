"""Sources that must mean the same on every platform, and some that every GPU's compiler refuses.

A snippet's `checks` are statements, of which each `EXPECT` must hold in every thread of one block
of 128. The right values are worked out by hand from C++'s, CUDA's and HIP's definitions. `one` is
a 1 that no compiler can see, and `memory` is 2 KiB of zeros in global memory.
"""

from typing import NamedTuple

THREADS = 128

FRAME = """
template <class A, class B> constexpr bool same_type = false;
template <class T> constexpr bool same_type<T, T> = true;
#define EXPECT(...) ((__VA_ARGS__) ? void() : void(*failed_line = __LINE__))
#define EXPECT_TYPED(T, value, ...) { \\
    auto result = __VA_ARGS__; \\
    static_assert(same_type<decltype(result), T>, #__VA_ARGS__); \\
    EXPECT(result == (value)); }
__global__ void check(int one, void *memory, int *failed_line, int *finished) {
    const int t = threadIdx.x, lane = t %% warpSize;
    %s
    finished[t] = 1 + 0 * lane;
}
"""


class Snippet(NamedTuple):
    declarations: str
    checks: str

    @property
    def source(self):
        return self.declarations + FRAME % self.checks


ACCEPTED = {
    "min and max": Snippet(
        "enum { LIMIT = 3 };",
        """
        const int n = 100 * one, ramp[] = {0, 1, 2};
        const float nan = 0.f * one / (one - 1), zero = one - 1;
        EXPECT(ramp[min(blockIdx.x * blockDim.x + threadIdx.x + 1, 2 * one)] == (t ? 2 : 1));
        EXPECT_TYPED(unsigned, t < 99 ? t : 99, min(threadIdx.x, n - 1));
        EXPECT_TYPED(unsigned, t, min(threadIdx.x, blockDim.x));
        EXPECT_TYPED(unsigned, 5, min(5u * one, -one));
        EXPECT_TYPED(float, 0, max(-1.5f * one, 0));
        EXPECT_TYPED(float, 0.1f, min(7L, 0.1f * one));
        EXPECT_TYPED(double, 0.1, max(0.f, 0.1 * one));
        EXPECT_TYPED(long, -(1L << 60) - 1, min(-(1L << 60) - one, one));
        EXPECT_TYPED(long long, (1LL << 60) + 1, max((1LL << 60) + one, 3L));
        EXPECT_TYPED(size_t, 1, min(sizeof n, one));
        EXPECT_TYPED(int, 1, min(short(one), short(2)));
        EXPECT_TYPED(int, 200, max((unsigned char)200, (signed char)-one));
        EXPECT_TYPED(int, 3, min(n, LIMIT));
        EXPECT(min(nan, 2) == 2 && min(2.f, nan) == 2 && max(nan, 2.) == 2 && max(2, nan) == 2);
        EXPECT(signbit(min(zero, -zero)) && signbit(min(-zero, zero)));
        EXPECT(!signbit(max(zero, -zero)) && !signbit(max(-zero, zero)));
        EXPECT(umin(-one, 2) == 2 && llmax(-one, 2) == 2 && ullmax(-one, 2) == ~0ull);
        """,
    ),
    "no __device__": Snippet(
        """
        float twice(float x) { return 2 * x; }
        template <class T> T thrice(T x) { return twice(x) + x; }
        struct Point { int x; Point(int x) : x(x) {} int next() const { return x + threadIdx.x; } };
        __host__ int for_the_host() { return 1; }
        __host__ __device__ __noinline__ int for_both() { return 2; }
        int offset = 5;
        const int squares[] = {0, 1, 4};
        int shared_five() { __shared__ int five; five = 5; __syncthreads(); return five; }
        """,
        """
        EXPECT(thrice(1.f * one) == 3 && Point(one).next() == t + 1 && for_both() == 2);
        EXPECT(offset + squares[2 * one] == 9);
        EXPECT(shared_five() == 5);
        """,
    ),
    "C's names": Snippet(
        """
        #include <hip/hip_runtime.h>
        #include <cuda_runtime.h>
        #include <float.h>
        #include <limits.h>
        #include <stddef.h>
        #include <stdlib.h>
        #include <string.h>
        #include <cmath>
        #include <cstdint>
        struct Record { char tag; double value; };
        int which(long) { return 1; }
        int which(long long) { return 2; }
        """,
        """
        const int *nothing = NULL;
        EXPECT(!nothing && memory != NULL && offsetof(Record, value) == 8);
        EXPECT(which(int64_t(one)) == 1 && which(std::int64_t(one)) == 1);
        EXPECT(uintptr_t(memory) % 16 == 0 && ptrdiff_t(-one) < 0 && intptr_t(-one) < 0);
        EXPECT(uchar(-one) == 255 && ushort(-one) == 65535 && uint(-one) == UINT_MAX);
        EXPECT(ulong(-one) == SIZE_MAX && char(-one) < 0 && INT_MIN == ~INT_MAX);
        EXPECT(INT64_MAX == (UINT64_C(1) << 63) - 1 && LLONG_MIN == ~LLONG_MAX);
        EXPECT(__float_as_uint(FLT_MAX) == 0x7f7fffff && __float_as_uint(FLT_MIN) == 0x00800000);
        EXPECT(nextafter(1. * one, 2.) == 1 + DBL_EPSILON && DBL_MAX * 2 * one == HUGE_VAL);
        EXPECT(fabs(log(M_E * one) - 1) < 1e-15 && M_PI_2 * 2 == M_PI && M_SQRT2 == 2 * M_SQRT1_2);
        EXPECT_TYPED(float, 1.5f, std::abs(-1.5f * one));
        EXPECT_TYPED(float, 1.5f, abs(-1.5f * one));
        EXPECT_TYPED(long, 1L << 40, abs(-(1L << 40) * one));
        EXPECT_TYPED(float, 2, std::floor(2.5f * one));
        EXPECT_TYPED(double, 3, sqrt(9 * one));
        EXPECT_TYPED(double, 0.1, fmax(0.f, 0.1 * one));
        EXPECT_TYPED(double, 2, fmin(3.f, 2 * one));
        static_assert(same_type<decltype(pow(1.f, 2)), float>, "");
        static_assert(same_type<decltype(pow(1.f, 2.)), double>, "");
        static_assert(same_type<decltype(rsqrt(1.f)), float>, "");
        static_assert(same_type<decltype(pow(2, 2)), double>, "");
        EXPECT_TYPED(float, 0, sinpi(1.f * one));
        EXPECT_TYPED(unsigned, t, threadIdx.x);
        EXPECT_TYPED(std::size_t, 1, std::move(one) * sizeof(char));
        EXPECT(hipThreadIdx_x == t && hipBlockDim_x == 128 && hipGridDim_y == 1);
        int copy;
        memcpy(&copy, &one, sizeof copy);
        EXPECT(copy == 1);
        """,
    ),
    "its own integers": Snippet(
        """
        typedef long int64_t;
        typedef unsigned long long uint64_t;
        typedef unsigned int uint32_t, uint;
        using uint8_t = unsigned char;
        #if 0
        typedef float int16_t;
        #endif
        """,
        """
        EXPECT_TYPED(long, 1, int64_t(one));
        EXPECT_TYPED(unsigned long long, 1, uint64_t(one));
        EXPECT_TYPED(short, 1, int16_t(one));
        EXPECT(uint8_t(257 * one) == uint(1) && __LINE__ == 23);
        """,
    ),
    "its own types": Snippet(
        """
        struct half { int numerator; };
        typedef struct { int width; } dim3;
        struct __align__(8) short4 { int sum; };
        short4 make_short4(short a, short b, short c, short d) { return {a + b + c + d}; }
        __constant__ float norm = 2, y1 = 3;
        void assert(bool holds, int *count) { *count += holds; }
        const int INT_MAX = 7;
        #define FLT_MAX 8
        #define NULL 0
        """,
        """
        int count = 0;
        assert(one, &count);
        const float M_E = 9;
        EXPECT(count == 1 && half{one}.numerator == 1 && dim3{one}.width == 1);
        EXPECT(make_short4(1, 2, 3, one).sum == 7 && norm * y1 == 6);
        EXPECT(INT_MAX + FLT_MAX + M_E == 24);
        """,
    ),
    "its own functions": Snippet(
        """
        template <class T> __device__ T min(T a, T b) { return a + b; }
        __device__ float3 max(float3 a, float3) { return a; }
        __device__ float2 operator*(float2 a, float) { return a; }
        __device__ float atomicMax(float *, float) { return 42; }
        #define assert(condition) 6
        #ifndef __CUDACC__
        inline float fminf(float a, float b) { return a < b ? a : b; }
        inline float rsqrtf(float x) { return 1 / sqrtf(x); }
        #endif
        #ifndef __CUDACC_RTC__
        template <class T> __device__ T __shfl_sync(unsigned, T x, int from) {
            return __shfl(x, from);
        }
        #endif
        """,
        """
        const int half = 64 * one;
        EXPECT(min(short(2), short(one)) == 3 && max(one, half) == 64 && assert(false) == 6);
        EXPECT(max(make_float3(1, 2, 3), make_float3(4, 5, 6)).z == 3);
        EXPECT((make_float2(1, 2) * 3.f).y == 2 && atomicMax((float *)memory, 1.f) == 42);
        EXPECT(__shfl_sync(~0u, lane, 3) == 3 && fminf(one, 2) == 1 && rsqrtf(one) > 0.99f);
        """,
    ),
    "atomics": Snippet(
        """
        #define NUMBER(T, slot) { \\
            T *x = (T *)((long *)memory + 10 * slot); \\
            atomicAdd(x, 2), atomicSub(x + 1, 1), atomicMax(x + 2, t), atomicMin(x + 3, T(-t)); \\
            atomicExch(x + 4, 7), atomicCAS(x + 5, 0, 9); \\
            __syncthreads(); \\
            EXPECT(x[0] == 256 && x[1] == T(-128) && x[2] == 127 && x[4] == 7 && x[5] == 9); \\
            EXPECT(x[3] == (T(-one) < T(1) ? T(-127) : 0)); \\
            __syncthreads(); \\
            if (t == 0) EXPECT_TYPED(T, 256, atomicAdd(x, 1)); }
        #define INTEGER(T, slot) NUMBER(T, slot) { \\
            T *x = (T *)((long *)memory + 10 * slot) + 6; \\
            const T top = T(1) << (8 * sizeof(T) - 2); \\
            atomicOr(x, top | t % 4), atomicXor(x + 1, t ? 0 : top); \\
            __syncthreads(); \\
            atomicAnd(x, ~T(1)); \\
            __syncthreads(); \\
            EXPECT(x[0] == (top | 2) && x[1] == top); }
        """,
        """
        INTEGER(int, 0)
        INTEGER(unsigned, 1)
        INTEGER(int64_t, 2)
        INTEGER(uint64_t, 3)
        INTEGER(hiplet::i64, 4)
        INTEGER(hiplet::u64, 5)
        NUMBER(float, 6)
        NUMBER(double, 7)
        int *count = (int *)memory + 200;
        atomicAdd_block(count, 1), atomicAdd_system(count, 1);
        unsafeAtomicAdd((float *)count + 1, 1.f);
        __syncthreads();
        EXPECT(*count == 256 && ((float *)count)[1] == 128);
        """,
    ),
    "waves": Snippet(
        "#include <hiplet/device/wave.h>",
        """
        const unsigned long long whole = ~0ull >> (64 - warpSize), odd = 0xaaaaaaaaaaaaaaaa & whole;
        EXPECT(__ballot(1) == whole);
        EXPECT(hiplet::Lanes::active().mask == whole);
        EXPECT(__activemask() == whole);
        EXPECT(__lane_id() == lane);
        EXPECT(__ballot_sync(0xffffffff, t % 2) == odd);
        EXPECT(__any_sync(0xffffffff, lane == warpSize - 1));
        EXPECT(!__all_sync(~0ull, lane));
        EXPECT_TYPED(unsigned, t - lane + 3, __shfl_sync(0xffffffff, threadIdx.x, 3));
        EXPECT_TYPED(int, t / 8 * 8 + 1, __shfl_sync(~0u, short(t), 9, 8));
        EXPECT_TYPED(double, .1 * (t % 16 < 2 ? t : t - 2), __shfl_up_sync(~0u, .1 * t, 2, 16));
        EXPECT_TYPED(float, lane + 5 < warpSize ? t + 5 : t, __shfl_down_sync(~0u, 1.f * t, 5));
        EXPECT_TYPED(long, long(t ^ 6) << 40, __shfl_xor_sync(~0u, long(t) << 40, 6));
        EXPECT(__shfl_xor_sync(~0u, t, 4, 4) == (t & ~4));
        EXPECT(__shfl_xor(t, 4, 4) == (t & ~4));
        EXPECT(__match_any_sync(~0u, t % 2) == (t % 2 ? odd : odd >> 1));
        int same;
        EXPECT(!__match_all_sync(~0u, t, &same) && !same);
        EXPECT(__match_all_sync(~0u, one, &same) == whole && same);
        EXPECT(__reduce_add_sync(~0u, lane) == warpSize * (warpSize - 1) / 2);
        EXPECT(__reduce_min_sync(~0u, -lane) == 1 - warpSize);
        EXPECT(__reduce_or_sync(~0u, 1u << t % 3) == 7);
        __shared__ int slots[128];
        slots[t] = t;
        __syncwarp();
        EXPECT(slots[t ^ 1] == (t ^ 1));
        if (t % 2) {
            EXPECT(__shfl_sync(odd, lane, 5) == 5);
            EXPECT(__ballot_sync(0xaaaaaaaa, lane < 4) == 10);
            EXPECT(__reduce_max_sync(odd, -lane) == -1);
            __syncwarp(odd);
        }
        """,
    ),
    "integer intrinsics": Snippet(
        "",
        """
        const unsigned most = -one;
        const int largest = most >> 1;
        EXPECT_TYPED(int, 32, __popc(most));
        EXPECT_TYPED(int, 64, __popcll(-1LL * one));
        EXPECT(__clz(one - 1) == 32 && __clzll(one) == 63 && __ffs(8 * one) == 4);
        EXPECT(__brev(6 * one) == 0x60000000 && __brevll(one) == 1ull << 63);
        EXPECT(__byte_perm(0x33221100 * one, 0x77665544, 0x5702) == 0x55770022);
        EXPECT(__funnelshift_l(0xf0000000, one, 36) == 0x1f && __funnelshift_lc(5, one, 36) == 5);
        EXPECT(__funnelshift_r(16, one, 36) == 0x10000001 && __funnelshift_rc(5, one, 36) == 1);
        EXPECT_TYPED(int, largest - 1, __hadd(largest, largest - 1));
        EXPECT(__rhadd(-3 * one, 0) == -1 && __uhadd(most, most) == most);
        EXPECT(__urhadd(most, 0) == 1u << 31);
        EXPECT(__mul24(0x1ffffff * one, 3) == -3 && __mulhi(-one, 5) == -1);
        EXPECT_TYPED(unsigned, 0xffffff00, __umul24(most, 256));
        EXPECT(__mul64hi(-(1LL << 62) * one, 8) == -2 && __umul64hi(1ull << 63, 6 * one) == 3);
        EXPECT(__sad(-2 * one, 3, 1) == 6 && __usad(256 * one, 255, 1) == 2);
        EXPECT(__bitextract_u32(0xabcd * one, 4, 8) == 0xbc && __ldcs((int *)memory) == 0);
        """,
    ),
    "floating intrinsics": Snippet(
        "#define NEAR(a, b) (fabsf((a) - (b)) < 1e-5f)",
        """
        const float x = 0.5f * one, above_one = 1 + 0x1p-12f * one;
        EXPECT(NEAR(__expf(x), 1.6487213f) && NEAR(__exp10f(x), 3.1622777f));
        EXPECT(NEAR(__logf(x), -0.6931472f) && NEAR(__log2f(x), -1));
        EXPECT(NEAR(__log10f(x), -0.30103f));
        EXPECT(NEAR(__sinf(x), 0.4794255f) && NEAR(__cosf(x), 0.8775826f));
        EXPECT(NEAR(__tanf(x), 0.5463025f));
        EXPECT(NEAR(__powf(x, 3), 0.125f) && NEAR(__fdividef(1, x), 2));
        EXPECT(NEAR(fdividef(x, 4), 0.125f));
        float sine, cosine;
        __sincosf(x, &sine, &cosine);
        EXPECT(NEAR(sine, 0.4794255f) && NEAR(cosine, 0.8775826f));
        EXPECT(__saturatef(x) == x && __saturatef(-x) == 0 && __saturatef(3 * x) == 1);
        EXPECT(__fadd_rn(__fmul_rn(above_one, above_one), -1) == 0x1p-11f);
        EXPECT(__fmaf_rn(above_one, above_one, -1) == 0x1.0008p-11f && __fsub_rn(x, 2) == -1.5f);
        EXPECT(__fdiv_rn(x, 1.5f) == 0x1.555556p-2f && __frcp_rn(6 * x) == 0x1.555556p-2f);
        EXPECT(__fsqrt_rn(4 * x) == 0x1.6a09e6p0f && __frsqrt_rn(x) == 0x1.6a09e6p0f);
        EXPECT(__dadd_rn(x, 1) == 1.5 && __dmul_rn(x, 3) == 1.5 && __ddiv_rn(1, x) == 2);
        EXPECT(__dsqrt_rn(8 * x) == 2 && __drcp_rn(x) == 2 && __fma_rn(x, 2, 3) == 4);
        EXPECT(__float2int_rn(5 * x) == 2 && __float2int_rz(-5 * x) == -2);
        EXPECT(__float2int_rd(-x) == -1 && __float2int_ru(x) == 1 && __float2uint_rn(7 * x) == 4);
        EXPECT(__float2int_rn(1e20f * x) == 0x7fffffff && __float2uint_rz(-8 * x) == 0);
        EXPECT(__double2ll_rd(-0x1p40 - x) == -(1LL << 40) - 1);
        EXPECT(__float2ull_rz(0x1p64f * x) == 1ull << 63);
        EXPECT(__int2float_rn((1 << 24) + one) == 0x1p24f && __double2float_rn(0.2 * x) == 0.1f);
        EXPECT(__double2hiint(x) == 0x3fe00000 && __double2loint(__hiloint2double(one, -7)) == -7);
        """,
    ),
    "vectors": Snippet(
        "",
        """
        const dim3 size = blockDim, flat(5 * one);
        const uint3 index = threadIdx;
        EXPECT(size.x == 128 && size.z == 1 && flat.x == 5 && flat.y == 1 && index.x == t);
        static_assert(sizeof(char3) == 3 && alignof(short4) == 8 && alignof(longlong2) == 16, "");
        static_assert(sizeof(float3) == 12 && sizeof(ulong4) == 32 && sizeof(double1) == 8, "");
        EXPECT(make_char2(-one, 2).x == -1 && make_ulonglong4(1, 2, 3, -one).w == ~0ull);
        float3 v = make_float3(1, 2, 3 * one) * 2 + make_float3(1, 1, 1);
        v /= 2.f;
        EXPECT(v == make_float3(1.5f, 2.5f, 3.5f) && v != -v && (10 - v).z == 6.5f);
        int2 w = make_int2(5, 6 * one) % 4 << 1;
        w ^= make_int2(1, 1);
        EXPECT(w.x == 3 && w.y == 5 && (~w).x == -4);
        """,
    ),
    "dynamic shared memory": Snippet(
        """
        extern __shared__ int outside[];
        #define BOUNDS(blocks) __launch_bounds__(256, blocks)
        __global__ void BOUNDS(1) __attribute__((unused)) other(int *) {}
        __global__ void __launch_bounds__(32) smaller(int *x) {
            __shared__ int big[12000]; *x = big[*x];
        }
        """,
        """
        extern __shared__ int rows[][16];
        __shared__ extern __align__(16) unsigned char bytes[];
        extern volatile __shared__ int words[];
        HIP_DYNAMIC_SHARED(unsigned, by_macro)
        rows[t / 16][t % 16] = t;
        __syncthreads();
        EXPECT(outside[127 - t] == 127 - t && bytes[4 * t] == t && words[5] == 5);
        EXPECT(by_macro[6] == 6);
        """,
    ),
    "half precision": Snippet(
        "#include <hip/hip_fp16.h>\n#include <cuda_fp16.h>",
        """
        const half third = __float2half(one / 3.f), big = 2048 * one, unit = 1.f * one;
        EXPECT(__half_as_ushort(third) == 0x3555);
        EXPECT(__half2float(__ushort_as_half(one)) == 0x1p-24f);
        EXPECT(__half_as_ushort(__double2half(0.1 * one)) == 0x2e66 && __hisinf(-big * big) == -1);
        EXPECT_TYPED(half, big, big + unit);
        EXPECT(float(__hadd(big, half(3))) == 2052 && float(__hsub(unit, big)) == -2047);
        EXPECT(__hmul(third, half(3)) == unit && __hdiv(unit, half(3)) == third && third < unit);
        EXPECT(float(__hfma(third, half(3), -unit)) == -0x1p-12f && __hadd(6 * one, 2) == 4);
        EXPECT(__hlt(third, unit) && __hge(unit, unit) && !__hisnan(big));
        EXPECT(__hmax(third, big) == big);
        EXPECT(__half2int_rn(half(1.75f * one)) == 2 && __half2int_rz(half(1.75f * one)) == 1);
        EXPECT(float(hsqrt(half(9 * one))) == 3 && float(hfloor(-third)) == -1);
        EXPECT(__habs(-unit) == unit);
        half2 pair = __floats2half2_rn(one, 2);
        pair = __hfma2(pair, pair, __float2half2_rn(1)) * __halves2half2(unit, big);
        pair += __lowhigh2highlow(__half2half2(unit));
        EXPECT(__low2float(pair) == 3 && __half22float2(pair).y == 10240);
        EXPECT(float(__shfl_xor_sync(~0u, half(t), 1)) == (t ^ 1));
        EXPECT(float(__shfl_down(half(lane), 1, 2)) == (lane | 1));
        half *sums = (half *)memory;
        atomicAdd(sums + t % 2, half(1 + t % 2));
        atomicAdd((half2 *)sums + 1, __floats2half2_rn(3, 4));
        __syncthreads();
        EXPECT(float(sums[0]) == 64 && float(sums[1]) == 128 && float(sums[3]) == 512);
        """,
    ),
    "cooperative groups": Snippet(
        """
        #include <hip/hip_cooperative_groups.h>
        #include <cooperative_groups.h>
        #include <cooperative_groups/reduce.h>
        namespace cg = cooperative_groups;
        __device__ int mirrored(cg::thread_group group, int *slots, int value) {
            slots[group.thread_rank()] = value;
            group.sync();
            value = slots[group.size() - 1 - group.thread_rank()];
            cg::sync(group);
            return value;
        }
        """,
        """
        __shared__ int slots[128];
        const cg::thread_block block = cg::this_thread_block();
        EXPECT(block.thread_rank() == t && block.size() == 128 && block.group_index().x == 0);
        EXPECT(block.thread_index().x == t && cg::this_grid().thread_rank() == t);
        EXPECT(mirrored(block, slots, t) == 127 - t);
        const cg::thread_block_tile<32> tile = cg::tiled_partition<32>(block);
        const auto small = cg::tiled_partition<4>(tile);
        EXPECT(tile.meta_group_rank() == t / 32 && tile.meta_group_size() == 4);
        EXPECT(small.meta_group_rank() == t % 32 / 4 && small.thread_rank() == t % 4);
        EXPECT(mirrored(small, slots + t / 4 * 4, t) == (t ^ 3));
        block.sync();
        EXPECT(mirrored(cg::tiled_partition(block, 16), slots + t / 16 * 16, t) == (t ^ 15));
        EXPECT(tile.shfl(t, 2) == t / 32 * 32 + 2);
        EXPECT(small.shfl_down(t, 3) == (t % 4 ? t : t + 3));
        EXPECT(small.shfl_up(t, 1) == (t % 4 ? t - 1 : t));
        EXPECT(tile.shfl_xor(0.5 * t, 17) == 0.5 * (t ^ 17));
        EXPECT(small.ballot(t % 2) == 10);
        EXPECT(small.any(t == 5) == (t / 4 == 1));
        EXPECT(small.all(t != 5) == (t / 4 != 1));
        EXPECT(cg::reduce(tile, t % 32, cg::plus<int>()) == 496);
        EXPECT(cg::reduce(small, t, cg::less<int>()) == t / 4 * 4);
        EXPECT(cg::exclusive_scan(tile, 2) == t % 32 * 2);
        const cg::coalesced_group thirds = cg::labeled_partition(tile, t % 32 % 3);
        EXPECT(thirds.thread_rank() == t % 32 / 3 && thirds.size() == (t % 32 % 3 < 2 ? 11 : 10));
        EXPECT(thirds.shfl(t % 32, 2) == 6 + t % 32 % 3);
        EXPECT(thirds.ballot(t % 32 < 6) == 3);
        EXPECT(cg::binary_partition(small, t % 4 > 0).size() == (t % 4 ? 3 : 1));
        if (t / 4 % 2) EXPECT(cg::inclusive_scan(small, one) == t % 4 + 1);
        if (t % 3 == 0) {
            const cg::coalesced_group here = cg::coalesced_threads();
            int *next = (int *)memory, first = 0;
            if (here.thread_rank() == 0) first = atomicAdd(next, here.size());
            atomicAdd(next + 1, here.shfl(first, 0) + here.thread_rank());
        }
        block.sync();
        EXPECT(((int *)memory)[0] == 43 && ((int *)memory)[1] == 43 * 42 / 2);
        """,
    ),
    "a vendor's own code": Snippet(
        """
        int copy_of(int x) {
            int y;
        #if defined(__HIP_PLATFORM_AMD__)
            asm("v_mov_b32 %0, %1" : "=v"(y) : "v"(x));
        #elif defined(__HIP_PLATFORM_NVIDIA__)
            asm("mov.b32 %0, %1;" : "=r"(y) : "r"(x));
        #elif defined(HIPLET_CPU_WAVE)
            y = x;
        #else
        #error "this GPU has no platform's macro"
        #endif
            return y;
        }
        """,
        "EXPECT(copy_of(t + one) == t + 1);",
    ),
    "assertions that hold": Snippet(
        "#include <assert.h>\n#include <cassert>",
        """
        int evaluated = 0;
        assert(++evaluated && same_type<int, int> && "a note");
        #define NDEBUG
        assert(++evaluated == not_declared);
        EXPECT(evaluated == 1);
        """,
    ),
}

# The simulators refuse these too. `cpu` has the host's library, and takes those that use only that.
REFUSED = {
    "std::max": Snippet("", "EXPECT(std::max(one, 2) == 2);"),
    "<vector>": Snippet("#include <vector>", ""),
    "rand": Snippet("", "EXPECT(rand() >= 0);"),
    "an atomic byte": Snippet("", "atomicAdd((char *)memory, 1);"),
    "a tile of 128": Snippet(
        "using namespace cooperative_groups;", "tiled_partition<128>(this_thread_block());"
    ),
    "a barrier for the grid": Snippet("", "cooperative_groups::this_grid().sync();"),
}
