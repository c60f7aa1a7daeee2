// The host's side of hostcalls, through which `printf` and a failed `assert` send their text.
#pragma once

#include "gpu/memory.hpp"

#include <map>

namespace amdsim {

class Hostcalls {
  public:
    explicit Hostcalls(int device);

    u64 address() const { return memory->address; }

    // Answers the packets that waves have posted and sleep on. Returns whether there were any.
    bool serve();

  private:
    struct Buffer;
    Buffer &buffer() const;
    void receive(u64 *slot);

    Allocation memory;
    std::map<u64, std::vector<u64>> messages; // those begun and not ended, by id
    u64 next_id = 0;
};

} // namespace amdsim
