#include "gpu/hostcall.hpp"

#include "gpu/chip.hpp"
#include "isa/fault.hpp"
#include "isa/wave.hpp"

#include <cstring>
#include <string>
#include <utility>

namespace amdsim {
namespace {

// A wave holds one packet at a time, and the device library assumes that one is always free.
constexpr u64 PACKETS = PROCESSORS * THREADS_PER_PROCESSOR / 32;
static_assert(std::has_single_bit(PACKETS));

constexpr u32 PRINTF_SERVICE = 2, READY = 1;

template <class... Values>
void append(std::string &text, const std::string &format, Values... values) {
    const size_t start = text.size();
    text.resize(start + snprintf(nullptr, 0, format.c_str(), values...));
    snprintf(&text[start], text.size() - start + 1, format.c_str(), values...);
}

// The format and then its arguments, each in one word, but a string in as many as it takes.
std::string formatted(std::span<const u64> words) {
    const auto take_word = [&] {
        if (words.empty()) fault("printf has too few arguments");
        const u64 word = words[0];
        return words = words.subspan(1), word;
    };
    const auto take_string = [&] {
        const char *const start = reinterpret_cast<const char *>(words.data());
        const std::string text(start, strnlen(start, words.size_bytes()));
        for (size_t n = 0; n <= text.size() / 8; n++) take_word();
        return text;
    };

    const std::string format = take_string();
    std::string text;
    for (size_t at = 0; at < format.size(); at++) {
        if (format[at] != '%') {
            text += format[at];
            continue;
        }
        const size_t end = format.find_first_of("%diouxXcpsfFeEgGaA", at + 1);
        if (end == format.npos) break;
        std::string directive = format.substr(at, end + 1 - at);
        for (size_t star; (star = directive.find('*')) != directive.npos;)
            directive.replace(star, 1, std::to_string(int(take_word())));
        if (format[end] == '%')
            text += '%';
        else if (format[end] == 's')
            append(text, directive, take_string().c_str());
        else if (strchr("fFeEgGaA", format[end]))
            append(text, directive, from_bits<f64>(take_word()));
        else
            append(text, directive, take_word());
        at = end;
    }
    return text;
}

} // namespace

// The first six fields are as ROCm's device library expects. A stack's entries are packets'
// numbers, with a tag above them so that zero can mean empty.
struct Hostcalls::Buffer {
    u64 headers_address, payloads_address, doorbell_address;
    u64 free_stack, ready_stack, index_mask;

    u64 doorbell[8]; // an HSA signal, which nothing waits on
    struct Header {
        u64 next, lanes;
        u32 service, control;
    } headers[PACKETS];
    u64 payloads[PACKETS][MAX_LANES][8];
};

Hostcalls::Buffer &Hostcalls::buffer() const { return *reinterpret_cast<Buffer *>(memory->data); }

Hostcalls::Hostcalls(int device) : memory(sizeof(Buffer), device, 0) {
    Buffer &shared = buffer();
    shared.headers_address = address() + offsetof(Buffer, headers);
    shared.payloads_address = address() + offsetof(Buffer, payloads);
    shared.doorbell_address = address() + offsetof(Buffer, doorbell);
    shared.index_mask = PACKETS - 1;
    for (u64 packet = 0; packet < PACKETS; packet++)
        shared.headers[packet].next = std::exchange(shared.free_stack, PACKETS | packet);
}

bool Hostcalls::serve() {
    Buffer &shared = buffer();
    const u64 top = std::exchange(shared.ready_stack, 0);
    for (u64 entry = top; entry; entry = shared.headers[entry % PACKETS].next) {
        Buffer::Header &header = shared.headers[entry % PACKETS];
        if (header.service != PRINTF_SERVICE) fault("hostcall %u is not modelled", header.service);
        for (int lane = 0; lane < MAX_LANES; lane++)
            if (has_lane(header.lanes, lane)) receive(shared.payloads[entry % PACKETS][lane]);
        header.control &= ~READY;
    }
    return top;
}

// A slot is a descriptor and up to seven words of a message, whose first word picks the stream.
void Hostcalls::receive(u64 *slot) {
    struct Descriptor {
        u64 begins : 1, ends : 1, reserved : 3, words : 3, id : 56;
    };
    auto descriptor = std::bit_cast<Descriptor>(slot[0]);
    if (descriptor.begins) descriptor.begins = false, descriptor.id = next_id++;
    slot[0] = std::bit_cast<u64>(descriptor);

    std::vector<u64> &message = messages[descriptor.id];
    message.insert(message.end(), slot + 1, slot + 1 + descriptor.words);
    if (!descriptor.ends) return;
    FILE *const stream = message.at(0) & 1 ? stderr : stdout;
    slot[0] = fprintf(stream, "%s", formatted(std::span(message).subspan(1)).c_str());
    fflush(stream);
    messages.erase(descriptor.id);
}

} // namespace amdsim
