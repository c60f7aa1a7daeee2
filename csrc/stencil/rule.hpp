// What a rule sees, and what the stencil kernels share. They are templates over a Plan, a struct
// that source.c writes: the user's fields and rules, the boundaries, and the kernel's dimensions.
#ifndef HL_STENCIL_RULE_HPP
#define HL_STENCIL_RULE_HPP

#include "core/builtin.hpp"
#include "stencil/step_args.h"

namespace hiplet::stencil {

template <int N> struct Number { static constexpr int value = N; };

// Calls visit(Number<0>()) ... visit(Number<Count - 1>()).
template <int Count, int From = 0, class Visit> HIPLET_FN void each(Visit visit) {
    if constexpr (From < Count) {
        visit(Number<From>());
        each<Count, From + 1>(visit);
    }
}
#define HL_EACH(name, count, ...) \
    each<count>([&](auto name##_number) __attribute__((always_inline)) { \
        constexpr int name = decltype(name##_number)::value; \
        __VA_ARGS__ \
    })

template <class T> struct Triple {
    T at[3];
    HIPLET_FN constexpr T &operator[](int axis) { return at[axis]; }
    HIPLET_FN constexpr const T &operator[](int axis) const { return at[axis]; }
};
using Offset = Triple<int>;
using Place = Triple<i64>;

template <class T> constexpr bool is_whole = T(0.5) == 0;

HIPLET_FN i64 flat(const i64 (&extent)[3], Place at) {
    return (at[0] * extent[1] + at[1]) * extent[2] + at[2];
}

HIPLET_COLD static i64 far_modulo(i64 i, i64 n) { return (i % n + n) % n; }
HIPLET_FN i64 modulo(i64 i, i64 n) {
    const i64 near = i < 0 ? i + n : i < n ? i : i - n;
    return u64(near) < u64(n) ? near : far_modulo(i, n);
}

// The cell inside 0 .. n - 1 that stands for i, which is outside.
HIPLET_FN i64 fold(int mode, i64 i, i64 n) {
    if (mode == HL_NEAREST || n == 1) return i < 0 ? 0 : n - 1;
    const i64 period = mode == HL_REFLECT ? 2 * n : 2 * n - 2, phase = modulo(i, period);
    return phase < n ? phase : period - phase - (mode == HL_REFLECT);
}

template <class Plan> struct Rules {
    using Cell = typename Plan::Cell;
    template <int F> using Type = decltype(Plan::template type<F>());
    // Rules read narrow integers as the int that C would make of them, which is also how they stay
    // in registers: narrowing them in between costs as much as a light rule does.
    template <int F> using Value = decltype(+Type<F>());
    static constexpr int levels = Plan::steps * Plan::stages;

    // The farthest that any field is read in levels first .. last - 1, added up.
    HIPLET_FN static constexpr int reach(bool above, int axis, int first = 0, int last = levels) {
        int sum = 0;
        for (int level = first; level < last; level++) {
            int most = 0;
            for (int field = 0; field < Plan::fields; field++) {
                const hl_reach one = Plan::reach(level % Plan::stages, field);
                most = greater(most, above ? one.above[axis] : one.below[axis]);
            }
            sum += most;
        }
        return sum;
    }

    // How many of the levels before `last` assign a field.
    HIPLET_FN static constexpr int assignments(int field, int last = Plan::stages) {
        int count = 0;
        for (int level = 0; level < last; level++)
            count += Plan::reach(level % Plan::stages, field).assigned;
        return count;
    }

    template <int F> HIPLET_FN static const Type<F> *input(const hl_step_args &a) {
        return static_cast<const Type<F> *>(a.in[F]);
    }
    template <int F> HIPLET_FN static Type<F> *output(const hl_step_args &a) {
        return static_cast<Type<F> *>(a.out[F]);
    }

    template <class T> HIPLET_FN static T unpack(u64 bits) {
        return bit_cast<Pack<T, 8 / sizeof(T)>>(bits).at[0];
    }
    template <int F> HIPLET_FN static Value<F> halo(const hl_step_args &a) {
        return unpack<Type<F>>(a.halo[F]);
    }

    // A cell of the box, or of the box's periodic images, as a cell of the grid.
    template <bool Anywhere = true>
    HIPLET_FN static i64 in_grid(const hl_step_args &a, int axis, i64 at) {
        return Anywhere ? modulo(a.origin[axis] + at, a.shape[axis]) : a.origin[axis] + at;
    }

    // Turns an offset from a cell of the grid into one that stays inside it, or that crosses a
    // wrapping face. That never makes it longer. False if it leads into a constant halo.
    HIPLET_FN static bool confine(const hl_step_args &a, int axis, i64 position, int &offset) {
        const i64 target = position + offset;
        if (u64(target) < u64(a.shape[axis])) return true;
        const int mode = target < 0 ? Plan::boundary(axis, 0) : Plan::boundary(axis, 1);
        if (mode != HL_WRAP)
            offset = mode == HL_CONSTANT ? 0 : int(fold(mode, target, a.shape[axis]) - position);
        return mode != HL_CONSTANT;
    }

    // A field as the rule sees it. read(Number<F>, offset) supplies the values. With constant
    // offsets, the check on them vanishes.
    template <int Stage, int F, class Read> struct Field {
        const Read &read;
        hl_bad_read *bad_read; // null for a cell whose value will be thrown away

        template <class... Offsets> HIPLET_FN Value<F> operator()(Offsets... offsets) const {
            static_assert(sizeof...(offsets) == Plan::ndim,
                          "a field takes one offset for each axis of the grid");
            static_assert((is_whole<decltype(+offsets)> && ...),
                          "a field's offsets must be integers");
            const i64 given[] = {i64(offsets)...};
            const Place d = {{Plan::ndim > 1 ? given[0] : 0,
                              Plan::ndim > 2 ? given[Plan::ndim / 2] : 0, given[Plan::ndim - 1]}};
            constexpr hl_reach r = Plan::reach(Stage, F);
            if (d[0] >= -r.below[0] && d[0] <= r.above[0] && d[1] >= -r.below[1] &&
                d[1] <= r.above[1] && d[2] >= -r.below[2] && d[2] <= r.above[2] &&
                ((!d[1] && !d[2]) || (d[0] <= r.sideways && d[0] >= -r.sideways_below)))
                return read(Number<F>(), Offset{{int(d[0]), int(d[1]), int(d[2])}});
            if (bad_read && !atomicExch(&bad_read->happened, 1))
                *bad_read = {1, F, {d[0], d[1], d[2]}};
            return *this;
        }
        HIPLET_FN operator Value<F>() const { return read(Number<F>(), Offset{}); }
    };

    template <int Stage, class Read> struct Surroundings {
        const hl_step_args &a;
        const Read &read;
        i64 step;
        Place position;
        bool counts;

        template <int F> HIPLET_FN Field<Stage, F, Read> field() const {
            return {read, counts ? a.bad_read : nullptr};
        }

        template <class T, int P, bool EachStep> HIPLET_FN T param() const {
            return EachStep ? reinterpret_cast<const T *>(a.params[P])[step - a.first_step]
                            : unpack<T>(a.params[P]);
        }

        HIPLET_FN static Place in_axis_order(i64 z, i64 y, i64 x) {
            return Plan::ndim == 3   ? Place{{z, y, x}}
                   : Plan::ndim == 2 ? Place{{z, x, 0}}
                                     : Place{{x, 0, 0}};
        }
        HIPLET_FN Place pos() const { return in_axis_order(position[0], position[1], position[2]); }
        HIPLET_FN Place shape() const { return in_axis_order(a.shape[0], a.shape[1], a.shape[2]); }
        HIPLET_FN u64 item() const { return flat(a.shape, position); }
    };

    // A cell after one sub-step.
    template <int Stage, class Read>
    HIPLET_FN static Cell update(const hl_step_args &a, i64 step, Place position, bool counts,
                                 const Read &read) {
        Cell next;
        HL_EACH(f, Plan::fields, Plan::template of<f>(next) = read(Number<f>(), Offset{}););
        if (counts || !on_host) // where dividing rubbish by zero would trap
            Plan::template apply<Stage>(Surroundings<Stage, Read>{a, read, step, position, counts},
                                        next);
        return next;
    }

    // `cell(Number<F>, place)` gives the address of a field's value, or null if it is not here.
    // Sources on one cell are added by one thread, in their order.
    template <class Locate>
    HIPLET_FN static void inject(const hl_step_args &a, i64 step, Locate cell) {
        const auto shares_cell = [&](i64 i) {
            const i64 *here = a.sources[i].at, *before = a.sources[i - 1].at;
            return here[0] == before[0] && here[1] == before[1] && here[2] == before[2];
        };
        for (i64 first : block_range(a.source_count))
            for (i64 i = first; i < a.source_count && (i && shares_cell(i)) == (i > first); i++)
                visit(a, a.sources[i], step, cell,
                      [](auto &value, auto &given) { value = value + given; });
    }

    template <class Locate>
    HIPLET_FN static void record(const hl_step_args &a, i64 step, Locate cell) {
        for (i64 i : block_range(a.probe_count))
            visit(a, a.probes[i], step, cell, [](auto &value, auto &trace) { trace = value; });
    }

    template <class Locate, class Act>
    HIPLET_FN static void visit(const hl_step_args &a, const hl_point &point, i64 step, Locate cell,
                                Act act) {
        HL_EACH(f, Plan::fields,
                Type<f> *value =
                    point.field == f
                        ? cell(Number<f>(), Place{{point.at[0], point.at[1], point.at[2]}})
                        : nullptr;
                if (value) act(*value, static_cast<Type<f> *>(
                                           point.values)[(step - a.first_step) * point.stride]););
    }
};

} // namespace hiplet::stencil

#endif
