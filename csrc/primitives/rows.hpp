// Moves one row in one thread.
#ifndef HL_PRIMITIVES_ROWS_HPP
#define HL_PRIMITIVES_ROWS_HPP

#include "core/builtin.hpp"
#include "primitives/rows_args.h"

namespace hiplet {

HIPLET_FN void move_row(const hl_rows &rows, i64 from, i64 to) {
    with_word(rows.word_bytes, [&](auto kind) {
        using Word = decltype(kind);
        for (i64 word = 0; word < rows.words; word++)
            static_cast<Word *>(rows.to)[to * rows.words + word] =
                static_cast<const Word *>(rows.from)[from * rows.words + word];
    });
}

} // namespace hiplet

#endif
