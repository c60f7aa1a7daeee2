#ifndef HL_PRIMITIVES_WIDEN_ARGS_H
#define HL_PRIMITIVES_WIDEN_ARGS_H

#include "primitives/order_args.h"

typedef struct hl_widen_args {
    hl_column narrow;
    hl_u32 *wide; /* int32 or float32 */
} hl_widen_args;

#endif
