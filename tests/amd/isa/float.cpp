// The floating-point instructions whose results IEEE 754 fixes. They round to nearest and keep
// subnormals, which is the only mode that a kernel is let start in. RDNA 4's scalar unit has some.
#include "isa/ieee.hpp"
#include "isa/opcodes.hpp"

namespace amdsim {
namespace {

template <class F>
void both_units(Opcodes table, const std::string &name, F f, Form form = Form::PLAIN) {
    table.vector("v_" + name, f, form);
    table.scalar("s_" + name, f, form);
}

template <class T> T fractional_part(T x) {
    const T below_one = from_bits<T>(to_bits(T(1)) - 1);
    const T part = T(Math<T>(x) - std::floor(Math<T>(x)));
    return part > below_one ? below_one : part;
}

template <class T> T frexp_mantissa(T x) {
    int unused;
    return T(std::frexp(Math<T>(x), &unused));
}

template <class T> int frexp_exponent(T x) {
    int exponent = 0;
    if (exponent_of(x) != top_exponent<T>) std::frexp(Math<T>(x), &exponent);
    return exponent;
}

template <class T> void define_arithmetic(Opcodes table) {
    const auto fma = [](T a, T b, T c) { return fused(a, b, c); };
    both_units(table, "add_*", [](T a, T b) { return T(a + b); });
    both_units(table, "sub_*", [](T a, T b) { return T(a - b); });
    both_units(table, "mul_*", [](T a, T b) { return T(a * b); });
    table.vector("v_subrev_*", [](T a, T b) { return T(b - a); });
    table.vector("v_fma_* v_fma_legacy_*", fma);
    both_units(table, "fmaak_*", fma);
    both_units(table, "fmamk_*", fma);
    both_units(table, "fmac_*", fma, Form::ACCUMULATES);

    both_units(table, "floor_*", [](T a) { return T(std::floor(Math<T>(a))); });
    both_units(table, "ceil_*", [](T a) { return T(std::ceil(Math<T>(a))); });
    both_units(table, "trunc_*", [](T a) { return T(std::trunc(Math<T>(a))); });
    both_units(table, "rndne_*", [](T a) { return T(std::nearbyint(Math<T>(a))); });
    table.vector("v_fract_*", [](T a) { return fractional_part(a); });

    using Exponent = BySize<T, i16, i32, i32>;
    table.vector("v_ldexp_*", [](T a, Exponent n) { return T(std::ldexp(Math<T>(a), n)); });
    table.vector("v_frexp_mant_*", [](T a) { return frexp_mantissa(a); });
    table.vector(sizeof(T) == 2 ? "v_frexp_exp_i16_*" : "v_frexp_exp_i32_*",
                 [](T a) { return Exponent(frexp_exponent(a)); });
}

// `kind` is what the names of this pair of functions have before the type.
template <class T, T min(T, T), T max(T, T)> void define_order(Opcodes table, std::string kind) {
    both_units(table, "min" + kind + "_*", [](T a, T b) { return min(a, b); });
    both_units(table, "max" + kind + "_*", [](T a, T b) { return max(a, b); });
    if constexpr (sizeof(T) < 8) {
        table.vector("v_min3" + kind + "_*", [](T a, T b, T c) { return min(min(a, b), c); });
        table.vector("v_max3" + kind + "_*", [](T a, T b, T c) { return max(max(a, b), c); });
        table.vector("v_minmax" + kind + "_*", [](T a, T b, T c) { return max(min(a, b), c); });
        table.vector("v_maxmin" + kind + "_*", [](T a, T b, T c) { return min(max(a, b), c); });
        table.vector("v_med3" + kind + "_*", [](T a, T b, T c) {
            return is_nan(a) || is_nan(b) || is_nan(c) ? min(min(a, b), c)
                                                       : max(min(a, b), min(max(a, b), c));
        });
    }
}

template <class T> void define_precision(Opcodes table) {
    define_arithmetic<T>(table);
    define_order<T, min_ieee, max_ieee>(table, "");
    define_order<T, min_number, max_number>(table, "_num");
    both_units(table, "minimum_*", [](T a, T b) { return minimum(a, b); });
    both_units(table, "maximum_*", [](T a, T b) { return maximum(a, b); });
}

u16 half_toward_zero(f32 x) {
    const f16 nearest = f16(x);
    return u16(to_bits(nearest) - (std::abs(f32(nearest)) > std::abs(x)));
}

void define_conversions(Opcodes table) {
    both_units(table, "cvt_f16_f32", [](f32 a) { return f16(a); });
    both_units(table, "cvt_f32_f16", [](f16 a) { return f32(a); });
    table.scalar("s_cvt_hi_f32_f16", [](u32 a) { return f32(from_bits<f16>(a >> 16)); });
    table.vector("v_cvt_f32_f64", [](f64 a) { return f32(a); });
    table.vector("v_cvt_f64_f32", [](f32 a) { return f64(a); });

    const auto pack_toward_zero = [](f32 a, f32 b) {
        return pack(half_toward_zero(a), half_toward_zero(b));
    };
    table.vector("v_cvt_pkrtz_f16_f32", pack_toward_zero);
    both_units(table, "cvt_pk_rtz_f16_f32", pack_toward_zero);
    table.vector("v_pack_b32_f16", [](f16 a, f16 b) { return pack(to_bits(a), to_bits(b)); });

    table.vector("v_cvt_f16_i16", [](i16 a) { return f16(f32(a)); });
    table.vector("v_cvt_f16_u16", [](u16 a) { return f16(f32(a)); });
    both_units(table, "cvt_f32_i32", [](i32 a) { return f32(a); });
    both_units(table, "cvt_f32_u32", [](u32 a) { return f32(a); });
    table.vector("v_cvt_f64_i32", [](i32 a) { return f64(a); });
    table.vector("v_cvt_f64_u32", [](u32 a) { return f64(a); });
    table.vector("v_cvt_f32_ubyte0", [](u32 a) { return f32(u8(a)); });
    table.vector("v_cvt_f32_ubyte1", [](u32 a) { return f32(u8(a >> 8)); });
    table.vector("v_cvt_f32_ubyte2", [](u32 a) { return f32(u8(a >> 16)); });
    table.vector("v_cvt_f32_ubyte3", [](u32 a) { return f32(u8(a >> 24)); });

    table.vector("v_cvt_i16_f16", [](f16 a) { return to_integer<i16>(a); });
    table.vector("v_cvt_u16_f16", [](f16 a) { return to_integer<u16>(a); });
    both_units(table, "cvt_i32_f32", [](f32 a) { return to_integer<i32>(a); });
    both_units(table, "cvt_u32_f32", [](f32 a) { return to_integer<u32>(a); });
    table.vector("v_cvt_i32_f64", [](f64 a) { return to_integer<i32>(a); });
    table.vector("v_cvt_u32_f64", [](f64 a) { return to_integer<u32>(a); });
    table.vector("v_cvt_flr_i32_f32 v_cvt_floor_i32_f32",
                 [](f32 a) { return to_integer<i32>(std::floor(a)); });
}

void define_legacy(Opcodes table) {
    // Rounded twice, and without subnormals. Compilers use it to divide small integers.
    const auto mad = [](f32 a, f32 b, f32 c) {
        return flushed(flushed(flushed(a) * flushed(b)) + flushed(c));
    };
    table.vector("v_mad_f32 v_madak_f32 v_madmk_f32", mad);
    table.vector("v_mac_f32", mad, Form::ACCUMULATES);
    table.vector("v_mul_legacy_f32 v_mul_dx9_zero_f32",
                 [](f32 a, f32 b) { return a == 0 || b == 0 ? 0 : a * b; });
}

} // namespace

void define_float(Opcodes table) {
    define_precision<f16>(table.suffixed("f16"));
    define_precision<f32>(table.suffixed("f32"));
    define_precision<f64>(table.suffixed("f64"));
    define_conversions(table);
    define_legacy(table);
}

} // namespace amdsim
