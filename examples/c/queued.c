/* A random walk of many short steps, for which the host waits only once. */
#include <hiplet/kernel.h>
#include <hiplet/random.h>
#include <math.h>

#include "check.h"

enum { WALKERS = 4096, BLOCK = 256, STEPS = 100 };

static const char SOURCE[] = "__global__ void move(float *x, const float *by) {\n"
                             "    const int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                             "    x[i] += by[i];\n"
                             "}";

int main(void) {
    static float places[WALKERS];
    const hiplet_view on_host = hiplet_view_of(places, HIPLET_FLOAT, 32, WALKERS);
    hiplet_context *context;
    hiplet_kernel *move;
    hiplet_array *x, *by;
    check(hiplet_context_create(NULL, NULL, &context));
    check(hiplet_kernel_create(context, SOURCE, "move", NULL, &move));
    check(hiplet_array_create(context, on_host.dtype, 1, on_host.shape, &x));
    check(hiplet_array_create(context, on_host.dtype, 1, on_host.shape, &by));

    hiplet_generator rng = hiplet_generator_from_seed(42);
    const hiplet_random_parameter standard[] = {{.real = 0}, {.real = 1}};
    const hiplet_argument arguments[] = {{.array = hiplet_array_view(x)},
                                         {.array = hiplet_array_view(by)}};
    const int64_t grid[] = {WALKERS / BLOCK, 1, 1}, block[] = {BLOCK, 1, 1};

    check(hiplet_queue_begin(NULL)); /* on the context's own stream; options can name another */
    check(hiplet_copy(context, &on_host, hiplet_array_view(x)));
    for (int step = 0; step < STEPS; step++) {
        check(hiplet_random_fill(context, &rng, HIPLET_NORMAL, standard, hiplet_array_view(by)));
        check(hiplet_kernel_launch(move, grid, block, 0, arguments, 2));
    }
    check(hiplet_queue_end());
    hiplet_array_destroy(by); /* which is safe while the work is still queued */
    hiplet_kernel_destroy(move);

    check(
        hiplet_copy(context, hiplet_array_view(x), &on_host)); /* waits, and reports any failure */
    hiplet_array_destroy(x);
    hiplet_context_destroy(context);

    double variance = 0;
    for (int i = 0; i < WALKERS; i++) variance += places[i] * places[i] / WALKERS;
    printf("the variance after %d steps is %.1f\n", STEPS, variance);
    return fabs(variance / STEPS - 1) < 0.1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
