// Loops and records over things that are known at compile time, so that they live in registers.
#ifndef HL_STENCIL_UNROLLED_HPP
#define HL_STENCIL_UNROLLED_HPP

#include "core/builtin.hpp"

// A simulator needs inlining only to tell which lanes are active, which no stencil kernel asks.
// Left to choose, its compiler takes little more than half as long.
#ifdef HL_SIMULATED
#undef HIPLET_FN
#define HIPLET_FN inline
#define HL_INLINE
#else
#define HL_INLINE __attribute__((always_inline))
#endif

// `i` becomes a constant when the loop is unrolled.
#define HL_FOR(i, from, to) \
    HIPLET_UNROLL \
    for (int i = (from); i < (to); i++)

// The same for a loop round a rule. NVRTC leaves a long one rolled, and so its arrays in memory,
// unless it is told the count.
#ifndef __CUDA_ARCH__
#define HL_REPEAT(i, count) HL_FOR (i, 0, count)
#else
#define HL_PRAGMA(...) _Pragma(#__VA_ARGS__)
#define HL_REPEAT(i, count) \
    HL_PRAGMA(unroll(count)) \
    for (int i = 0; i < (count); i++)
#endif

// `name` is a constant already, and so can be a template's argument.
#define HL_EACH(name, count, ...) \
    hiplet::stencil::each<count>([&](auto name##_number) HL_INLINE { \
        constexpr int name = decltype(name##_number)::value; \
        __VA_ARGS__ \
    })

namespace hiplet::stencil {

template <int N> struct Number { static constexpr int value = N; };

// Halving keeps the templates shallow, however many components there are.
template <int Count, int First = 0, class Visit> HIPLET_FN void each(const Visit &visit) {
    if constexpr (Count == 1) visit(Number<First>());
    if constexpr (Count > 1) {
        each<Count / 2, First>(visit);
        each<Count - Count / 2, First + Count / 2>(visit);
    }
}

// Comes before the arguments from which all of a tuple's items are made.
struct ForEach {};

// An Item<I> for each I from First on, which get<I> finds.
template <template <int> class Item, int Count, int First = 0>
struct Tuple : Tuple<Item, Count / 2, First>, Tuple<Item, Count - Count / 2, First + Count / 2> {
    Tuple() = default;
    template <class... Arguments>
    HIPLET_FN Tuple(ForEach each, const Arguments &...arguments)
        : Tuple<Item, Count / 2, First>(each, arguments...),
          Tuple<Item, Count - Count / 2, First + Count / 2>(each, arguments...) {}
};

template <int I, class T> struct Slot { T item; };
template <template <int> class Item, int I> struct Tuple<Item, 1, I> : Slot<I, Item<I>> {
    Tuple() = default;
    template <class... Arguments>
    HIPLET_FN Tuple(ForEach, const Arguments &...arguments) : Slot<I, Item<I>>{{arguments...}} {}
};

template <int I, class T> HIPLET_FN T &get(Slot<I, T> &slot) { return slot.item; }
template <int I, class T> HIPLET_FN const T &get(const Slot<I, T> &slot) { return slot.item; }

template <class T> struct Triple {
    T at[3];
    HIPLET_FN constexpr T &operator[](int axis) { return at[axis]; }
    HIPLET_FN constexpr const T &operator[](int axis) const { return at[axis]; }
};
using Offset = Triple<int>;

template <class T> HIPLET_FN constexpr T clamp(T x, Same<T> least, Same<T> most) {
    return lesser(greater(x, least), most);
}

HIPLET_FN constexpr int round_up(int x, int unit) { return divide_up(x, unit) * unit; }

// Rounds towards minus infinity, for an x that is not far below 0.
HIPLET_FN constexpr int floor_divide(int x, int unit) {
    constexpr int bias = 1 << 16;
    return int(u32(x + bias * unit) / unit) - bias;
}

} // namespace hiplet::stencil

#endif
