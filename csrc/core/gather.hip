// Gathers rows by indices that no one has checked. A thread moves a word, so rows are read whole.
#include "core/builtin.hpp"
#include "core/gather_args.h"

using namespace hiplet;

// As an unsigned number, so that what is out of range on either side is a.rows or more.
HIPLET_FN u64 row_at(const hl_gather_rows_args &a, i64 place) {
    u64 index = 0;
    with_word(a.index_bytes,
              [&](auto word) { index = static_cast<const decltype(word) *>(a.indices)[place]; });
    const u64 sign = a.is_signed ? u64(1) << (8 * a.index_bytes - 1) : 0;
    return index & sign ? index - 2 * sign + a.rows : index;
}

template <class Word> HIPLET_FN void gather_words(const hl_gather_rows_args &a) {
    const i64 words = greater(a.row_words, i64(1)); // the indices of empty rows are checked too
    for (i64 i : grid_range(a.count * words)) {
        const i64 place = words == 1 ? i : i / words, word = i - place * words;
        const u64 row = row_at(a, place);
        if (row >= u64(a.rows))
            atomicMin(a.first_fault, u64(place));
        else if (a.row_words)
            static_cast<Word *>(a.to)[i] =
                static_cast<const Word *>(a.from)[i64(row) * a.row_stride + word];
    }
}

HL_KERNEL(gather_rows, hl_gather_rows_args, HL_BLOCK, 1) {
    with_word(a.word_bytes, [&](auto word) { gather_words<decltype(word)>(a); });
}
