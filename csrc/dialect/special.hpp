// The functions that HIP has and C lacks. The CPU works out each float's in double.
#include "dialect/maths.hpp"

#ifndef HL_ON_AMD
HL_WEAK double powi(double x, int n) { return pow(x, double(n)); }
HL_WEAK float powif(float x, int n) { return float(powi(x, n)); }
#endif

// hipRTC's can give NaN for a negative argument.
#ifdef HL_ON_AMD
#define HL_BESSEL(T, f) \
    HL_WEAK T hl_bessel_i0##f(T x) { return cyl_bessel_i0##f(fabs(x)); } \
    HL_WEAK T hl_bessel_i1##f(T x) { return copysign(cyl_bessel_i1##f(fabs(x)), x); }
HL_BESSEL(double, )
HL_BESSEL(float, f)
#define cyl_bessel_i0 hl_bessel_i0
#define cyl_bessel_i0f hl_bessel_i0f
#define cyl_bessel_i1 hl_bessel_i1
#define cyl_bessel_i1f hl_bessel_i1f
#endif

#ifdef HIPLET_CPU_WAVE
namespace hiplet::dialect {

// sin(pi * (x + quarters / 2)). The reduction is exact, so the zeros are.
inline double sine_of_turns(double x, int quarters) {
    if (!isfinite(x)) return x - x;
    const double turn = fmod(x, 2), nearest = rint(2 * turn), rest = M_PI * (turn - nearest / 2);
    const int quadrant = int(nearest) + quarters;
    const double value = quadrant & 1 ? cos(rest) : sin(rest);
    if (value == 0) return quarters ? 0 : copysign(0, x);
    return quadrant & 2 ? -value : value;
}

// exp(x^2) erfc(x), by its asymptotic series where erfc would underflow.
inline double scaled_erfc(double x) {
    const double square = x * x;
    if (x < -27) return INFINITY;
    if (x < 20) return exp(square) * erfc(x) * (1 + fma(x, x, -square));
    double sum = 1;
    for (int k = 10; k > 0; k--) sum = 1 - sum * (k - 0.5) / square;
    return sum * (M_2_SQRTPI / 2) / x;
}

// Newton's method on erf, for |y| up to 1/2.
inline double central_erfinv(double y) {
    double x = y / M_2_SQRTPI;
    for (int i = 0; i < 5 && y != 0; i++) x -= (erf(x) - y) * exp(x * x) / M_2_SQRTPI;
    return x;
}

// In the tails, Newton's method on log erfc, which is concave and so is never overshot.
inline double inverse_erfc(double y) {
    if (y > 1.5) return -inverse_erfc(2 - y);
    if (y >= 0.5) return central_erfinv(1 - y);
    const double target = log(y);
    double x = sqrt(-target);
    for (int i = 0; i < 7 && isfinite(x); i++) {
        const double scaled = scaled_erfc(x);
        x += (log(scaled) - fma(x, x, target)) * scaled / M_2_SQRTPI;
    }
    return x;
}

// I_0 or I_1 of |x|: the power series, and then the asymptotic one.
inline double modified_bessel(int order, double x) {
    x = fabs(x);
    if (!isfinite(x)) return x;
    double sum = 1, term = 1;
    for (int k = 1; fabs(term) > 0x1p-56 * sum; k++)
        sum += term *= x < 25 ? x * x / (4 * k * (k + order))
                              : ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
    if (x < 25) return order ? sum * x / 2 : sum;
    return exp(x / 2) * (sum / sqrt(2 * M_PI * x)) * exp(x / 2);
}

template <class T> double length_of(int count, const T *components) {
    double length = 0;
    for (int i = 0; i < count; i++) length = hypot(length, double(components[i]));
    return length;
}

} // namespace hiplet::dialect

#define HL_FUNCTION(name, result) \
    HL_WEAK double name(double x) { return result; } \
    HL_WEAK float name##f(float x) { return float(name(double(x))); }
HL_FUNCTION(sinpi, hiplet::dialect::sine_of_turns(x, 0))
HL_FUNCTION(cospi, hiplet::dialect::sine_of_turns(x, 1))
HL_FUNCTION(rcbrt, 1 / cbrt(x))
HL_FUNCTION(erfcx, hiplet::dialect::scaled_erfc(x))
HL_FUNCTION(erfcinv, hiplet::dialect::inverse_erfc(x))
HL_FUNCTION(erfinv,
            fabs(x) <= 0.5 ? hiplet::dialect::central_erfinv(x) : copysign(erfcinv(1 - fabs(x)), x))
HL_FUNCTION(normcdf, erfc(-x *M_SQRT1_2) / 2)
HL_FUNCTION(normcdfinv, 0 - M_SQRT2 * erfcinv(2 * x))
HL_FUNCTION(cyl_bessel_i0, hiplet::dialect::modified_bessel(0, x))
HL_FUNCTION(cyl_bessel_i1, copysign(hiplet::dialect::modified_bessel(1, x), x))

#define HL_OF_SEVERAL(T, f) \
    HL_WEAK void sincospi##f(T x, T *sine, T *cosine) { \
        *sine = sinpi##f(x), *cosine = cospi##f(x); \
    } \
    HL_WEAK T rhypot##f(T a, T b) { return T(1 / hypot(double(a), double(b))); } \
    HL_WEAK T norm##f(int count, const T *v) { return T(hiplet::dialect::length_of(count, v)); } \
    HL_WEAK T norm3d##f(T a, T b, T c) { return hypot(hypot(a, b), c); } \
    HL_WEAK T norm4d##f(T a, T b, T c, T d) { return hypot(hypot(a, b), hypot(c, d)); } \
    HL_WEAK T rnorm##f(int count, const T *v) { return 1 / norm##f(count, v); } \
    HL_WEAK T rnorm3d##f(T a, T b, T c) { return 1 / norm3d##f(a, b, c); } \
    HL_WEAK T rnorm4d##f(T a, T b, T c, T d) { return 1 / norm4d##f(a, b, c, d); }
HL_OF_SEVERAL(double, )
HL_OF_SEVERAL(float, f)
#endif

#ifndef HL_ON_NVIDIA
HL_FOR_FLOAT(sinpi, sinpif)
HL_FOR_FLOAT(cospi, cospif)
HL_FOR_FLOAT(rcbrt, rcbrtf)
HL_FOR_FLOAT(erfcx, erfcxf)
HL_FOR_FLOAT(erfcinv, erfcinvf)
HL_FOR_FLOAT(erfinv, erfinvf)
HL_FOR_FLOAT(normcdf, normcdff)
HL_FOR_FLOAT(normcdfinv, normcdfinvf)
HL_FOR_FLOAT(cyl_bessel_i0, cyl_bessel_i0f)
HL_FOR_FLOAT(cyl_bessel_i1, cyl_bessel_i1f)
#endif
