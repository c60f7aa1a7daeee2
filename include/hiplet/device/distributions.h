// From random bits to distributions. Kernels use these through Stream, in random.h.
#ifndef HIPLET_DEVICE_DISTRIBUTIONS_H
#define HIPLET_DEVICE_DISTRIBUTIONS_H

#include <hiplet/device/exact_math.h>

namespace hiplet::distribution {

// 32 bits make a float and 64 a double.
HIPLET_FN float unit(u32 bits) {
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
    // Read as a float, an integer below 2^24 is itself times 2^-149, which saves the conversion.
    // In assembly, so that no compiler flag can flush it to zero.
    float scaled;
    asm("mul.f32 %0, %1, %2;" : "=f"(scaled) : "f"(__uint_as_float(bits >> 8)), "f"(0x1p125f));
    return scaled;
#else
    return float(i32(bits >> 8)) * 0x1p-24f;
#endif
}
HIPLET_FN double unit(u64 bits) { return double(i64(bits >> 11)) * 0x1p-53; }
HIPLET_FN float open_unit(u32 bits) { return unit(bits | 1u << 8); }
HIPLET_FN double open_unit(u64 bits) { return unit(bits | 1ull << 11); }

// In (0, 1], with every bit put to use near zero, where a logarithm makes a tail of them.
HIPLET_FN float tail_unit(u32 bits) { return float(i32(bits >> 1 | 1)) * 0x1p-31f; }
HIPLET_FN double tail_unit(u64 bits) { return double(i64(bits >> 1 | 1)) * 0x1p-63; }

template <class Bits> HIPLET_FN auto exponential(Bits bits) {
    return 0 - exact::log(tail_unit(bits));
}

// Box and Muller.
template <class Bits> HIPLET_FN auto normal_radius(Bits bits) {
    using T = decltype(tail_unit(bits));
    return exact::moderate_sqrt(exact::fma(T(-2), exact::log(tail_unit(bits)), T(0x1p-100)));
}

template <class Bits> HIPLET_FN auto normal_pair(Bits for_radius, Bits for_angle) {
    using T = decltype(tail_unit(for_radius));
    const T radius = normal_radius(for_radius);
    const auto direction = exact::sincos<T>(for_angle);
    return Pack<T, 2>{{radius * direction.cos, radius * direction.sin}};
}

// Lemire (2019): in [0, range), without bias. A range of 0 stands for 2^64.
template <class Source> HIPLET_FN u64 below(Source &source, u64 range) {
    for (;;) {
        const u64 bits = source.bits64(), low = bits * range;
        if (!range) return bits;
        if (low >= range || low >= (0 - range) % range) return __umul64hi(bits, range);
    }
}

// A normal from 96 bits, which leaves a word of the Philox block for a test.
template <class Source> HIPLET_FN double short_normal(Source &source) {
    const double radius = normal_radius(source.bits64());
    const double angle =
        exact::fma(double(i32(source.bits())), exact::pi * 0x1p-32, exact::pi * 0x1p-33);
    return radius * exact::sin_of_acute(angle);
}

// Marsaglia and Tsang (2000), for a shape of at least 1. Their squeeze sends one trial in
// twelve on to the logarithms, and so nearly every wave. This one is the first term of the exact
// test's series, and sends little more than the trials that fail.
template <class Source> HIPLET_FN double large_gamma(Source &source, double shape) {
    const double d = shape - 1.0 / 3, c = 1 / (3 * exact::sqrt(d));
    for (;;) {
        const double x = short_normal(source), square = x * x, t = c * x;
        const double u = exact::fma(double(source.bits()), 0x1p-32, 0x1p-33);
        if (t <= -1) continue;
        const double root = 1 + t;
        if ((1 - u) * lesser(root, 1) > 0.75 * d * (t * t) * (t * t) ||
            exact::log(u) <
                exact::fma(d, exact::fma(-t * t, 3 + t, 3 * exact::log1p_minus(t)), square / 2))
            return d * (root * root * root);
    }
}

template <class Source> HIPLET_FN double gamma(Source &source, double shape) {
    const double large = large_gamma(source, shape < 1 ? shape + 1 : shape);
    if (!(shape < 1)) return large;
    return shape > 0 ? large * exact::exp(-exponential(source.bits64()) / shape) : 0;
}

// X / (X + Y) for two gammas, with their ratio in logarithms where they would underflow.
template <class Source> HIPLET_FN double beta(Source &source, double a, double b) {
    const double x = large_gamma(source, a < 1 ? a + 1 : a);
    double ratio = large_gamma(source, b < 1 ? b + 1 : b) / x;
    if (a < 1 || b < 1) {
        const double least = lesser(a, b);
        const double shrink_x = a < 1 ? exponential(source.bits64()) * (least / a) : 0;
        const double shrink_y = b < 1 ? exponential(source.bits64()) * (least / b) : 0;
        ratio *= exact::exp((shrink_x - shrink_y) / least);
    }
    return ratio < 1 ? 1 - ratio / (1 + ratio) : 1 / (1 + ratio);
}

// The logarithm of Poisson's probability of k where the mean is k + gap, in Loader's (2000) form,
// which stays accurate at any mean.
HIPLET_FN double log_poisson(double k, double gap) {
    if (k == 0) return -gap;
    double stirling = 0, n = k; // log k! less Stirling's formula for it
    for (; n < 16; n++) stirling += exact::fma(n + 0.5, exact::log(1 + 1 / n), -1);
    const double s = 1 / (n * n);
    stirling +=
        exact::fma(exact::fma(exact::fma(s, -1.0 / 1680, 1.0 / 1260), s, -1.0 / 360), s, 1.0 / 12) /
        n;
    return exact::fma(k, exact::log1p_minus(gap / k),
                      exact::fma(-0.5, exact::log(2 * exact::pi * k), -stirling));
}

// The same in the precision of its last argument. This one costs a fifth as much, and is out by
// less than 2^-16 (1 + its size).
HIPLET_FN float log_poisson(double count, double gap, float) {
    if (count == 0) return float(-gap);
    const float k = float(count), r = 1 / k, f = float(gap) * r;
    const float deviance =
        f > -0.29f && f < 0.41f ? exact::log_remainder(f) : exact::log(float(count + gap) * r) - f;
    // The last coefficient makes Stirling's series right at k = 1.
    const float stirling =
        r * exact::fma(exact::fma(r * r, 5.06e-4f, -1.0f / 360), r * r, 1.0f / 12);
    return exact::fma(k, deviance,
                      exact::fma(-0.5f, exact::log(float(2 * exact::pi) * k), -stirling));
}
HIPLET_FN double log_poisson(double k, double gap, double) { return log_poisson(k, gap); }

// But for a constant, a binomial or a hypergeometric probability is a product of Poisson ones, of
// the counts in the cells of a table. cell(i, k) gives the one in cell i, and its gap.
struct Cell {
    double count, gap;
};

template <int Cells, class CellAt> class LogDensityOfTable {
  public:
    HIPLET_FN LogDensityOfTable(CellAt cell, double mode)
        : cell_(cell), mode_(mode), estimate_at_mode_(estimate(mode)) {}

    // Relative to the mode's.
    HIPLET_FN float operator()(double k, float) const { return estimate(k) - estimate_at_mode_; }

    // Seldom needed, and so kept short.
    HIPLET_FN double operator()(double k, double) const {
        double at_k = 0, at_mode = 0;
        HIPLET_ROLLED
        for (int i = 0; i < 2 * Cells; i++) {
            const Cell cell = cell_(i / 2, i % 2 ? mode_ : k);
            const double term = log_poisson(cell.count, cell.gap);
            at_k += i % 2 ? 0 : term;
            at_mode += i % 2 ? term : 0;
        }
        return at_k - at_mode;
    }

  private:
    HIPLET_FN float estimate(double k) const {
        float sum = 0;
        HIPLET_UNROLL
        for (int i = 0; i < Cells; i++)
            sum += log_poisson(cell_(i, k).count, cell_(i, k).gap, float());
        return sum;
    }

    CellAt cell_;
    double mode_;
    float estimate_at_mode_;
};

// Whether log(height) <= log_density, where each is a function of the precision to work in. Floats
// settle all but one test in a thousand, and only those that doubles would settle the same way.
template <class Height, class LogDensity>
HIPLET_FN bool is_under(Height height, LogDensity log_density) {
    const float estimate = log_density(float()), excess = exact::log(height(float())) - estimate;
    if (fabsf(excess) > 0x1p-12f * (2 + fabsf(estimate))) return excess < 0;
    return exact::log(height(double())) <= log_density(double());
}

// Walks up from 0 through probabilities that start at `first` and grow by ratio(k).
template <class Source, class Ratio>
HIPLET_FN i64 invert(Source &source, double first, Ratio ratio) {
    for (;;) { // again if rounding leaves the probabilities short of u
        double u = unit(source.bits64()), probability = first;
        for (i64 k = 0; probability > 0; probability *= ratio(double(++k))) {
            if (u < probability) return k;
            u -= probability;
        }
    }
}

struct Trial {
    bool accepted;
    i64 value;
};

// Hormann's (1993) transformed rejection with squeeze, at one Philox block a trial. It works
// relative to `whole`, an integer near the mean, because a double can't hold a count above 2^53.
struct Hat {
    static constexpr double least_mean = 10;

    double whole, most, a, b, centre, squeeze, height;

    template <class Source, class LogDensity>
    HIPLET_FN Trial attempt(Source &source, LogDensity log_density) const {
        const double u = open_unit(source.bits64()) - 0.5, v = open_unit(source.bits64());
        const double edge = 0.5 - fabs(u), k = floor(exact::fma(2 * a / edge + b, u, centre));
        const auto under_hat = [=, hat = *this](auto precision) {
            using T = decltype(precision);
            return T(v) * T(hat.height) / (T(hat.a) / (T(edge) * T(edge)) + T(hat.b));
        };
        const bool accepted =
            k >= -whole && k <= most &&
            ((edge >= 0.07 && v <= squeeze) ||
             is_under(under_hat, [=](auto precision) { return log_density(k, precision); }));
        return {accepted, i64(whole) + i64(accepted ? k : 0)};
    }
};

// These two give a function that makes one trial, so that a bulk fill can set it up once.
HIPLET_FN auto poisson_trials(double mean) {
    const double whole = floor(mean), part = mean - whole,
                 b = exact::fma(2.53, exact::sqrt(mean), 0.931);
    const Hat hat = {whole,
                     1e15,
                     exact::fma(0.02483, b, -0.059),
                     b,
                     part + 0.43,
                     0.9277 - 3.6224 / (b - 2),
                     1.1239 + 1.1328 / (b - 3.4)};
    return [=](auto &source) {
        return hat.attempt(source, [=](double k, auto precision) {
            return log_poisson(whole + k, part - k, precision);
        });
    };
}

// For p up to one half.
HIPLET_FN auto binomial_trials(double n, double p) {
    const double mean = n * p, whole = floor(mean), part = mean - whole;
    const double spread = exact::sqrt(mean * (1 - p)), b = exact::fma(2.53, spread, 1.15);
    const Hat hat = {whole,
                     n - whole,
                     exact::fma(0.01, p, exact::fma(0.0248, b, -0.0873)),
                     b,
                     part + 0.5,
                     0.92 - 4.2 / b,
                     (2.83 + 5.1 / b) * spread};
    const auto cell = [=](int failures, double k) {
        return failures ? Cell{n - whole - k, k - part} : Cell{whole + k, part - k};
    };
    const LogDensityOfTable<2, decltype(cell)> log_density(cell, floor(part + p));
    return [=](auto &source) { return hat.attempt(source, log_density); };
}

template <class Source, class Attempt>
HIPLET_FN i64 first_accepted(Source &source, Attempt attempt) {
    for (;;)
        if (const Trial trial = attempt(source); trial.accepted) return trial.value;
}

template <class Source> HIPLET_FN i64 poisson(Source &source, double mean) {
    if (mean >= Hat::least_mean) return first_accepted(source, poisson_trials(mean));
    return mean > 0 ? invert(source, exact::exp(-mean), [=](double k) { return mean / k; }) : 0;
}

// For p up to one half.
template <class Source> HIPLET_FN i64 lower_binomial(Source &source, i64 trials, double p) {
    const double n = double(trials), mean = n * p, q = 1 - p;
    if (!(mean > 0)) return 0;
    if (mean >= Hat::least_mean) return first_accepted(source, binomial_trials(n, p));
    return invert(source, exact::exp(n * (exact::log1p_minus(-p) - p)),
                  [=](double k) { return (n - k + 1) * p / (k * q); });
}

template <class Source> HIPLET_FN i64 binomial(Source &source, i64 trials, double p) {
    const i64 rarer = lower_binomial(source, trials, lesser(p, 1 - p));
    return p > 0.5 ? trials - rarer : rarer;
}

} // namespace hiplet::distribution

#endif
