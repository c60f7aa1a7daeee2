// A learned CDF inside a kernel. From C, wrap the handle: hiplet::Model{handle}.
#ifndef HIPLET_DEVICE_CDF_H
#define HIPLET_DEVICE_CDF_H

#include <hiplet/device/handles.h>
#include <hiplet/device/prelude.h>

namespace hiplet {

// Integer keys are compared as u64, signed ones with their sign bit flipped, and floating ones as
// double. Only the distance between two keys is ever rounded.
namespace keys {

enum Code { signed_integers, unsigned_integers, reals };
constexpr u64 sign = 1ull << 63;

HIPLET_FN double distance(u64 from, u64 to) { return double(to - from); }
HIPLET_FN double distance(double from, double to) { return to / 2 - from / 2; } // never overflows

// A number of any type among the integer keys of one kind: `key` plus `fraction`, unless it is
// `beyond` them all, below (-1) or above (1). NaN is above.
struct Whole {
    u64 key;
    double fraction;
    int beyond;
};

template <class T> HIPLET_FN Whole whole(T x, int code) {
    const u64 bias = code == signed_integers ? sign : 0;
    if constexpr (T(0.5) != 0) {
        const double floored = floor(double(x)), least = bias ? -0x1p63 : 0;
        if (floored < least) return {0, 0, -1};
        if (!(floored < least + 0x1p64)) return {0, 0, 1};
        return {bias ? u64(i64(floored)) ^ bias : u64(floored), double(x) - floored, 0};
    } else if constexpr (T(-1) < 0) {
        return {u64(i64(x)) ^ bias, 0, !bias && x < 0 ? -1 : 0};
    } else {
        return {u64(x) ^ bias, 0, bias && u64(x) >= sign};
    }
}

} // namespace keys

struct Model {
    static constexpr int parameter_kind = 8;
    using Element = void;

    hiplet_model_handle handle;

    // From 0 to 1, and never less for a greater x. NaN gives NaN.
    template <class T> HIPLET_FN double cdf(T x) const {
        if (x != x) return double(x);
        if (handle.code == keys::reals) return evaluate(double(x), 0);
        const keys::Whole number = keys::whole(x, handle.code);
        return number.beyond ? number.beyond > 0 : evaluate(number.key, number.fraction);
    }

    // From 0 to slots - 1. NaN gets the last.
    template <class T> HIPLET_FN i64 slot(T x, i64 slots) const {
        const double position = cdf(x) * double(slots);
        return position < double(slots) ? i64(position) : slots - 1;
    }

    // For p from 0 to 1. T is double, i64 or u64, as the model's keys are.
    template <class T> HIPLET_FN T quantile(double p) const {
        int first = 0, last = handle.knot_count - 1; // to the first knot that reaches p
        while (first < last) {
            const int middle = (first + last) / 2;
            if (handle.knots[middle].probability < p)
                first = middle + 1;
            else
                last = middle;
        }
        if (p >= 1) first = handle.knot_count - 1;
        const hiplet_knot low = handle.knots[greater(first - 1, 0)], high = handle.knots[first];
        const double share =
            p < high.probability ? (p - low.probability) / (high.probability - low.probability) : 1;
        if (handle.code == keys::reals) {
            const double from = bit_cast<double>(low.key), to = bit_cast<double>(high.key);
            const double half = share * keys::distance(from, to);
            return T(share < 1 ? lesser(from + half + half, to) : to);
        }
        const double gap = keys::distance(low.key, high.key);
        const u64 key =
            share * gap < gap ? low.key + lesser(u64(share * gap), high.key - low.key) : high.key;
        return handle.code == keys::signed_integers ? T(i64(key ^ keys::sign)) : T(key);
    }

    // Cells divide the range evenly, and narrow the search for a key's knot.
    template <class Key> HIPLET_FN int cell_of(Key key) const {
        const double position =
            keys::distance(bit_cast<Key>(handle.least), key) * handle.cell_scale;
        return lesser(int(position), handle.cell_count - 1);
    }

  private:
    template <class Key> HIPLET_FN double evaluate(Key key, double fraction) const {
        const Key least = bit_cast<Key>(handle.least);
        if (key >= bit_cast<Key>(handle.greatest)) return 1;
        if (key < least || (key == least && fraction == 0)) return 0;
        const int cell = cell_of(key);
        u32 first = handle.cells[cell], last = handle.cells[cell + 1]; // to the first knot above
        while (first < last) {
            const u32 middle = (first + last) / 2;
            if (key < bit_cast<Key>(handle.knots[middle].key))
                last = middle;
            else
                first = middle + 1;
        }
        const hiplet_knot knot = handle.knots[first - 1];
        return fma(keys::distance(bit_cast<Key>(knot.key), key) + fraction, knot.slope,
                   knot.probability);
    }
};

} // namespace hiplet

#endif
