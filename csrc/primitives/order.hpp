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

// The same for a key of any width, which is stored as the unsigned `Word`.
template <class Word> using Ordinal = Choose<sizeof(Word) == 8, u64, u32>;
template <class Word> constexpr int spare_bits = 8 * int(sizeof(Ordinal<Word>) - sizeof(Word));

template <class Word> HIPLET_FN Ordinal<Word> encoded(Word bits, const hl_key_order &order) {
    const Ordinal<Word> top = Ordinal<Word>(bits) << spare_bits<Word>;
    return ordinal<true>(top, order) >> spare_bits<Word>;
}
template <class Word> HIPLET_FN Word decoded(Ordinal<Word> ordinal, const hl_key_order &order) {
    return Word(key_of(ordinal << spare_bits<Word>, order) >> spare_bits<Word>);
}

// Whether other bit patterns share this canonical one's ordinal: it is a float's zero or NaN.
template <class Word> HIPLET_FN bool is_ambiguous(Word bits, const hl_key_order &order) {
    return order.fold && (bits == 0 || bits == Word(order.fold >> spare_bits<Word>));
}

// Calls visit(Word()) for keys of so many bits, whose ordinals are known to be of type Key.
template <class Key, class Visit> HIPLET_FN void with_width(int bits, Visit visit) {
    if constexpr (sizeof(Key) == 8)
        visit(u64());
    else if (bits == 32)
        visit(u32());
    else if (bits == 16)
        visit(u16());
    else
        visit(u8());
}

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
    u64 result = 0;
    with_word(column.bits / 8, [&](auto word) {
        result = encoded(static_cast<const decltype(word) *>(column.data)[i], order);
    });
    return result;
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
