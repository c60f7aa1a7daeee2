// The table of opcodes. Most are defined by a function of one lane's values, whose parameters have
// the types of the instruction's sources:
//
//     table.vector("v_lshlrev_b64", [](u32 count, u64 x) { return shift_left(x, count); });
#pragma once

#include "isa/operands.hpp"

#include <functional>
#include <unordered_map>

namespace amdsim {

// How to read an instruction's text.
enum class Form : u8 {
    PLAIN,       // a result, then the sources
    SATURATING,  // PLAIN, and an integer `clamp` is understood
    ACCUMULATES, // the result is the last source too
    CARRY_OUT,   // a result, a mask, then the sources
    COMPARE,     // a mask, which v_cmpx on RDNA leaves out, then the sources
    SELECT,      // PLAIN, and the last source is VCC if it is left out
    PACKED,      // op_sel and its kin are left to the handler, and op_sel_hi defaults to ones
    MIXED,       // the same, and it defaults to zeros
    IGNORED,     // the operands don't matter here
    LOAD,
    STORE,
    ATOMIC
};

struct Opcode {
    Handler run;
    Form form;
    Space space;
};

namespace adapt {

template <class F> using Signature = decltype(std::function(F()));

template <class F, class = Signature<F>> struct Lanewise;
template <class F, class R, class... A> struct Lanewise<F, std::function<R(A...)>> {
    static void run(Wave &wave, const Instruction &instruction) {
        with(wave, instruction, std::index_sequence_for<A...>());
    }
    template <size_t... N>
    static void with(Wave &wave, const Instruction &instruction, std::index_sequence<N...>) {
        apply(wave, instruction, Source<A>(wave, instruction, N + 1)...);
    }
    [[gnu::always_inline]] static void apply(Wave &wave, const Instruction &instruction,
                                             const Source<A> &...sources) {
        write_result(wave, instruction, [&](size_t lane) { return F()(sources[lane]...); });
    }
};

template <class R, class... A, class F>
R run_scalar(Wave &wave, const Instruction &instruction, F f) {
    const R result = [&]<size_t... N>(std::index_sequence<N...>) {
        return f(read_scalar<A>(wave, instruction.operands[N + 1])...);
    }
    (std::index_sequence_for<A...>());
    write_scalar(wave, instruction.operands[0], result);
    return result;
}

template <class F, class = Signature<F>> struct Scalar;
template <class F, class R, class... A> struct Scalar<F, std::function<R(A...)>> {
    static void run(Wave &wave, const Instruction &instruction) {
        run_scalar<R, A...>(wave, instruction, F());
    }
    static void run_and_test(Wave &wave, const Instruction &instruction) {
        wave.scc = run_scalar<R, A...>(wave, instruction, F()) != 0;
    }
};
template <class F, class R, class... A> struct Scalar<F, std::function<R(bool &, A...)>> {
    static void run(Wave &wave, const Instruction &instruction) {
        run_scalar<R, A...>(wave, instruction, [&](A... x) { return F()(wave.scc, x...); });
    }
};

} // namespace adapt

class Opcodes {
  public:
    // `names` has an opcode's name in each generation, with spaces between. A * in it stands for
    // the suffix that `suffixed` gave.
    void add(std::string_view names, Handler, Form = Form::PLAIN, Space = Space::NONE);

    template <class F> void vector(std::string_view names, F, Form form = Form::PLAIN) {
        add(names, adapt::Lanewise<F>::run, form);
    }

    // To read or set SCC, take it as a first parameter of type `bool &`.
    template <class F> void scalar(std::string_view names, F, Form form = Form::PLAIN) {
        add(names, adapt::Scalar<F>::run, form);
    }

    // SCC becomes whether the result is nonzero.
    template <class F> void scalar_tested(std::string_view names, F) {
        add(names, adapt::Scalar<F>::run_and_test);
    }

    Opcodes suffixed(std::string_view text) const { return Opcodes(*entries, text); }

    static const Opcode *find(const std::string &name);

  private:
    using Entries = std::unordered_map<std::string, Opcode>;
    Opcodes(Entries &entries, std::string_view suffix) : entries(&entries), suffix(suffix) {}

    Entries *entries;
    std::string_view suffix;
};

// Each is in the file of its name.
void define_control(Opcodes), define_scalar(Opcodes), define_integer(Opcodes),
    define_float(Opcodes), define_approximate(Opcodes), define_packed(Opcodes),
    define_compare(Opcodes), define_cross_lane(Opcodes), define_load_store(Opcodes),
    define_atomic(Opcodes);

} // namespace amdsim
