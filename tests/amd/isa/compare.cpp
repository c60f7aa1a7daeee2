// Comparisons, into a mask or into SCC.
#include "isa/ieee.hpp"
#include "isa/opcodes.hpp"

namespace amdsim {
namespace {

// v_cmpx also disables the lanes that fail.
template <class A, class B, class F, bool to_exec>
void compare(Wave &wave, const Instruction &instruction) {
    const Source<A> a(wave, instruction, 1);
    const Source<B> b(wave, instruction, 2);
    const u64 lanes = ballot(wave, instruction, [&](size_t lane) { return F()(a[lane], b[lane]); });
    write_mask(wave, instruction.operands[0], lanes);
    if (to_exec) wave.set_mask(EXEC, lanes);
}

// The constant of s_cmpk is a B of 16 bits, which is extended to an A.
template <class A, class B, class F>
void compare_scalars(Wave &wave, const Instruction &instruction) {
    wave.scc = F()(read_scalar<A>(wave, instruction.operands[0]),
                   A(read_scalar<B>(wave, instruction.operands[1])));
}

template <class A, class B, class F> void define_vector(Opcodes table, const std::string &name, F) {
    table.add("v_cmp_" + name + "_*", compare<A, B, F, false>, Form::COMPARE);
    table.add("v_cmpx_" + name + "_*", compare<A, B, F, true>, Form::COMPARE);
}

template <class T, class F> void define(Opcodes table, const std::string &name, F relation) {
    using Constant = std::conditional_t<std::is_signed_v<T>, i16, u16>;
    define_vector<T, T>(table, name, relation);
    table.add("s_cmp_" + name + "_*", compare_scalars<T, T, F>);
    if constexpr (sizeof(T) == 4 && !is_float<T>)
        table.add("s_cmpk_" + name + "_*", compare_scalars<T, Constant, F>);
}

// The bit that v_cmp_class has for a value. After the two NaNs they go from -inf up to +inf.
template <class T> int class_of(T x) {
    if (is_nan(x)) return is_signalling(x) ? 0 : 1;
    const int size = is_infinite(x) ? 3 : exponent_of(x) ? 2 : fraction_of(x) ? 1 : 0;
    return sign_of(x) ? 5 - size : 6 + size;
}

template <class T> void define_relations(Opcodes table) {
    define<T>(table, "lt", [](T a, T b) { return a < b; });
    define<T>(table, "le", [](T a, T b) { return a <= b; });
    define<T>(table, "eq", [](T a, T b) { return a == b; });
    define<T>(table, "ge", [](T a, T b) { return a >= b; });
    define<T>(table, "gt", [](T a, T b) { return a > b; });
    if constexpr (is_float<T>) {
        define<T>(table, "lg", [](T a, T b) { return (a < b) | (a > b); });
        define<T>(table, "nlt", [](T a, T b) { return !(a < b); });
        define<T>(table, "nle", [](T a, T b) { return !(a <= b); });
        define<T>(table, "neq", [](T a, T b) { return !(a == b); });
        define<T>(table, "nge", [](T a, T b) { return !(a >= b); });
        define<T>(table, "ngt", [](T a, T b) { return !(a > b); });
        define<T>(table, "nlg", [](T a, T b) { return !((a < b) | (a > b)); });
        define<T>(table, "o", [](T a, T b) { return !(is_nan(a) | is_nan(b)); });
        define<T>(table, "u", [](T a, T b) { return is_nan(a) | is_nan(b); });
        define_vector<T, u32>(table, "class",
                              [](T a, u32 wanted) { return wanted >> class_of(a) & 1; });
    } else {
        for (const char *name : {"ne", "lg"})
            define<T>(table, name, [](T a, T b) { return a != b; });
    }
}

} // namespace

void define_compare(Opcodes table) {
    define_relations<u16>(table.suffixed("u16"));
    define_relations<u32>(table.suffixed("u32"));
    define_relations<u64>(table.suffixed("u64"));
    define_relations<i16>(table.suffixed("i16"));
    define_relations<i32>(table.suffixed("i32"));
    define_relations<i64>(table.suffixed("i64"));
    define_relations<f16>(table.suffixed("f16"));
    define_relations<f32>(table.suffixed("f32"));
    define_relations<f64>(table.suffixed("f64"));
}

} // namespace amdsim
