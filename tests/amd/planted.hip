// Kernels with a mistake planted in them, which an argument or a twin without it turns off.
#define KERNEL extern "C" __global__ void

KERNEL write_global(int *words, int shift) { words[int(threadIdx.x) + shift] = 1; }
KERNEL read_global(int *words, int shift) { words[threadIdx.x] = words[int(threadIdx.x) + shift]; }

KERNEL write_lds(int *words, int shift) {
    __shared__ int tile[64];
    tile[int(threadIdx.x) + shift] = 1;
    __syncthreads();
    words[threadIdx.x] = tile[63 - threadIdx.x];
}

KERNEL write_scratch(int *words, int shift) {
    int own[256] = {};
    own[int(threadIdx.x) * 4 + 64 * shift] = 1;
    words[threadIdx.x] = own[words[threadIdx.x]];
}

KERNEL reverse(int *words, int with_barrier) {
    __shared__ int tile[256];
    words += 256 * blockIdx.x;
    tile[threadIdx.x] = words[threadIdx.x];
    if (with_barrier) __syncthreads();
    words[threadIdx.x] = tile[255 - threadIdx.x];
}

// The lane that wins waits after the loop for the rest of its wave, who wait for its lock.
KERNEL lock_in_lockstep(int *lock, int *count, int stride) {
    if (threadIdx.x % stride) return;
    while (atomicCAS(lock, 0, 1)) {}
    __threadfence();
    *count += 1;
    __threadfence();
    atomicExch(lock, 0);
}

// A barrier for the whole grid, which needs every block to be resident.
KERNEL wait_for_all_blocks(unsigned *arrived) {
    atomicAdd(arrived, 1u);
    while (atomicAdd(arrived, 0u) < gridDim.x) __builtin_amdgcn_s_sleep(1);
}

KERNEL note_order(int *next, int *order) {
    if (threadIdx.x % warpSize == 0)
        order[atomicAdd(next, 1)] = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize;
}

KERNEL read_undefined(unsigned *words) {
    __shared__ volatile unsigned never_written;
    words[0] = never_written;
    asm volatile("v_mov_b32 %0, v40" : "=v"(words[1])::"v40");
    asm volatile("v_mov_b32 %0, s40" : "=v"(words[2])::"s40");
    asm volatile("v_mov_b32 %0, exec_hi" : "=v"(words[3]));
}

KERNEL bare_root(float *x) { x[threadIdx.x] = __builtin_amdgcn_sqrtf(x[threadIdx.x]); }

KERNEL unknown_opcode(int *words) { asm volatile("v_cubeid_f32 %0, 1, 2, 3" : "=v"(words[0])); }
KERNEL unknown_encoding(int *) { asm volatile(".long 0xffffffff, 0xffffffff"); }

KERNEL check_positive(int *words) {
    if (words[threadIdx.x] <= 0)
        __assert_fail("words[threadIdx.x] > 0", __FILE__, __LINE__, __func__);
}

KERNEL print(int *words) {
    if (words[threadIdx.x])
        printf("%s %03d: %.2f%%\n", "a lane with a long name", threadIdx.x, 0.5);
}
