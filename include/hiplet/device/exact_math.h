// log, exp, sincos and their kin from correctly rounded operations alone, so that they give the
// same bits on every device and with every compiler. Each is within 3 ulp. They are part of the
// random streams: any change to an operation here changes what a seed gives.
#ifndef HIPLET_DEVICE_EXACT_MATH_H
#define HIPLET_DEVICE_EXACT_MATH_H

#include <hiplet/device/prelude.h>

namespace hiplet::exact {

constexpr double pi = 3.14159265358979323846;

HIPLET_FN float fma(float a, float b, float c) { return ::fmaf(a, b, c); }
HIPLET_FN double fma(double a, double b, double c) { return ::fma(a, b, c); }
HIPLET_FN double sqrt(double x) { return ::sqrt(x); }

// The root of x, from one that may be an ulp out, for any x but those between 0 and 2^-96.
HIPLET_FN float round_root(float x, float near) {
    const float below = bit_cast<float>(bit_cast<u32>(near) - 1),
                above = bit_cast<float>(bit_cast<u32>(near) + 1);
    return fma(-above, near, x) > 0 ? above : fma(-below, near, x) <= 0 ? below : near;
}

HIPLET_FN float sqrt(float x) {
#ifdef __HIP__ // hipRTC's sqrtf is the bare instruction
    const bool tiny = x < 0x1p-96f;
    const float scaled = tiny ? x * 0x1p64f : x;
    return round_root(scaled, ::sqrtf(scaled)) * (tiny ? 0x1p-32f : 1);
#else
    return ::sqrtf(x);
#endif
}

// For x from 2^-100 to 2^100, where NVIDIA's correctly rounded root needs no special cases.
HIPLET_FN double moderate_sqrt(double x) { return ::sqrt(x); }
HIPLET_FN float moderate_sqrt(float x) {
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
    float inverse;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
    const float root = __fmul_rn(x, inverse);
    return fma(fma(-root, root, x), __fmul_rn(inverse, 0.5f), root);
#else
    return sqrt(x);
#endif
}

// The series are Taylor's, but for Log. ln 2 comes in two parts, the first exact under any
// exponent.
template <class T> struct Format;
template <> struct Format<float> {
    using Bits = i32;
    static constexpr int fraction = 23, bias = 127, log_terms = 8, exp_terms = 8, turn_terms = 5;
    static constexpr Bits root_half = 0x3f3504f3;
    static constexpr float ln2_high = 0.693359375f, ln2_low = -2.1219444005469057e-4f;
};
template <> struct Format<double> {
    using Bits = i64;
    static constexpr int fraction = 52, bias = 1023, log_terms = 10, exp_terms = 14, turn_terms = 9;
    static constexpr Bits root_half = 0x3fe6a09e667f3bcd;
    static constexpr double ln2_high = 0.6931471803691238, ln2_low = 1.9082149292705877e-10;
};

struct Series {
    HIPLET_FN static constexpr double factorial(int n) {
        double product = 1;
        while (n > 1) product *= n--;
        return product;
    }
};
struct Atanh {
    HIPLET_FN static constexpr double term(int k) { return 2.0 / (2 * k + 3); }
};
struct Log { // (log(1 + f) - f) / f^2, fitted for the least greatest error in a float logarithm
    HIPLET_FN static constexpr double term(int k) {
        constexpr double terms[] = {-0.499999911, 0.333339512, -0.250017554, 0.199620724,
                                    -0.165705085, 0.149179742, -0.143075183, 0.0873483643};
        return terms[k];
    }
};
struct Exp : Series {
    HIPLET_FN static constexpr double term(int k) { return 1 / factorial(k); }
};
struct Expm1 : Series { // (exp(x) - 1 - x) / x^2
    HIPLET_FN static constexpr double term(int k) { return 1 / factorial(k + 2); }
};
struct Atan { // (atan(x) - x) / x^3
    HIPLET_FN static constexpr double term(int k) { return (k % 2 ? 1.0 : -1.0) / (2 * k + 3); }
};
struct Sin : Series {
    HIPLET_FN static constexpr double term(int k) {
        return (k % 2 ? -1 : 1) / factorial(2 * k + 1);
    }
};
struct Cos : Series {
    HIPLET_FN static constexpr double term(int k) { return (k % 2 ? -1 : 1) / factorial(2 * k); }
};

template <class Terms, int Count, int K = 0, class T> HIPLET_FN T horner(T x) {
    constexpr T term = T(Terms::term(K));
    if constexpr (K + 1 == Count)
        return term;
    else
        return fma(horner<Terms, Count, K + 1>(x), x, term);
}

// log(1 + f) - f for 1 + f within a factor of root 2 of 1.
HIPLET_FN float log_remainder(float f) { return f * f * horner<Log, Format<float>::log_terms>(f); }
HIPLET_FN double log_remainder(double f) { // by way of 2 atanh(f / (2 + f))
    const double s = f / (2 + f), square = s * s;
    return s * fma(square, horner<Atanh, Format<double>::log_terms>(square), -f);
}

// For a positive, normal, finite x.
template <class T> HIPLET_FN T log(T x) {
    using F = Format<T>;
    using Bits = typename F::Bits;
    const Bits bits = bit_cast<Bits>(x), exponent = (bits - F::root_half) >> F::fraction;
    const T f = bit_cast<T>(Bits(bits - exponent * (Bits(1) << F::fraction))) - 1;
    const T e = T(int(exponent));
    return fma(e, F::ln2_high, f + fma(e, F::ln2_low, log_remainder(f)));
}

// log(1 + x) - x without the cancellation, for x above -1.
HIPLET_FN double log1p_minus(double x) {
    return x > -0.29 && x < 0.41 ? log_remainder(x) : log(1 + x) - x;
}

// For a finite x above -1.
HIPLET_FN double log1p(double x) {
    return x > -0.29 && x < 0.41 ? x + log_remainder(x) : log(1 + x);
}

// For any x but NaN.
template <class T> HIPLET_FN T exp(T x) {
    using F = Format<T>;
    using Bits = typename F::Bits;
    const T limit = F::bias, rounder = T(3) * T(Bits(1) << (F::fraction - 1));
    x = lesser(greater(x, -limit), limit);
    const T k = fma(x, T(1.4426950408889634), rounder) - rounder;
    const T r = fma(k, -F::ln2_low, fma(k, -F::ln2_high, x));
    // In two halves, so that the result overflows and underflows as it should.
    const int half = int(k) / 2;
    return horner<Exp, F::exp_terms>(r) * bit_cast<T>(Bits(half + F::bias) << F::fraction) *
           bit_cast<T>(Bits(int(k) - half + F::bias) << F::fraction);
}

HIPLET_FN double expm1(double x) {
    return fabs(x) < 0.5 ? fma(x * x, horner<Expm1, 13>(x), x) : exp(x) - 1;
}

// The angle is measured from whichever of 0, pi / 4 and pi / 2 is nearest.
HIPLET_FN double atan(double x) {
    const double size = fabs(x);
    const int eighths = (size > 0.4142135623730950) + (size > 2.414213562373095);
    const double t =
        !eighths ? size : (eighths == 1 ? size - 1 : -1) / (eighths == 1 ? size + 1 : size);
    const double angle = fma(double(eighths), pi / 4, fma(t * t * t, horner<Atan, 20>(t * t), t));
    return x < 0 ? -angle : angle;
}

// For x within pi / 2 of 0.
HIPLET_FN double sin_of_acute(double x) { return x * horner<Sin, 11>(x * x); }

template <class T> struct SinCos { T sin, cos; };

// Of an angle given as a fraction of a turn: a u32 for float, a u64 for double.
template <class T, class Angle> HIPLET_FN SinCos<T> sincos(Angle angle) {
    using F = Format<T>;
    constexpr int bits = 8 * sizeof angle;
    const u32 quadrant = u32((angle + (Angle(1) << (bits - 3))) >> (bits - 2));
    const T x = T(typename F::Bits(angle << 2)) * T(pi / 4 / (Angle(1) << (bits - 1))),
            square = x * x;
    const T s = x * horner<Sin, F::turn_terms>(square), c = horner<Cos, F::turn_terms>(square);
    const T sine = quadrant & 1 ? c : s, cosine = quadrant & 1 ? -s : c;
    return {quadrant & 2 ? -sine : sine, quadrant & 2 ? -cosine : cosine};
}

} // namespace hiplet::exact

#endif
