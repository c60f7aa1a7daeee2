// Keys in kernels: reading a column, and comparing its keys.
#ifndef HL_PRIMITIVES_ORDER_HPP
#define HL_PRIMITIVES_ORDER_HPP

#include "core/builtin.hpp"
#include "primitives/order_args.h"

namespace hiplet {

// The ascending order, on values.
template <class T> HIPLET_FN bool comes_before(T a, T b) { return a < b || (b != b && a == a); }

// With `Canonical`, keys that compare equal get one ordinal. Without, key_of gives the bits back.
template <bool Canonical> HIPLET_FN u32 ordinal(u32 bits, const hl_key_order &order) {
    return hl_ordinal32(Canonical ? hl_canonical32(bits, order) : bits, order);
}
template <bool Canonical> HIPLET_FN u64 ordinal(u64 bits, const hl_key_order &order) {
    return hl_ordinal64(Canonical ? hl_canonical64(bits, order) : bits, order);
}
HIPLET_FN u32 key_of(u32 ordinal, const hl_key_order &order) { return hl_key_of32(ordinal, order); }
HIPLET_FN u64 key_of(u64 ordinal, const hl_key_order &order) { return hl_key_of64(ordinal, order); }

// A column's element, widened.
template <class Wide, class Narrow> HIPLET_FN Wide element(const hl_column &column, i64 i) {
    return column.bits == 64 ? static_cast<const Wide *>(column.data)[i]
                             : Wide(static_cast<const Narrow *>(column.data)[i]);
}

HIPLET_FN i64 integer_at(const hl_column &column, i64 i) {
    if (column.bits == 64) return static_cast<const i64 *>(column.data)[i];
    const u32 word = static_cast<const u32 *>(column.data)[i];
    return column.code == HL_SIGNED ? i64(i32(word)) : i64(word);
}

HIPLET_FN u64 ordinal_at(const hl_column &column, i64 i, const hl_key_order &order) {
    return column.bits == 64 ? ordinal<true>(static_cast<const u64 *>(column.data)[i], order)
                             : ordinal<true>(static_cast<const u32 *>(column.data)[i], order);
}

// Calls visit(read), where read(i) is element i as the 64-bit type of its kind.
template <class Visit> HIPLET_FN void with_kind(const hl_column &column, Visit visit) {
    const auto reader = [&](auto wide, auto narrow) {
        return [=](i64 i) { return element<decltype(wide), decltype(narrow)>(column, i); };
    };
    if (column.code == HL_REAL)
        visit(reader(double(), float()));
    else if (column.code == HL_SIGNED)
        visit(reader(i64(), i32()));
    else
        visit(reader(u64(), u32()));
}

} // namespace hiplet

#endif
