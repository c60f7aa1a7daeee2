#include "core/array.h"

#include <stdlib.h>

hiplet_status hiplet_array_create(hiplet_context *context, hiplet_dtype dtype, int ndim,
                                  const int64_t *shape, hiplet_array **created) {
    HL_REQUIRE(context);
    HL_CHECK(created, "array is null");
    hiplet_view view;
    HL_TRY(hl_dense_view(dtype, ndim, shape, &view));
    hiplet_array *array = malloc(sizeof *array);
    if (!array) return HL_NO_MEMORY();
    *array = (hiplet_array){hl_retain(context), 1, .view = view};
    array->view.device = context->device->info.location;

    hl_call call;
    hiplet_status status = hl_begin_queued(context, &call, "");
    if (!status) {
        array->view.data =
            hl_hold_bytes(&call, &array->block, HL_DEVICE_MEMORY, hl_bytes_of(&view));
        status = hl_end(&call, HIPLET_OK);
    }
    if (status) hiplet_array_destroy(array);
    *created = status ? NULL : array;
    return status;
}

void hiplet_array_destroy(hiplet_array *array) {
    if (!array || --array->references) return;
    hl_pool_give(array->context, &array->block, NULL);
    hiplet_context_destroy(array->context);
    free(array);
}

const hiplet_view *hiplet_array_view(const hiplet_array *array) {
    return array ? &array->view : NULL;
}

hiplet_status hiplet_copy(hiplet_context *context, const hiplet_view *from, const hiplet_view *to) {
    HL_TRY(hl_check_view(context, from, "the source"));
    HL_TRY(hl_check_output(context, to, "the destination"));
    HL_TRY(hl_check_like(from, "the source", to->dtype, -1));
    HL_CHECK(hl_same_shape(from, to), "an array of shape %s can't be copied to one of shape %s",
             hl_shape_name(from->ndim, from->shape).text, hl_shape_name(to->ndim, to->shape).text);
    hl_call call;
    HL_TRY(hl_begin_queued(context, &call, "a copy"));
    if (hl_overlap(from, to)) {
        void *spare = hl_scratch_bytes(&call, hl_bytes_of(from));
        hl_read_view(&call, from, spare, false);
        call.committed = true;
        hl_write_view(&call, spare, to, false);
    } else if (to->device.type == call.device->info.location.type) {
        hl_read_view(&call, from, hl_output(&call, to), false);
    } else {
        hl_write_view(&call, hl_input(&call, from), to, false);
    }
    return hl_end(&call, HIPLET_OK);
}
