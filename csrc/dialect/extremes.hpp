// `min` and `max`. Numbers are converted as for `a + b`, a NaN loses to a number, and -0 is below
// 0.
#include "dialect/basics.hpp"

namespace hiplet::dialect {

template <class A, class B>
HIPLET_FN auto common_type(int, A a, B b) -> If<is_number<A> && is_number<B>, decltype(a + b)>;
template <class A, class B>
HIPLET_FN auto common_type(long, A a, B b) -> decltype(b < a ? value_of<B>() : value_of<A>());

template <bool Greater, class T> HIPLET_FN T extreme(T a, T b) {
    if constexpr (is_one_of<T, float, double>) {
#ifdef HIPLET_CPU_WAVE
        using Bits = Choose<sizeof(T) == 4, u32, u64>;
        const Bits x = bit_cast<Bits>(a), y = bit_cast<Bits>(b);
        const T of_equals = bit_cast<T>(Greater ? x & y : x | y);
        return (Greater ? a < b : b < a) || a != a ? b : a == b ? of_equals : a;
#else
        return Greater ? fmax(a, b) : fmin(a, b);
#endif
    } else {
        return (Greater ? a < b : b < a) ? b : a;
    }
}

} // namespace hiplet::dialect

#ifdef HL_ON_AMD
#define min hl_min
#define max hl_max
#endif

// With a pack, these are less specialized than any template that the source may have.
#define HL_EXTREME(name, greater) \
    template <class A, class... B, \
              class T = decltype(hiplet::dialect::common_type(0, hiplet::dialect::value_of<A>(), \
                                                              hiplet::dialect::value_of<B>()...))> \
    HIPLET_FN T name(A a, B... b) { \
        return hiplet::dialect::extreme<greater, T>(T(a), T(b)...); \
    }
HL_EXTREME(min, false)
HL_EXTREME(max, true)

#ifndef HL_ON_NVIDIA
HL_WEAK unsigned umin(unsigned a, unsigned b) { return min(a, b); }
HL_WEAK unsigned umax(unsigned a, unsigned b) { return max(a, b); }
HL_WEAK hl_i64 llmin(hl_i64 a, hl_i64 b) { return min(a, b); }
HL_WEAK hl_i64 llmax(hl_i64 a, hl_i64 b) { return max(a, b); }
HL_WEAK hl_u64 ullmin(hl_u64 a, hl_u64 b) { return min(a, b); }
HL_WEAK hl_u64 ullmax(hl_u64 a, hl_u64 b) { return max(a, b); }
#endif
