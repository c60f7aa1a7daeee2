// Reduced rank extrapolation, which is Anderson mixing with restarts. A sweep is affine, so if
// coefficients add up to 1, it takes that combination of some sweeps' inputs to the same
// combination of their results. The change, and with it the bound, is then known without a sweep.
//
// `fit` chooses the coefficients, and `combine` finds the bound that they really give. Only that
// is trusted. All sums are of integers, so every device and every part decides alike.
#include "graph/iterates.hpp"

using namespace hiplet;

constexpr int newest = HL_WINDOW - 1;

// The guard. Where mass drains out of trees and chains, plain sweeps end abruptly, and mixing in
// older iterates puts that end off. So a combination is swept further only if it gains clearly,
// the sweeps are not speeding up and had no abrupt drop, and little of the window's early change
// lies at vertices that have since come to rest. Tuned on 10,000 graphs like those of
// tests/graph/test_extrapolation.py.
constexpr double least_gain = 0.55, speeding_up = 0.97, abrupt = 0.5, most_settled = 0.01;
constexpr float at_rest = 1.0f / 16;

// The usual rounding of a sweep, as a share of the worst, which the bound allows for.
constexpr double usual_rounding = 0.25;

// By how much the fit may underrate a combination.
constexpr double benefit_of_doubt = 1.25;

// Tries that keep failing come 2, 4, 8 and then 16 sweeps apart.
constexpr u32 most_doublings = 4;

// The bound's term for rounding allows for ranks that add up to 1.01.
constexpr double most_clipped = 1.0 / 128;

HIPLET_FN bool is_due(const hl_iterates &ring) {
    return !ring.state->pull.done && ring.state->pull.sweeps == ring.state->due;
}

// The next try comes sooner if, at the present pace, it could then end the solve.
HIPLET_FN void refuse(const hl_iterates &ring) {
    hl_iterates_state &state = *ring.state;
    const double pace = state.changes[newest] / state.changes[newest - 1];
    double expected = state.pull.bound * state.trial.gain;
    state.refusals = lesser(state.refusals + 1, most_doublings);
    do state.due++, expected *= pace;
    while (state.due - state.pull.sweeps < 1 << state.refusals &&
           expected > ring.stopping.tolerance);
}

// The window's iterates, oldest first: sweep i led from number i to number i + 1.
template <class T> struct Window {
    T *iterates[HL_WINDOW + 1];

    HIPLET_FN explicit Window(const hl_iterates &ring) {
        HIPLET_UNROLL
        for (int i = 0; i <= HL_WINDOW; i++) iterates[i] = iterate_at<T>(ring, i + 1);
    }

    HIPLET_FN Pack<T, HL_WINDOW + 1> shares_of(i64 v) const {
        Pack<T, HL_WINDOW + 1> shares;
        HIPLET_UNROLL
        for (int i = 0; i <= HL_WINDOW; i++) shares.at[i] = iterates[i][v];
        return shares;
    }
};

HIPLET_FN constexpr int pair_of(int row, int column) { return row * (row + 1) / 2 + column; }

// Within 4%, and the same on every device.
HIPLET_FN float rough_inverse_root(float x) {
    return bit_cast<float>(0x5F3759DFu - bit_cast<u32>(x) / 2);
}

// Solves a positive definite system, of which the lower triangle is given, by LDL'.
HIPLET_FN void solve(double (&matrix)[HL_WINDOW_PAIRS], double (&x)[HL_WINDOW]) {
    HIPLET_UNROLL
    for (int k = 0; k < HL_WINDOW; k++) {
        HIPLET_UNROLL
        for (int i = k + 1; i < HL_WINDOW; i++) {
            const double factor = matrix[pair_of(i, k)] / matrix[pair_of(k, k)];
            HIPLET_UNROLL
            for (int j = k + 1; j <= i; j++)
                matrix[pair_of(i, j)] -= factor * matrix[pair_of(j, k)];
            x[i] -= factor * x[k];
        }
    }
    HIPLET_UNROLL
    for (int k = newest; k >= 0; k--) {
        HIPLET_UNROLL
        for (int i = k + 1; i < HL_WINDOW; i++) x[k] -= matrix[pair_of(i, k)] * x[i];
        x[k] /= matrix[pair_of(k, k)];
    }
}

HIPLET_FN bool keeps_its_pace(const double (&changes)[HL_WINDOW]) {
    for (int i = 2; i <= newest; i++) {
        const double least = (i == newest ? speeding_up : abrupt) * changes[i - 1] / changes[i - 2];
        if (!(changes[i] / changes[i - 1] >= least)) return false;
    }
    return true;
}

// Minimises the combined change. A ridge charges each coefficient for the rounding that it
// multiplies, and keeps the system definite.
HIPLET_FN void choose_coefficients(const hl_iterates &ring) {
    hl_iterates_state &state = *ring.state;
    hl_extrapolation &trial = state.trial;
    double gram[HL_WINDOW_PAIRS], scales[HL_WINDOW], x[HL_WINDOW], sum = 0;
    HIPLET_UNROLL
    for (int i = 0; i < HL_WINDOW_PAIRS; i++)
        gram[i] = double(i64(atomicExch(trial.gram + i, 0ull)));
    const double plain = gram[pair_of(newest, newest)] + 1, *changes = state.changes;
    trial.steady = double(atomicExch(&trial.settled, 0ull)) <=
                       most_settled * (gram[pair_of(0, 0)] + gram[pair_of(1, 1)]) &&
                   keeps_its_pace(state.changes);

    HIPLET_UNROLL
    for (int i = 0; i < HL_WINDOW; i++) {
        x[i] = scales[i] = changes[newest] / changes[i];
        const double noise = usual_rounding * ring.stopping.rounding / state.pull.bound * scales[i];
        gram[pair_of(i, i)] += plain * (noise * noise + 1e-12);
    }
    solve(gram, x);
    HIPLET_UNROLL
    for (int i = 0; i < HL_WINDOW; i++) sum += x[i] * scales[i];
    HIPLET_UNROLL
    for (int i = 0; i < HL_WINDOW; i++) trial.coefficients[i] = x[i] * scales[i] / sum;
    trial.gain = 1 / sqrt(sum * plain);

    const double wanted =
        greater(ring.stopping.tolerance / state.pull.bound, trial.steady ? least_gain : 0);
    if (!(trial.gain < benefit_of_doubt * wanted)) refuse(ring);
}

struct Gram {
    i64 pairs[HL_WINDOW_PAIRS], settled;
};

// A thread's part of the Gram matrix of the sweeps' changes, each scaled to 1 in L1. A vertex
// counts in inverse proportion to its changes, which makes least squares stand in for the L1 norm
// that the bound is in. It also keeps every entry near or below 1, so that 30 bits a factor suit
// any graph.
template <class T, class Weight>
HIPLET_FN Gram gram_of(const hl_iterates &ring, const Weight *out_weights) {
    const Window<T> window(ring);
    constexpr float precision = sizeof(T) == 4 ? 0x1p-24f : 0x1p-53f;
    float scales[HL_WINDOW];
    HIPLET_UNROLL
    for (int i = 0; i < HL_WINDOW; i++) scales[i] = float(1 / ring.state->changes[i]);

    Gram gram = {};
    for (i64 v : grid_range(ring.vertices)) {
        const auto shares = window.shares_of(v);
        const T divisor = T(divisor_of(out_weights[v]));
        float changes[HL_WINDOW], sizes[HL_WINDOW], all = 0x1p-100f;
        HIPLET_UNROLL
        for (int i = 0; i < HL_WINDOW; i++) {
            changes[i] = float((shares.at[i + 1] - shares.at[i]) * divisor) * scales[i];
            all += sizes[i] = fabsf(changes[i]);
        }
        const float weight = 0x1p30f * rough_inverse_root(all);
        int factors[HL_WINDOW];
        HIPLET_UNROLL
        for (int i = 0; i < HL_WINDOW; i++) {
            factors[i] = int(changes[i] * weight);
            HIPLET_UNROLL
            for (int j = 0; j <= i; j++) gram.pairs[pair_of(i, j)] += i64(factors[i]) * factors[j];
        }

        // A change too small for a share's last bit doesn't count as coming to rest.
        const float last_bit = float(shares.at[newest] * divisor) * precision * scales[newest];
        const float early = sizes[0] + sizes[1], late = sizes[newest - 1] + sizes[newest];
        const int rests = late + last_bit <= at_rest * early;
        gram.settled += i64(factors[0] * rests) * factors[0] + i64(factors[1] * rests) * factors[1];
    }
    return gram;
}

// What follows the loop is slow to compile, and so has one copy for both kinds of weight.
template <class T> HIPLET_FN void fit(const hl_iterates &ring) {
    const Gram gram =
        ring.out_weights ? gram_of<T>(ring, ring.out_weights) : gram_of<T>(ring, ring.out_degrees);
    HIPLET_UNROLL
    for (int i = 0; i < HL_WINDOW_PAIRS; i++)
        grid_sum(ring.state->trial.gram + i, u64(gram.pairs[i]));
    grid_sum(&ring.state->trial.settled, u64(gram.settled));
    if (is_last_thread(ring)) choose_coefficients(ring);
}

// A wild combination could overflow the sums in fixed point, which a coarser sum gives away. One
// that is any good has a total near 1 and a change below 2.
constexpr double coarse_unit = 0x1p32, most_magnitude = 3.5;

// Each coefficient multiplies a sweep's rounding. Clipping is charged for twice over, as a change:
// that covers dividing by the new total, and leaves the next sweep's bound below this one.
HIPLET_FN void judge(const hl_iterates &ring) {
    hl_iterates_state &state = *ring.state;
    hl_extrapolation &trial = state.trial;
    const hl_stopping &stopping = ring.stopping;
    const hl_sweep_sums all = collect(ring);
    const double total = from_fixed(atomicExch(&trial.total, 0ull)), clipped = fabs(total - 1);
    const bool sound = double(atomicExch(&trial.magnitude, 0ull)) < most_magnitude * coarse_unit &&
                       clipped < most_clipped;
    double roundings = 1;
    for (double coefficient : trial.coefficients) roundings += fabs(coefficient);
    const double remaining = hl_error_bound(all, stopping.damping, 0) +
                             2 * clipped / (1 - stopping.damping),
                 bound = remaining + roundings * stopping.rounding;

    const bool done = sound && bound <= stopping.tolerance;
    trial.gain = sound ? (remaining + stopping.rounding) / state.pull.bound : 1;
    if (!done && !(trial.steady && trial.gain < least_gain)) return refuse(ring);
    state.pull.bound = bound, state.pull.done = done;
    state.pull.dangling = from_fixed(all.dangling);
    state.total = total;
    state.due += HL_WINDOW, state.refusals = 0;
    advance(ring);
}

// Writes over the oldest iterate, which the next sweep would do anyway. Negative ranks are
// clipped, which only brings them nearer the truth.
template <class T, class Weight>
HIPLET_FN void combine(const hl_iterates &ring, const Weight *out_weights) {
    const Window<T> window(ring);
    double coefficients[HL_WINDOW], magnitude = 0;
    HIPLET_UNROLL
    for (int i = 0; i < HL_WINDOW; i++)
        coefficients[i] = ring.state->trial.coefficients[i] / ring.state->total;

    hl_sweep_sums sums = {};
    u64 total = 0;
    for (i64 v : grid_range(ring.vertices)) {
        const auto shares = window.shares_of(v);
        const Weight leaving = out_weights[v];
        const double divisor = divisor_of(leaving);
        double before = 0, after = 0;
        HIPLET_UNROLL
        for (int i = 0; i < HL_WINDOW; i++) {
            before += coefficients[i] * shares.at[i];
            after += coefficients[i] * shares.at[i + 1];
        }
        const T share = T(greater(after, 0));
        const double rank = lesser(share * divisor, most_magnitude),
                     change = lesser(fabs(after - before) * divisor, most_magnitude);
        window.iterates[0][v] = share;
        magnitude += rank + change;
        total += to_fixed(rank);
        sums.change += to_fixed(change);
        sums.dangling += leaving == 0 ? to_fixed(rank) : 0;
    }

    report(ring, sums);
    grid_sum(&ring.state->trial.total, total);
    grid_sum(&ring.state->trial.magnitude, u64(lesser(magnitude, most_magnitude) * coarse_unit));
    if (is_last_thread(ring)) judge(ring);
}

template <class T> HIPLET_FN void combine(const hl_iterates &ring) {
    ring.out_weights ? combine<T>(ring, ring.out_weights) : combine<T>(ring, ring.out_degrees);
}

#define EXTRAPOLATE(step, bits, T) \
    HL_KERNEL(step##bits, hl_iterates, HL_BLOCK, 1) { \
        native::follow_previous_launch(); \
        if (is_due(a)) step<T>(a); \
    }

EXTRAPOLATE(fit, 32, float)
EXTRAPOLATE(fit, 64, double)
EXTRAPOLATE(combine, 32, float)
EXTRAPOLATE(combine, 64, double)
