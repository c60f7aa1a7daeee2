// What a rule sees. A kernel supplies only read(Number<C>, Offset), a component near the cell.
#ifndef HL_STENCIL_RULE_HPP
#define HL_STENCIL_RULE_HPP

#include "stencil/fields.hpp"

// Goes before a rule's loops over offsets or components, which have to become constants.
#if !defined(HIPLET_CPU_WAVE)
#define HL_UNROLL_RULE _Pragma("unroll")
#elif HIPLET_CPU_WAVE == 1
#define HL_UNROLL_RULE _Pragma("GCC unroll 256")
#else
#define HL_UNROLL_RULE
#endif

// A rule may have hundreds of reads. A GPU's compiler expands a function that must be inlined
// before it simplifies anything, which then takes ten times as long. Left to choose, it inlines
// them later.
#ifdef HIPLET_CPU_WAVE
#define HL_READ_FN HIPLET_FN
#else
#define HL_READ_FN __device__ inline
#endif

namespace hiplet::stencil {

template <class T> constexpr bool is_whole = T(0.5) == 0;

template <class Place> HIPLET_FN void report_bad_read(hl_bad_read *first, int component, Place d) {
    if (atomicExch(&first->fault, 0ull)) *first = {0, component, {d[0], d[1], d[2]}};
}

// What a rule saves on its tapes for its own cell, for a kernel that must finish its loads before
// it stores anything.
template <class Plan> struct Saves {
    struct {
        void *address;
        u64 bits;
        int bytes;
        bool is_written;
    } tapes[greater(Plan::tapes, 1)];

    template <class T> HIPLET_FN void hold(int tape, T *address, T value, bool is_written) {
        tapes[tape] = {address, bit_cast<u64>(Pack<T, 8 / sizeof(T)>{{value}}), sizeof(T),
                       is_written};
    }

    HIPLET_FN void write() const {
        HL_FOR (i, 0, Plan::tapes) {
            if (!tapes[i].is_written) continue;
            const auto &one = tapes[i];
            if (one.bytes == 1) *static_cast<u8 *>(one.address) = u8(one.bits);
            if (one.bytes == 2) *static_cast<u16 *>(one.address) = u16(one.bits);
            if (one.bytes == 4) *static_cast<u32 *>(one.address) = u32(one.bits);
            if (one.bytes == 8) *static_cast<u64 *>(one.address) = one.bits;
        }
    }
};

template <class Plan, int Stage, class Read> struct Surroundings {
    using F = Fields<Plan>;
    using Place = Triple<i64>; // as the rule sees one
    template <int C> using Value = typename F::template Value<C>;

    const F &fields;
    const Read &read;
    i64 step;
    PlaceOf<Plan> position;
    bool counts;        // false for a cell whose value will be thrown away
    Saves<Plan> *saves; // null if tapes are written at once

    // A scratch field is zero until a sub-step has assigned it.
    template <int C>
    static constexpr bool is_zero = Plan::component(C).is_scratch && !F::assignments(C, Stage);

    // With constant offsets, the check on them vanishes.
    template <int C> HIPLET_FN Value<C> at(Place d, bool is_used = true) const {
        constexpr hl_reach r = Plan::reach(Stage, C);
        if constexpr (is_zero<C>) {
            return 0;
        } else {
            const bool expected =
                d[0] >= -r.below[0] && d[0] <= r.above[0] && d[1] >= -r.below[1] &&
                d[1] <= r.above[1] && d[2] >= -r.below[2] && d[2] <= r.above[2] &&
                ((!d[1] && !d[2]) || (d[0] <= r.sideways && d[0] >= -r.sideways_below));
            if (!expected && is_used) report(C, d);
            return read(Number<C>(),
                        expected ? Offset{{int(d[0]), int(d[1]), int(d[2])}} : Offset{});
        }
    }

    // The cell's own value needs no check.
    template <int C> HIPLET_FN Value<C> own() const {
        if constexpr (is_zero<C>)
            return 0;
        else
            return read(Number<C>(), Offset{});
    }

    HIPLET_FN void report(int component, Place d) const {
        if (counts) report_bad_read(fields.a.bad_read, component, d);
    }

    template <class... Offsets> HIPLET_FN static Place place_of(Offsets... offsets) {
        static_assert(sizeof...(offsets) == Plan::ndim,
                      "a field takes one offset for each axis of the grid");
        static_assert((is_whole<decltype(+offsets)> && ...), "a field's offsets must be integers");
        const i64 given[] = {i64(offsets)...};
        return {{Plan::ndim > 1 ? given[0] : 0, Plan::ndim > 2 ? given[Plan::ndim / 2] : 0,
                 given[Plan::ndim - 1]}};
    }

    template <int C> struct Scalar {
        const Surroundings &cell;

        template <class... Offsets> HL_READ_FN Value<C> operator()(Offsets... offsets) const {
            return cell.template at<C>(place_of(offsets...));
        }
        // For a loop that gathers what the rule will read, and perhaps more. See rewrite.c.
        template <class... Offsets> HIPLET_FN Value<C> gather(Offsets... offsets) const {
            return cell.template at<C>(place_of(offsets...), false);
        }
        HL_READ_FN operator Value<C>() const { return cell.template own<C>(); }
    };

    // A negative component in a report is a wrong index into the vector that begins at ~component.
    template <int First, int Count> struct Vector {
        const Surroundings &cell;
        Place offset;

        template <class... Offsets> HIPLET_FN Vector operator()(Offsets... offsets) const {
            return {cell, place_of(offsets...)};
        }
        HL_READ_FN Value<First> operator[](i64 q) const {
            if (u64(q) >= Count) cell.report(~First, {{q}});
            return pick<First, Count>(First + q);
        }

        template <int C, int Choices> HIPLET_FN Value<First> pick(i64 c) const {
            if constexpr (Choices == 1)
                return cell.template at<C>(offset);
            else
                return c < C + Choices / 2 ? pick<C, Choices / 2>(c)
                                           : pick<C + Choices / 2, Choices - Choices / 2>(c);
        }
    };

    template <int C> HIPLET_FN Scalar<C> scalar() const { return {*this}; }
    template <int C, int Count> HIPLET_FN Vector<C, Count> vector() const { return {*this, {}}; }

    template <class T, int P> HIPLET_FN T param() const { return unpack<T>(fields.a.params[P]); }
    template <class T, int P> HIPLET_FN const T *table() const {
        return reinterpret_cast<const T *>(fields.a.params[P]);
    }
    template <class T, int Word> HIPLET_FN const T *table_by_value() const {
        return reinterpret_cast<const T *>(fields.a.params + Plan::params + Plan::tapes + Word);
    }
    template <class T, int P, bool ByMember, bool ByStep> HIPLET_FN T listed_param() const {
        const i64 row = ByMember ? fields.member : 0;
        return table<T, P>()[ByStep ? row * fields.a.run_steps + step - fields.a.first_step : row];
    }

    HIPLET_FN static Place in_axis_order(i64 z, i64 y, i64 x) {
        return Plan::ndim == 3   ? Place{{z, y, x}}
               : Plan::ndim == 2 ? Place{{z, x, 0}}
                                 : Place{{x, 0, 0}};
    }
    HIPLET_FN Place pos() const { return in_axis_order(position[0], position[1], position[2]); }
    HIPLET_FN Place shape() const {
        return in_axis_order(fields.shape(0), fields.shape(1), fields.shape(2));
    }
    HIPLET_FN u64 item() const { return fields.number_of(position); }
};

// A cell after one sub-step of the launch's step number `step`. Plan::of<C> takes it apart.
template <int Stage, class Plan, class Read>
HIPLET_FN typename Plan::Cell update(const Fields<Plan> &fields, int step, PlaceOf<Plan> position,
                                     bool counts, const Read &read, Saves<Plan> *saves = nullptr) {
    const Surroundings<Plan, Stage, Read> cell = {fields,   read,   fields.step_number(step),
                                                  position, counts, saves};
    typename Plan::Cell next;
    HL_EACH(c, Plan::components, Plan::template of<c>(next) = cell.template own<c>(););
    if (counts || !on_host) // where dividing rubbish by zero would trap
        Plan::template apply<Stage>(cell, next);
    return next;
}

} // namespace hiplet::stencil

#endif
