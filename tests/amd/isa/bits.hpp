// The types that instructions are named for, and their bits.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

namespace amdsim {

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i8 = int8_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = int64_t;
using f16 = _Float16;
using f32 = float;
using f64 = double;

template <class T> constexpr int bits_in = 8 * sizeof(T);
template <class T> constexpr bool is_float = !std::is_integral_v<T>;

template <class T, class Of2, class Of4, class Of8>
using BySize =
    std::conditional_t<sizeof(T) == 2, Of2, std::conditional_t<sizeof(T) == 4, Of4, Of8>>;

template <class T> using Unsigned = BySize<T, u16, u32, u64>;
template <class T> using Float = BySize<T, f16, f32, f64>;
// The register, or pair of them, that holds a T.
template <class T> using Word = BySize<T, u32, u32, u64>;

template <class T> T from_bits(Word<T> bits) { return std::bit_cast<T>(Unsigned<T>(bits)); }
template <class T> Word<T> to_bits(T value) { return std::bit_cast<Unsigned<T>>(value); }

inline u64 join(u32 low, u32 high) { return low | u64(high) << 32; }
inline u32 pack(u16 low, u16 high) { return low | u32(high) << 16; }

// A shift takes only the low bits of its count.
template <class T> T shift_left(T value, u32 count) {
    return T(Word<T>(value) << count % bits_in<T>);
}

template <class T> T shift_right(T value, u32 count) { return T(value >> count % bits_in<T>); }

// A field of `value`, whose sign is extended if T has one.
template <class T> T bit_field(T value, u32 offset, u32 width) {
    const u32 unused = width < bits_in<T> ? bits_in<T> - width : 0;
    return width ? shift_right(shift_left(shift_right(value, offset), unused), unused) : 0;
}

template <class T> T bit_mask(u32 width, u32 offset) {
    return shift_left(T(shift_left(T(1), width) - 1), offset);
}

template <class T> T reverse_bits(T value) {
    T reversed = 0;
    for (int bit = 0; bit < bits_in<T>; bit++) reversed = reversed << 1 | (value >> bit & 1);
    return reversed;
}

// These give -1 when they find no bit.
template <class T> i32 leading_zeros(T value) { return value ? std::countl_zero(value) : -1; }
template <class T> i32 trailing_zeros(T value) { return value ? std::countr_zero(value) : -1; }
template <class T> i32 leading_signs(T value) {
    return leading_zeros(Unsigned<T>(value < 0 ? ~value : value));
}

} // namespace amdsim
