// Sources and probes. A thread looks up the points of its own cells, so that kernels which fuse
// steps need no lists of their own, and a periodic image of a cell finds the cell's sources too.
#ifndef HL_STENCIL_POINTS_HPP
#define HL_STENCIL_POINTS_HPP

#include "stencil/fields.hpp"

namespace hiplet::stencil {

template <class Plan> struct Points {
    using F = Fields<Plan>;
    using Index = IndexOf<Plan>;
    using Place = PlaceOf<Plan>;
    const F &fields;

    // False only if no point lies in `count` planes of the grid from `first` on.
    HIPLET_FN bool may_lie_in(Index first, Index count) const {
        return bucket(fields.number_of({{first, 0, 0}}), 0) !=
               bucket(fields.number_of({{first + count, 0, 0}}) - 1, 1);
    }

    // How many planes from `plane` on have no point, up to the end of the grid.
    HIPLET_FN Index clear_planes(Index plane) const {
        const hl_point *points = fields.a.points;
        const i64 first = fields.number_of({{plane, 0, 0}}), left = fields.shape(0) - plane;
        const int i = first_where(bucket(first, 0), bucket(first, 1),
                                  [&](int k) { return points[k].cell >= first; });
        if (i == fields.a.point_count) return Index(left);
        return Index(lesser((points[i].cell - first) / fields.shape(1) / fields.shape(2), left));
    }

    // Calls visit(point, x) for those in `count` cells along a row, which may go round the grid.
    template <class Visit>
    HIPLET_FN void each_in_row(Place position, int count, Visit visit) const {
        const hl_point *points = fields.a.points;
        HIPLET_ROLLED
        for (int done = 0; done < count; position[2] = 0) {
            const int run = int(lesser(fields.shape(2) - position[2], count - done));
            const i64 first = fields.number_of(position);
            const int end = bucket(first + run - 1, 1);
            int i =
                first_where(bucket(first, 0), end, [&](int k) { return points[k].cell >= first; });
            HIPLET_ROLLED
            for (; i < end && points[i].cell < first + run; i++)
                visit(points[i], done + int(points[i].cell - first));
            done += run;
        }
    }

    // Adds a source to a cell, or records a probe if the cell is this thread's to record.
    template <int C, class Value>
    HIPLET_FN Value apply(const hl_point &point, int step, Value value, bool records) const {
        using Type = typename F::template Type<C>;
        // An adjoint's step ends where the points of the step before it were applied.
        const i64 row = fields.step_number(step) - fields.a.first_step - Plan::is_adjoint;
        if (Plan::is_adjoint && row < 0) return value;
        Type &listed = static_cast<Type *>(point.values)[row * point.stride];
        if (!point.is_probe)
            return Type(value + (Type(0.5) == 0.5 ? Type(point.weight) * listed : listed));
        if (records) listed = Type(value);
        return value;
    }

    // Calls act(Number<C>()) with the point's component.
    template <class Act> HIPLET_FN static void with_component(const hl_point &point, Act act) {
        HL_EACH(c, Plan::components, {
            if constexpr (Plan::component(c).has_points)
                if (point.component == c) act(Number<c>());
        });
    }

    // Whether a cell of the box is one whose probes this launch records.
    HIPLET_FN bool is_owned(Place at) const {
        return at[F::first_axis] >= fields.a.owned[0] && at[F::first_axis] < fields.a.owned[1];
    }

  private:
    HIPLET_FN int bucket(i64 cell, int later) const {
        return fields.a.buckets[(cell >> fields.a.bucket_bits) + later];
    }
};

// A kernel of its own, for the points of a step that has been written to `out`. The thread of a
// cell's first point deals with all of that cell's, in each of its images in the box.
template <class Plan> HIPLET_FN void points(const Arguments<Plan> &a) {
    Fields<Plan> fields = {a};
    fields.begin();
    const Points<Plan> all = {fields};
    constexpr int axis = Fields<Plan>::first_axis;
    for (i64 first : grid_range(a.point_count)) {
        const i64 cell = a.points[first].cell, row = cell / fields.shape(2);
        if (first && a.points[first - 1].cell == cell) continue;
        fields.member = u32(row / fields.shape(1) / fields.shape(0));
        using Index = IndexOf<Plan>;
        PlaceOf<Plan> at = {{Index(row / fields.shape(1) % fields.shape(0)),
                             Index(row % fields.shape(1)), Index(cell % fields.shape(2))}};
        for (at[axis] = modulo(at[axis] - fields.origin(axis), fields.shape(axis));
             at[axis] < fields.extent(axis); at[axis] += fields.shape(axis))
            for (i64 i = first; i < a.point_count && a.points[i].cell == cell; i++)
                all.with_component(a.points[i], [&](auto component) {
                    constexpr int c = decltype(component)::value;
                    auto &value = fields.template output<c>()[fields.template index<c>(at)];
                    const auto after =
                        all.template apply<c>(a.points[i], 0, value, all.is_owned(at));
                    if (!a.points[i].is_probe) value = after;
                });
    }
}

} // namespace hiplet::stencil

#endif
