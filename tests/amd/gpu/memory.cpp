#include "gpu/memory.hpp"

#include "isa/fault.hpp"

#include <cstring>
#include <map>
#include <mutex>
#include <sys/mman.h>

namespace amdsim {
namespace {

constexpr size_t GAP_BYTES = 1 << 20;

// Enough for any atomic, and the most that a scalar load may overhang by.
constexpr size_t ALIGNMENT = 64;

// Never destroyed, since a stream's thread may outlive `main`.
std::mutex lock;
auto &regions = *new std::map<u64, Region, std::greater<>>;

} // namespace

Allocation::Allocation(size_t bytes, int device, u8 fill) {
    void *const address =
        mmap(nullptr, bytes + GAP_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address == MAP_FAILED) throw std::bad_alloc();
    const size_t padded = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    void *const data = device != HOST ? aligned_alloc(ALIGNMENT, padded)
                       : mprotect(address, padded, PROT_READ | PROT_WRITE) ? nullptr
                                                                           : address;
    if (!data) {
        munmap(address, bytes + GAP_BYTES);
        throw std::bad_alloc();
    }
    region = {u64(address), bytes, static_cast<char *>(memset(data, fill, padded)), device};
    const std::lock_guard guard(lock);
    regions[region.address] = region;
}

Allocation::~Allocation() {
    const std::lock_guard guard(lock);
    regions.erase(region.address);
    if (region.device != HOST) free(region.data);
    munmap(reinterpret_cast<void *>(region.address), region.bytes + GAP_BYTES);
}

std::optional<Region> region_near(u64 address) {
    const std::lock_guard guard(lock);
    const auto below = regions.lower_bound(address);
    if (below == regions.end() || address - below->first >= below->second.bytes + GAP_BYTES)
        return {};
    return below->second;
}

Region MemoryView::find_new(u64 address, u32 bytes) {
    const std::optional<Region> region = region_near(address);
    if (!region) fault("%u bytes at %#lx are outside every allocation", bytes, address);
    if (!region->holds(address, bytes))
        fault("%u bytes at offset %lu are outside an allocation of %lu", bytes,
              address - region->address, region->bytes);
    if (region->device != HOST && region->device != device)
        fault("%#lx is in the memory of device %d", address, region->device);
    used.push_back(*region);
    return find(address, bytes);
}

} // namespace amdsim
