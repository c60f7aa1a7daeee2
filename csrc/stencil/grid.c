/* Grids: an array and its division into tiles. */
#include <hiplet/stencil.h>

#include "core/array.h"

#include <stdlib.h>
#include <string.h>

struct hiplet_grid {
    atomic_int references;
    hiplet_array *array;
    int64_t tile[3];
};

hiplet_status hiplet_grid_create(hiplet_context *context, hiplet_dtype dtype, int ndim,
                                 const int64_t *shape, const int64_t *tile, hiplet_grid **created) {
    HL_REQUIRE(shape);
    HL_CHECK(created, "grid is null");
    HL_CHECK(ndim >= 1 && ndim <= 3, "a grid has 1 to 3 dimensions, not %d", ndim);
    hiplet_grid grid = {1};
    for (int axis = 0; axis < ndim; axis++) {
        HL_CHECK(!tile || (tile[axis] > 0 && tile[axis] <= HL_MAX_BYTES),
                 "a tile can't have the shape %s", hl_shape_name(ndim, tile).text);
        grid.tile[axis] = tile ? tile[axis] : hl_max(shape[axis], 1);
    }
    HL_TRY(hiplet_array_create(context, dtype, ndim, shape, &grid.array));
    if (!(*created = malloc(sizeof grid))) {
        hiplet_array_destroy(grid.array);
        return HL_NO_MEMORY();
    }
    **created = grid;
    return HIPLET_OK;
}

hiplet_status hiplet_grid_make_similar(const hiplet_grid *grid, hiplet_grid **similar) {
    HL_REQUIRE(grid);
    const hiplet_view *cells = &grid->array->view;
    return hiplet_grid_create(grid->array->context, cells->dtype, cells->ndim, cells->shape,
                              grid->tile, similar);
}

hiplet_grid *hiplet_grid_share(hiplet_grid *grid) {
    if (grid) grid->references++;
    return grid;
}

void hiplet_grid_destroy(hiplet_grid *grid) {
    if (!grid || --grid->references) return;
    hiplet_array_destroy(grid->array);
    free(grid);
}

hiplet_array *hiplet_grid_array(const hiplet_grid *grid) { return grid ? grid->array : NULL; }

static hiplet_view box_of(hiplet_view whole, const int64_t *first, const int64_t *shape) {
    for (int axis = 0; axis < whole.ndim; axis++) {
        whole.data =
            (char *)whole.data + first[axis] * whole.strides[axis] * hl_dtype_bytes(whole.dtype);
        whole.shape[axis] = shape[axis];
    }
    return whole;
}

hiplet_status hiplet_grid_box(const hiplet_grid *grid, const int64_t *first, const int64_t *shape,
                              hiplet_view *box) {
    HL_REQUIRE(grid);
    HL_REQUIRE(first);
    HL_REQUIRE(shape);
    HL_REQUIRE(box);
    const hiplet_view *cells = &grid->array->view;
    for (int axis = 0; axis < cells->ndim; axis++)
        HL_CHECK(first[axis] >= 0 && shape[axis] >= 0 &&
                     shape[axis] <= cells->shape[axis] - first[axis],
                 "a box of shape %s at %s is not inside a grid of shape %s",
                 hl_shape_name(cells->ndim, shape).text, hl_shape_name(cells->ndim, first).text,
                 hl_shape_name(cells->ndim, cells->shape).text);
    *box = box_of(*cells, first, shape);
    return HIPLET_OK;
}

hiplet_status hiplet_grid_tile_range(const hiplet_grid *grid, int64_t *range) {
    HL_REQUIRE(grid);
    HL_REQUIRE(range);
    for (int axis = 0; axis < grid->array->view.ndim; axis++)
        range[axis] = hl_divide_up(grid->array->view.shape[axis], grid->tile[axis]);
    return HIPLET_OK;
}

hiplet_status hiplet_grid_tile(const hiplet_grid *grid, const int64_t *tile, hiplet_view *box) {
    int64_t range[3], first[3], shape[3];
    HL_TRY(hiplet_grid_tile_range(grid, range));
    HL_REQUIRE(tile);
    const hiplet_view *cells = &grid->array->view;
    for (int axis = 0; axis < cells->ndim; axis++) {
        HL_CHECK(tile[axis] >= 0 && tile[axis] < range[axis],
                 "tile %s is outside the tile range %s", hl_shape_name(cells->ndim, tile).text,
                 hl_shape_name(cells->ndim, range).text);
        first[axis] = tile[axis] * grid->tile[axis];
        shape[axis] = hl_min(grid->tile[axis], cells->shape[axis] - first[axis]);
    }
    return hiplet_grid_box(grid, first, shape, box);
}

hiplet_status hiplet_grid_read_tile(const hiplet_grid *grid, const int64_t *tile, int64_t halo,
                                    const void *halo_value, const hiplet_view *out) {
    hiplet_view own, padded;
    HL_TRY(hiplet_grid_tile(grid, tile, &own));
    HL_CHECK(halo >= 0 && halo <= INT32_MAX, "the halo must be from 0 to 2^31 - 1, not %" PRId64,
             halo);
    hiplet_context *context = grid->array->context;
    const hiplet_view *cells = &grid->array->view;
    int64_t shape[3], first[3], landing[3], inside[3];
    for (int axis = 0; axis < own.ndim; axis++) {
        const int64_t corner = tile[axis] * grid->tile[axis] - halo;
        shape[axis] = own.shape[axis] + 2 * halo;
        first[axis] = hl_max(corner, 0);
        landing[axis] = first[axis] - corner;
        inside[axis] = hl_min(corner + shape[axis], cells->shape[axis]) - first[axis];
    }
    HL_TRY(hl_dense_view(own.dtype, own.ndim, shape, &padded));
    HL_TRY(hl_check_result(context, out, "out", own.dtype, -1));
    HL_CHECK(hl_same_shape(out, &padded), "this tile and its halo have shape %s, not %s",
             hl_shape_name(own.ndim, shape).text, hl_shape_name(out->ndim, out->shape).text);

    hl_call call;
    HL_TRY(hl_begin(context, &call));
    const int64_t size = hl_dtype_bytes(own.dtype);
    const hiplet_view source = box_of(*cells, first, inside);
    const void *dense = hl_input(&call, &source);
    hiplet_view everywhere = padded;
    memset(everywhere.strides, 0, sizeof everywhere.strides);
    everywhere.data =
        halo_value ? hl_upload(&call, halo_value, size) : hl_zeroed_bytes(&call, size);
    everywhere.device = padded.device = cells->device;
    if ((padded.data = hl_output(&call, out))) {
        const hiplet_view middle = box_of(padded, landing, inside);
        hl_read_view(&call, &everywhere, padded.data, false);
        hl_write_view(&call, dense, &middle, false);
    }
    return hl_end(&call, HIPLET_OK);
}

hiplet_status hiplet_grid_write_tile(hiplet_grid *grid, const int64_t *tile,
                                     const hiplet_view *cells) {
    hiplet_view own;
    HL_TRY(hiplet_grid_tile(grid, tile, &own));
    return hiplet_copy(grid->array->context, cells, &own);
}
