// Puts rows in a given order. A thread moves a word, so that wide rows are read whole.
#include "core/builtin.hpp"
#include "primitives/rows_args.h"

using namespace hiplet;

HL_KERNEL(gather, hl_gather_args, HL_BLOCK, 1) {
    with_word(a.rows.word_bytes, [&](auto word) {
        const auto *from = static_cast<const decltype(word) *>(a.rows.from);
        auto *to = static_cast<decltype(word) *>(a.rows.to);
        for (i64 i : grid_range(a.count * a.rows.words)) {
            const i64 row = a.rows.words == 1 ? i : i / a.rows.words;
            to[i] = from[(a.order[row] - row) * a.rows.words + i];
        }
    });
}
