#include "graph/edges.h"

hiplet_status hl_check_column(const hiplet_context *context, const hiplet_view *view,
                              const char *name, bool real, int64_t count) {
    HL_TRY(hl_check_keys(context, view, name));
    HL_CHECK_TYPE((view->dtype.code == HIPLET_FLOAT) == real, "%s must be %s, not %s", name,
                  real ? "float32 or float64" : "integers", hl_dtype_name(view->dtype).text);
    HL_CHECK(view->ndim == 1, "%s must have one dimension, not shape %s", name,
             hl_shape_name(view->ndim, view->shape).text);
    return hl_check_like(view, name, view->dtype, count);
}

hiplet_status hl_report_edge(hl_call *call, uint64_t fault, hl_column column, hl_i64 edges,
                             hl_i64 vertices) {
    const int kind = (int)(fault % HL_FAULT_KINDS);
    const int64_t index = (int64_t)(fault / HL_FAULT_KINDS);
    union {
        int64_t whole;
        int32_t short_whole;
        double real;
        float short_real;
    } value = {0};
    if (column.data)
        HL_TRY(hl_download(call, &value, (const char *)column.data + index * column.bits / 8,
                           column.bits / 8));
    const int64_t whole =
        column.bits == 32 && column.code == HL_SIGNED ? value.short_whole : value.whole;
    HL_CHECK(kind != HL_BAD_WEIGHT,
             "a weight must be finite and not negative, but edge %" PRId64 " has %g", index,
             column.bits == 64 ? value.real : value.short_real);
    HL_CHECK(kind != HL_BAD_OFFSET,
             "the offsets must rise from 0 to the %lld targets, but number %" PRId64 " is %" PRId64,
             edges, index, whole);
    HL_CHECK(column.code == HL_SIGNED || whole >= 0,
             "edge %" PRId64 " has the label %" PRIu64 ", which is beyond int64", index,
             (uint64_t)whole);
    return HL_FAIL(INVALID_VALUE,
                   "edge %" PRId64 " has the %s %" PRId64 ", but there are %lld vertices", index,
                   kind == HL_BAD_SOURCE ? "source" : "target", whole, vertices);
}
