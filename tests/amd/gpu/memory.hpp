// The memory that kernels can reach.
#pragma once

#include "isa/bits.hpp"

#include <cstddef>
#include <optional>
#include <vector>

namespace amdsim {

// What fills any memory or register that nothing has defined.
constexpr u8 RUBBISH = 0xa5;

// In place of a device's number: pinned memory, which the host and every device share.
constexpr int HOST = -1;

struct Region {
    u64 address = 0; // as kernels and HIP's callers know it
    u64 bytes = 0;
    char *data = nullptr; // where the bytes really are
    int device = HOST;

    bool holds(u64 at, u64 count) const {
        return at - address < bytes && count <= address + bytes - at;
    }
    char *data_at(u64 at) const { return data + (at - address); }
};

// A region for as long as it lives. A device's has its bytes elsewhere than at its address, so the
// host faults if it reads them directly. A gap follows each, so an overrun can't land in the next.
class Allocation {
  public:
    Allocation(size_t bytes, int device, u8 fill = RUBBISH);
    Allocation(const Allocation &) = delete;
    ~Allocation();

    const Region *operator->() const { return &region; }

  private:
    Region region;
};

// The region that an address is in, or in the gap of.
std::optional<Region> region_near(u64 address);

// A launch's view of memory, which remembers the few regions that it uses.
class MemoryView {
  public:
    explicit MemoryView(int device) : device(device) {}

    // The region that holds all these bytes. If none does, that is a Fault.
    Region find(u64 address, u32 bytes) {
        for (const Region &region : used)
            if (region.holds(address, bytes)) return reached_host |= region.device == HOST, region;
        return find_new(address, bytes);
    }

    bool reached_host = false;

  private:
    Region find_new(u64 address, u32 bytes);

    int device;
    std::vector<Region> used;
};

} // namespace amdsim
