// A program that launches its own kernel, built with hipcc or nvcc. Each thread draws rows of a
// file at random, and writes their mean to another file.
#include <hiplet/device/fs.h>
#include <hiplet/device/random.h>
#include <hiplet/fs.h>
#include <hiplet/random.h>

#include <cmath>
#include <fstream>
#include <numeric>
#include <vector>

#include "check.h"

#ifdef __HIP__
#define PLATFORM "rocm"
#define GPU(name) hip##name
#else
#define PLATFORM "cuda"
#define GPU(name) cuda##name
#endif

constexpr int rows = 1 << 20, blocks = 16, block = 256, threads = blocks * block, draws = 100;

__global__ void resample(hiplet::Generator rng, hiplet::FileArray<double> table,
                         hiplet::FileSystem fs) {
    const auto i = hiplet::thread_in_grid();
    hiplet::Stream stream = rng.stream(i);
    double sum = 0;
    for (int draw = 0; draw < draws; draw++) sum += table[stream.integers(0, table.size())];

    const double mean = sum / draws;
    hiplet::File file = fs.open("means.bin", "wb");
    file.write(&mean, 1, i * sizeof mean, hiplet::from_start);
    file.close();
}

static void launch(hiplet_context *context, hiplet_file_array *table, hiplet_file_system *fs) {
    hiplet_generator rng = hiplet_generator_from_seed(42);
    hiplet_generator_handle rng_handle;
    hiplet_file_array_handle table_handle;
    hiplet_file_system_handle fs_handle;
    check(hiplet_generator_next(&rng, &rng_handle));
    check(hiplet_file_array_begin(table, threads, &table_handle));
    check(hiplet_file_system_begin(fs, threads, &fs_handle));

    const auto stream = static_cast<GPU(Stream_t)>(hiplet_context_stream(context));
    resample<<<blocks, block, 0, stream>>>(hiplet::Generator{rng_handle},
                                           hiplet::FileArray<double>{table_handle},
                                           hiplet::FileSystem{fs_handle});
    auto error = GPU(GetLastError)();
    if (!error) error = GPU(StreamSynchronize)(stream);
    if (error) {
        fprintf(stderr, "the kernel failed: %s\n", GPU(GetErrorString)(error));
        exit(EXIT_FAILURE);
    }
    check(hiplet_file_system_end(fs));
    check(hiplet_file_array_end(table));
}

int main() {
    hiplet_context *context;
    check(hiplet_context_create(PLATFORM, nullptr, &context));

    std::vector<double> values(rows), means(threads);
    std::iota(values.begin(), values.end(), 0);
    std::ofstream("values.bin").write(reinterpret_cast<char *>(values.data()), 8 * rows);

    hiplet_file_array *table;
    hiplet_file_system *fs;
    const hiplet_table_layout layout = {0, rows, 1, {HIPLET_FLOAT, 64, 1}, 0};
    hiplet_fs_options options;
    hiplet_fs_defaults(&options, sizeof options);
    options.writable = 1;
    check(hiplet_file_array_open(context, "values.bin", &layout, nullptr, &table));
    check(hiplet_file_system_create(context, ".", &options, &fs));
    launch(context, table, fs);
    hiplet_file_system_destroy(fs);
    hiplet_file_array_destroy(table);
    hiplet_context_destroy(context);

    std::ifstream("means.bin").read(reinterpret_cast<char *>(means.data()), 8 * threads);
    remove("values.bin");
    remove("means.bin");
    double squares = 0;
    for (double mean : means) squares += std::pow(mean - (rows - 1) / 2.0, 2);
    const double error = std::sqrt(squares / threads), theory = rows / std::sqrt(12.0 * draws);
    printf("the standard error is %.0f, and in theory %.0f\n", error, theory);
    return std::abs(error / theory - 1) < 0.05 ? EXIT_SUCCESS : EXIT_FAILURE;
}
