#include "cdf/lines.h"

enum { MAX_LEARNED_LEVELS = 64 };

hiplet_status hl_check_sort(const hiplet_context *context, const hiplet_view *keys,
                            const hiplet_sort_options *given, hiplet_sort_options *options) {
    *options = hl_sort_defaults;
    HL_TRY(hl_check_sortable(context, keys, "keys"));
    HL_TRY(hl_take_options(options, sizeof *options, given));
    HL_CHECK(options->learned_levels >= 0 && options->learned_levels <= MAX_LEARNED_LEVELS,
             "learned_levels must be from 0 to %d, not %d", MAX_LEARNED_LEVELS,
             options->learned_levels);
    return HIPLET_OK;
}

static hiplet_view with_axis_last(const hiplet_view *view, int axis) {
    hiplet_view moved = *view;
    for (int to = axis; to < view->ndim; to++) {
        const int from = to + 1 < view->ndim ? to + 1 : axis;
        moved.shape[to] = view->shape[from];
        moved.strides[to] = view->strides[from];
    }
    return moved;
}

hiplet_status hl_lines_of(const hiplet_view *view, int axis, hl_lines *lines) {
    HL_CHECK(axis >= -view->ndim && axis < view->ndim,
             "axis %d is out of bounds for an array of %d dimensions", axis, view->ndim);
    if (axis < 0) axis += view->ndim;
    *lines = (hl_lines){view, axis, view->shape[axis], with_axis_last(view, axis)};
    return HIPLET_OK;
}

hiplet_status hl_output_lines(const hiplet_context *context, const hl_lines *lines, int64_t length,
                              hiplet_dtype dtype, const char *name, const hiplet_view **output,
                              hiplet_view *room) {
    const hiplet_view *given = *output;
    if (!given) return HIPLET_OK;
    HL_TRY(hl_check_result(context, given, name, dtype, -1));
    hiplet_view wanted = *lines->view;
    wanted.shape[lines->axis] = length;
    HL_CHECK(hl_same_shape(&wanted, given), "%s must have shape %s, not %s", name,
             hl_shape_name(wanted.ndim, wanted.shape).text,
             hl_shape_name(given->ndim, given->shape).text);
    *room = with_axis_last(given, lines->axis);
    *output = room;
    return HIPLET_OK;
}
