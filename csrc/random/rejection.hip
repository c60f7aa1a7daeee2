// Distributions that need an unknown number of words. Each value has a stream of its own.
#include "random/fill.hpp"

using namespace hiplet;

template <class Draw> HIPLET_FN void fill(const hl_fill_args &a, Draw draw) {
    if (has_fault(a)) return;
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
FILL(integers, stream.integers(x.integer, i64(u64(y.integer) + 1)))

// A wave that waited for all its lanes would make three or four trials for each value. Here a lane
// whose trial is accepted goes straight on to the wave's next value, so stores stay close together.
template <class Attempt> HIPLET_FN void fill_by_trials(const hl_fill_args &a, Attempt attempt) {
    const u64 start = hl_first_position(&a);
    const Range<i64> share = grid_range(a.count);
    u64 begun = wave_size; // of the wave's values
    u32 rejections = 0;
    for (i64 i = share.first; Lanes::all().any(i < share.last);) {
        Stream stream = own_stream(a, start + i, rejections++);
        const distribution::Trial trial = attempt(stream);
        const Lanes finished = Lanes::all().where(trial.accepted);
        if (trial.accepted) {
            if (i < share.last) static_cast<i64 *>(a.out)[i] = trial.value;
            const u64 next = begun + finished.rank();
            i = share.first - lane() + i64(next / wave_size) * share.step + i64(next % wave_size);
            rejections = 0;
        }
        begun += finished.count();
    }
}

HL_KERNEL(poissons, hl_fill_args, HL_BLOCK, 1) {
    if (!a.parameters[0].array) // and so above the means that are tabled
        fill_by_trials(a, distribution::poisson_trials(a.parameters[0].value.real));
    else if (!has_fault(a))
        fill_singly(
            a, [](Stream &stream, const Parameters &x) { return stream.poisson(x.at[0].real); });
}

HL_KERNEL(binomials, hl_fill_args, HL_BLOCK, 1) {
    const i64 n = a.parameters[0].value.integer;
    const double p = a.parameters[1].value.real, rarer = lesser(p, 1 - p);
    if (!has_arrays(a) && double(n) * rarer >= distribution::Hat::least_mean) {
        const auto attempt = distribution::binomial_trials(double(n), rarer);
        fill_by_trials(a, [=](Stream &stream) {
            const distribution::Trial trial = attempt(stream);
            return distribution::Trial{trial.accepted, p > 0.5 ? n - trial.value : trial.value};
        });
    } else if (!has_fault(a)) {
        fill_singly(a, [](Stream &stream, const Parameters &x) {
            return stream.binomial(x.at[0].integer, x.at[1].real);
        });
    }
}

HL_KERNEL(check_parameters, hl_check_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.count))
        if (const int fault = hl_fault_in(&a, parameters_at(a.parameters, i).at)) {
            atomicMin(a.first_fault, HL_FAULT_KINDS * u64(i) + fault);
            return;
        }
}
