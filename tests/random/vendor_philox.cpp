// For test_random_vendors.py: rocRAND's or cuRAND's own Philox, compiled for the host.
#ifdef WITH_CURAND
#define QUALIFIERS static inline
#include <cuda_runtime.h>
#include <curand_kernel.h>
using State = curandStatePhilox4_32_10_t;
#define START curand_init
#define DRAW curand
#else
#include <hip/hip_runtime.h>
#include <rocrand/rocrand_philox4x32_10.h>
using State = rocrand_state_philox4x32_10;
#define START rocrand_init
#define DRAW rocrand
#endif

using u64 = unsigned long long;

extern "C" void draw(u64 seed, u64 subsequence, u64 offset, u64 count, unsigned *words) {
    State state;
    START(seed, subsequence, offset, &state);
    for (u64 i = 0; i < count; i++) words[i] = DRAW(&state);
}
