// A code object: the ELF file that hipRTC makes.
#pragma once

#include "gpu/memory.hpp"
#include "isa/instruction.hpp"

#include <atomic>
#include <map>
#include <memory>

namespace amdsim {

// How to start a kernel's waves, as LLVM's guide to the AMDGPU back end lays it out.
struct KernelDescriptor {
    u32 lds_bytes, scratch_bytes, kernarg_bytes, : 32;
    i64 entry_offset; // from the descriptor
    u32 reserved[5];

    u32 accum_offset : 6, : 26; // on CDNA, where the AGPRs begin, in fours, less one

    u32 vgpr_granules : 6, : 6; // in eights, less one
    u32 float_mode : 8, : 12;

    u32 wants_scratch_offset : 1, user_sgprs : 5, : 1;
    u32 block_ids : 3, wants_block_info : 1; // a bit for each of x, y and z
    u32 thread_ids : 2, : 19;                // how many follow x

    u16 wants_scratch_descriptor : 1, wants_packet : 1, wants_queue : 1, wants_kernarg : 1;
    u16 wants_dispatch_id : 1, wants_flat_scratch : 1, wants_scratch_bytes : 1, : 3;
    u16 wave32 : 1, dynamic_stack : 1, : 4;
    u16 preloaded_arguments;
};
static_assert(sizeof(KernelDescriptor) == 64);

struct Argument {
    std::string kind; // such as by_value; those that the runtime supplies begin with hidden_
    u32 offset, bytes;
};

struct Kernel {
    std::string name;
    KernelDescriptor descriptor;
    u64 entry; // in the image
    std::vector<Argument> arguments;
    int max_threads, vgprs;
};

struct Variable {
    u64 offset, bytes; // in the image
};

class CodeObject {
  public:
    // A file is parsed once, however often it is loaded. One that is not for the chip is a Fault.
    static const CodeObject &of(const void *file);

    // A copy in a device's memory, relocated, and with its variables at their initial values.
    std::unique_ptr<Allocation> load(int device) const;

    // An instruction is disassembled when a wave first reaches it.
    const Instruction &instruction_at(u64 offset) const {
        const Instruction *const known = offset / 4 < decoded.size()
                                             ? decoded[offset / 4].load(std::memory_order_acquire)
                                             : nullptr;
        return known ? *known : decode(offset);
    }

    std::map<std::string, Kernel> kernels;
    std::map<std::string, Variable> variables;

  private:
    explicit CodeObject(std::string_view file);
    const Instruction &decode(u64 offset) const;

    std::vector<char> image;
    std::vector<std::pair<u64, u64>> pointers; // where one lies in the image, and where it points
    mutable std::vector<std::atomic<const Instruction *>> decoded;
};

} // namespace amdsim
