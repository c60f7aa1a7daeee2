/* Smooths a signal with weights in constant memory, and counts its peaks in a device variable. */
#include <hiplet/kernel.h>

#include "check.h"

enum { LENGTH = 1000, BLOCK = 256 };

static const char SOURCE[] =
    "__constant__ float weights[2 * RADIUS + 1];\n"
    "__device__ int peaks;\n"
    "__global__ void smooth(const float *x, float *y, int n) {\n"
    "    const int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i >= n) return;\n"
    "    y[i] = 0;\n"
    "    for (int k = -RADIUS; k <= RADIUS; k++)\n"
    "        y[i] += weights[k + RADIUS] * x[min(max(i + k, 0), n - 1)];\n"
    "}\n"
    "__global__ void count_peaks(const float *y, int n) {\n"
    "    const int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i > 0 && i < n - 1 && y[i] > max(y[i - 1], y[i + 1])) atomicAdd(&peaks, 1);\n"
    "}\n";

static void launch(hiplet_module *module, const char *name, const hiplet_argument *arguments,
                   int count) {
    const int64_t grid[] = {(LENGTH + BLOCK - 1) / BLOCK, 1, 1}, block[] = {BLOCK, 1, 1};
    hiplet_kernel *kernel;
    check(hiplet_module_get_kernel(module, name, &kernel));
    check(hiplet_kernel_launch(kernel, grid, block, 0, arguments, count));
    hiplet_kernel_destroy(kernel);
}

int main(void) {
    /* Ten teeth, under a ripple that the weights cancel. */
    static float signal[LENGTH], smoothed[LENGTH];
    for (int i = 0; i < LENGTH; i++) signal[i] = (float)(8 * (i % 2) - abs(i % 100 - 50));
    const float weights[] = {0.25F, 0.5F, 0.25F};

    const char *defines[] = {"RADIUS=1"};
    hiplet_module_options options;
    hiplet_module_defaults(&options, sizeof options);
    options.defines = defines;
    options.define_count = 1;

    hiplet_context *context;
    hiplet_module *module;
    check(hiplet_context_create(NULL, NULL, &context));
    check(hiplet_module_create(context, SOURCE, &options, &module));
    const hiplet_view w = hiplet_view_of(weights, HIPLET_FLOAT, 32, 3);
    check(hiplet_module_set(module, "weights", &w));

    const int n = LENGTH;
    const hiplet_view x = hiplet_view_of(signal, HIPLET_FLOAT, 32, n);
    const hiplet_view y = hiplet_view_of(smoothed, HIPLET_FLOAT, 32, n);
    const hiplet_argument arguments[] = {
        {.array = &x}, {.array = &y}, {.value = &n, .bytes = sizeof n}};
    launch(module, "smooth", arguments, 3);
    launch(module, "count_peaks", arguments + 1, 2);

    int peaks = 0;
    const hiplet_view count = hiplet_view_of(&peaks, HIPLET_INT, 32, 1);
    check(hiplet_module_get(module, "peaks", &count));
    hiplet_module_destroy(module);
    hiplet_context_destroy(context);
    printf("%d peaks\n", peaks);
    return peaks == 10 ? EXIT_SUCCESS : EXIT_FAILURE;
}
