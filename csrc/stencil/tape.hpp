// Tapes: what a rule saves of each step, and its adjoint reads back.
//
// A tape has a row for each step and member. Tiles that overlap write the same bits to the same
// entries, so a kernel that fuses steps needs nothing more to keep one.
#ifndef HL_STENCIL_TAPE_HPP
#define HL_STENCIL_TAPE_HPP

#include "stencil/fields.hpp"

namespace hiplet::stencil {

// A row's length, and a cell's entry in it, or -1 if it has none. hl_tape_bytes counts the same
// way.
struct TapeRow {
    i64 length = 0, entry = -1;

    // A whole grid's row has a margin round it.
    template <class At> HIPLET_FN static TapeRow of_grid(const At &at, int margin) {
        TapeRow row = {1, 0};
        HL_FOR (axis, 0, 3) {
            if (!At::F::exists(axis)) continue;
            const i64 padded = i64(at.fields.shape(axis)) + 2 * margin;
            row = {row.length * padded, row.entry * padded + margin + at.position[axis]};
        }
        return row;
    }

    // A region's row has its boxes one after another. The bounds are a hiplet_region's.
    template <class At>
    HIPLET_FN TapeRow with_box(const At &at, Triple<i64> first, Triple<i64> end) const {
        i64 cells = 1, in_box = 0;
        bool is_inside = entry < 0;
        HL_FOR (axis, 0, 3) {
            if (!At::F::exists(axis)) continue;
            const i64 n = at.fields.shape(axis), from = bound(first[axis], n),
                      width = greater(bound(end[axis], n) - from, 0), i = at.position[axis] - from;
            is_inside &= i >= 0 && i < width;
            cells *= width;
            in_box = in_box * width + i;
        }
        return {length + cells, is_inside ? length + in_box : entry};
    }

  private:
    HIPLET_FN static i64 bound(i64 given, i64 n) {
        return clamp(given < 0 ? given + n : given, 0, n);
    }
};

// `At` is the cell's Surroundings. An adjoint reads `name(offsets)`, and a rule assigns it.
template <class Plan, class At, class T, int Number, int Margin, bool InRegion> struct Tape {
    const At &at;
    TapeRow row;

    struct Entry {
        T *address;
        bool is_written;
        Saves<Plan> *saves;

        HIPLET_FN void operator=(T value) const {
            if (saves)
                saves->hold(Number, address, value, is_written);
            else if (is_written)
                *address = value;
        }
    };

    template <class... Offsets> HIPLET_FN auto operator()(Offsets... offsets) const {
        const Triple<i64> d = At::place_of(offsets...);
        i64 distance = 0;
        bool is_near = true, is_own = true, is_ghost = false;
        HL_FOR (axis, 0, 3) {
            const i64 n = at.fields.shape(axis), to = at.position[axis] + d[axis];
            if (At::F::exists(axis)) distance = distance * (n + 2 * Margin) + d[axis];
            is_near &= d[axis] >= -Margin && d[axis] <= Margin;
            is_own &= !d[axis];
            is_ghost |= d[axis] < 0 ? to < 0 : d[axis] > 0 && to >= n;
        }
        if (!is_near) at.report(Plan::components + Number, d);

        // The address in the arguments is where step 0 would be.
        const auto &a = at.fields.a;
        const i64 rows = Plan::is_batch ? at.step * a.members + at.fields.member : at.step;
        T *address = reinterpret_cast<T *>(a.params[Plan::params + Number]) + rows * row.length +
                     distance + row.entry;
        const bool exists = at.counts && is_near && (!InRegion || row.entry >= 0);
        if constexpr (Plan::is_adjoint)
            return exists ? *address : T(0);
        else
            return Entry{address, Plan::uses_tapes && exists && (is_own || is_ghost),
                         is_own && Plan::uses_tapes ? at.saves : nullptr};
    }
};

template <class Plan, class T, int Number, int Margin, bool InRegion, class At>
HIPLET_FN Tape<Plan, At, T, Number, Margin, InRegion> tape(const At &at, TapeRow row) {
    return {at, row};
}

} // namespace hiplet::stencil

#endif
