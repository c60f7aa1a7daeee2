// Distributions that need an unknown number of words. Each value has a stream of its own.
#include <hiplet/device/random.h>

#include "core/builtin.hpp"
#include "random/fill_args.h"

using namespace hiplet;

HIPLET_FN hl_number value_at(const hl_random_parameter &parameter, i64 i) {
    return parameter.array ? parameter.array[i] : parameter.value;
}

HIPLET_FN void store(const hl_fill_args &a, i64 i, double value) {
    if (a.out_bytes == 4)
        static_cast<float *>(a.out)[i] = float(value);
    else
        static_cast<double *>(a.out)[i] = value;
}

HIPLET_FN void store(const hl_fill_args &a, i64 i, i64 value) {
    if (a.out_bytes == 8) static_cast<i64 *>(a.out)[i] = value;
    if (a.out_bytes == 4) static_cast<u32 *>(a.out)[i] = u32(value);
    if (a.out_bytes == 2) static_cast<u16 *>(a.out)[i] = u16(value);
    if (a.out_bytes == 1) static_cast<u8 *>(a.out)[i] = u8(value);
}

template <class Draw> HIPLET_FN void fill(const hl_fill_args &a, Draw draw) {
    if (a.fault && *a.fault != ~0ull) return; // a bad parameter could reject for ever
    const u64 start = hl_first_position(&a);
    const auto fill_one = [&](i64 i, hl_number first, hl_number second) {
        Stream stream(a.seed, start + i, domain::rejection | a.stream << 32, true);
        store(a, i, draw(stream, first, second));
    };
    // Apart, so that what follows from scalar parameters is worked out once.
    if (a.first.array || a.second.array)
        for (i64 i : grid_range(a.count)) fill_one(i, value_at(a.first, i), value_at(a.second, i));
    else
        for (i64 i : grid_range(a.count)) fill_one(i, a.first.value, a.second.value);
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
        if (const int fault = hl_fault_in(&a, value_at(a.first, i), value_at(a.second, i))) {
            atomicMin(a.first_fault, 4 * u64(i) + fault);
            return;
        }
}
