// Half precision. AMD has its own. NVIDIA's is in a header that only the toolkit has.
#include "dialect/atomics.hpp"
#include "dialect/intrinsics.hpp"
#include "dialect/waves.hpp"

#ifndef HL_ON_AMD
namespace hiplet::dialect {

#ifdef HL_ON_NVIDIA
HIPLET_FN u16 to_half(float x) {
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}
HIPLET_FN u16 to_half(double x) {
    u16 bits;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(x));
    return bits;
}
HIPLET_FN float from_half(u16 bits) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
}
HIPLET_FN u16 half_fma(u16 a, u16 b, u16 c) {
    asm("fma.rn.f16 %0, %1, %2, %0;" : "+h"(c) : "h"(a), "h"(b));
    return c;
}
#else
// Adding a power of two whose last place is the half's rounds the number, and leaves its steps in
// the low bits.
HIPLET_FN u16 to_half(double x) {
    const u64 bits = bit_cast<u64>(x);
    const u16 sign = bits >> 48 & 0x8000;
    if (!(fabs(x) < 65520)) return sign | (x == x ? 0x7c00 : 0x7e00);
    const int exponent = greater(int(bits >> 52 & 0x7ff) - 1023, -14);
    const double shifter = bit_cast<double>(u64(exponent + 1023 + 42) << 52);
    return sign | (((exponent + 14) << 10) + u16(bit_cast<u64>(fabs(x) + shifter)));
}
HIPLET_FN float from_half(u16 bits) {
    const u32 rest = u32(bits & 0x7fff) << 13;
    const float size = rest >= 0x7c00 << 13 ? bit_cast<float>(rest | 0x7f800000)
                                            : bit_cast<float>(rest) * 0x1p112f;
    return bits & 0x8000 ? -size : size;
}
HIPLET_FN u16 half_fma(u16 a, u16 b, u16 c) {
    return to_half(double(from_half(a)) * from_half(b) + from_half(c));
}
#endif

} // namespace hiplet::dialect

struct __half {
    __half() = default;
    template <class T, class = hiplet::dialect::If<hiplet::dialect::is_number<T>>>
    HIPLET_FN __half(T x) : bits(hiplet::dialect::to_half(x * 1.f)) {}
    HIPLET_FN operator float() const { return hiplet::dialect::from_half(bits); }

  private:
    hl_u16 bits;
};

struct alignas(4) __half2 {
    __half x, y;

    __half2() = default;
    HIPLET_FN __half2(__half x, __half y) : x(x), y(y) {}
};

using half = __half;
using half2 = __half2;

HL_WEAK hl_u16 __half_as_ushort(half h) { return hiplet::bit_cast<hl_u16>(h); }
HL_WEAK short __half_as_short(half h) { return hiplet::bit_cast<short>(h); }
HL_WEAK half __ushort_as_half(hl_u16 bits) { return hiplet::bit_cast<half>(bits); }
HL_WEAK half __short_as_half(short bits) { return hiplet::bit_cast<half>(bits); }
HL_WEAK float __half2float(half h) { return h; }
HL_WEAK half __float2half(float x) { return x; }
HL_WEAK half __float2half_rn(float x) { return x; }
HL_WEAK half __int2half_rn(int n) { return n; }
HL_WEAK half __uint2half_rn(unsigned n) { return n; }
HL_WEAK int __half2int_rz(half h) { return __float2int_rz(h); }

HL_WEAK half2 make_half2(half x, half y) { return {x, y}; }
HL_WEAK half2 __halves2half2(half x, half y) { return {x, y}; }
HL_WEAK half2 __floats2half2_rn(float x, float y) { return {x, y}; }
HL_WEAK half2 __float22half2_rn(float2 v) { return {v.x, v.y}; }
HL_WEAK half2 __float2half2_rn(float x) { return {x, x}; }
HL_WEAK half2 __half2half2(half h) { return {h, h}; }
HL_WEAK half2 __low2half2(half2 v) { return {v.x, v.x}; }
HL_WEAK half2 __high2half2(half2 v) { return {v.y, v.y}; }
HL_WEAK half2 __lows2half2(half2 a, half2 b) { return {a.x, b.x}; }
HL_WEAK half2 __highs2half2(half2 a, half2 b) { return {a.y, b.y}; }
HL_WEAK half2 __lowhigh2highlow(half2 v) { return {v.y, v.x}; }
HL_WEAK float2 __half22float2(half2 v) { return {v.x, v.y}; }
HL_WEAK half __low2half(half2 v) { return v.x; }
HL_WEAK half __high2half(half2 v) { return v.y; }
HL_WEAK float __low2float(half2 v) { return v.x; }
HL_WEAK float __high2float(half2 v) { return v.y; }

// A float has more than twice a half's bits, so rounding its result again is rounding once.
#define HL_HALF_OPERATOR(op, name, of_pairs) \
    HL_WEAK half operator op(half a, half b) { return float(a) op float(b); } \
    HL_WEAK half2 operator op(half2 a, half2 b) { return {a.x op b.x, a.y op b.y}; } \
    HL_WEAK half &operator op##=(half &a, half b) { return a = a op b; } \
    HL_WEAK half2 &operator op##=(half2 &a, half2 b) { return a = a op b; } \
    HL_WEAK half name(half a, half b) { return a op b; } \
    HL_WEAK half2 of_pairs(half2 a, half2 b) { return a op b; }
HL_HALF_OPERATOR(+, __hadd, __hadd2)
HL_HALF_OPERATOR(-, __hsub, __hsub2)
HL_HALF_OPERATOR(*, __hmul, __hmul2)
HL_HALF_OPERATOR(/, __hdiv, __h2div)

HL_WEAK half __hfma(half a, half b, half c) {
    return __ushort_as_half(
        hiplet::dialect::half_fma(__half_as_ushort(a), __half_as_ushort(b), __half_as_ushort(c)));
}
HL_WEAK half2 __hfma2(half2 a, half2 b, half2 c) {
    return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}

#define HL_HALF_COMPARISON(op, name) \
    HL_WEAK bool __h##name(half a, half b) { return op; } \
    HL_WEAK half2 __h##name##2(half2 a, half2 b) { \
        return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; \
    } \
    HL_WEAK bool __hb##name##2(half2 a, half2 b) { \
        return __h##name(a.x, b.x) && __h##name(a.y, b.y); \
    }
HL_HALF_COMPARISON(a == b, eq)
HL_HALF_COMPARISON(a<b || a> b, ne)
HL_HALF_COMPARISON(a < b, lt)
HL_HALF_COMPARISON(a <= b, le)
HL_HALF_COMPARISON(a > b, gt)
HL_HALF_COMPARISON(a >= b, ge)
HL_WEAK bool __hisnan(half h) { return h != h; }

#define HL_HALF_FUNCTION(name, of_pairs, result) \
    HL_WEAK half name(half h) { \
        const float x = h; \
        return result; \
    } \
    HL_WEAK half2 of_pairs(half2 v) { return {name(v.x), name(v.y)}; }
HL_HALF_FUNCTION(operator-, operator-, -x)
HL_HALF_FUNCTION(__hneg, __hneg2, -x)
HL_HALF_FUNCTION(__habs, __habs2, fabsf(x))
HL_HALF_FUNCTION(hrcp, h2rcp, 1 / x)
#define HL_AS_FOR_FLOAT(name) HL_HALF_FUNCTION(h##name, h2##name, name##f(x))
HL_AS_FOR_FLOAT(sqrt)
HL_AS_FOR_FLOAT(rsqrt)
HL_AS_FOR_FLOAT(exp)
HL_AS_FOR_FLOAT(exp2)
HL_AS_FOR_FLOAT(exp10)
HL_AS_FOR_FLOAT(log)
HL_AS_FOR_FLOAT(log2)
HL_AS_FOR_FLOAT(log10)
HL_AS_FOR_FLOAT(sin)
HL_AS_FOR_FLOAT(cos)
HL_AS_FOR_FLOAT(floor)
HL_AS_FOR_FLOAT(ceil)
HL_AS_FOR_FLOAT(trunc)
HL_AS_FOR_FLOAT(rint)
#else
// hipRTC's truncate, have no sign, or are missing from some releases.
#define __half2int_rn hl_half2int_rn
#define __hisinf hl_hisinf
#endif

HL_WEAK half __double2half(double x) { return half(x); }
HL_WEAK int __half2int_rn(half h) { return __float2int_rn(__half2float(h)); }
HL_WEAK int __hisinf(half h) { return (float(h) == INFINITY) - (float(h) == -INFINITY); }
HL_WEAK half __hmin(half a, half b) { return fminf(float(a), float(b)); }
HL_WEAK half __hmax(half a, half b) { return fmaxf(float(a), float(b)); }
HL_WEAK half2 __hmin2(half2 a, half2 b) {
    return __halves2half2(__hmin(__low2half(a), __low2half(b)),
                          __hmin(__high2half(a), __high2half(b)));
}
HL_WEAK half2 __hmax2(half2 a, half2 b) {
    return __halves2half2(__hmax(__low2half(a), __low2half(b)),
                          __hmax(__high2half(a), __high2half(b)));
}

#ifdef HL_ON_NVIDIA
#define HL_HALF_SHUFFLE(T, name, source_lane) \
    template <class... Where> HIPLET_FN T name(unsigned mask, T value, Where... where) { \
        return hiplet::dialect::shuffle({mask}, value, hiplet::dialect::source_lane(where...)); \
    }
#define HL_HALF_ACCESS(T, Bits) \
    HL_HALF_SHUFFLE(T, __shfl_sync, lane_at) \
    HL_HALF_SHUFFLE(T, __shfl_up_sync, lane_below) \
    HL_HALF_SHUFFLE(T, __shfl_down_sync, lane_above) \
    HL_HALF_SHUFFLE(T, __shfl_xor_sync, lane_across) \
    HL_WEAK T __ldg(const T *from) { return hiplet::bit_cast<T>(__ldg((const Bits *)from)); }
HL_HALF_ACCESS(half, hl_u16)
HL_HALF_ACCESS(half2, hl_u32)
#endif

#ifndef HIPLET_CPU_WAVE
HL_WEAK half2 atomicAdd(half2 *at, half2 b) {
    return hiplet::dialect::update(at, [b](half2 a) { return a + b; });
}

// By way of the word that holds it.
HL_WEAK half atomicAdd(half *at, half b) {
    const int shift = 8 * int(hl_u64(at) & 2);
    const hl_u32 before = hiplet::dialect::update((hl_u32 *)(hl_u64(at) & ~3ull), [=](hl_u32 word) {
        const half sum = __ushort_as_half(hl_u16(word >> shift)) + b;
        return (word & ~(0xffffu << shift)) | hl_u32(__half_as_ushort(sum)) << shift;
    });
    return __ushort_as_half(hl_u16(before >> shift));
}
#endif
