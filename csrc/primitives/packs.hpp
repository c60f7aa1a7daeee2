// A pass over all the keys, in which a lane reads a pack of neighbours at once and marks some.
#ifndef HL_PRIMITIVES_PACKS_HPP
#define HL_PRIMITIVES_PACKS_HPP

#include "primitives/order.hpp"
#include "primitives/selection_args.h"

namespace hiplet {

constexpr int pack_keys = HL_PACK_KEYS, pack_step = wave_size * pack_keys;

// The raw ordinals of the keys that equal one: it alone, both zeros, or all the NaNs.
template <class Key> struct Equals {
    Key least, most;

    HIPLET_FN static Equals of(Key raw, const hl_key_order &order) {
        const Key magnitude = key_of(raw, order) & Key(order.fold);
        if (magnitude > Key(order.infinity)) return {Key(0 - 2 * order.rotate), Key(-1)};
        if (magnitude || !order.fold) return {raw, raw};
        const Key plus = ordinal<false>(Key(0), order),
                  minus = ordinal<false>(Key(order.minus_zero), order);
        return {lesser(plus, minus), greater(plus, minus)};
    }
};

// A raw ordinal is of a key that is not made canonical, and stays at the top of its word. That
// takes half the instructions, and the bounds that it is compared with allow for it.
template <class Key> struct RawOrdinals {
    Key at[pack_keys];

    // A bit for each that is at most `last`.
    HIPLET_FN u32 marks_through(Key last) const {
        u32 marks = 0;
        HIPLET_UNROLL
        for (int k = 0; k < pack_keys; k++) marks |= at[k] <= last ? 1u << k : 0;
        return marks;
    }
};

// Some keys in a round's rows. Packs are aligned and these need not be, so positions count from the
// pack of the first, which is at `skew`.
template <class Word> class PackedKeys {
  public:
    using Words = Pack<Word, pack_keys>;

    const u32 skew, end;
    const Word *const keys;

    HIPLET_FN PackedKeys(const hl_selection_args &a, i64 first, u32 count)
        : skew(u32(reinterpret_cast<u64>(a.from.keys) / sizeof(Word) + first) % pack_keys),
          end(skew + count), keys(static_cast<const Word *>(a.from.keys) + first - skew),
          order(a.key_order), least_whole(first < skew ? pack_keys : 0),
          end_of_whole(u32(lesser(a.rows * a.from.length - first + skew, end + pack_keys - 1))) {}

    // Where `real` has no bit, a word is of no key in particular.
    HIPLET_FN Words load(u32 at) const {
        if (at >= least_whole && at + pack_keys <= end_of_whole) return load_pack<Words>(keys + at);
        Words words = {};
        if (at >= end) return words;
        HIPLET_UNROLL
        for (int k = 0; k < pack_keys; k++)
            words.at[k] = keys[lesser(greater(at + k, skew), end - 1)];
        return words;
    }

    HIPLET_FN u32 real(u32 at) const { return marks_below(end, at) & ~marks_below(skew, at); }

    HIPLET_FN RawOrdinals<Ordinal<Word>> raw(const Words &words) const {
        RawOrdinals<Ordinal<Word>> raw;
        HIPLET_UNROLL
        for (int k = 0; k < pack_keys; k++)
            raw.at[k] = ordinal<false>(Ordinal<Word>(words.at[k]) << spare_bits<Word>, order);
        return raw;
    }

  private:
    const hl_key_order &order;
    const u32 least_whole, end_of_whole; // a pack may reach into other rows, but not past them all

    HIPLET_FN static u32 marks_below(u32 end, u32 at) {
        return (1u << lesser(end - lesser(end, at), pack_keys)) - 1;
    }
};

// Lists `first` plus the number of each bit of each lane's marks, in order, and returns how many.
HIPLET_FN u32 list_marks(u32 marks, u32 first, u16 *list) {
    const u32 through = wave_scan(u32(__popc(marks)));
    for (list += through - __popc(marks); marks; marks &= marks - 1)
        *list++ = u16(first + __ffs(marks) - 1);
    return Lanes::all().shuffle(through, wave_size - 1);
}

} // namespace hiplet

#endif
