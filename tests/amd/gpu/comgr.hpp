// What ROCm's code object manager does for the interpreter: it reads metadata, and disassembles.
#pragma once

#include "isa/bits.hpp"

#include <amd_comgr/amd_comgr.h>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace amdsim {

class Metadata {
  public:
    explicit Metadata(amd_comgr_metadata_node_t);

    Metadata operator[](const char *key) const;
    std::vector<Metadata> list(const char *key) const; // empty if the key is absent
    std::string text() const;
    u32 number() const { return u32(std::stoul(text())); }

  private:
    std::shared_ptr<amd_comgr_metadata_node_t> node;
};

class Executable {
  public:
    explicit Executable(std::string_view file);
    Executable(const Executable &) = delete;
    ~Executable();

    std::string chip() const;
    Metadata metadata() const;

  private:
    amd_comgr_data_t data;
};

struct Disassembly {
    std::string text;
    u64 bytes;
};

// The first instruction of `code`. Call it from one thread at a time.
Disassembly disassemble(std::span<const char> code);

} // namespace amdsim
