/* The order of keys, which is NumPy's: NaN comes last in both directions, and -0.0 equals 0.0.
 * Keys of any type are compared as unsigned integers, their *ordinals*. */
#ifndef HL_PRIMITIVES_ORDER_ARGS_H
#define HL_PRIMITIVES_ORDER_ARGS_H

#include <hiplet/device/types.h>

#include "core/limits.h"

/* A dtype's code. */
enum { HL_SIGNED, HL_UNSIGNED, HL_REAL, HL_BFLOAT = 4, HL_BOOL = 6 };

/* An ordinal is ((bits ^ (negative ? fold : 0)) ^ flip) - rotate, in the key's own width. The
 * rotation carries the NaNs that would come first round to the end. A key of 8 or 16 bits is
 * worked on at the top of a word of 32. */
typedef struct hl_key_order {
    hl_u64 fold, flip, rotate;
    hl_u64 infinity, minus_zero; /* for making keys canonical */
} hl_key_order;

/* With `least_is_missing`, the least signed key comes last, as NumPy's NaT does. */
HL_SHARED_FN hl_key_order hl_order_of(int code, int width, int descending, int least_is_missing) {
    const hl_u64 unit = width < 32 ? 1ull << (32 - width) : 1, sign = unit << (width - 1);
    const int is_signed = code != HL_UNSIGNED && code != HL_BOOL;
    hl_key_order order = {0, (is_signed ? sign : 0) ^ (descending ? 0 - unit : 0), 0, 0, 0};
    if (code == HL_REAL || code == HL_BFLOAT) {
        const int fraction_bits = code == HL_BFLOAT ? 7 : width == 16 ? 10 : width == 32 ? 23 : 52;
        order.fold = sign - unit;
        order.rotate = (unit << fraction_bits) - unit;
        order.infinity = order.fold - order.rotate;
        order.minus_zero = sign;
    } else if (code == HL_SIGNED && least_is_missing && !descending) {
        order.rotate = unit;
    }
    return order;
}

/* The same order, in which every bit pattern is canonical, and so can be had back from its ordinal.
 */
HL_SHARED_FN hl_key_order hl_keeping_bits(hl_key_order order) {
    order.infinity = order.fold;
    order.minus_zero = 0;
    return order;
}

/* For keys of 32 and of 64 bits: hl_ordinal32, hl_ordinal64 and so on. An ordinal stands for one
 * bit pattern, so keys that must compare equal are made canonical first: one zero and one NaN. */
#define HL_ORDINALS(width, Key) \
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
        const Key number = bits == (Key)order.minus_zero ? 0 : bits; \
        return (bits & (Key)order.fold) > (Key)order.infinity ? (Key)order.fold : number; \
    }

HL_ORDINALS(32, hl_u32)
HL_ORDINALS(64, hl_u64)

/* Keys in device memory, whose type is known only at run time. */
typedef struct hl_column {
    const void *data;
    hl_i64 count;
    int code, bits;
} hl_column;

#endif
