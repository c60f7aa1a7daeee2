// cuRAND's Philox, from the host and inside kernels.
#include <cstdint>
#include <curand.h>
#include <curand_kernel.h>

static curandGenerator_t generator() {
    static curandGenerator_t made;
    if (!made) curandCreateGenerator(&made, CURAND_RNG_PSEUDO_PHILOX4_32_10);
    return made;
}

extern "C" {
void uniform_float32(float *out, size_t n) { curandGenerateUniform(generator(), out, n); }
void uniform_float64(double *out, size_t n) { curandGenerateUniformDouble(generator(), out, n); }
void normal_float32(float *out, size_t n) { curandGenerateNormal(generator(), out, n, 0, 1); }
void normal_float64(double *out, size_t n) { curandGenerateNormalDouble(generator(), out, n, 0, 1); }
void poisson(unsigned *out, size_t n, int64_t mean) { curandGeneratePoisson(generator(), out, n, mean); }
}

using State = curandStatePhilox4_32_10_t;
constexpr int block = 256;

__global__ void sum_many(float *out, uint64_t seed, int draws) {
    const unsigned i = blockIdx.x * block + threadIdx.x;
    State state;
    curand_init(seed, i, 0, &state);
    float sum = 0;
    for (int k = 0; k < draws; k += 4) {
        const float4 u = curand_uniform4(&state);
        sum += u.x, sum += u.y, sum += u.z, sum += u.w;
    }
    out[i] = sum;
}

// Philox needs no stored state: a launch's number is its offset in each thread's stream.
__global__ void sum_four(float *out, uint64_t seed, uint64_t launch) {
    const unsigned i = blockIdx.x * block + threadIdx.x;
    State state;
    curand_init(seed, i, 4 * launch, &state);
    const float4 u = curand_uniform4(&state);
    out[i] = u.x + u.y + u.z + u.w;
}

extern "C" {
void long_kernel(float *out, int64_t threads, int64_t draws) { sum_many<<<threads / block, block>>>(out, 1, draws); }
void short_kernel(float *out, int64_t threads) {
    static uint64_t launches;
    sum_four<<<threads / block, block>>>(out, 1, launches++);
}
}
