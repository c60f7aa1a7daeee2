// Distributions that need an unknown number of words. Each value has a stream of its own.
#include "random/fill.hpp"

using namespace hiplet;

template <class Draw> HIPLET_FN void fill(const hl_fill_args &a, Draw draw) {
    if (a.fault && *a.fault != ~0ull) return; // a bad parameter could reject for ever
    const u64 start = hl_first_position(&a);
    const auto fill_one = [&](i64 i, hl_number first, hl_number second) {
        Stream stream = own_stream(a, start + i);
        store(a, i, draw(stream, first, second));
    };
    // Apart, so that what follows from scalar parameters is worked out once.
    if (a.parameters[0].array || a.parameters[1].array)
        for (i64 i : grid_range(a.count))
            fill_one(i, hl_value_at(&a.parameters[0], i), hl_value_at(&a.parameters[1], i));
    else
        for (i64 i : grid_range(a.count)) fill_one(i, a.parameters[0].value, a.parameters[1].value);
}

#define FILL(name, draw) \
    HL_KERNEL(name, hl_fill_args, HL_BLOCK, 1) { \
        fill(a, [](Stream &stream, hl_number x, [[maybe_unused]] hl_number y) { return draw; }); \
    }

FILL(gammas, stream.gamma(x.real, y.real))
FILL(betas, stream.beta(x.real, y.real))
FILL(poissons, stream.poisson(x.real))
FILL(binomials, stream.binomial(x.integer, y.real))
FILL(integers, stream.integers(x.integer, i64(u64(y.integer) + 1)))

HL_KERNEL(check_parameters, hl_check_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.count))
        if (const int fault = hl_fault_in(&a, parameters_at(a.parameters, i).at)) {
            atomicMin(a.first_fault, HL_FAULT_KINDS * u64(i) + fault);
            return;
        }
}
