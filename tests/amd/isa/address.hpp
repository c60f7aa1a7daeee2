// Where a vector memory instruction's lanes point.
#pragma once

#include "isa/instruction.hpp"

namespace amdsim {

// The host's pointer to the `bytes` that each active lane names. Any that are out of bounds are a
// Fault, even in LDS and scratch, where hardware would drop the access without a word.
class Addresses {
  public:
    Addresses(Wave &, const Instruction &, i32 offset, u32 bytes);
    char *operator[](int lane) const { return pointers[lane]; }

  private:
    char *pointers[MAX_LANES];
};

} // namespace amdsim
