// Uniform random walks on CSR rows: a thread for each walker, with cuRAND's Philox in registers.
#include <cstdint>
#include <curand_kernel.h>

__global__ void walk_kernel(const int64_t *__restrict__ offsets, const int *__restrict__ ends,
                            const int64_t *__restrict__ starts, int64_t walkers, int steps,
                            int64_t *__restrict__ walks) {
    const int64_t i = blockIdx.x * int64_t(blockDim.x) + threadIdx.x;
    if (i >= walkers) return;
    curandStatePhilox4_32_10_t state;
    curand_init(1, i, 0, &state);
    int64_t *const row = walks + i * (steps + 1);
    int64_t at = row[0] = starts[i];
    for (int step = 1; step <= steps; step++) {
        if (at >= 0) {
            const int64_t first = offsets[at];
            const unsigned degree = unsigned(offsets[at + 1] - first);
            at = degree ? ends[first + __umulhi(curand(&state), degree)] : -1;
        }
        row[step] = at;
    }
}

extern "C" int64_t walk(const int64_t *offsets, const int *ends, const int64_t *starts,
                        int64_t walkers, int64_t steps, int64_t *walks) {
    walk_kernel<<<(walkers + 255) / 256, 256>>>(offsets, ends, starts, walkers, int(steps), walks);
    return cudaGetLastError();
}
