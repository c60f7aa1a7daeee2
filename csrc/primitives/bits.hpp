// Small tools for digits and buckets.
#ifndef HL_PRIMITIVES_BITS_HPP
#define HL_PRIMITIVES_BITS_HPP

#include "core/builtin.hpp"

namespace hiplet {

HIPLET_FN int bit_width(u64 x) { return 64 - __clzll(x); }

// The lanes whose `digit`, of so many bits, equals this one's. The whole wave calls it.
HIPLET_FN Lanes lanes_with(u32 digit, int bits) {
    Lanes same = Lanes::all();
    for (int bit = 0; !serial && bit < bits; bit++) {
        const bool is_set = digit & 1u << bit;
        const u64 set = Lanes::all().where(is_set).mask;
        same.mask &= is_set ? set : ~set;
    }
    return same;
}

} // namespace hiplet

#endif
