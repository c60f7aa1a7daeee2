// Floating-point operations as the instructions define them, in three precisions.
#pragma once

#include "isa/bits.hpp"

#include <cmath>
#include <limits>

namespace amdsim {

template <class T> constexpr int fraction_bits = sizeof(T) == 2 ? 10 : sizeof(T) == 4 ? 23 : 52;
template <class T> constexpr int top_exponent = (1 << (bits_in<T> - 1 - fraction_bits<T>)) - 1;
template <class T> constexpr Word<T> quiet_bit = Word<T>(1) << (fraction_bits<T> - 1);

// The C library has no halves. A double holds their sums and products closely enough that a second
// rounding changes nothing.
template <class T> using Math = BySize<T, f64, f32, f64>;

template <class T> bool sign_of(T x) { return to_bits(x) >> (bits_in<T> - 1); }
template <class T> Word<T> fraction_of(T x) { return to_bits(x) & (2 * quiet_bit<T> - 1); }
// Biased: 0 for zero and subnormals, and `top_exponent` for infinities and NaNs.
template <class T> int exponent_of(T x) {
    return int(to_bits(x) >> fraction_bits<T>) & top_exponent<T>;
}

template <class T> bool is_nan(T x) { return x != x; }
template <class T> bool is_infinite(T x) { return exponent_of(x) == top_exponent<T> && !is_nan(x); }
template <class T> bool is_subnormal(T x) { return !exponent_of(x) && fraction_of(x); }
template <class T> bool is_signalling(T x) { return is_nan(x) && !(to_bits(x) & quiet_bit<T>); }
template <class T> T quieted(T nan) { return from_bits<T>(to_bits(nan) | quiet_bit<T>); }
inline f32 flushed(f32 x) { return is_subnormal(x) ? std::copysign(0.f, x) : x; }

template <class T> T fused(T a, T b, T c) {
    return T(std::fma(Math<T>(a), Math<T>(b), Math<T>(c)));
}

// RDNA 4's: a number beats any NaN, and -0 is less than +0.
template <class T> T min_number(T a, T b) {
    if (is_nan(a)) return is_nan(b) ? quieted(a) : b;
    return b < a || (b == a && sign_of(b)) ? b : a;
}

template <class T> T max_number(T a, T b) {
    if (is_nan(a)) return is_nan(b) ? quieted(a) : b;
    return b > a || (b == a && sign_of(a)) ? b : a;
}

// Earlier chips', in the IEEE mode that kernels run in: a signalling NaN beats a number.
template <class T> T min_ieee(T a, T b) {
    return is_signalling(a) ? quieted(a) : is_signalling(b) ? quieted(b) : min_number(a, b);
}

template <class T> T max_ieee(T a, T b) {
    return is_signalling(a) ? quieted(a) : is_signalling(b) ? quieted(b) : max_number(a, b);
}

// RDNA 4's other pair, where any NaN beats a number.
template <class T> T minimum(T a, T b) {
    return is_nan(a) ? quieted(a) : is_nan(b) ? quieted(b) : min_number(a, b);
}

template <class T> T maximum(T a, T b) {
    return is_nan(a) ? quieted(a) : is_nan(b) ? quieted(b) : max_number(a, b);
}

// What the modifier `clamp` does. A NaN gives 0.
template <class T> T clamped(T x) { return x > 1 ? T(1) : x > 0 ? x : T(0); }

// Rounds toward zero and saturates. A NaN gives 0.
template <class Integer> Integer to_integer(f64 x) {
    constexpr Integer least = std::numeric_limits<Integer>::min();
    constexpr Integer most = std::numeric_limits<Integer>::max();
    return is_nan(x) ? 0 : x <= least ? least : x >= most ? most : Integer(x);
}

} // namespace amdsim
