#include "gpu/comgr.hpp"

#include "gpu/chip.hpp"
#include "isa/fault.hpp"

#include <cstring>

namespace amdsim {
namespace {

#define CHECK(call) ((call) == AMD_COMGR_STATUS_SUCCESS ? void() : fault("%s failed", #call))

const char TRIPLE[] = "amdgcn-amd-amdhsa--";

template <class Handle>
std::string read_text(amd_comgr_status_t (*get)(Handle, size_t *, char *), Handle handle) {
    size_t size;
    CHECK(get(handle, &size, nullptr));
    std::string text(size, '\0');
    CHECK(get(handle, &size, text.data()));
    return text.c_str();
}

struct Request {
    std::span<const char> code;
    std::string text;
};

amd_comgr_disassembly_info_t make_disassembler() {
    const auto read = [](u64 from, char *to, u64 wanted, void *request) -> u64 {
        const std::span<const char> rest = static_cast<Request *>(request)->code.subspan(from);
        const u64 bytes = std::min(wanted, rest.size());
        return memcpy(to, rest.data(), bytes), bytes;
    };
    const auto print = [](const char *text, void *request) {
        static_cast<Request *>(request)->text = text + strspn(text, " \t");
    };
    const std::string isa = std::string(TRIPLE) + chip().name;
    amd_comgr_disassembly_info_t disassembler;
    CHECK(amd_comgr_create_disassembly_info(
        isa.c_str(), read, print, [](u64, void *) {}, &disassembler));
    return disassembler;
}

} // namespace

Metadata::Metadata(amd_comgr_metadata_node_t handle)
    : node(new auto(handle), [](auto *node) { amd_comgr_destroy_metadata(*node), delete node; }) {}

Metadata Metadata::operator[](const char *key) const {
    amd_comgr_metadata_node_t value;
    if (amd_comgr_metadata_lookup(*node, key, &value)) fault("the metadata has no %s", key);
    return Metadata(value);
}

std::vector<Metadata> Metadata::list(const char *key) const {
    amd_comgr_metadata_node_t handle;
    if (amd_comgr_metadata_lookup(*node, key, &handle)) return {};
    const Metadata list(handle);
    size_t size;
    CHECK(amd_comgr_get_metadata_list_size(*list.node, &size));
    std::vector<Metadata> items;
    for (size_t n = 0; n < size; n++) {
        CHECK(amd_comgr_index_list_metadata(*list.node, n, &handle));
        items.emplace_back(handle);
    }
    return items;
}

std::string Metadata::text() const { return read_text(amd_comgr_get_metadata_string, *node); }

Executable::Executable(std::string_view file) {
    CHECK(amd_comgr_create_data(AMD_COMGR_DATA_KIND_EXECUTABLE, &data));
    CHECK(amd_comgr_set_data(data, file.size(), file.data()));
}

Executable::~Executable() { amd_comgr_release_data(data); }

std::string Executable::chip() const {
    const std::string target = read_text(amd_comgr_get_data_isa_name, data).substr(strlen(TRIPLE));
    return target.substr(0, target.find(':'));
}

Metadata Executable::metadata() const {
    amd_comgr_metadata_node_t root;
    CHECK(amd_comgr_get_data_metadata(data, &root));
    return Metadata(root);
}

Disassembly disassemble(std::span<const char> code) {
    static const amd_comgr_disassembly_info_t disassembler = make_disassembler();
    Request request{code};
    u64 bytes;
    if (amd_comgr_disassemble_instruction(disassembler, 0, &request, &bytes)) {
        u32 word;
        memcpy(&word, code.data(), sizeof word);
        fault("unknown instruction %#010x", word);
    }
    return {request.text, bytes};
}

} // namespace amdsim
