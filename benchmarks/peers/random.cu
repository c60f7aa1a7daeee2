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

__global__ void seed_states(State *states) {
    const unsigned i = blockIdx.x * block + threadIdx.x;
    curand_init(0, i, 0, &states[i]);
}

__global__ void sum_four(float *out, State *states) {
    const unsigned i = blockIdx.x * block + threadIdx.x;
    State state = states[i];
    const float4 u = curand_uniform4(&state);
    out[i] = u.x + u.y + u.z + u.w;
    states[i] = state;
}

extern "C" {
int64_t state_bytes() { return sizeof(State); }
void long_kernel(float *out, int64_t threads, int64_t draws) { sum_many<<<threads / block, block>>>(out, 1, draws); }
void set_up(State *states, int64_t threads) { seed_states<<<threads / block, block>>>(states); }
void short_kernel(float *out, int64_t threads, State *states) { sum_four<<<threads / block, block>>>(out, states); }
}
