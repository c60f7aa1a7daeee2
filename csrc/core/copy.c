#include "core/copy.h"

#include <stdlib.h>

static const char COPY[] = "core/copy.hip";

/* A block's tile must be a quarter full to be worth its barriers. */
enum { LEAST_TRANSPOSED = (1 << HL_TRANSPOSED_BITS) / 4 };

static void move_axis(hl_copy_args *to, int at, const hl_copy_args *from, int axis) {
    to->shape[at] = from->shape[axis];
    to->from_strides[at] = from->from_strides[axis];
    to->to_strides[at] = from->to_strides[axis];
}

/* Each axis costs a division, so neighbours that step as one are joined. */
static void join_axes(hl_copy_args *a) {
    int last = 0;
    for (int axis = 1; axis < a->ndim; axis++) {
        const int64_t length = a->shape[axis], outer = a->shape[last];
        if (length == 1) continue;
        const bool joins = outer == 1 || (a->from_strides[last] == length * a->from_strides[axis] &&
                                          a->to_strides[last] == length * a->to_strides[axis]);
        move_axis(a, last += !joins, a, axis);
        if (joins) a->shape[last] *= outer;
    }
    a->ndim = last + 1;
}

/* An axis that repeats its elements is the least dense, since any order reads it from the cache. */
static int densest_axis(const hl_i64 *strides, int ndim) {
    int densest = ndim - 1;
    for (int axis = ndim - 2; axis >= 0 && strides[densest]; axis--)
        if (strides[axis] && llabs(strides[axis]) < llabs(strides[densest])) densest = axis;
    return densest;
}

/* A tile is as near to square as the two axes allow. */
static void transpose(hl_call *call, const hl_copy_args *a, int read, int written) {
    hl_copy_args tiled = *a;
    int kept = 0;
    for (int axis = 0; axis < a->ndim; axis++)
        if (axis != read && axis != written) move_axis(&tiled, kept++, a, axis);
    move_axis(&tiled, kept, a, read);
    move_axis(&tiled, kept + 1, a, written);
    const int64_t rows = a->shape[read], columns = a->shape[written];
    const int row_bits = (int)hl_min(hl_bits_in((uint64_t)rows - 1), HL_TRANSPOSED_BITS / 2);
    tiled.tile_bits = (int)hl_min(hl_bits_in((uint64_t)columns - 1), HL_TRANSPOSED_BITS - row_bits);
    tiled.count = a->count / (rows * columns) * hl_divide_up(columns, 1 << tiled.tile_bits) *
                  hl_divide_up(rows, 1 << (HL_TRANSPOSED_BITS - tiled.tile_bits));
    hl_launch(call, hl_builtin(call, COPY, "transpose"),
              hl_min(tiled.count, hl_blocks_for(call, a->count)), HL_BLOCK, 0, &tiled);
}

void hl_copy_strided(hl_call *call, hl_copy_args a) {
    join_axes(&a);
    const int read = densest_axis(a.from_strides, a.ndim),
              written = densest_axis(a.to_strides, a.ndim);
    if (read != written && a.shape[read] * a.shape[written] >= LEAST_TRANSPOSED)
        transpose(call, &a, read, written);
    else
        hl_launch_over(call, COPY, "copy_strided", a.count, &a);
}
