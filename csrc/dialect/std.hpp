// The part of namespace std that every platform has: C's types and maths, `move` and `forward`.
#include "dialect/basics.hpp"

#if !defined(HIPLET_CPU_WAVE) || defined(HL_SIMULATED)
namespace std {

using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t;
using ::size_t, ::ptrdiff_t, ::intptr_t, ::uintptr_t;

using ::abs, ::fabs, ::fmin, ::fmax, ::fmod, ::fma, ::copysign, ::ldexp, ::frexp;
using ::asinh, ::acosh, ::atanh, ::erf, ::erfc, ::lgamma, ::tgamma;
using ::floor, ::ceil, ::trunc, ::round, ::rint, ::isnan, ::isinf, ::isfinite, ::signbit;
using ::sin, ::cos, ::tan, ::asin, ::acos, ::atan, ::atan2, ::sinh, ::cosh, ::tanh;
using ::sqrt, ::cbrt, ::hypot, ::pow, ::exp, ::exp2, ::expm1, ::log, ::log2, ::log10, ::log1p;

#ifndef HL_ON_NVIDIA
template <class T> HIPLET_FN constexpr T &&move(T &value) { return static_cast<T &&>(value); }
template <class T> HIPLET_FN constexpr T &&forward(hiplet::Same<T> &value) {
    return static_cast<T &&>(value);
}
#endif

} // namespace std
#endif
