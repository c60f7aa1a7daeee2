/* DLPack 1.x, and the unversioned tensor that came before it. */
#include "core/array.h"

#include <stdlib.h>

enum {
    MAJOR_VERSION = 1,
    READ_ONLY = 1,
    IS_COPIED = 2,
    CUDA_HOST = 3,
    ROCM_HOST = 11,
    CUDA_MANAGED = 13
};

typedef struct tensor {
    void *data;
    hiplet_location device;
    int32_t ndim;
    hiplet_dtype dtype;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} tensor;

typedef struct unversioned {
    tensor tensor;
    void *owner;
    void (*deleter)(struct unversioned *);
} unversioned;

typedef struct versioned {
    uint32_t major, minor;
    void *owner;
    void (*deleter)(struct versioned *);
    uint64_t flags;
    tensor tensor;
} versioned;

static void delete_unversioned(unversioned *managed) {
    hiplet_array_destroy(managed->owner);
    free(managed);
}

static void delete_versioned(versioned *managed) {
    hiplet_array_destroy(managed->owner);
    free(managed);
}

hiplet_status hiplet_array_to_dlpack(hiplet_array *array, int with_version, void **managed) {
    HL_REQUIRE(array);
    HL_REQUIRE(managed);
    hiplet_view *view = &array->view;
    HL_CHECK_TYPE(view->dtype.code != HIPLET_OPAQUE, "DLPack has no dtype for %s",
                  hl_dtype_name(view->dtype).text);
    if (!(*managed = malloc(sizeof(versioned)))) return HL_NO_MEMORY();
    const tensor lent = {view->data,  view->device, view->ndim,
                         view->dtype, view->shape,  view->strides};
    if (with_version)
        *(versioned *)*managed = (versioned){MAJOR_VERSION, 0, array, delete_versioned, 0, lent};
    else
        *(unversioned *)*managed = (unversioned){lent, array, delete_unversioned};
    array->block->foreign = true;
    array->references++;
    return HIPLET_OK;
}

hiplet_status hiplet_array_to_dlpack_as_copy(hiplet_array *array, int with_version,
                                             void **managed) {
    HL_TRY(hiplet_array_to_dlpack(array, with_version, managed));
    if (with_version) ((versioned *)*managed)->flags |= IS_COPIED;
    return HIPLET_OK;
}

/* A managed tensor whose shape and strides are its own, and whose owner is another. */
typedef struct narrowed {
    union {
        versioned newer;
        unversioned older;
    };
    hiplet_view view;
} narrowed;

static void delete_narrowed_versioned(versioned *managed) {
    hiplet_dlpack_delete(managed->owner, true);
    free(managed);
}

static void delete_narrowed_unversioned(unversioned *managed) {
    hiplet_dlpack_delete(managed->owner, false);
    free(managed);
}

hiplet_status hiplet_dlpack_narrow(void *managed, int with_version, const hiplet_view *part,
                                   void **created) {
    hiplet_view whole;
    HL_REQUIRE(created);
    HL_TRY(hiplet_view_from_dlpack(managed, with_version, &whole, NULL));
    HL_TRY(hl_check_part(&whole, part, "the part"));
    narrowed *self = malloc(sizeof *self);
    if (!self) return HL_NO_MEMORY();
    self->view = *part;
    /* Some consumers ignore byte_offset, so it is left at zero. */
    tensor lent = {hl_data(part),     {0}, part->ndim, part->dtype, self->view.shape,
                   self->view.strides};
    if (with_version) {
        const versioned *outer = managed;
        lent.device = outer->tensor.device;
        self->newer = (versioned){outer->major, outer->minor, managed, delete_narrowed_versioned,
                                  outer->flags, lent};
    } else {
        lent.device = ((const unversioned *)managed)->tensor.device;
        self->older = (unversioned){lent, managed, delete_narrowed_unversioned};
    }
    *created = self;
    return HIPLET_OK;
}

void hiplet_dlpack_delete(void *managed, int with_version) {
    versioned *newer = with_version ? managed : NULL;
    unversioned *older = with_version ? NULL : managed;
    if (newer && newer->deleter) newer->deleter(newer);
    if (older && older->deleter) older->deleter(older);
}

hiplet_status hiplet_view_from_dlpack(const void *managed, int with_version, hiplet_view *view,
                                      int *read_only) {
    HL_REQUIRE(managed);
    HL_REQUIRE(view);
    const versioned *newer = with_version ? managed : NULL;
    HL_CHECK(!newer || newer->major == MAJOR_VERSION, "DLPack version %u is not supported",
             newer->major);
    const tensor *lent = newer ? &newer->tensor : &((const unversioned *)managed)->tensor;
    HL_TRY(hl_dense_view(lent->dtype, lent->ndim, lent->shape, view));
    for (int axis = 0; lent->strides && axis < lent->ndim; axis++)
        view->strides[axis] = lent->strides[axis];
    view->data = lent->data;
    view->byte_offset = lent->byte_offset;
    if (lent->device.type == CUDA_MANAGED)
        view->device = (hiplet_location){HIPLET_CUDA, lent->device.id};
    else if (lent->device.type != CUDA_HOST && lent->device.type != ROCM_HOST)
        view->device = lent->device;
    if (read_only) *read_only = newer && newer->flags & READ_ONLY;
    return HIPLET_OK;
}
