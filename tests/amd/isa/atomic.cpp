// Atomic updates. They are atomic to the host's threads too, and lanes take their turns in order.
#include "isa/address.hpp"
#include "isa/ieee.hpp"
#include "isa/opcodes.hpp"

#include <algorithm>
#include <atomic>

namespace amdsim {
namespace {

template <class T> T lane_value(const Wave &wave, int first, int lane) {
    return from_bits<T>(sizeof(T) == 8 ? wave.vgpr_pair(first, lane) : wave.vgpr[first][lane]);
}

// F makes the new value of the old one and the lane's data, which may be two values. LDS has an
// operand for the second, and elsewhere it follows the first.
template <class T, class F> void update(Wave &wave, const Instruction &instruction) {
    const Addresses at(wave, instruction, instruction.offset, sizeof(T));
    const Operand &result = instruction.operands[RESULT];
    const int first = instruction.operands[DATA].index;
    const int second =
        instruction.space == Space::LDS ? instruction.operands[DATA2].index : first + sizeof(T) / 4;
    bool changed = false;

    each_active(wave, [&](int lane) {
        const auto updated = [&](T old) {
            const T data = lane_value<T>(wave, first, lane);
            if constexpr (std::is_invocable_v<F, T, T>)
                return to_bits(T(F()(old, data)));
            else
                return to_bits(T(F()(old, data, lane_value<T>(wave, second, lane))));
        };
        if (uintptr_t(at[lane]) % sizeof(T))
            fault("an atomic of %zu bytes is misaligned", sizeof(T));
        const std::atomic_ref word(*reinterpret_cast<Word<T> *>(at[lane]));
        Word<T> old = word.load(), next;
        do next = updated(from_bits<T>(old));
        while (next != old && !word.compare_exchange_weak(old, next));
        changed |= next != old;

        if (result.kind == Operand::NONE) return;
        wave.vgpr[result.index][lane] = u32(old);
        if constexpr (sizeof(T) == 8) wave.vgpr[result.index + 1][lane] = u32(old >> 32);
    });
    changed ? wave.watchdog->progress() : wave.watchdog->polled();
}

using Names = std::initializer_list<std::string>;

// `names` follow global_atomic_ and flat_atomic_, and `lds_names` come between ds_ and the type.
template <class T, class F> void define(Opcodes table, Names names, Names lds_names, F) {
    for (const std::string &name : names) {
        table.add("global_atomic_" + name, update<T, F>, Form::ATOMIC, Space::GLOBAL);
        table.add("flat_atomic_" + name, update<T, F>, Form::ATOMIC, Space::FLAT);
    }
    for (const std::string &name : lds_names)
        table.add("ds_" + name + "_* ds_" + name + "_rtn_*", update<T, F>, Form::ATOMIC,
                  Space::LDS);
}

// gfx9 names 64 bits by a suffix, and later chips name the type.
template <class U> void define_integers(Opcodes table, const std::string &x2) {
    using I = std::make_signed_t<U>;
    const std::string size = std::to_string(bits_in<U>);
    const std::string u_name = "u" + size, i_name = "i" + size, b_name = "b" + size;
    const Opcodes u = table.suffixed(u_name), i = table.suffixed(i_name),
                  b = table.suffixed(b_name);

    define<U>(u, {"add" + x2, "add_*"}, {"add"}, [](U old, U x) { return old + x; });
    define<U>(u, {"sub" + x2, "sub_*"}, {"sub"}, [](U old, U x) { return old - x; });
    define<U>(u, {"inc" + x2, "inc_*"}, {"inc"}, [](U old, U x) { return old >= x ? 0 : old + 1; });
    define<U>(u, {"dec" + x2, "dec_*"}, {"dec"}, [](U old, U x) { return std::min(old - 1, x); });
    define<U>(u, {"umin" + x2, "min_*"}, {"min"}, [](U old, U x) { return std::min(old, x); });
    define<U>(u, {"umax" + x2, "max_*"}, {"max"}, [](U old, U x) { return std::max(old, x); });
    define<I>(i, {"smin" + x2, "min_*"}, {"min"}, [](I old, I x) { return std::min(old, x); });
    define<I>(i, {"smax" + x2, "max_*"}, {"max"}, [](I old, I x) { return std::max(old, x); });
    define<U>(b, {"and" + x2, "and_*"}, {"and"}, [](U old, U x) { return old & x; });
    define<U>(b, {"or" + x2, "or_*"}, {"or"}, [](U old, U x) { return old | x; });
    define<U>(b, {"xor" + x2, "xor_*"}, {"xor"}, [](U old, U x) { return old ^ x; });
    define<U>(b, {"swap" + x2, "swap_*"}, {"wrxchg", "storexchg"}, [](U, U x) { return x; });
    define<U>(b, {"cmpswap" + x2, "cmpswap_*"}, {"cmpstore"},
              [](U old, U x, U expected) { return old == expected ? x : old; });
    define<U>(b, {}, {"cmpst"}, [](U old, U expected, U x) { return old == expected ? x : old; });
}

template <class T> void define_floats(Opcodes table) {
    define<T>(table, {"add_*"}, {"add"}, [](T old, T x) { return old + x; });
    define<T>(table, {"min_*", "min_num_*"}, {"min", "min_num"},
              [](T old, T x) { return min_number(old, x); });
    define<T>(table, {"max_*", "max_num_*"}, {"max", "max_num"},
              [](T old, T x) { return max_number(old, x); });
}

u32 add_halves(u32 a, u32 b) {
    const auto sum = [](u32 x, u32 y) {
        return to_bits(f16(from_bits<f16>(x) + from_bits<f16>(y)));
    };
    return pack(sum(a, b), sum(a >> 16, b >> 16));
}

} // namespace

void define_atomic(Opcodes table) {
    define_integers<u32>(table, "");
    define_integers<u64>(table, "_x2");
    define_floats<f32>(table.suffixed("f32"));
    define_floats<f64>(table.suffixed("f64"));
    define<u32>(table.suffixed("f16"), {"pk_add_*"}, {"pk_add"},
                [](u32 old, u32 x) { return add_halves(old, x); });
}

} // namespace amdsim
