// Where a stencil's cells are in memory, and what its rules are known to do with them.
//
// All the stencil kernels are templates over a Plan, a struct that source.c writes: the user's
// fields and rules, the boundaries, and the kernel's dimensions.
#ifndef HL_STENCIL_FIELDS_HPP
#define HL_STENCIL_FIELDS_HPP

#include "stencil/step_args.h"
#include "stencil/unrolled.hpp"

namespace hiplet::stencil {

// hl_arguments in stencil.h has the same layout.
template <class Plan> struct Arguments : hl_step_args {
    const void *in[Plan::components];
    void *out[Plan::components]; // null if nobody wants a follower or a scratch field written
    u64 halo[Plan::fields][3][2];
    // For each a value, or the address of several. Then the tables that are passed by value.
    u64 params[greater(Plan::params + Plan::tapes + Plan::table_words, 1)];
};

HIPLET_COLD static i64 far_modulo(i64 i, i64 n) { return (i % n + n) % n; }
template <class Index> HIPLET_FN Index modulo(Index i, Same<Index> n) {
    const Index near = i < 0 ? i + n : i < n ? i : i - n;
    return near >= 0 && near < n ? near : Index(far_modulo(i, n));
}

// Numbers one member's cells, along an axis or in memory.
template <class Plan> using IndexOf = Choose<Plan::is_huge, i64, int>;
template <class Plan> using PlaceOf = Triple<IndexOf<Plan>>;

template <class T> HIPLET_FN T unpack(u64 bits) {
    return bit_cast<Pack<T, 8 / sizeof(T)>>(bits).at[0];
}

// One member's fields, as one launch finds them.
template <class Plan> struct Fields {
    template <int C> using Type = decltype(Plan::template type<C>());
    // Rules read narrow integers as the int that C would make of them, which is also how they stay
    // in registers: narrowing them in between costs as much as a light rule does.
    template <int C> using Value = decltype(+Type<C>());
    template <int C> using Packed = Pack<Type<C>, Plan::vector>;
    using Index = IndexOf<Plan>;
    using Place = PlaceOf<Plan>;
    static constexpr int first_axis = Plan::ndim == 1 ? HL_LANES : HL_PLANES;

    const Arguments<Plan> &a;
    u32 member;
    i64 step; // the launch's first, once it has begun

    // Comes before any access to global memory.
    HIPLET_FN void begin() {
        native::follow_previous_launch();
        if (!Plan::counts_steps) return;
        step = a.clock ? a.clock[a.tick] : a.step;
        if (a.clock && blockIdx.x == 0 && threadIdx.x == 0) a.clock[!a.tick] = step + a.steps;
    }

    // That of the launch's step number `i`, as a rule knows it. An adjoint counts down.
    HIPLET_FN i64 step_number(int i) const {
        return Plan::is_adjoint ? 2 * a.first_step + a.run_steps - 1 - (step + i) : step + i;
    }

    HIPLET_FN static constexpr bool exists(int axis) {
        return axis == HL_LANES || axis < Plan::ndim - 1;
    }
    HIPLET_FN Index extent(int axis) const {
        return Plan::fixed_extent(axis) ? Plan::fixed_extent(axis) : Index(a.extent[axis]);
    }
    HIPLET_FN Index shape(int axis) const {
        return Plan::is_slab && axis == first_axis ? Index(a.shape[axis]) : extent(axis);
    }
    HIPLET_FN Index origin(int axis) const {
        return Plan::is_slab && axis == first_axis ? Index(a.origin[axis]) : 0;
    }

    // A cell of the box, or of one of its periodic images, as a cell of the box or of the grid.
    HIPLET_FN Index in_box(int axis, Index at) const {
        return exists(axis) ? modulo(at, extent(axis)) : 0;
    }
    HIPLET_FN Index in_grid(int axis, Index at) const {
        return exists(axis) ? modulo(origin(axis) + at, shape(axis)) : 0;
    }

    // Numbers the cells of all the members' whole grids.
    HIPLET_FN i64 number_of(Place position) const {
        return ((i64(member) * shape(0) + position[0]) * shape(1) + position[1]) * shape(2) +
               position[2];
    }

    template <int C> HIPLET_FN Index stride(int axis) const {
        constexpr int lacks = Plan::component(C).lacks;
        if (lacks >> axis & 1) return 0;
        if (axis == HL_LANES) return 1;
        const Index row = length<C, HL_LANES>(), plane = row * length<C, HL_ROWS>();
        return axis == HL_ROWS ? row : axis == HL_PLANES ? plane : plane * length<C, HL_PLANES>();
    }

    // In memory. This is expanded hundreds of times, so the less there is to fold, the quicker a
    // kernel compiles.
    template <int C, int Axis> HIPLET_FN Index length() const {
        constexpr int known = Plan::component(C).lacks >> Axis & 1 ? 1 : Plan::fixed_extent(Axis);
        return known ? known : Index(a.extent[Axis]);
    }

    template <int C> HIPLET_FN Index index(Place at) const {
        return at[0] * stride<C>(0) + at[1] * stride<C>(1) + at[2] * stride<C>(2);
    }

    template <int C> HIPLET_FN i64 first_cell() const {
        constexpr int siblings = Plan::component(C).siblings;
        return i64(member) * siblings * stride<C>(HL_MEMBERS);
    }

    template <int C> HIPLET_FN const Type<C> *input() const {
        return static_cast<const Type<C> *>(a.in[C]) + first_cell<C>();
    }
    template <int C> HIPLET_FN Type<C> *output() const {
        return static_cast<Type<C> *>(a.out[C]) + first_cell<C>();
    }

    template <int C> HIPLET_FN bool is_wanted() const {
        constexpr bool optional = Plan::component(C).is_scratch || follows(C);
        return !optional || a.out[C];
    }

    // A scratch field starts each step as zeros, and so is never loaded at the start of one.
    // What is loaded `Once` is the first to leave the caches.
    template <int C, bool Once = false> HIPLET_FN static Packed<C> load(const Type<C> *from) {
        constexpr hl_component about = Plan::component(C);
        Packed<C> cells = {};
        if constexpr (about.lacks >> HL_LANES & 1) {
            HL_FOR (x, 0, Plan::vector) cells.at[x] = *from;
        } else if constexpr (!about.is_scratch && Once && sizeof cells > 8) {
            cells = load_pack<Packed<C>, true>(from);
        } else if constexpr (!about.is_scratch && Once && sizeof cells >= 4) {
            using Word = Choose<sizeof cells == 4, u32, u64>;
            cells = bit_cast<Packed<C>>(load_once(reinterpret_cast<const Word *>(from)));
        } else if constexpr (!about.is_scratch) {
            cells = *reinterpret_cast<const Packed<C> *>(from);
        }
        return cells;
    }

    // Results that would not last in L2 until the next launch should not push this one's inputs
    // out.
    template <int C> HIPLET_FN static void store(Type<C> *to, const Value<C> *values) {
        Packed<C> cells;
        HL_FOR (x, 0, Plan::vector) cells.at[x] = Type<C>(values[x]);
        if constexpr (Plan::vector > 1)
            store_pack<Plan::outgrows_l2>(to, cells);
        else if constexpr (Plan::outgrows_l2)
            native::store_once(to, cells.at[0]);
        else
            *to = cells.at[0];
    }

    // The farthest that any component is read in sub-steps first .. last - 1, added up.
    HIPLET_FN static constexpr int reach(bool above, int axis, int first = 0,
                                         int last = Plan::stages) {
        int sum = 0;
        for (int stage = first; stage < last; stage++) sum += Plan::stage_reach(stage, above, axis);
        return sum;
    }

    // How many of the sub-steps before `last` assign a component.
    HIPLET_FN static constexpr int assignments(int c, int last = Plan::stages) {
        int count = 0;
        for (int stage = 0; stage < last; stage++) count += Plan::reach(stage, c).assigned;
        return count;
    }

    // Whether a sub-step reads other cells of a component along `first` or a later axis.
    HIPLET_FN static constexpr bool looks_around(int stage, int c, int first = HL_PLANES) {
        const hl_reach r = Plan::reach(stage, c);
        int sum = 0;
        for (int axis = first; axis < 3; axis++) sum += r.below[axis] + r.above[axis];
        return sum;
    }

    HIPLET_FN static constexpr bool follows(int c) {
        bool any = false;
        for (int stage = 0; stage < Plan::stages; stage++) any |= Plan::reach(stage, c).leader >= 0;
        return any;
    }
};

// Takes a block's number apart, from the axis that varies fastest.
struct Digits {
    u32 rest;

    HIPLET_FN u32 next(u32 base) {
        const u32 digit = rest % base;
        rest /= base;
        return digit;
    }
};

} // namespace hiplet::stencil

#endif
