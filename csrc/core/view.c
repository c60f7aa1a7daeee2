#include "core/view.h"
#include "core/context.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

hiplet_view hiplet_view_of(const void *data, int code, int bits, int64_t count) {
    return (hiplet_view){
        (void *)data, {HIPLET_HOST, 0}, 1, {(uint8_t)code, (uint8_t)bits, 1}, {count}, {1}};
}

static hiplet_status check_extent(hiplet_dtype dtype, int ndim, const int64_t *shape,
                                  const char *name) {
    HL_CHECK_TYPE(dtype.bits && dtype.bits % 8 == 0 && dtype.lanes,
                  "%s has elements of %d x %d bits, which is no whole number of bytes", name,
                  dtype.lanes, dtype.bits);
    HL_CHECK(ndim >= 0 && ndim <= HIPLET_MAX_DIMS, "%s has %d dimensions; the most is %d", name,
             ndim, HIPLET_MAX_DIMS);
    HL_CHECK(shape || !ndim, "%s's shape is null", name);
    int64_t bytes = hl_dtype_bytes(dtype);
    for (int axis = 0; axis < ndim; axis++) {
        HL_CHECK(shape[axis] >= 0, "%s has a negative length, %" PRId64, name, shape[axis]);
        HL_CHECK(
            !__builtin_mul_overflow(bytes, hl_max(shape[axis], 1), &bytes) && bytes <= HL_MAX_BYTES,
            "%s, of shape %s, is larger than 2^50 bytes", name, hl_shape_name(ndim, shape).text);
    }
    return HIPLET_OK;
}

hiplet_status hl_dense_view(hiplet_dtype dtype, int ndim, const int64_t *shape, hiplet_view *view) {
    HL_TRY(check_extent(dtype, ndim, shape, "the array"));
    *view = (hiplet_view){.device = {HIPLET_HOST, 0}, .ndim = ndim, .dtype = dtype};
    int64_t stride = 1;
    for (int axis = ndim - 1; axis >= 0; axis--) {
        view->shape[axis] = shape[axis];
        view->strides[axis] = stride;
        stride *= hl_max(shape[axis], 1);
    }
    return HIPLET_OK;
}

hiplet_status hiplet_view_reshape(hiplet_view *view, int ndim, const int64_t *shape) {
    HL_REQUIRE(view);
    hiplet_view shaped;
    HL_TRY(check_extent(view->dtype, view->ndim, view->shape, "the view"));
    HL_TRY(hl_dense_view(view->dtype, ndim, shape, &shaped));
    HL_CHECK(hl_is_dense(view), "only a dense view can be reshaped");
    HL_CHECK(hl_count(view) == hl_count(&shaped), "%" PRId64 " elements can't take the shape %s",
             hl_count(view), hl_shape_name(ndim, shape).text);
    shaped.data = hl_data(view);
    shaped.device = view->device;
    *view = shaped;
    return HIPLET_OK;
}

static hiplet_status check_layout(const hiplet_view *view, const char *name) {
    HL_CHECK(view, "%s is null", name);
    HL_TRY(check_extent(view->dtype, view->ndim, view->shape, name));
    HL_CHECK(view->data || !hl_count(view), "%s's data is null", name);
    for (int axis = 0; axis < view->ndim; axis++) {
        const int64_t most =
            HL_MAX_BYTES / hl_dtype_bytes(view->dtype) / hl_max(view->shape[axis], 1);
        HL_CHECK(
            view->shape[axis] < 2 || (view->strides[axis] <= most && view->strides[axis] >= -most),
            "%s's stride of %" PRId64 " spans more than 2^50 bytes", name, view->strides[axis]);
    }
    return HIPLET_OK;
}

hiplet_status hl_check_view(const hiplet_context *context, const hiplet_view *view,
                            const char *name) {
    HL_REQUIRE(context);
    HL_TRY(check_layout(view, name));
    const hiplet_device_info *device = &context->device->info;
    HL_CHECK(view->device.type == HIPLET_HOST || (view->device.type == device->location.type &&
                                                  view->device.id == device->location.id),
             "%s is on another device (%s:%d) than %s", name,
             view->device.type == HIPLET_CUDA   ? "cuda"
             : view->device.type == HIPLET_ROCM ? "rocm"
                                                : "unknown",
             view->device.id, device->name);
    return HIPLET_OK;
}

hiplet_status hl_check_output(const hiplet_context *context, const hiplet_view *view,
                              const char *name) {
    HL_TRY(hl_check_view(context, view, name));
    for (int axis = 0; axis < view->ndim; axis++)
        HL_CHECK(view->shape[axis] < 2 || view->strides[axis] || !hl_count(view),
                 "%s is broadcast along axis %d, and so can't be written", name, axis);
    return HIPLET_OK;
}

hiplet_status hl_check_like(const hiplet_view *view, const char *name, hiplet_dtype dtype,
                            int64_t count) {
    HL_CHECK_TYPE(hl_same_dtype(view->dtype, dtype), "%s must be %s, not %s", name,
                  hl_dtype_name(dtype).text, hl_dtype_name(view->dtype).text);
    HL_CHECK(count < 0 || hl_count(view) == count,
             "%s must have %" PRId64 " elements, not %" PRId64, name, count, hl_count(view));
    return HIPLET_OK;
}

hiplet_status hl_check_operand(const hiplet_context *context, const hiplet_view *view,
                               const char *name, hiplet_dtype dtype, int64_t count) {
    HL_TRY(hl_check_view(context, view, name));
    return hl_check_like(view, name, dtype, count);
}

hiplet_status hl_check_result(const hiplet_context *context, const hiplet_view *view,
                              const char *name, hiplet_dtype dtype, int64_t count) {
    HL_TRY(hl_check_output(context, view, name));
    return hl_check_like(view, name, dtype, count);
}

int64_t hl_count(const hiplet_view *view) {
    int64_t count = 1;
    for (int axis = 0; axis < view->ndim; axis++) count *= view->shape[axis];
    return count;
}

bool hl_is_dense(const hiplet_view *view) {
    int64_t stride = 1;
    for (int axis = view->ndim - 1; axis >= 0; axis--) {
        if (view->shape[axis] > 1 && view->strides[axis] != stride) return !hl_count(view);
        stride *= view->shape[axis];
    }
    return true;
}

/* The address of the lowest byte, or with `high` the one past the highest. */
static uintptr_t bound(const hiplet_view *view, bool high) {
    int64_t elements = high;
    for (int axis = 0; axis < view->ndim; axis++)
        if ((view->strides[axis] > 0) == high)
            elements += (view->shape[axis] - 1) * view->strides[axis];
    return (uintptr_t)hl_data(view) + (uintptr_t)(elements * hl_dtype_bytes(view->dtype));
}

bool hl_overlap(const hiplet_view *a, const hiplet_view *b) {
    return a->device.type == b->device.type && hl_count(a) && hl_count(b) &&
           bound(a, false) < bound(b, true) && bound(b, false) < bound(a, true);
}

/* The axes of more than one element, in bytes, from the longest stride down. */
typedef struct lattice {
    int64_t lengths[HIPLET_MAX_DIMS], strides[HIPLET_MAX_DIMS];
} lattice;

static lattice lattice_of(const hiplet_view *view) {
    lattice axes = {0};
    for (int axis = 0, count = 0; axis < view->ndim; axis++) {
        if (view->shape[axis] < 2) continue;
        const int64_t stride = llabs(view->strides[axis]) * hl_dtype_bytes(view->dtype);
        int place = count++;
        for (; place && axes.strides[place - 1] < stride; place--) {
            axes.lengths[place] = axes.lengths[place - 1];
            axes.strides[place] = axes.strides[place - 1];
        }
        axes.lengths[place] = view->shape[axis];
        axes.strides[place] = stride;
    }
    return axes;
}

/* Whether moving along the axes from `axis` on can bring `gap` between -`behind` and `ahead`. */
static bool can_close(const lattice *axes, int axis, int64_t gap, int64_t behind, int64_t ahead) {
    if (gap > -behind && gap < ahead) return true;
    if (axis == HIPLET_MAX_DIMS || !axes->strides[axis]) return false;
    const int64_t stride = axes->strides[axis], near = gap / stride;
    for (int64_t steps = near - 1; steps <= near + 1; steps++)
        if (llabs(steps) < axes->lengths[axis] &&
            can_close(axes, axis + 1, gap - steps * stride, behind, ahead))
            return true;
    return false;
}

bool hl_share_elements(const hiplet_view *a, const hiplet_view *b) {
    if (!hl_overlap(a, b)) return false;
    const lattice one = lattice_of(a), other = lattice_of(b);
    return memcmp(&one, &other, sizeof one) != 0 ||
           can_close(&one, 0, (int64_t)(bound(b, false) - bound(a, false)),
                     hl_dtype_bytes(b->dtype), hl_dtype_bytes(a->dtype));
}

hiplet_status hl_check_part(const hiplet_view *whole, const hiplet_view *part, const char *name) {
    HL_TRY(check_layout(part, name));
    HL_TRY(hl_check_like(part, name, whole->dtype, -1));
    HL_CHECK(
        !memcmp(&part->device, &whole->device, sizeof part->device) &&
            (!hl_count(part) || (hl_count(whole) && bound(part, false) >= bound(whole, false) &&
                                 bound(part, true) <= bound(whole, true))),
        "%s lies outside the tensor's memory", name);
    return HIPLET_OK;
}

bool hl_same_shape(const hiplet_view *a, const hiplet_view *b) {
    return a->ndim == b->ndim && !memcmp(a->shape, b->shape, (size_t)a->ndim * sizeof *a->shape);
}

hl_label hl_dtype_name(hiplet_dtype type) {
    static const char *const codes[] = {"int", "uint", "float", NULL, "bfloat", "complex"};
    hl_label label = {"bool"};
    if (type.lanes == 1 && type.code < HL_COUNT(codes) && codes[type.code])
        snprintf(label.text, sizeof label.text, "%s%d", codes[type.code], type.bits);
    else if (type.code != HIPLET_BOOL)
        snprintf(label.text, sizeof label.text, "a record of %" PRId64 " bytes",
                 hl_dtype_bytes(type));
    return label;
}

hl_label hl_shape_name(int ndim, const int64_t *shape) {
    hl_label label = {"("};
    char *end = label.text + 1;
    for (int axis = 0; axis < ndim; axis++)
        end += sprintf(end, "%s%" PRId64, axis ? ", " : "", shape[axis]);
    sprintf(end, ndim == 1 ? ",)" : ")");
    return label;
}
