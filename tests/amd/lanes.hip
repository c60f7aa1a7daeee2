// The kernels of test_lanes.py. Each is one block.
#define KERNEL extern "C" __global__ void

// A third of the lanes sit out.
KERNEL exchange(const unsigned *x, unsigned *out) {
    const int lane = threadIdx.x;
    const unsigned own = x[lane];
    const auto put = [&](int row, unsigned value) { out[row * warpSize + lane] = value; };
    if (lane % 3 == 1) return;
    put(0, __builtin_amdgcn_ds_bpermute(own * 4, own));
    put(1, __builtin_amdgcn_ds_permute((lane + 3) * 4, own));
    put(2, __builtin_amdgcn_readlane(own, 5));
    put(3, __popcll(__builtin_amdgcn_uicmp(own & 1, 0, 33) & ((1ull << __lane_id()) - 1)));
    put(4, __builtin_amdgcn_update_dpp(7u, own, 0x111, 15, 15, false)); // row_shr:1
    put(5, __builtin_amdgcn_update_dpp(7u, own, 0x102, 15, 15, true));  // row_shl:2, else zero
    put(6, __builtin_amdgcn_update_dpp(7u, own, 0x1b, 1, 5, true));     // quads reversed, in part
    if (lane) put(7, __builtin_amdgcn_readfirstlane(own));
}

// At one address, compilers combine a wave's updates with a scan across its lanes.
template <class T> __device__ void update(T *at, T x) {
    const auto relaxed = __ATOMIC_RELAXED, scope = __HIP_MEMORY_SCOPE_AGENT;
    __hip_atomic_fetch_add(at + 0, x, relaxed, scope);
    __hip_atomic_fetch_min(at + 1, x, relaxed, scope);
    __hip_atomic_fetch_max(at + 2, x, relaxed, scope);
    for (T old = at[3];
         !__hip_atomic_compare_exchange_strong(at + 3, &old, old + x, relaxed, relaxed, scope);) {}
    __hip_atomic_fetch_add(at + 4, __hip_atomic_exchange(at + 5, x, relaxed, scope), relaxed,
                           scope);
}

// The rows of `out` are updated in global memory, in LDS, and in LDS through a flat address.
template <class T> __device__ void update_everywhere(const T *x, T *out, int in_lds) {
    __shared__ T tile[12];
    if (threadIdx.x < 12) tile[threadIdx.x] = 0;
    __syncthreads();
    update(out, x[threadIdx.x]);
    update(tile, x[threadIdx.x]);
    update(in_lds ? tile + 6 : out, x[threadIdx.x]);
    __syncthreads();
    if (threadIdx.x < 12) out[6 + threadIdx.x] = tile[threadIdx.x];
}

#define ATOMICS(dtype, T) \
    KERNEL atomics_##dtype(const T *x, T *out, int in_lds) { update_everywhere(x, out, in_lds); }
ATOMICS(int32, int)
ATOMICS(uint32, unsigned)
ATOMICS(int64, long)
ATOMICS(uint64, unsigned long)
ATOMICS(float32, float)
ATOMICS(float64, double)

__device__ __attribute__((noinline)) int fibonacci(const int *n) {
    const int less[] = {*n - 1, *n - 2};
    return *n < 2 ? *n : fibonacci(less) + fibonacci(less + 1);
}

KERNEL recurse(int *n) { n[threadIdx.x] = fibonacci(n + threadIdx.x); }
