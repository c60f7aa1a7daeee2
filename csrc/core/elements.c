/* Whether an array holds what a kernel's pointer or a module's variable is declared to. */
#include "core/driver.h"
#include "core/kernel.h"

/* Kernels use a vector to load narrower numbers together, and an unsigned one to move anything. */
static bool would_misread(hiplet_dtype component, hiplet_dtype given) {
    const bool is_floating = given.code == HIPLET_FLOAT || given.code == HIPLET_COMPLEX;
    const int bits = given.code == HIPLET_COMPLEX ? given.bits / 2 : given.bits;
    if (bits < 32) return false;
    if (component.code == HIPLET_FLOAT)
        return is_floating ? bits != component.bits : component.bits >= 32;
    return component.code == HIPLET_INT && component.bits >= 32 && bits > component.bits;
}

hiplet_status hl_check_elements(const hl_signature *signature, int index, const hiplet_view *view,
                                const char *name) {
    const hiplet_dtype wanted = signature->parameters[index].dtype;
    const hiplet_dtype component = signature->components[index];
    if (hl_same_dtype(wanted, HL_DTYPE(FLOAT, 16)) && hl_dtype_bytes(view->dtype) == 2 &&
        (view->dtype.code == HIPLET_UINT || view->dtype.code == HIPLET_OPAQUE))
        return HIPLET_OK; /* the bits of halves */
    if (wanted.code != HIPLET_OPAQUE) return hl_check_like(view, name, wanted, -1);

    HL_CHECK_TYPE(!would_misread(component, view->dtype), "%s must hold vectors of %s, not %s",
                  name, hl_dtype_name(component).text, hl_dtype_name(view->dtype).text);
    HL_CHECK_TYPE(!wanted.lanes || hl_bytes_of(view) % wanted.lanes == 0,
                  "%s must hold whole records of %d bytes, but has %" PRId64 " bytes", name,
                  wanted.lanes, hl_bytes_of(view));
    return HIPLET_OK;
}
