/* Taking along an axis, for the C interface. */
#include "cdf/lines.h"
#include "primitives/gather.h"

_Static_assert((int)HL_RAISE == HIPLET_TAKE_RAISE && (int)HL_WRAP == HIPLET_TAKE_WRAP &&
                   (int)HL_CLIP == HIPLET_TAKE_CLIP,
               "the kernel has the interface's modes");

typedef struct bound {
    int64_t axis, length;
} bound;

static hiplet_status report(const void *details, uint64_t place) {
    const bound *b = details;
    return HL_FAIL(
        INDEX, "element %" PRIu64 " of the indices is outside axis %" PRId64 ", of length %" PRId64,
        place, b->axis, b->length);
}

static hiplet_status check_shape(const hl_lines *lines, const hiplet_view *indices,
                                 const hiplet_view *to) {
    const hiplet_view *from = lines->view;
    hiplet_view wanted = *from;
    wanted.ndim += indices->ndim - 1;
    HL_CHECK(wanted.ndim <= HIPLET_MAX_DIMS, "the result would have %d dimensions; the most is %d",
             wanted.ndim, HIPLET_MAX_DIMS);
    for (int i = 0; lines->axis + i < wanted.ndim; i++)
        wanted.shape[lines->axis + i] = i < indices->ndim
                                            ? indices->shape[i]
                                            : from->shape[lines->axis + 1 + i - indices->ndim];
    HL_CHECK(hl_same_shape(&wanted, to), "the destination must have shape %s, not %s",
             hl_shape_name(wanted.ndim, wanted.shape).text,
             hl_shape_name(to->ndim, to->shape).text);
    return HIPLET_OK;
}

static hiplet_status take(hl_call *call, const hl_lines *lines, const hiplet_view *indices,
                          int mode, const hiplet_view *to) {
    if (!hl_count(to)) return HIPLET_OK;
    if (!lines->length)
        return HL_FAIL(INDEX, "nothing can be taken from axis %d, which is empty", lines->axis);
    hl_take_args a = {.indices = hl_column_of(call, indices),
                      .outer = 1,
                      .length = lines->length,
                      .taken = hl_count(indices),
                      .mode = mode};
    for (int axis = 0; axis < lines->axis; axis++) a.outer *= lines->view->shape[axis];
    const void *from = hl_input(call, lines->view);
    a.rows = hl_rows_of(from, hl_output(call, to), hl_bytes_of(to) / (a.outer * a.taken));
    if (mode == HL_RAISE) a.fault = hl_fault_word(call);
    hl_take(call, &a);
    const bound details = {lines->axis, lines->length};
    if (a.fault) hl_check_fault(call, a.fault, report, &details, sizeof details);
    return HIPLET_OK;
}

hiplet_status hiplet_take(hiplet_context *context, const hiplet_view *from,
                          const hiplet_view *indices, int axis, int mode, const hiplet_view *to) {
    hl_lines lines;
    HL_TRY(hl_check_view(context, from, "the source"));
    HL_TRY(hl_check_sortable(context, indices, "the indices"));
    HL_CHECK_TYPE(indices->dtype.code <= HIPLET_UINT, "the indices must be integers, not %s",
                  hl_dtype_name(indices->dtype).text);
    HL_CHECK(mode >= HL_RAISE && mode <= HL_CLIP, "%d is not a mode of taking", mode);
    HL_TRY(hl_lines_of(from, axis, &lines));
    HL_TRY(hl_check_result(context, to, "the destination", from->dtype, -1));
    HL_TRY(check_shape(&lines, indices, to));
    hl_call call;
    HL_TRY(hl_begin_queued(context, &call, "a take"));
    return hl_end(&call, take(&call, &lines, indices, mode, to));
}
