// A launch of a kernel, from its arguments to the state in which its waves begin.
#pragma once

#include "gpu/code_object.hpp"
#include "gpu/hostcall.hpp"

namespace amdsim {

// A code object in a device's memory.
struct Module {
    const CodeObject &code;
    std::unique_ptr<Allocation> image;
};

using Dim3 = std::array<u32, 3>;

struct Shape {
    Dim3 grid, block;
    u32 dynamic_lds_bytes;

    u64 blocks() const { return u64(grid[0]) * grid[1] * grid[2]; }
    u64 threads() const { return u64(block[0]) * block[1] * block[2]; }
};

// How many of a kernel's blocks a processor holds at once.
int blocks_per_processor(const Kernel &, int threads, size_t dynamic_lds_bytes);

class Launch {
  public:
    // It copies the arguments, which the caller may then reuse.
    Launch(std::shared_ptr<const Module>, const Kernel &, const Shape &, void **arguments);

    Dim3 block_id(u64 block) const;
    int waves_per_block() const;
    u32 lds_bytes() const { return kernel.descriptor.lds_bytes + shape.dynamic_lds_bytes; }
    int device() const { return (*module->image)->device; }

    // Gives the registers that hardware defines their values, and the rest rubbish.
    void start(Wave &, u64 block, int wave_in_block) const;

    const std::shared_ptr<const Module> module;
    const Kernel &kernel;
    const Shape shape;
    std::optional<Hostcalls> hostcalls; // if the kernel can make any

  private:
    u64 hidden_argument(std::string_view kind);
    void set_scalars(Wave &, u64 block, int wave_in_block) const;

    Allocation packet, kernarg;
};

// Runs it to its end, or to a Fault.
void run(Launch &);

} // namespace amdsim
