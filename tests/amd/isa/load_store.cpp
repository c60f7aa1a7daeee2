// Loads and stores. Each lane's is one access of the host's, so that a host thread that shares the
// memory sees aligned words whole.
#include "gpu/memory.hpp"
#include "isa/address.hpp"
#include "isa/opcodes.hpp"

#include <cstring>

namespace amdsim {
namespace {

template <class T> T fetch(const char *from) {
    T value;
    memcpy(&value, from, sizeof value);
    return value;
}

template <int count> using Dwords = std::array<u32, count>;

template <int count> void load_dwords(Wave &wave, const Addresses &from, int first) {
    each_active(wave, [&](int lane) {
        const auto dwords = fetch<Dwords<count>>(from[lane]);
        for (int n = 0; n < count; n++) wave.vgpr[first + n][lane] = dwords[n];
    });
}

template <int count> void store_dwords(Wave &wave, const Addresses &to, int first) {
    each_active(wave, [&](int lane) {
        Dwords<count> dwords;
        for (int n = 0; n < count; n++) dwords[n] = wave.vgpr[first + n][lane];
        memcpy(to[lane], &dwords, sizeof dwords);
    });
    if (wave.exec()) wave.watchdog->progress();
}

template <int count> void load(Wave &wave, const Instruction &instruction) {
    const Addresses from(wave, instruction, instruction.offset, 4 * count);
    load_dwords<count>(wave, from, instruction.operands[RESULT].index);
}

template <int count> void store(Wave &wave, const Instruction &instruction) {
    const Addresses to(wave, instruction, instruction.offset, 4 * count);
    store_dwords<count>(wave, to, instruction.operands[DATA].index);
}

// Two accesses to LDS, whose offsets count `stride` elements.
template <int count, int stride> void load_two(Wave &wave, const Instruction &instruction) {
    constexpr int bytes = 4 * count;
    const Addresses first(wave, instruction, instruction.offset0 * stride * bytes, bytes);
    const Addresses second(wave, instruction, instruction.offset1 * stride * bytes, bytes);
    load_dwords<count>(wave, first, instruction.operands[RESULT].index);
    load_dwords<count>(wave, second, instruction.operands[RESULT].index + count);
}

template <int count, int stride> void store_two(Wave &wave, const Instruction &instruction) {
    constexpr int bytes = 4 * count;
    const Addresses first(wave, instruction, instruction.offset0 * stride * bytes, bytes);
    const Addresses second(wave, instruction, instruction.offset1 * stride * bytes, bytes);
    store_dwords<count>(wave, first, instruction.operands[DATA].index);
    store_dwords<count>(wave, second, instruction.operands[DATA2].index);
}

// The part of a register that a byte or a short goes to, or comes from.
enum Part { WHOLE, LOW_HALF, HIGH_HALF };

template <class T, Part part> void load_small(Wave &wave, const Instruction &instruction) {
    const Addresses from(wave, instruction, instruction.offset, sizeof(T));
    u32 *const result = wave.vgpr[instruction.operands[RESULT].index];
    each_active(wave, [&](int lane) {
        const u32 value = fetch<T>(from[lane]), old = instruction.keeps_rest ? result[lane] : 0;
        result[lane] = part == WHOLE      ? value
                       : part == LOW_HALF ? pack(value, old >> 16)
                                          : pack(old, value);
    });
}

template <class T, Part part> void store_small(Wave &wave, const Instruction &instruction) {
    const Addresses to(wave, instruction, instruction.offset, sizeof(T));
    const u32 *const data = wave.vgpr[instruction.operands[DATA].index];
    each_active(wave, [&](int lane) {
        const T value = T(data[lane] >> (part == HIGH_HALF ? 16 : 0));
        memcpy(to[lane], &value, sizeof value);
    });
    if (wave.exec()) wave.watchdog->progress();
}

u64 scalar_address(const Wave &wave, const Instruction &instruction) {
    const Operand &offset = instruction.operands[2];
    return read_scalar<u64>(wave, instruction.operands[1]) + instruction.offset +
           (offset.kind == Operand::SCALAR ? wave.sgpr[offset.index] : offset.value);
}

// Compilers round a scalar load up to the next size there is, where its alignment keeps it in the
// page. So only the bytes that a smaller load would not have reached must be in bounds.
template <u32 count> void load_scalars(Wave &wave, const Instruction &instruction) {
    constexpr u32 bytes = 4 * count;
    const u64 address = scalar_address(wave, instruction) & ~3ull;
    const u32 needed = address % bytes ? bytes : count == 1 ? 1 : bytes / 2 + 1;
    const char *const data = wave.memory->find(address, needed).data_at(address);
    memcpy(&wave.sgpr[instruction.operands[0].index], data, bytes);
}

template <class T> void load_small_scalar(Wave &wave, const Instruction &instruction) {
    const u64 address = scalar_address(wave, instruction);
    const u32 value = fetch<T>(wave.memory->find(address, sizeof(T)).data_at(address));
    write_scalar(wave, instruction.operands[0], value);
}

// The names of a size: outside LDS on gfx9, in LDS, and outside it from RDNA 3 on.
struct Size {
    const char *gfx9, *lds, *modern;
    Handler run;
};

const Size LOADS[] = {
    {"ubyte", "u8", "u8", load_small<u8, WHOLE>},
    {"sbyte", "i8", "i8", load_small<i8, WHOLE>},
    {"ushort", "u16", "u16", load_small<u16, WHOLE>},
    {"sshort", "i16", "i16", load_small<i16, WHOLE>},
    {"ubyte_d16", "u8_d16", "d16_u8", load_small<u8, LOW_HALF>},
    {"sbyte_d16", "i8_d16", "d16_i8", load_small<i8, LOW_HALF>},
    {"short_d16", "u16_d16", "d16_b16", load_small<u16, LOW_HALF>},
    {"ubyte_d16_hi", "u8_d16_hi", "d16_hi_u8", load_small<u8, HIGH_HALF>},
    {"sbyte_d16_hi", "i8_d16_hi", "d16_hi_i8", load_small<i8, HIGH_HALF>},
    {"short_d16_hi", "u16_d16_hi", "d16_hi_b16", load_small<u16, HIGH_HALF>},
    {"dword", "b32", "b32", load<1>},
    {"dwordx2", "b64", "b64", load<2>},
    {"dwordx3", "b96", "b96", load<3>},
    {"dwordx4", "b128", "b128", load<4>},
};

const Size STORES[] = {
    {"byte", "b8", "b8", store_small<u8, WHOLE>},
    {"short", "b16", "b16", store_small<u16, WHOLE>},
    {"byte_d16_hi", "b8_d16_hi", "d16_hi_b8", store_small<u8, HIGH_HALF>},
    {"short_d16_hi", "b16_d16_hi", "d16_hi_b16", store_small<u16, HIGH_HALF>},
    {"dword", "b32", "b32", store<1>},
    {"dwordx2", "b64", "b64", store<2>},
    {"dwordx3", "b96", "b96", store<3>},
    {"dwordx4", "b128", "b128", store<4>},
};

void define_size(Opcodes table, const Size &size, Form form) {
    const std::string verb = form == Form::LOAD ? "_load_" : "_store_";
    for (const auto &[name, space] : {std::pair("global", Space::GLOBAL),
                                      {"flat", Space::FLAT},
                                      {"scratch", Space::SCRATCH},
                                      {"buffer", Space::BUFFER}})
        for (const char *suffix : {size.gfx9, size.modern})
            table.add(name + verb + suffix, size.run, form, space);
    table.suffixed(size.lds).add(form == Form::LOAD ? "ds_read_* ds_load_*"
                                                    : "ds_write_* ds_store_*",
                                 size.run, form, Space::LDS);
}

template <int count> void define_two(Opcodes table) {
    table.add("ds_read2_* ds_load_2addr_*", load_two<count, 1>, Form::LOAD, Space::LDS);
    table.add("ds_write2_* ds_store_2addr_*", store_two<count, 1>, Form::STORE, Space::LDS);
    table.add("ds_read2st64_* ds_load_2addr_stride64_*", load_two<count, 64>, Form::LOAD,
              Space::LDS);
    table.add("ds_write2st64_* ds_store_2addr_stride64_*", store_two<count, 64>, Form::STORE,
              Space::LDS);
}

} // namespace

void define_load_store(Opcodes table) {
    for (const Size &size : LOADS) define_size(table, size, Form::LOAD);
    for (const Size &size : STORES) define_size(table, size, Form::STORE);
    define_two<1>(table.suffixed("b32"));
    define_two<2>(table.suffixed("b64"));

    table.add("s_load_u8", load_small_scalar<u8>);
    table.add("s_load_i8", load_small_scalar<i8>);
    table.add("s_load_u16", load_small_scalar<u16>);
    table.add("s_load_i16", load_small_scalar<i16>);
    table.add("s_load_dword s_load_b32", load_scalars<1>);
    table.add("s_load_dwordx2 s_load_b64", load_scalars<2>);
    table.add("s_load_b96", load_scalars<3>);
    table.add("s_load_dwordx4 s_load_b128", load_scalars<4>);
    table.add("s_load_dwordx8 s_load_b256", load_scalars<8>);
    table.add("s_load_dwordx16 s_load_b512", load_scalars<16>);
}

} // namespace amdsim
