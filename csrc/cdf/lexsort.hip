// Packs several keys into one.
#include "cdf/lexsort_args.h"
#include "primitives/order.hpp"

using namespace hiplet;

template <class Packed> HIPLET_FN void pack_into(const hl_pack_args &a, Packed *packed) {
    for (i64 i : grid_range(a.keys.count)) {
        const Packed field = Packed(ordinal_at(a.keys, i, a.key_order) - a.least) << a.shift;
        packed[i] = a.shift ? packed[i] | field : field;
    }
}

HL_KERNEL(pack_keys, hl_pack_args, HL_BLOCK, 1) {
    with_word(a.packed_bits / 8,
              [&](auto word) { pack_into(a, static_cast<decltype(word) *>(a.packed)); });
}
