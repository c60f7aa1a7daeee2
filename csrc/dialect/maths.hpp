// C's maths on integers and on mixed types. As in C++, the result is then a double, except that a
// float to an integer power is a float, as both vendors have it.
#include "dialect/basics.hpp"

#ifdef HL_ON_NVIDIA
namespace hiplet::dialect {

template <class... T>
using IfMixed =
    If<(is_number<T> && ...) && !(is_same<T, float> && ...) && !(is_same<T, double> && ...)>;

} // namespace hiplet::dialect

#define HL_PROMOTING(name) \
    template <class... T, class = hiplet::dialect::IfMixed<T...>> HIPLET_FN auto name(T... x) { \
        return name(double(x)...); \
    }
#define HL_PROMOTING_4(a, b, c, d) HL_PROMOTING(a) HL_PROMOTING(b) HL_PROMOTING(c) HL_PROMOTING(d)
HL_PROMOTING_4(sqrt, cbrt, hypot, pow)
HL_PROMOTING_4(exp, exp2, expm1, fma)
HL_PROMOTING_4(log, log2, log10, log1p)
HL_PROMOTING_4(sin, cos, tan, atan2)
HL_PROMOTING_4(asin, acos, atan, copysign)
HL_PROMOTING_4(sinh, cosh, tanh, fabs)
HL_PROMOTING_4(asinh, acosh, atanh, fmod)
HL_PROMOTING_4(floor, ceil, trunc, round)
HL_PROMOTING_4(erf, erfc, lgamma, tgamma)
HL_PROMOTING_4(fmin, fmax, fdim, rint)
#endif

#ifdef HIPLET_CPU_WAVE
HL_WEAK float pow(float x, int n) { return float(pow(double(x), double(n))); }
#endif

// CUDA overloads these for float.
#ifndef HL_ON_NVIDIA
#define HL_FOR_FLOAT(name, of_float) \
    template <class T, class = hiplet::dialect::If<hiplet::dialect::is_same<T, float>>> \
    HIPLET_FN float name(T x) { \
        return of_float(x); \
    }
HL_FOR_FLOAT(rsqrt, rsqrtf)
HL_FOR_FLOAT(exp10, exp10f)
HL_WEAK void sincos(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }
#endif
