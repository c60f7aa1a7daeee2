// What comes before an adjoint's steps, and after them.
#include "core/builtin.hpp"
#include "stencil/adjoint_args.h"

using namespace hiplet;

template <class Real>
HIPLET_FN void apply_point(const hl_last_points_args &a, const hl_point &point) {
    const i64 member = point.cell / a.cells;
    Real &cell = static_cast<Real *>(
        a.components[point.component])[point.cell +
                                       member * (a.siblings[point.component] - 1) * a.cells];
    Real &listed = static_cast<Real *>(point.values)[a.row * point.stride];
    if (point.is_probe)
        listed = cell;
    else
        cell += Real(point.weight) * listed;
}

// The thread of a cell's first point deals with all of that cell's.
HL_KERNEL(apply_last_points, hl_last_points_args, HL_BLOCK, 1) {
    for (i64 first : grid_range(a.count)) {
        const i64 cell = a.points[first].cell;
        if (first && a.points[first - 1].cell == cell) continue;
        for (i64 i = first; i < a.count && a.points[i].cell == cell; i++)
            a.bytes[a.points[i].component] == 4 ? apply_point<float>(a, a.points[i])
                                                : apply_point<double>(a, a.points[i]);
    }
}

// A sum's terms lie `sums` apart, so that neighbouring threads read neighbouring cells. Their order
// is the same on every device.
HL_KERNEL(sum_axis, hl_sum_args, HL_BLOCK, 4) {
    const i64 stride = a.sums * a.inner, slice = a.length * a.inner;
    for (i64 i : grid_range(a.count)) {
        const i64 first = i / stride * slice;
        double sum = 0;
        for (i64 at = first + i % stride; at < first + slice; at += stride)
            sum += a.from_bytes == 4 ? static_cast<const float *>(a.from)[at]
                                     : static_cast<const double *>(a.from)[at];
        if (a.to_bytes == 4)
            static_cast<float *>(a.to)[i] = float(sum);
        else
            static_cast<double *>(a.to)[i] = sum;
    }
}
