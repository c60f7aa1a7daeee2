// The small box of cells that a thread of a block keeps in its registers.
#ifndef HL_STENCIL_OWN_HPP
#define HL_STENCIL_OWN_HPP

#include "stencil/points.hpp"

// Visits the cells of a thread.
#define HL_OWN_CELLS(z, y, x) \
    HL_REPEAT (z, Plan::cells(0)) \
        HL_REPEAT (y, Plan::cells(1)) \
            HL_REPEAT (x, Plan::cells(2))

namespace hiplet::stencil {

template <class Plan, int C> struct Own {
    typename Fields<Plan>::template Value<C> at[Plan::cells(0)][Plan::cells(1)][Plan::cells(2)];
};

template <class Plan> HIPLET_FN constexpr int bit_of(int z, int y, int x) {
    return int(1u << ((z * Plan::cells(1) + y) * Plan::cells(2) + x));
}

// Some cells read places that nobody wrote. Their results are thrown away, but a rule should not
// meet values that its fields could never have. A barrier must follow.
template <class Plan> HIPLET_FN void clear_shared_memory() {
    for (int i : block_range<int>(Plan::shared_bytes / 16)) dynamic_shared<Pack<u32, 4>>()[i] = {};
}

// Applies a point to one of a thread's cells, which no constant names.
template <class Plan, class Cells>
HIPLET_FN void apply_point(const Points<Plan> &points, const hl_point &point, int step,
                           bool records, Cells &cells, Offset cell) {
    const auto is_it = [&](int z, int y, int x) {
        return z == cell[0] && y == cell[1] && x == cell[2];
    };
    points.with_component(point, [&](auto component) HL_INLINE {
        constexpr int c = decltype(component)::value;
        auto &own = get<c>(cells).at;
        typename Fields<Plan>::template Value<c> value = 0;
        HL_OWN_CELLS (z, y, x) value = is_it(z, y, x) ? own[z][y][x] : value;
        value = points.template apply<c>(point, step, value, records);
        HL_OWN_CELLS (z, y, x) own[z][y][x] = is_it(z, y, x) ? value : own[z][y][x];
    });
}

} // namespace hiplet::stencil

#endif
