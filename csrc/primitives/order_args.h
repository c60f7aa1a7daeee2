/* The order of keys, which is NumPy's: NaN comes last in both directions, and -0.0 equals 0.0.
 * Keys of any type are compared as unsigned integers, their *ordinals*. */
#ifndef HL_PRIMITIVES_ORDER_ARGS_H
#define HL_PRIMITIVES_ORDER_ARGS_H

#include <hiplet/device/types.h>

#include "core/limits.h"

/* A dtype's code. */
enum { HL_SIGNED, HL_UNSIGNED, HL_REAL };

/* An ordinal is ((bits ^ (negative ? fold : 0)) ^ flip) - rotate, in the key's own width. The
 * rotation carries the NaNs that would come first round to the end. */
typedef struct hl_key_order {
    hl_u64 fold, flip, rotate;
} hl_key_order;

/* With `least_is_missing`, the least signed key comes last, as NumPy's NaT does. */
HL_SHARED_FN hl_key_order hl_order_of(int code, int width, int descending, int least_is_missing) {
    const hl_u64 sign = 1ull << (width - 1);
    hl_key_order order = {0, (code == HL_UNSIGNED ? 0 : sign) ^ (descending ? ~0ull : 0), 0};
    if (code == HL_REAL) {
        order.fold = sign - 1;
        order.rotate = (1ull << (width == 32 ? 23 : 52)) - 1;
    } else if (code == HL_SIGNED) {
        order.rotate = least_is_missing && !descending;
    }
    return order;
}

/* For keys of 32 and of 64 bits: hl_ordinal32, hl_ordinal64 and so on. An ordinal stands for one
 * bit pattern, so keys that must compare equal are made canonical first: one zero and one NaN. */
#define HL_ORDINALS(width, Key, infinity) \
    HL_SHARED_FN Key hl_folded##width(Key bits, hl_key_order order) { \
        return bits ^ ((Key)(0 - (bits >> (width - 1))) & (Key)order.fold); \
    } \
    HL_SHARED_FN Key hl_ordinal##width(Key bits, hl_key_order order) { \
        return (hl_folded##width(bits, order) ^ (Key)order.flip) - (Key)order.rotate; \
    } \
    HL_SHARED_FN Key hl_key_of##width(Key ordinal, hl_key_order order) { \
        return hl_folded##width((Key)(ordinal + order.rotate) ^ (Key)order.flip, order); \
    } \
    HL_SHARED_FN Key hl_canonical##width(Key bits, hl_key_order order) { \
        const Key magnitude = bits & (Key)order.fold; \
        return !order.fold ? bits : magnitude > infinity ? (Key)order.fold : magnitude ? bits : 0; \
    }

HL_ORDINALS(32, hl_u32, 0x7f800000u)
HL_ORDINALS(64, hl_u64, 0x7ffull << 52)

/* Keys in device memory, whose type is known only at run time. */
typedef struct hl_column {
    const void *data;
    hl_i64 count;
    int code, bits;
} hl_column;

#endif
