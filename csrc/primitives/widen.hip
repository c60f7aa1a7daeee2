// Makes keys of 8 and 16 bits into the same numbers in 32.
#include "core/builtin.hpp"
#include "primitives/widen_args.h"

using namespace hiplet;

HIPLET_FN u32 float_from_half(u32 half) {
    const u32 sign = (half & 0x8000) << 16, magnitude = half & 0x7fff;
    if (magnitude < 0x400) return sign | __float_as_uint(float(magnitude) * 0x1p-24f); // subnormal
    const u32 rebias = magnitude < 0x7c00 ? 127 - 15 : 255 - 31;
    return sign | ((magnitude << 13) + (rebias << 23));
}

HL_KERNEL(widen, hl_widen_args, HL_BLOCK, 1) {
    const int code = a.narrow.code;
    const u32 sign = code == HL_SIGNED ? 1u << (a.narrow.bits - 1) : 0;
    for (i64 i : grid_range(a.narrow.count)) {
        const u32 bits = a.narrow.bits == 8 ? static_cast<const u8 *>(a.narrow.data)[i]
                                            : static_cast<const u16 *>(a.narrow.data)[i];
        a.wide[i] = code == HL_REAL     ? float_from_half(bits)
                    : code == HL_BFLOAT ? bits << 16
                                        : (bits ^ sign) - sign;
    }
}
