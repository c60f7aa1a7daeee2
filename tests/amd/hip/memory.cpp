// HIP's allocations and copies.
#include "gpu/memory.hpp"
#include "hip/runtime.hpp"

#include <cstring>
#include <map>
#include <memory>
#include <mutex>

using namespace amdsim;

namespace {

constexpr size_t MEMORY_BYTES = size_t(4) << 30;

// ROCm stages a copy of up to this much pageable memory to a device, and waits for a larger one.
constexpr size_t STAGED_BYTES = 1 << 20;

struct Owned {
    Owned(size_t bytes, int device) : memory(bytes, device) {}
    Allocation memory;
    Counted counted;
};

std::mutex lock;
auto &allocations = *new std::map<void *, std::unique_ptr<Owned>>;
auto &bytes_used = *new std::map<int, size_t>; // by device

hipError_t allocate(void **pointer, size_t bytes, int device) try {
    RULE(capture_allows_unsafe_calls());
    *pointer = nullptr;
    if (!bytes) return hipSuccess;
    const std::lock_guard guard(lock);
    if (bytes > MEMORY_BYTES - bytes_used[device]) throw std::bad_alloc();
    auto owned = std::make_unique<Owned>(bytes, device);
    *pointer = reinterpret_cast<void *>(owned->memory->address);
    allocations[*pointer] = std::move(owned);
    bytes_used[device] += bytes;
    return hipSuccess;
} catch (const std::bad_alloc &) {
    return fail(hipErrorOutOfMemory, "out of memory");
}

// Freeing waits for whatever might still use the memory.
hipError_t release(void *pointer, int device) {
    if (!pointer) return hipSuccess;
    for (int other = 0; other < device_count(); other++)
        if (device == HOST || device == other) drain(other);
    const std::lock_guard guard(lock);
    const auto found = allocations.find(pointer);
    RULE(found != allocations.end() && found->second->memory->device == device);
    bytes_used[device] -= found->second->memory->bytes;
    allocations.erase(found);
    return hipSuccess;
}

char *device_data(const void *pointer, size_t bytes) {
    const std::optional<Region> region = region_near(u64(pointer));
    RULE(region && region->holds(u64(pointer), bytes) && region->device == current_device());
    return region->data_at(u64(pointer));
}

bool is_pinned(const void *pointer, size_t bytes) {
    const std::optional<Region> region = region_near(u64(pointer));
    RULE(!region || (region->holds(u64(pointer), bytes) && region->device == HOST));
    return region.has_value();
}

hipError_t copy(void *to, const void *from, size_t bytes, hipStream_t stream, bool wait) {
    submit(stream, [=] { memcpy(to, from, bytes); });
    return wait ? hipStreamSynchronize(stream) : hipSuccess;
}

} // namespace

hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t device) {
    RULE(device >= 0 && device < device_count());
    return *bytes = MEMORY_BYTES, hipSuccess;
}

hipError_t hipMemGetInfo(size_t *available, size_t *total) {
    const std::lock_guard guard(lock);
    *total = MEMORY_BYTES;
    *available = MEMORY_BYTES - bytes_used[current_device()];
    return hipSuccess;
}

hipError_t hipMalloc(void **pointer, size_t bytes) {
    return allocate(pointer, bytes, current_device());
}
hipError_t hipFree(void *pointer) { return release(pointer, current_device()); }
hipError_t hipHostFree(void *pointer) { return release(pointer, HOST); }

// No other kind is modelled.
hipError_t hipHostMalloc(void **pointer, size_t bytes, unsigned flags) {
    RULE(flags & hipHostMallocMapped && flags & hipHostMallocCoherent);
    return allocate(pointer, bytes, HOST);
}

// Pinned memory is read when the copy runs. Pageable memory may be reused as soon as this returns.
hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, void *from, size_t bytes, hipStream_t stream) {
    if (!bytes) return hipSuccess;
    char *const target = device_data(to, bytes);
    const bool pinned = is_pinned(from, bytes);
    RULE(pinned || !is_captured(stream));
    if (pinned || bytes > STAGED_BYTES) return copy(target, from, bytes, stream, !pinned);
    submit(stream, [target, staged = std::string(static_cast<char *>(from), bytes)] {
        staged.copy(target, staged.size());
    });
    return hipSuccess;
}

hipError_t hipMemcpyDtoHAsync(void *to, hipDeviceptr_t from, size_t bytes, hipStream_t stream) {
    if (!bytes) return hipSuccess;
    return copy(to, device_data(from, bytes), bytes, stream, !is_pinned(to, bytes));
}

hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t to, hipDeviceptr_t from, size_t bytes,
                              hipStream_t stream) {
    if (!bytes) return hipSuccess;
    RULE(u64(to) >= u64(from) + bytes || u64(from) >= u64(to) + bytes);
    return copy(device_data(to, bytes), device_data(from, bytes), bytes, stream, false);
}

hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char byte, size_t bytes,
                            hipStream_t stream) {
    if (bytes)
        submit(stream, [=, target = device_data(to, bytes)] { memset(target, byte, bytes); });
    return hipSuccess;
}
