// Takes rows along an axis. A thread moves a word, so that wide rows are read whole.
#include "core/builtin.hpp"
#include "primitives/take_args.h"

using namespace hiplet;

// As an unsigned number, so that what is out of range on either side is a.length or more.
HIPLET_FN u64 row_for(const hl_take_args &a, i64 place) {
    u64 index = 0;
    with_word(a.indices.bits / 8, [&](auto word) {
        index = static_cast<const decltype(word) *>(a.indices.data)[place];
    });
    const u64 sign = a.indices.code == HL_SIGNED ? u64(1) << (a.indices.bits - 1) : 0,
              length = a.length;
    if (!(index & sign))
        return index < length || a.mode == HL_RAISE ? index
               : a.mode == HL_WRAP                  ? index % length
                                                    : length - 1;
    const u64 back = 2 * sign - index - 1; // from the last row
    return a.mode == HL_CLIP ? 0 : length - 1 - (a.mode == HL_WRAP ? back % length : back);
}

HL_KERNEL(take, hl_take_args, HL_BLOCK, 1) {
    with_word(a.rows.word_bytes, [&](auto kind) {
        using Word = decltype(kind);
        for (i64 i : grid_range(a.outer * a.taken * a.rows.words)) {
            const i64 to = a.rows.words == 1 ? i : i / a.rows.words, word = i - to * a.rows.words;
            const i64 outer = a.outer == 1 ? 0 : to / a.taken,
                      place = to - outer * (a.taken - a.index_pitch);
            const u64 row = row_for(a, place);
            if (row >= u64(a.length))
                atomicMin(a.fault, u64(place));
            else
                static_cast<Word *>(a.rows.to)[i] = static_cast<const Word *>(
                    a.rows.from)[(outer * a.length + i64(row)) * a.rows.words + word];
        }
    });
}
