// The algorithms that the rows of distribution_table.h call. None switches to an approximation at
// extreme parameters: each is arranged so that nothing cancels there.
#ifndef HIPLET_DEVICE_SAMPLERS_H
#define HIPLET_DEVICE_SAMPLERS_H

#include <hiplet/device/distributions.h>

namespace hiplet::distribution {

// The table's ranges, as types. Only a bulk fill checks them.
namespace parameter {
using Finite = double;
using NonNegative = double;
using Positive = double;
using AboveOne = double;
using PositiveProbability = double;
using ProbabilityBelowOne = double;
using Count = i64;
using UrnCount = i64;
} // namespace parameter

// ---- By inversion ----

// The angle is odd, so its cosine is never 0.
HIPLET_FN double cauchy(u64 bits) {
    const auto direction = exact::sincos<double>(bits | 1);
    return direction.sin / direction.cos;
}

// The exponential ignores the lowest bit.
HIPLET_FN double laplace(u64 bits) { return bits & 1 ? -exponential(bits) : exponential(bits); }

HIPLET_FN double logit(double u) { return exact::log(u / (1 - u)); }

HIPLET_FN double weibull(double exponential, double shape) {
    return shape > 0 ? exact::exp(exact::log(exponential) / shape) : 0;
}

HIPLET_FN double triangular(double u, double left, double mode, double right) {
    const double width = right - left, rising = (mode - left) / width,
                 falling = (right - mode) / width;
    const bool is_left = u < rising;
    const double inward = exact::sqrt(is_left ? u * rising : (1 - u) * falling);
    return exact::fma(is_left ? width : -width, inward, is_left ? left : right);
}

// What an int64 can't hold becomes its greatest value, as in NumPy.
HIPLET_FN i64 geometric(double exponential, double p) {
    const double failures = p < 1 ? exponential / -exact::log1p(-p) : 0;
    return failures < 0x1p63 ? i64(failures) + 1 : i64(~0ull >> 1);
}

// ---- From one Philox block ----

// Bailey (1994): Box and Muller's method, with another radius.
template <class Source> HIPLET_FN double student(Source &source, double df) {
    const double square = df * exact::expm1(2 * exponential(source.bits64()) / df);
    const double angle = exact::pi * (open_unit(source.bits64()) - 0.5);
    return exact::sqrt(square) * exact::sin_of_acute(angle);
}

// True with exactly the probability p. One word decides, unless it equals p's first 32 bits.
template <class Source> HIPLET_FN bool bernoulli(Source &source, double p) {
    do p = p * 0x1p32 - double(source.bits());
    while (p > 0 && p < 1);
    return p > 0;
}

// Michael, Schucany and Haas (1976). The two roots are mean / ratio and mean * ratio.
template <class Source> HIPLET_FN double wald(Source &source, double mean, double scale) {
    const double z = short_normal(source), w = z * z * (mean / scale / 2);
    if (w > 0x1p500) return scale / (z * z); // the same root, where w * w would overflow
    const double ratio = 1 + w + exact::sqrt(w * (w + 2));
    return bernoulli(source, 1 / (1 + ratio)) ? mean * ratio : mean / ratio;
}

// ---- By rejection, at one block a trial ----

// Best and Fisher (1979), in terms of the tangent of half the angle, where their cosine would lose
// a narrow distribution's digits. It is centred on 0.
template <class Source> HIPLET_FN double von_mises(Source &source, double kappa) {
    const double twice = 2 * kappa;
    const double least = 0.5 + 0.5 / (exact::sqrt(exact::fma(twice, twice, 1.0)) + twice);
    const double spread = exact::sqrt(least / (least + twice));
    for (;;) {
        const double t = spread * cauchy(source.bits64());
        const double c = exact::fma(twice, t * t / exact::fma(t, t, 1.0), least);
        if (unit(source.bits64()) < c * exact::exp(1 - c)) return 2 * exact::atan(t);
    }
}

// Into [-pi, pi].
HIPLET_FN double wrap_angle(double x) {
    const double turns = floor(exact::fma(x, 0.5 / exact::pi, 0.5));
    return lesser(greater(exact::fma(turns, -2 * exact::pi, x), -exact::pi), exact::pi);
}

// Devroye's (1986) rejection from a Pareto distribution. That is cut off at 2^63, so that an
// exponent near 1 doesn't spend its trials on what an int64 can't hold.
template <class Source> HIPLET_FN i64 zipf(Source &source, double exponent) {
    const double shape = exponent - 1, ln2 = 0.6931471805599453;
    const double reach = exact::expm1(-63 * ln2 * shape), at_one = exact::expm1(-ln2 * shape);
    for (;;) {
        const double u = unit(source.bits64()), v = unit(source.bits64());
        const double k = floor(exact::exp(exact::log1p(u * reach) / -shape));
        if (k < 0x1p63 && v * k * exact::expm1(-shape * exact::log1p(1 / k)) >= at_one)
            return i64(k);
    }
}

// Stadlober's (1989) ratio of uniforms, for `marked` and `sample` up to half the total.
template <class Source>
HIPLET_FN i64 lower_hypergeometric(Source &source, i64 total, i64 marked, i64 sample) {
    if (!marked || !sample) return 0;
    const double all = double(total), m = double(marked), n = double(sample), mean = m * n / all;
    const double variance = mean * (1 - m / all) * (all - n) / (all - 1);
    const double width =
        exact::fma(1.7155277699214135, exact::sqrt(variance + 0.5), 0.8989161620588988);
    const i64 mode = (marked + 1) * (sample + 1) / (total + 2);
    const auto cell = [=](int i, double k) {
        return i % 3 ? Cell{(i == 1 ? m : n) - k, k - mean}
                     : Cell{(i ? all - m - n : 0) + k, mean - k};
    };
    const LogDensityOfTable<4, decltype(cell)> log_density(cell, double(mode));
    for (;;) {
        const double u = open_unit(source.bits64()), v = open_unit(source.bits64()) - 0.5;
        const double k = floor(exact::fma(width, v / u, mean + 0.5));
        if (k >= 0 && k <= lesser(m, n) &&
            is_under([=](auto precision) { return decltype(precision)(u * u); },
                     [=](auto precision) { return log_density(k, precision); }))
            return i64(k);
    }
}

template <class Source>
HIPLET_FN i64 hypergeometric(Source &source, i64 good, i64 bad, i64 sample) {
    const i64 total = good + bad, rarer = lesser(good, bad), left = total - sample;
    const i64 drawn = lower_hypergeometric(source, total, rarer, lesser(sample, left));
    const i64 rarer_in_sample = sample <= left ? drawn : rarer - drawn;
    return good <= bad ? rarer_in_sample : sample - rarer_in_sample;
}

// ---- From gammas ----

// A gamma variate as large * exp(-decay / shape), which would underflow for a small shape.
struct FactoredGamma {
    double large, decay;
};

template <class Source> HIPLET_FN FactoredGamma factored_gamma(Source &source, double shape) {
    return {large_gamma(source, shape < 1 ? shape + 1 : shape),
            shape < 1 ? exponential(source.bits64()) : 0};
}

// A central chi-squared variate that is yet to be drawn, plus a shift.
struct ChiSquare {
    double df, shift;

    template <class Source> HIPLET_FN double draw(Source &source) const {
        return exact::fma(2.0, gamma(source, df / 2), shift);
    }

    // Divided by another, which is never 0 / 0 or infinity times 0.
    template <class Source> HIPLET_FN double draw_over(Source &source, double other_df) const {
        const double a = greater(df / 2, 0x1p-1000), b = greater(other_df / 2, 0x1p-1000);
        FactoredGamma x = {}, y = {};
        HIPLET_ROLLED
        for (int i = 0; i < 2; i++) x = y, y = factored_gamma(source, i ? b : a);
        double above = x.large;
        if (a < 1 || b < 1) above *= exact::exp(y.decay / b - x.decay / a);
        if (shift > 0) above += shift / 2 * (b < 1 ? exact::exp(y.decay / b) : 1);
        return above / y.large;
    }
};

// One degree of freedom carries the noncentrality, if there is one to spare. Otherwise it is a
// Poisson mixture, up to where a degree of freedom is lost in rounding.
template <class Source> HIPLET_FN ChiSquare noncentral(Source &source, double df, double nonc) {
    if (df <= 1 && nonc < 1e19) return {df + 2 * double(poisson(source, nonc / 2)), 0};
    const double z = short_normal(source) + exact::sqrt(nonc);
    source.bits(); // so that each of the gamma's trials lies in one block
    return {greater(df - 1, 0), z * z};
}

} // namespace hiplet::distribution

#endif
