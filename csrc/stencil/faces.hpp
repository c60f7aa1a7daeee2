// What a cell beyond a face of the grid stands for. Every kernel's boundaries come from here.
#ifndef HL_STENCIL_FACES_HPP
#define HL_STENCIL_FACES_HPP

#include "stencil/fields.hpp"

namespace hiplet::stencil {

// Where the grid begins and ends along an axis, counted from some cell of it or near it.
struct Span {
    int low, high;

    HIPLET_FN static Span around(int position, int length) {
        return {-position, length - position};
    }
    HIPLET_FN static Span around(i64 position, i64 length) {
        constexpr i64 far = 1 << 29;
        return {int(clamp(-position, -far, far)), int(clamp(length - position, -far, far))};
    }
    HIPLET_FN bool holds(int at) const { return at >= low && at < high; }
};

template <class Plan> HIPLET_FN constexpr bool has_face(int c, int mode) {
    const hl_component about = Plan::component(c);
    bool any = false;
    for (int i = 0; i < 6; i++)
        any |= Fields<Plan>::exists(i / 2) && about.boundary[i / 2][i % 2] == mode;
    return any;
}

// Follows a read across the faces that it meets, axis by axis, and then corrects the value that it
// finds. The last constant face gives the value, and each odd one changes its sign.
template <class Plan, int C> struct Crossing {
    using F = Fields<Plan>;
    using Type = typename F::template Type<C>;
    using Value = typename F::template Value<C>;
    static constexpr int bits = 4;
    static constexpr bool has_odd = has_face<Plan>(C, HL_ODD),
                          has_constant = has_face<Plan>(C, HL_CONSTANT);

    // The sign in bit 0, and above it which constant face there was, counted from 1.
    int state = 0;

    // The cell inside the span that stands for `at`, or past a wrapping face `at` itself. That is
    // never farther from a cell of the span than `at` is.
    template <int Axis> HIPLET_FN int cross(Span span, int at) {
        return cross<Axis, 1>(span, at, cross<Axis, 0>(span, at, at));
    }

    // The same, for a caller who knows which face `at` could be past.
    template <int Axis, int Side> HIPLET_FN int cross(Span span, int at, int otherwise) {
        constexpr int mode = Plan::component(C).boundary[Axis][Side];
        if constexpr (mode == HL_WRAP || !F::exists(Axis)) return otherwise;
        const bool is_past = Side ? at >= span.high : at < span.low;
        const int past = Side ? at - span.high : span.low - 1 - at;
        int inward = mode == HL_MIRROR ? past + 1 : mode == HL_REFLECT || mode == HL_ODD ? past : 0;
        bool turned = true;
        if constexpr (Plan::is_tiny) bounce(mode, span.high - span.low, inward, turned);

        if constexpr (mode == HL_ODD) state ^= is_past && turned;
        if constexpr (mode == HL_CONSTANT)
            state = is_past ? (has_odd ? state & 1 : 0) | face(Axis, Side) : state;
        return !is_past ? otherwise : Side ? span.high - 1 - inward : span.low + inward;
    }

    // This crossing, and then one along later axes.
    HIPLET_FN Crossing then(Crossing later) const {
        if constexpr (!Plan::has_face_values && !has_odd) return {state | later.state};
        return {((later.state > 1 ? later.state : state) & ~1) | ((state ^ later.state) & 1)};
    }

    HIPLET_FN Value correct(const F &fields, Value found) const {
        constexpr int field = Plan::component(C).field;
        return corrected(fields.a.halo[field], found);
    }

    // The same, for any field that has these faces and the values `halo` past them.
    HIPLET_FN Value corrected(const u64 (&halo)[3][2], Value found) const {
        if constexpr (has_constant && !Plan::has_face_values)
            found = (has_odd ? state > 1 : state != 0) ? unpack<Type>(halo[HL_LANES][0]) : found;
        if constexpr (has_constant && Plan::has_face_values)
            HL_FOR (i, 0, 6)
                found =
                    (state & ~1) == face(i / 2, i % 2) ? unpack<Type>(halo[i / 2][i % 2]) : found;
        if constexpr (!has_odd)
            return found;
        else if constexpr (Type(0.5) == 0)
            return state & 1 ? Value(Type(0 - u64(found))) : found;
        else
            return state & 1 ? -found : found;
    }

  private:
    HIPLET_FN static constexpr int face(int axis, int side) {
        return Plan::has_face_values ? 2 * (2 * axis + side + 1) : 2;
    }

    // On an axis that is shorter than the rule's reach, a reflection meets the other face too.
    HIPLET_FN static void bounce(int mode, int length, int &inward, bool &turned) {
        const int period = greater(2 * length - 2 * (mode == HL_MIRROR), 1);
        inward = greater(inward, 0) % period;
        turned = inward < length;
        if (!turned) inward = period - inward - (mode != HL_MIRROR);
    }
};

// Whether either face of an axis gives a component the values of cells inside the grid.
template <class Plan> HIPLET_FN constexpr bool folds(int c, int axis) {
    const hl_component about = Plan::component(c);
    const int low = about.boundary[axis][0], high = about.boundary[axis][1];
    return (low != HL_CONSTANT && low != HL_WRAP) || (high != HL_CONSTANT && high != HL_WRAP);
}

// The offset, along one axis, at which a read from cell 0 of the span finds its value.
template <int Axis, class Plan, int C>
HIPLET_FN int redirect(Crossing<Plan, C> &crossing, Span span, int offset) {
    return offset < 0   ? crossing.template cross<Axis, 0>(span, offset, offset)
           : offset > 0 ? crossing.template cross<Axis, 1>(span, offset, offset)
                        : 0;
}

} // namespace hiplet::stencil

#endif
