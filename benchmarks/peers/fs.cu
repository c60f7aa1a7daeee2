// Reading a file from the host, on 16 threads.
#include <algorithm>
#include <cstdint>
#include <fcntl.h>
#include <thread>
#include <unistd.h>
#include <vector>

constexpr int threads = 16;

template <class Work> static void on_each_thread(Work work) {
    std::vector<std::thread> team;
    for (int i = 0; i < threads; i++) team.emplace_back(work, i);
    for (auto &one : team) one.join();
}

// Threads that share a descriptor contend for its reference count, so each opens its own.
template <class Work> static void on_each_thread(const char *path, int advice, Work work) {
    on_each_thread([=](int thread) {
        const int file = open(path, O_RDONLY);
        posix_fadvise(file, 0, 0, advice);
        work(thread, file);
        close(file);
    });
}

extern "C" void walk_by_pread(const char *path, int64_t *at, int64_t walkers, int64_t steps) {
    on_each_thread(path, POSIX_FADV_RANDOM, [=](int thread, int file) {
        for (int64_t i = walkers * thread / threads; i < walkers * (thread + 1) / threads; i++) {
            int64_t row = at[i];
            for (int64_t step = 0; step < steps && pread(file, &row, 8, 8 * row) == 8; step++) {}
            at[i] = row;
        }
    });
}

// Several walkers interleaved, so that their cache misses overlap.
extern "C" void walk_by_mmap(const int64_t *table, int64_t *at, int64_t walkers, int64_t steps) {
    constexpr int64_t interleaved = 64;
    on_each_thread([=](int thread) {
        for (int64_t first = thread * interleaved; first < walkers; first += threads * interleaved)
            for (int64_t step = 0; step < steps; step++)
                for (int64_t i = first; i < std::min(first + interleaved, walkers); i++) __builtin_prefetch(table + (at[i] = table[at[i]]));
    });
}

__global__ void add_up(const uint64_t *words, int count, unsigned long long *total) {
    unsigned long long sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) sum += words[i];
    for (int step = 16; step; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

// Each thread reads into one pinned buffer while its other is uploaded and summed.
extern "C" void sum_file(const char *path, int64_t bytes, unsigned long long *total) {
    constexpr int64_t piece = 4 << 20;
    static struct Lane {
        uint64_t *pinned, *resident;
        cudaStream_t stream;
    } lanes[threads][2];
    on_each_thread(path, POSIX_FADV_NORMAL, [=](int thread, int file) {
        int turn = 0;
        for (int64_t at = thread * piece; at < bytes; at += threads * piece, turn ^= 1) {
            Lane &lane = lanes[thread][turn];
            if (!lane.pinned) cudaMallocHost(&lane.pinned, piece), cudaMalloc(&lane.resident, piece), cudaStreamCreate(&lane.stream);
            cudaStreamSynchronize(lane.stream);
            const ssize_t got = pread(file, lane.pinned, piece, at);
            cudaMemcpyAsync(lane.resident, lane.pinned, got, cudaMemcpyHostToDevice, lane.stream);
            add_up<<<64, 256, 0, lane.stream>>>(lane.resident, got / 8, total);
        }
    });
}
