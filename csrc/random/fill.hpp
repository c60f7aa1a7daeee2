// What the kernels that draw from Streams share.
#ifndef HL_RANDOM_FILL_HPP
#define HL_RANDOM_FILL_HPP

#include <hiplet/device/random.h>

#include "core/builtin.hpp"
#include "random/fill_args.h"

namespace hiplet {

// The words of the value at one position, however many it needs.
HIPLET_FN Stream own_stream(const hl_fill_args &a, u64 position, u32 first_block = 0) {
    return {a.seed, position, domain::rejection | a.stream << 32 | first_block, true};
}

// A fill must not go on with a bad parameter, which could reject for ever.
HIPLET_FN bool has_fault(const hl_fill_args &a) { return a.fault && *a.fault != ~0ull; }

HIPLET_FN bool has_arrays(const hl_fill_args &a) {
    return a.parameters[0].array || a.parameters[1].array || a.parameters[2].array;
}

struct Parameters {
    hl_number at[HL_MOST_PARAMETERS];
};

HIPLET_FN Parameters parameters_at(const hl_random_parameter *given, i64 i) {
    return {{hl_value_at(given, i), hl_value_at(given + 1, i), hl_value_at(given + 2, i)}};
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

// Calls visit(i, load(i)) for this thread's i below n. With scalar parameters it loads once and
// stays in the inner loop, from which the compiler lifts whatever follows from them alone.
template <class Load, class Visit>
HIPLET_FN void with_parameters(const hl_fill_args &a, i64 n, Load load, Visit visit) {
    const bool varies = has_arrays(a);
    for (auto place = grid_range(n); place != place.last;) {
        const auto parameters = load(*place);
        do {
            visit(*place, parameters);
            ++place;
        } while (!varies && place != place.last);
    }
}

// Fills with draw(stream, parameters), where that takes any number of words.
template <class Draw> HIPLET_FN void fill_singly(const hl_fill_args &a, Draw draw) {
    const u64 start = hl_first_position(&a);
    const auto load = [&](i64 i) { return parameters_at(a.parameters, i); };
    with_parameters(a, a.count, load, [&](i64 i, const Parameters &x) {
        Stream stream = own_stream(a, start + i);
        store(a, i, draw(stream, x));
    });
}

// The same where it takes exactly two, so that a Philox block makes two values. A fill that begins
// or ends inside a block works out the other value too, and drops it.
template <class Draw> HIPLET_FN void fill_in_pairs(const hl_fill_args &a, Draw draw) {
    const u64 start = hl_first_position(&a);
    const i64 skipped = i64(start % 2);
    const bool is_aligned = a.out_bytes == 8 && u64(a.out) % 16 == 8 * u64(skipped);
    const auto load = [&](i64 block) {
        const i64 i = 2 * block - skipped;
        return Pack<Parameters, 2>{{parameters_at(a.parameters, greater(i, 0)),
                                    parameters_at(a.parameters, lesser(i + 1, a.count - 1))}};
    };
    with_parameters(a, divide_up(a.count + skipped, 2), load, [&](i64 block, const auto &x) {
        Stream stream(a.seed, a.stream, domain::bulk + start / 2 + block);
        const i64 i = 2 * block - skipped;
        const auto first = draw(stream, x.at[0]), second = draw(stream, x.at[1]);
        if (is_aligned && i >= 0 && i + 1 < a.count) {
            store_pack(static_cast<u64 *>(a.out) + i,
                       Pack<u64, 2>{{bit_cast<u64>(first), bit_cast<u64>(second)}});
        } else {
            if (i >= 0) store(a, i, first);
            if (i + 1 < a.count) store(a, i + 1, second);
        }
    });
}

} // namespace hiplet

#endif
