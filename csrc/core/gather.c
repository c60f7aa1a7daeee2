/* Indexing an array by another. */
#include "core/driver.h"

#include "core/gather_args.h"

static hiplet_status report(const void *rows, uint64_t place) {
    return HL_FAIL(INDEX,
                   "element %" PRIu64 " of the indices is outside axis 0, of length %" PRId64,
                   place, *(const int64_t *)rows);
}

static hiplet_view first_row(const hiplet_view *view) {
    hiplet_view row = *view;
    row.shape[0] = 1;
    return row;
}

static hiplet_status gather(hl_call *call, const hiplet_view *from, const hiplet_view *indices,
                            const hiplet_view *to) {
    /* Rows that are each dense are read where they lie, so a few cost no copy of all. */
    const hiplet_view row = first_row(from);
    const bool in_place = hl_usable_in_place(call, &row) && !hl_overlap(from, to);
    const int64_t row_bytes = hl_bytes_of(&row),
                  stride = in_place ? from->strides[0] * hl_dtype_bytes(from->dtype) : row_bytes;
    hl_pin_view(call, from);
    hl_gather_rows_args a = {.count = hl_count(indices),
                             .rows = from->shape[0],
                             .index_bytes = indices->dtype.bits / 8,
                             .is_signed = indices->dtype.code == HIPLET_INT};
    a.from = in_place ? hl_data(from) : hl_input(call, from);
    a.indices = hl_input(call, indices);
    a.to = hl_output(call, to);
    a.first_fault = hl_fault_word(call);
    a.word_bytes = hl_word_bytes(row_bytes | stride, a.from, a.to);
    a.row_words = row_bytes / a.word_bytes;
    a.row_stride = stride / a.word_bytes;
    hl_launch_over(call, "core/gather.hip", "gather_rows", a.count * hl_max(a.row_words, 1), &a);
    hl_check_fault(call, a.first_fault, report, &a.rows, sizeof a.rows);
    return HIPLET_OK;
}

static hiplet_status check_shapes(const hiplet_view *from, const hiplet_view *indices,
                                  const hiplet_view *to) {
    const hiplet_dtype type = indices->dtype;
    HL_CHECK_TYPE(type.code <= HIPLET_UINT && type.lanes == 1 && type.bits <= 64 &&
                      !(type.bits & (type.bits - 1)),
                  "the indices must be integers, not %s", hl_dtype_name(type).text);
    HL_CHECK(from->ndim, "a 0-d array has no rows to gather");
    hiplet_view wanted = *indices;
    wanted.ndim += from->ndim - 1;
    HL_CHECK(wanted.ndim <= HIPLET_MAX_DIMS, "the result would have %d dimensions; the most is %d",
             wanted.ndim, HIPLET_MAX_DIMS);
    for (int axis = 1; axis < from->ndim; axis++)
        wanted.shape[indices->ndim + axis - 1] = from->shape[axis];
    HL_CHECK(hl_same_shape(&wanted, to), "the destination must have shape %s, not %s",
             hl_shape_name(wanted.ndim, wanted.shape).text,
             hl_shape_name(to->ndim, to->shape).text);
    return HIPLET_OK;
}

hiplet_status hiplet_gather(hiplet_context *context, const hiplet_view *from,
                            const hiplet_view *indices, const hiplet_view *to) {
    HL_TRY(hl_check_view(context, from, "the source"));
    HL_TRY(hl_check_view(context, indices, "the indices"));
    HL_TRY(hl_check_result(context, to, "the destination", from->dtype, -1));
    HL_TRY(check_shapes(from, indices, to));
    hl_call call;
    HL_TRY(hl_begin_queued(context, &call, "a gather"));
    return hl_end(&call, gather(&call, from, indices, to));
}
