// The intrinsics. On the CPU, a fast one is the ordinary function.
#include "dialect/basics.hpp"

#ifdef HL_ON_AMD
// hipRTC's are wrong for some arguments, or return another type.
#define __hadd hl_hadd
#define __rhadd hl_rhadd
#define __uhadd hl_uhadd
#define __urhadd hl_urhadd
#define __usad hl_usad
#define __popc(x) int(__popc(x))
#define __popcll(x) int(__popcll(x))
#define __umul24(a, b) unsigned(__umul24(a, b))
#define __fsqrt_rn(x) float(sqrt(double(float(x))))
#define __frsqrt_rn(x) float(1 / sqrt(double(float(x))))
#define __frcp_rn(x) (1 / float(x))
HL_WEAK __half __hadd(__half a, __half b) { return a + b; }
#endif

#ifndef HL_ON_NVIDIA
HL_WEAK int __hadd(int a, int b) { return int((hl_i64(a) + b) >> 1); }
HL_WEAK int __rhadd(int a, int b) { return int((hl_i64(a) + b + 1) >> 1); }
HL_WEAK hl_u32 __uhadd(hl_u32 a, hl_u32 b) { return hl_u32((hl_u64(a) + b) >> 1); }
HL_WEAK hl_u32 __urhadd(hl_u32 a, hl_u32 b) { return hl_u32((hl_u64(a) + b + 1) >> 1); }
HL_WEAK hl_u32 __usad(hl_u32 a, hl_u32 b, hl_u32 sum) { return sum + (a < b ? b - a : a - b); }

// Hints to the caches.
#define HL_LOAD(name) \
    template <class T, class... None> HIPLET_FN T name(const T *from, None...) { return *from; }
HL_LOAD(__ldca)
HL_LOAD(__ldcg)
HL_LOAD(__ldcs)
#endif

#ifdef HIPLET_CPU_WAVE
// glibc declares these names, but doesn't define them.
#define __cosf cosf
#define __sinf sinf
#define __tanf tanf
#define __sincosf sincosf
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
HL_WEAK float __fdividef(float a, float b) { return a / b; }
HL_WEAK float fdividef(float a, float b) { return a / b; }
HL_WEAK float __saturatef(float x) { return x > 0 ? hiplet::lesser(x, 1) : 0; }

namespace hiplet::dialect {

// Keeps a result out of any contraction.
template <class T> HIPLET_FN T rounded(T x) {
    asm("" : "+g"(x));
    return x;
}

// As the GPUs convert a whole number. What a NaN gives is up to each.
template <class Integer> HIPLET_FN Integer saturated(double whole) {
    constexpr bool is_signed = Integer(-1) < Integer(1);
    constexpr Integer most = ~0ull >> (64 - 8 * sizeof(Integer) + is_signed), least = ~most;
    return whole >= double(most) ? most : whole > double(least) ? Integer(whole) : least;
}

} // namespace hiplet::dialect

#define HL_ROUNDED_ARITHMETIC(T, t) \
    HL_WEAK T __##t##add_rn(T a, T b) { \
        return hiplet::dialect::rounded(a) + hiplet::dialect::rounded(b); \
    } \
    HL_WEAK T __##t##sub_rn(T a, T b) { return __##t##add_rn(a, -b); } \
    HL_WEAK T __##t##mul_rn(T a, T b) { return hiplet::dialect::rounded(a * b); } \
    HL_WEAK T __##t##div_rn(T a, T b) { return a / b; } \
    HL_WEAK T __##t##rcp_rn(T x) { return 1 / x; } \
    HL_WEAK T __##t##sqrt_rn(T x) { return sqrt(x); }
HL_ROUNDED_ARITHMETIC(float, f)
HL_ROUNDED_ARITHMETIC(double, d)
HL_WEAK float __frsqrt_rn(float x) { return float(1 / sqrt(double(x))); }
HL_WEAK float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
HL_WEAK double __fma_rn(double a, double b, double c) { return fma(a, b, c); }

#define HL_TO_INTEGER(T, Integer, name, mode, round) \
    HL_WEAK Integer __##T##2##name##_##mode(T x) { \
        return hiplet::dialect::saturated<Integer>(round(x)); \
    }
#define HL_CONVERSIONS(T, Integer, name) \
    HL_TO_INTEGER(T, Integer, name, rn, rint) \
    HL_TO_INTEGER(T, Integer, name, rz, trunc) \
    HL_TO_INTEGER(T, Integer, name, rd, floor) \
    HL_TO_INTEGER(T, Integer, name, ru, ceil) \
    HL_WEAK T __##name##2##T##_rn(Integer n) { return T(n); }
#define HL_INTEGER_CONVERSIONS(Integer, name) \
    HL_CONVERSIONS(float, Integer, name) HL_CONVERSIONS(double, Integer, name)
HL_INTEGER_CONVERSIONS(int, int)
HL_INTEGER_CONVERSIONS(hl_u32, uint)
HL_INTEGER_CONVERSIONS(hl_i64, ll)
HL_INTEGER_CONVERSIONS(hl_u64, ull)
HL_WEAK float __double2float_rn(double x) { return float(x); }
HL_WEAK int __double2hiint(double x) { return int(__double_as_longlong(x) >> 32); }
HL_WEAK int __double2loint(double x) { return int(__double_as_longlong(x)); }
HL_WEAK double __hiloint2double(int high, int low) {
    return __longlong_as_double(hl_i64(hl_u64(high) << 32 | hl_u32(low)));
}

HL_WEAK int __mulhi(int a, int b) { return int(hl_i64(a) * b >> 32); }
HL_WEAK hl_i64 __mul64hi(hl_i64 a, hl_i64 b) { return hl_i64(__int128_t(a) * b >> 64); }
HL_WEAK hl_u32 __umul24(hl_u32 a, hl_u32 b) { return (a & 0xffffff) * (b & 0xffffff); }
HL_WEAK int __mul24(int a, int b) {
    return int(hl_i64(int(hl_u32(a) << 8) >> 8) * (int(hl_u32(b) << 8) >> 8));
}
HL_WEAK hl_u32 __sad(int a, int b, hl_u32 sum) {
    return sum + (a < b ? hl_u32(b) - a : hl_u32(a) - b);
}

HL_WEAK hl_u64 __brevll(hl_u64 x) {
    x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
    x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
    return __builtin_bswap64((x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f));
}
HL_WEAK hl_u32 __brev(hl_u32 x) { return hl_u32(__brevll(x) >> 32); }
HL_WEAK hl_u32 __byte_perm(hl_u32 low, hl_u32 high, hl_u32 selector) {
    hl_u32 result = 0;
    for (int i = 0; i < 4; i++)
        result |= hl_u32(hl_u8((hl_u64(high) << 32 | low) >> 8 * (selector >> 4 * i & 7))) << 8 * i;
    return result;
}

#define HL_FUNNEL_SHIFT(name, result) \
    HL_WEAK hl_u32 name(hl_u32 low, hl_u32 high, hl_u32 shift) { \
        const hl_u64 both = hl_u64(high) << 32 | low; \
        return hl_u32(result); \
    }
HL_FUNNEL_SHIFT(__funnelshift_l, both << (shift & 31) >> 32)
HL_FUNNEL_SHIFT(__funnelshift_r, both >> (shift & 31))
HL_FUNNEL_SHIFT(__funnelshift_lc, both << hiplet::lesser(shift, 32) >> 32)
HL_FUNNEL_SHIFT(__funnelshift_rc, both >> hiplet::lesser(shift, 32))
#endif

#ifndef HL_ON_AMD
HL_WEAK hl_u32 __bitextract_u32(hl_u32 x, hl_u32 first, hl_u32 count) {
    return x >> (first & 31) & ((1u << (count & 31)) - 1);
}
#endif
