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
    if (a.fault && *a.fault != ~0ull) return; // a bad parameter could reject for ever
    if constexpr (Taken == TWO) {
        fill_in_pairs(a, [&](Stream &stream, i64 i) {
            return call<Count>(method, stream, parameters_at(a.parameters, i));
        });
    } else {
        // Scalar parameters stay in the inner loop, so what follows from them is worked out once.
        const bool varies = a.parameters[0].array || a.parameters[1].array || a.parameters[2].array;
        const u64 start = hl_first_position(&a);
        for (auto place = grid_range(a.count); place != place.last;) {
            const Parameters x = parameters_at(a.parameters, *place);
            do {
                Stream stream = own_stream(a, start + *place);
                store(a, *place, call<Count>(method, stream, x));
                ++place;
            } while (!varies && place != place.last);
        }
    }
}

template <class... Each> HIPLET_FN constexpr int count_of(Each...) { return sizeof...(Each); }

#define PARAMETER(...) 0
#define KERNEL(NUMBER, name, Result, words, parameters, ...) \
    HL_KERNEL(draw_##name, hl_fill_args, HL_BLOCK, 1) { \
        fill<words, count_of parameters>( \
            a, [](Stream &stream, auto... x) { return stream.name(x...); }); \
    }

HIPLET_DISTRIBUTION_TABLE(KERNEL, PARAMETER)
