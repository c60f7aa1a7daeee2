// Signed arithmetic that wraps, as NumPy's does. C leaves an overflow undefined, and NVRTC has no
// option to define it. So rewrite.c turns `a * b` into `a * hl_wraps * b`, which keeps the
// operators' precedence, and `a *= b` into `a *= hl_wraps = b`.
#ifndef HL_STENCIL_WRAPPING_HPP
#define HL_STENCIL_WRAPPING_HPP

#include "core/builtin.hpp"

namespace hiplet::stencil {

// The type to compute a result of type T in.
template <class T> struct Wrapping { using Type = void; };
template <> struct Wrapping<int> { using Type = unsigned; };
template <> struct Wrapping<long> { using Type = unsigned long; };
template <> struct Wrapping<long long> { using Type = unsigned long long; };

template <class T> constexpr bool is_void = false;
template <> constexpr bool is_void<void> = true;
template <class T> constexpr bool is_pointer = false;
template <class T> constexpr bool is_pointer<T *> = true;

template <class T> struct Operand { T value; };

struct Wraps {
    template <class T> HIPLET_FN constexpr Operand<T> operator=(T value) const { return {value}; }
};

template <class T> HIPLET_FN constexpr Operand<T> operator*(T a, Wraps) { return {a}; }
template <class T> HIPLET_FN constexpr Operand<T> operator+(T a, Wraps) { return {a}; }

// A user's class keeps its own operators.
template <class A, class B>
constexpr bool are_numbers = !__is_class(A) && !__is_class(B) && !is_pointer<A>;

#define HL_WRAPPING(op) \
    template <class A, class B> HIPLET_FN constexpr auto operator op(Operand<A> a, B b) { \
        using Result = decltype(a.value op b); \
        using Unsigned = typename Wrapping<Result>::Type; \
        if constexpr (are_numbers<A, B> && !is_void<Unsigned>) \
            return Result(Unsigned(Result(a.value)) op Unsigned(Result(b))); \
        else \
            return a.value op b; \
    } \
    template <class A, class B> HIPLET_FN constexpr A &operator op##=(A &a, Operand<B> b) { \
        if constexpr (are_numbers<A, B>) \
            return a = A(Operand<A>{a} op b.value); \
        else \
            return a op## = b.value; \
    }
HL_WRAPPING(+)
HL_WRAPPING(-)
HL_WRAPPING(*)
#undef HL_WRAPPING

} // namespace hiplet::stencil

#define hl_wraps hiplet::stencil::Wraps()

#endif
