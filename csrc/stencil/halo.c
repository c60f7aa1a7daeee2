#include "stencil/halo.h"

#include <math.h>

bool hl_may_change(const hl_job *job, int stage, int c) {
    return job->analysis->stages[stage].reach[c].assigned ||
           (stage == job->stencil->stages - 1 && job->analysis->components[c].has_points);
}

hl_halo hl_halo_of(const hl_job *job, const int size[3], int c) {
    const bool is_guess = job->stencil->may_misread && !job->stencil->is_declared;
    hl_halo one = {0};
    for (int stage = 0; stage < job->stencil->stages; stage++) {
        const hl_reach *reach = &job->analysis->stages[stage].reach[c];
        for (int axis = 0; axis < 3; axis++)
            one.depth[axis] =
                (int)hl_max(one.depth[axis], hl_max(reach->below[axis], reach->above[axis]));
        one.has_corners[HL_PLANES] |= reach->sideways > 0 || reach->sideways_below > 0;
        one.has_corners[HL_ROWS] |= job->analysis->stages[stage].usage[c].is_diagonal || is_guess;
        one.exchanges += hl_may_change(job, stage, c);
    }
    for (int across = 0; across < 3; across++) {
        const int *faces = job->analysis->components[c].boundary[across];
        one.rim[across] = one.depth[across] +
                          (one.depth[across] && (faces[0] == HL_MIRROR || faces[1] == HL_MIRROR));
        int cells = 2 * one.depth[across];
        for (int axis = 0; axis < 3; axis++)
            if (axis != across)
                cells *=
                    size[axis] + 2 * one.depth[axis] * (axis > across && one.has_corners[across]);
        one.cells += cells;
    }
    if (!one.cells) one.exchanges = 0;
    return one;
}

bool hl_has_only_constant_faces(const hl_job *job, const hl_halo *one, int c) {
    for (int face = 0; face < 6; face++)
        if (one->depth[face / 2] &&
            job->analysis->components[c].boundary[face / 2][face % 2] != HL_CONSTANT)
            return false;
    return true;
}

/* Along each axis a tile is whole or the grid's last. As Outbox::place_of counts them. */
int hl_senders(const hl_job *job, const hl_plan *plan, const hl_halo *one) {
    int64_t most = 0;
    for (int last_along = 0; last_along < 8; last_along++) {
        int64_t all = 1, inner = 1;
        for (int axis = 0; axis < 3; axis++) {
            const int cells = plan->cells[axis], rim = one->rim[axis],
                      whole = cells * plan->threads[axis];
            const int64_t extent = job->a.head.extent[axis];
            const int64_t size =
                last_along >> axis & 1 ? (extent - 1) % whole + 1 : hl_min(whole, extent);
            const int64_t threads = hl_divide_up(size, cells);
            all *= threads;
            inner *= rim ? hl_max((size - rim) / cells - hl_divide_up(rim, cells), 0) : threads;
        }
        most = hl_max(most, all - inner);
    }
    return (int)most;
}

/* L2 moves whole sectors, so the ends of rows cost more than their cells do. */
double hl_sectors_sent(const hl_halo *one, const int size[3], int words) {
    const double each = words * (double)sizeof(hl_u64) / HL_SECTOR_BYTES,
                 whole_row = size[2] * each + 0.5;
    const double ends = one->depth[2] ? 2 * (one->depth[2] * each + 0.6) : 0;
    const double inner_rows =
        fmax(size[0] - 2 * one->depth[0], 0) * fmax(size[1] - 2 * one->depth[1], 0);
    return (size[0] * size[1] - inner_rows) * whole_row + inner_rows * fmin(ends, whole_row);
}
