// Hands a hiplet stream to rocRAND's own distributions. Built with hipcc.
#include <hiplet/device/random.h>
#include <hiplet/random.h>
#include <rocrand/rocrand_kernel.h>

#include <cmath>
#include <numeric>
#include <vector>

#include "check.h"

constexpr int blocks = 1024, block = 256, threads = blocks * block;

// A Poisson count whose mean is itself drawn from a gamma, which rocRAND doesn't have.
__global__ void negative_binomial(hiplet::Generator rng, unsigned *counts) {
    const auto i = hiplet::thread_in_grid();
    hiplet::Stream stream = rng.stream(i);
    const double mean = stream.gamma(5, 2);

    // rocRAND carries on where the stream stopped, so the stream must not be drawn from again.
    rocrand_state_philox4x32_10 state;
    rocrand_init(stream.seed(), stream.subsequence(), stream.offset(), &state);
    counts[i] = rocrand_poisson(&state, mean);
}

int main() {
    std::vector<unsigned> counts(threads);
    const hiplet_view on_host = hiplet_view_of(counts.data(), HIPLET_UINT, 32, threads);
    hiplet_context *context;
    hiplet_array *array;
    check(hiplet_context_create("rocm", nullptr, &context));
    check(hiplet_array_create(context, on_host.dtype, 1, on_host.shape, &array));
    const hiplet_view *on_device = hiplet_array_view(array);

    hiplet_generator rng = hiplet_generator_from_seed(42);
    hiplet_generator_handle handle;
    check(hiplet_generator_next(&rng, &handle));
    const auto stream = static_cast<hipStream_t>(hiplet_context_stream(context));
    negative_binomial<<<blocks, block, 0, stream>>>(hiplet::Generator{handle},
                                                    static_cast<unsigned *>(on_device->data));
    check(hiplet_copy(context, on_device, &on_host)); // after the kernel, on the same stream
    hiplet_array_destroy(array);
    hiplet_context_destroy(context);

    const double mean = std::accumulate(counts.begin(), counts.end(), 0.0) / threads;
    printf("the mean count is %.3f, and in theory 10\n", mean);
    return std::abs(mean - 10) < 0.06 ? EXIT_SUCCESS : EXIT_FAILURE;
}
