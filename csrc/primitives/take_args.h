/* to[outer][i] = from[outer][indices[outer * index_pitch + i]], for rows of any size. */
#ifndef HL_PRIMITIVES_TAKE_ARGS_H
#define HL_PRIMITIVES_TAKE_ARGS_H

#include "primitives/order_args.h"
#include "primitives/rows_args.h"

enum { HL_RAISE, HL_WRAP, HL_CLIP };

typedef struct hl_take_args {
    hl_rows rows;
    hl_column indices;
    hl_i64 outer, length, taken; /* `from` has outer × length rows, and `to` outer × taken */
    hl_i64 index_pitch;          /* 0 if the same indices serve throughout */
    int mode;
    hl_u64 *fault; /* the first index that is out of range; null if there can be none */
} hl_take_args;

#endif
