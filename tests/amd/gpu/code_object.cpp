#include "gpu/code_object.hpp"

#include "gpu/chip.hpp"
#include "gpu/comgr.hpp"

#include <cstring>
#include <elf.h>
#include <mutex>

namespace amdsim {
namespace {

enum { R_AMDGPU_ABS64 = 3, R_AMDGPU_RELATIVE64 = 13 };

std::mutex lock; // for the table of files, and for comgr

class Elf {
  public:
    explicit Elf(const void *file) : start(static_cast<const char *>(file)) {
        if (strncmp(start, ELFMAG, SELFMAG) || header().e_machine != EM_AMDGPU)
            fault("the module is not an AMD code object");
    }

    // HIP is not told the length. The linker puts the section headers last.
    std::string_view bytes() const { return {start, header().e_shoff + sections().size_bytes()}; }

    std::span<const Elf64_Phdr> segments() const {
        return array<Elf64_Phdr>(header().e_phoff, header().e_phnum);
    }
    std::span<const Elf64_Shdr> sections() const {
        return array<Elf64_Shdr>(header().e_shoff, header().e_shnum);
    }

    template <class T> std::span<const T> entries(const Elf64_Shdr &section) const {
        return array<T>(section.sh_offset, section.sh_size / sizeof(T));
    }
    const Elf64_Shdr &linked(const Elf64_Shdr &section) const {
        return sections()[section.sh_link];
    }

  private:
    const Elf64_Ehdr &header() const { return array<Elf64_Ehdr>(0, 1)[0]; }
    template <class T> std::span<const T> array(size_t offset, size_t count) const {
        return {reinterpret_cast<const T *>(start + offset), count};
    }

    const char *start;
};

std::vector<char> lay_out(const Elf &elf) {
    std::vector<char> image;
    for (const Elf64_Phdr &segment : elf.segments()) {
        if (segment.p_type != PT_LOAD) continue;
        image.resize(std::max(image.size(), segment.p_vaddr + segment.p_memsz));
        memcpy(&image[segment.p_vaddr], &elf.bytes()[segment.p_offset], segment.p_filesz);
    }
    return image;
}

Kernel describe_kernel(const Metadata &about, const std::vector<char> &image, u64 descriptor) {
    Kernel kernel{.name = about[".name"].text(),
                  .max_threads = int(about[".max_flat_workgroup_size"].number()),
                  .vgprs = int(about[".vgpr_count"].number())};
    memcpy(&kernel.descriptor, &image[descriptor], sizeof kernel.descriptor);
    kernel.entry = descriptor + kernel.descriptor.entry_offset;
    for (const Metadata &argument : about.list(".args"))
        kernel.arguments.push_back({argument[".value_kind"].text(), argument[".offset"].number(),
                                    argument[".size"].number()});
    return kernel;
}

} // namespace

const CodeObject &CodeObject::of(const void *file) {
    static auto &known = *new std::map<std::string, const CodeObject *, std::less<>>;
    const std::string_view bytes = Elf(file).bytes();
    const std::lock_guard guard(lock);
    const auto found = known.find(bytes);
    return *(found != known.end() ? found : known.emplace(bytes, new CodeObject(bytes)).first)
                ->second;
}

CodeObject::CodeObject(std::string_view file) {
    const Executable executable(file);
    if (executable.chip() != chip().name)
        fault("the module is for %s, not %s", executable.chip().c_str(), chip().name);

    const Elf elf(file.data());
    image = lay_out(elf);
    decoded = decltype(decoded)(image.size() / 4);
    for (const Elf64_Shdr &section : elf.sections()) {
        if (section.sh_type == SHT_DYNSYM)
            for (const Elf64_Sym &symbol : elf.entries<Elf64_Sym>(section))
                if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT)
                    variables[&elf.entries<char>(elf.linked(section))[symbol.st_name]] = {
                        symbol.st_value, symbol.st_size};
        if (section.sh_type == SHT_RELA)
            for (const Elf64_Rela &entry : elf.entries<Elf64_Rela>(section)) {
                const u32 type = ELF64_R_TYPE(entry.r_info), symbol = ELF64_R_SYM(entry.r_info);
                if (type != R_AMDGPU_ABS64 && type != R_AMDGPU_RELATIVE64)
                    fault("unknown relocation %u", type);
                const u64 target = elf.entries<Elf64_Sym>(elf.linked(section))[symbol].st_value;
                pointers.emplace_back(entry.r_offset, target + entry.r_addend);
            }
    }

    for (const Metadata &about : executable.metadata().list("amdhsa.kernels"))
        kernels[about[".name"].text()] =
            describe_kernel(about, image, variables.at(about[".symbol"].text()).offset);
}

std::unique_ptr<Allocation> CodeObject::load(int device) const {
    auto copy = std::make_unique<Allocation>(image.size(), device);
    const Allocation &memory = *copy;
    memcpy(memory->data, image.data(), image.size());
    for (const auto &[place, target] : pointers) {
        const u64 address = memory->address + target;
        memcpy(memory->data + place, &address, sizeof address);
    }
    return copy;
}

const Instruction &CodeObject::decode(u64 offset) const {
    if (offset % 4 || offset / 4 >= decoded.size()) fault("the wave has jumped out of its module");
    const std::lock_guard guard(lock);
    if (!decoded[offset / 4]) {
        const auto [text, bytes] = disassemble(std::span(image).subspan(offset));
        try {
            Instruction instruction = parse_instruction(text, chip().generation);
            instruction.bytes = u8(bytes);
            decoded[offset / 4] = new Instruction(std::move(instruction));
        } catch (const Fault &problem) {
            fault("%s, in `%s`", problem.what(), text.c_str());
        }
    }
    return *decoded[offset / 4];
}

} // namespace amdsim
