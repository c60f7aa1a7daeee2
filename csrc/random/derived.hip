// A kernel for each row of distribution_table.h.
#include "random/fill.hpp"

using namespace hiplet;

// A parameter, as whichever type the method takes.
struct Argument {
    hl_number number;

    HIPLET_FN operator double() const { return number.real; }
    HIPLET_FN operator i64() const { return number.integer; }
};

template <int Count, class Method>
HIPLET_FN auto call(Method method, Stream &stream, Parameters x) {
    if constexpr (Count == 0) return method(stream);
    if constexpr (Count == 1) return method(stream, Argument{x.at[0]});
    if constexpr (Count == 2) return method(stream, Argument{x.at[0]}, Argument{x.at[1]});
    if constexpr (Count == 3)
        return method(stream, Argument{x.at[0]}, Argument{x.at[1]}, Argument{x.at[2]});
}

enum WordsTaken { TWO, ANY };

template <WordsTaken Taken, int Count, class Method>
HIPLET_FN void fill(const hl_fill_args &a, Method method) {
    if (has_fault(a)) return;
    const auto draw = [&](Stream &stream, const Parameters &x) {
        return call<Count>(method, stream, x);
    };
    if constexpr (Taken == TWO)
        fill_in_pairs(a, draw);
    else
        fill_singly(a, draw);
}

template <class... Each> HIPLET_FN constexpr int count_of(Each...) { return sizeof...(Each); }

#define PARAMETER(...) 0
#define KERNEL(NUMBER, name, Result, words, parameters, ...) \
    HL_KERNEL(draw_##name, hl_fill_args, HL_BLOCK, 1) { \
        fill<words, count_of parameters>( \
            a, [](Stream &stream, auto... x) { return stream.name(x...); }); \
    }

HIPLET_DISTRIBUTION_TABLE(KERNEL, PARAMETER)
