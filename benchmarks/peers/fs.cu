// Reading files from the host, on 16 threads, and writing one.
#include <algorithm>
#include <cstdint>
#include <cstdio>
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

// Record i has `sizes[i]` bytes at `offsets[i]` of file `files[i]`, and goes to `out + places[i]`,
// where the records lie end to end. Each thread fills one pinned buffer while its other is uploaded.
extern "C" void read_records(const char *folder, int64_t file_count, const int64_t *files, const int64_t *offsets,
                             const int64_t *sizes, const int64_t *places, int64_t count, char *out) {
    constexpr int64_t records = 4096, longest = 1024;
    static struct Lane {
        char *pinned;
        cudaStream_t stream;
    } lanes[threads][2];
    on_each_thread([=](int thread) {
        std::vector<int> own;
        for (int i = 0; i < file_count; i++) {
            char path[4096];
            snprintf(path, sizeof path, "%s/%02d", folder, i);
            own.push_back(open(path, O_RDONLY));
            posix_fadvise(own.back(), 0, 0, POSIX_FADV_RANDOM);
        }
        int turn = 0;
        for (int64_t first = thread * records; first < count; first += threads * records, turn ^= 1) {
            Lane &lane = lanes[thread][turn];
            if (!lane.pinned) cudaMallocHost(&lane.pinned, records * longest), cudaStreamCreate(&lane.stream);
            cudaStreamSynchronize(lane.stream);
            int64_t bytes = 0;
            for (int64_t i = first; i < std::min(first + records, count); i++)
                bytes += pread(own[files[i]], lane.pinned + bytes, sizes[i], offsets[i]);
            cudaMemcpyAsync(out + places[first], lane.pinned, bytes, cudaMemcpyHostToDevice, lane.stream);
        }
        for (int file : own) close(file);
    });
}

struct alignas(16) Record {
    int64_t thread, round, number, square;
};

__global__ void collect(Record *records, unsigned long long *count, int rounds) {
    const int64_t thread = blockIdx.x * blockDim.x + threadIdx.x;
    for (int64_t round = 0; round < rounds; round++) {
        const int64_t number = thread * rounds + round;
        records[atomicAdd(count, 1ull)] = {thread, round, number, number * number};
    }
}

// Returns the bytes written. The buffers are made once, so every call must have the same size.
extern "C" int64_t append_by_buffer(const char *path, int64_t writers, int64_t rounds) {
    static Record *resident, *pinned;
    static unsigned long long *counter;
    const size_t room = writers * rounds * sizeof(Record);
    if (!resident) cudaMalloc(&resident, room), cudaMallocHost(&pinned, room), cudaMalloc(&counter, sizeof *counter);
    unsigned long long count;
    cudaMemset(counter, 0, sizeof count);
    collect<<<writers / 256, 256>>>(resident, counter, rounds);
    cudaMemcpy(&count, counter, sizeof count, cudaMemcpyDeviceToHost);
    cudaMemcpy(pinned, resident, count * sizeof(Record), cudaMemcpyDeviceToHost);
    const int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
    const int64_t written = write(file, pinned, count * sizeof(Record));
    close(file);
    return written;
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
