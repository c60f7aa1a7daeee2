// The kernels of test_runtime.py.
#define KERNEL extern "C" __global__ void

__constant__ unsigned weights[4] = {1, 2, 3, 4};
__device__ unsigned total;
__device__ unsigned *where = &total;

KERNEL add_weights() { atomicAdd(where, weights[threadIdx.x]); }

// Leaves the order of the launches in the decimal digits of a word.
KERNEL append(unsigned *word, int digit) { *word = *word * 10 + digit; }

KERNEL wait_for_host(volatile unsigned *flags) {
    while (!flags[0]) __builtin_amdgcn_s_sleep(1);
    flags[1] = 1;
}

KERNEL __launch_bounds__(128) large_tile(float *x) {
    __shared__ float tile[10000];
    tile[threadIdx.x] = x[0];
    __syncthreads();
    x[threadIdx.x] = tile[int(x[1])];
}
