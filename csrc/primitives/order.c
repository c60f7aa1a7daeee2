#include "primitives/order.h"

_Static_assert((int)HL_SIGNED == HIPLET_INT && (int)HL_UNSIGNED == HIPLET_UINT &&
                   (int)HL_REAL == HIPLET_FLOAT,
               "a column has its dtype's code");

hiplet_status hl_check_keys(const hiplet_context *context, const hiplet_view *keys,
                            const char *name) {
    HL_TRY(hl_check_view(context, keys, name));
    const hiplet_dtype type = keys->dtype;
    HL_CHECK_TYPE(
        type.code <= HIPLET_FLOAT && type.lanes == 1 && (type.bits == 32 || type.bits == 64),
        "%s must be integers or floats of 32 or 64 bits, not %s", name, hl_dtype_name(type).text);
    return HIPLET_OK;
}

hl_column hl_column_of(hl_call *call, const hiplet_view *view) {
    if (!view) return (hl_column){0};
    return (hl_column){hl_input(call, view), hl_count(view), view->dtype.code, view->dtype.bits};
}
