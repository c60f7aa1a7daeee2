// The instructions that only approximate, and the steps that compilers refine them with.
//
// AMD gives their accuracy, not their bits. So each is made as wrong as that accuracy allows, and
// code that leans on a correctly rounded result fails here.
#include "isa/ieee.hpp"
#include "isa/opcodes.hpp"

#include <numbers>

namespace amdsim {
namespace {

// Within an ulp: of the two floats round the exact value, the farther.
f32 inexact(f64 exact) {
    const f32 nearest = f32(exact);
    if (!std::isnormal(nearest) || nearest == exact) return flushed(nearest);
    const f32 farther =
        from_bits<f32>(to_bits(nearest) + (std::abs(exact) > std::abs(nearest) ? 1 : -1));
    return std::isnormal(farther) ? farther : nearest;
}

// Within 2^29 ulps.
f64 coarse(f64 exact) {
    return std::isnormal(exact) ? from_bits<f64>(to_bits(exact) & ~bit_mask<u64>(29, 0)) : exact;
}

// Newton's iteration can't mend the reciprocal of 1.11...1, which lies a hair from a tie. Division
// is correctly rounded on hardware, so that one must be right already.
template <class T> T reciprocal(T x) {
    const bool all_ones = fraction_of(x) == 2 * quiet_bit<T> - 1;
    if constexpr (sizeof(T) == 4)
        return all_ones ? flushed(1 / flushed(x)) : inexact(1 / f64(flushed(x)));
    else
        return all_ones ? 1 / x : coarse(1 / x);
}

// Of an angle in turns. The quarter turns are taken out first, which keeps their results exact.
f64 sine(f64 turns, int more_quarters) {
    if (!std::isfinite(turns)) return turns - turns;
    const f64 angle = std::fmod(turns, 1), quarters = std::nearbyint(4 * angle);
    const f64 radians = 2 * std::numbers::pi * (angle == 0 ? angle : angle - quarters / 4);
    const int quadrant = (int(quarters) + more_quarters) & 3;
    const f64 value = quadrant & 1 ? std::cos(radians) : std::sin(radians);
    return quadrant & 2 ? 0 - value : value;
}

// Singles lose subnormals, coming and going. Halves are within 0.51 ulps, and are simply rounded.
template <class F> void define_function(Opcodes table, const std::string &name, F) {
    table.vector("v_" + name + "_f32 v_s_" + name + "_f32",
                 [](f32 a) { return inexact(F()(flushed(a))); });
    table.vector("v_" + name + "_f16 v_s_" + name + "_f16", [](f16 a) { return f16(F()(a)); });
}

// ---- Division: v_div_scale, a reciprocal and Newton's iteration, v_div_fmas, v_div_fixup ----

template <class T> constexpr int DIVISION_SCALE = sizeof(T) == 4 ? 64 : 128;

template <class T> struct Scaled {
    T value;
    bool quotient_changed;
};

// `x` is one of the other two. They are scaled so that no step of the iteration is subnormal.
template <class T> Scaled<T> scale_for_division(T x, T denominator, T numerator) {
    constexpr int SCALE = DIVISION_SCALE<T>, NEAR_OVERFLOW = sizeof(T) == 4 ? 96 : 768;
    constexpr int TINY = sizeof(T) == 4 ? 23 : 53;
    constexpr T LEAST_NORMAL = std::numeric_limits<T>::min();
    const auto scaled = [&](bool wanted, int by) { return wanted ? std::ldexp(x, by) : x; };

    if (numerator == 0 || denominator == 0) return {NAN, false};
    if (exponent_of(numerator) - exponent_of(denominator) >= NEAR_OVERFLOW)
        return {scaled(x == denominator, SCALE), true};
    if (is_subnormal(denominator)) return {scaled(true, SCALE), false};
    const bool tiny_quotient = std::abs(numerator / denominator) < LEAST_NORMAL;
    if (std::abs(denominator) > 1 / LEAST_NORMAL)
        return {scaled(!tiny_quotient || x == denominator, -SCALE), tiny_quotient};
    if (tiny_quotient) return {scaled(x == numerator, SCALE), true};
    return {scaled(exponent_of(numerator) <= TINY, SCALE), false};
}

template <class T> void div_scale(Wave &wave, const Instruction &instruction) {
    const Source<T> x(wave, instruction, 2), d(wave, instruction, 3), n(wave, instruction, 4);
    Scaled<T> scaled[MAX_LANES] = {};
    each_active(wave,
                [&](int lane) { scaled[lane] = scale_for_division(x[lane], d[lane], n[lane]); });
    write_result(wave, instruction, [&](size_t lane) { return scaled[lane].value; });
    write_mask(wave, instruction.operands[1], ballot(wave, instruction, [&](size_t lane) {
                   return scaled[lane].quotient_changed;
               }));
}

// The last step. Where VCC says so it undoes the scaling, before its one rounding.
template <class T> void div_fmas(Wave &wave, const Instruction &instruction) {
    const Source<T> a(wave, instruction, 1), b(wave, instruction, 2), c(wave, instruction, 3);
    const u64 changed = wave.mask(VCC);
    write_result(wave, instruction, [&](size_t lane) {
        if (!has_lane(changed, lane)) return fused(a[lane], b[lane], c[lane]);
        const int scale = std::abs(c[lane]) >= 2 ? DIVISION_SCALE<T> : -DIVISION_SCALE<T>;
        return T((__float128(a[lane]) * b[lane] + c[lane]) * std::ldexp(1., scale));
    });
}

template <class T>
constexpr auto div_fixup = [](T quotient, T denominator, T numerator) {
    constexpr int UNDERFLOW = top_exponent<T> / 2 + fraction_bits<T>;
    const bool negative = sign_of(numerator) != sign_of(denominator);
    const auto with_sign = [&](f64 x) { return T(std::copysign(x, negative ? -1. : 1.)); };

    if (is_nan(numerator)) return quieted(numerator);
    if (is_nan(denominator)) return quieted(denominator);
    if ((numerator == 0 && denominator == 0) ||
        (is_infinite(numerator) && is_infinite(denominator)))
        return T(-NAN);
    if (denominator == 0 || is_infinite(numerator)) return with_sign(INFINITY);
    if (numerator == 0 || is_infinite(denominator)) return with_sign(0);
    if (exponent_of(numerator) - exponent_of(denominator) < -UNDERFLOW) return with_sign(0);
    return with_sign(exponent_of(quotient) == top_exponent<T> ? INFINITY : f64(quotient));
};

// ---- Reducing a large angle ----

// The first 1,201 bits after the point.
constexpr u64 TWO_OVER_PI[] = {
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
    0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000};

// The `segment`th 53 bits of 2/pi, of those that bear on the fraction of x * 2/pi.
f64 trig_preop(f64 x, u32 segment) {
    const int exponent = exponent_of(x);
    const int skipped = int(segment % 32) * 53 + std::max(exponent - 1077, 0);
    u64 bits = 0;
    for (size_t at = skipped; at < size_t(skipped) + 53; at++)
        bits =
            bits << 1 | (at / 64 < std::size(TWO_OVER_PI) && TWO_OVER_PI[at / 64] << at % 64 >> 63);
    return std::ldexp(f64(bits), -53 - skipped + (exponent >= 1968 ? 128 : 0));
}

} // namespace

void define_approximate(Opcodes table) {
    table.vector("v_rcp_f16 v_s_rcp_f16", [](f16 a) { return f16(1 / f64(a)); });
    table.vector("v_rcp_f32 v_rcp_iflag_f32 v_s_rcp_f32", [](f32 a) { return reciprocal(a); });
    table.vector("v_rcp_f64", [](f64 a) { return reciprocal(a); });
    table.vector("v_sqrt_f64", [](f64 a) { return coarse(std::sqrt(a)); });
    table.vector("v_rsq_f64", [](f64 a) { return coarse(1 / std::sqrt(a)); });
    define_function(table, "sqrt", [](f64 a) { return std::sqrt(a); });
    define_function(table, "rsq", [](f64 a) { return 1 / std::sqrt(a); });
    define_function(table, "exp", [](f64 a) { return std::exp2(a); });
    define_function(table, "log", [](f64 a) { return std::log2(a); });
    define_function(table, "sin", [](f64 a) { return sine(a, 0); });
    define_function(table, "cos", [](f64 a) { return sine(a, 1); });

    table.add("v_div_scale_f32", div_scale<f32>, Form::CARRY_OUT);
    table.add("v_div_scale_f64", div_scale<f64>, Form::CARRY_OUT);
    table.add("v_div_fmas_f32", div_fmas<f32>);
    table.add("v_div_fmas_f64", div_fmas<f64>);
    table.vector("v_div_fixup_f16 v_div_fixup_legacy_f16", div_fixup<f16>);
    table.vector("v_div_fixup_f32", div_fixup<f32>);
    table.vector("v_div_fixup_f64", div_fixup<f64>);
    table.vector("v_trig_preop_f64", [](f64 x, u32 segment) { return trig_preop(x, segment); });
}

} // namespace amdsim
