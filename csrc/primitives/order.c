#include "primitives/order.h"
#include "primitives/widen_args.h"

_Static_assert((int)HL_SIGNED == HIPLET_INT && (int)HL_UNSIGNED == HIPLET_UINT &&
                   (int)HL_REAL == HIPLET_FLOAT && (int)HL_BFLOAT == HIPLET_BFLOAT &&
                   (int)HL_BOOL == HIPLET_BOOL,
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

hiplet_status hl_check_sortable(const hiplet_context *context, const hiplet_view *keys,
                                const char *name) {
    HL_TRY(hl_check_view(context, keys, name));
    const hiplet_dtype type = keys->dtype;
    const bool is_word = type.lanes == 1 && type.bits <= 64 && !(type.bits & (type.bits - 1));
    const bool is_ordered = type.code <= HIPLET_UINT ||
                            (type.code == HIPLET_FLOAT && type.bits >= 16) ||
                            (type.code == HIPLET_BFLOAT && type.bits == 16) ||
                            (type.code == HIPLET_BOOL && type.bits == 8);
    HL_CHECK_TYPE(is_word && is_ordered, "%s must be integers or floats of up to 64 bits, not %s",
                  name, hl_dtype_name(type).text);
    return HIPLET_OK;
}

hl_column hl_column_of(hl_call *call, const hiplet_view *view) {
    if (!view) return (hl_column){0};
    return (hl_column){hl_input(call, view), hl_count(view), view->dtype.code, view->dtype.bits};
}

hl_column hl_widened(hl_call *call, hl_column keys, hl_block **memory) {
    if (keys.bits >= 32) return keys;
    const hl_widen_args a = {keys, hl_hold(call, memory, hl_u32, keys.count)};
    hl_launch_over(call, "primitives/widen.hip", "widen", keys.count, &a);
    const bool is_real = keys.code == HL_REAL || keys.code == HL_BFLOAT;
    return (hl_column){a.wide, keys.count, is_real ? HL_REAL : HL_SIGNED, 32};
}
