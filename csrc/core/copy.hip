// Copies between strided views.
#include "core/builtin.hpp"
#include "core/copy_args.h"

using namespace hiplet;

template <class Word> HIPLET_FN void copy_words(const hl_copy_args &a) {
    for (i64 i : grid_range(a.count)) {
        i64 from = 0, to = 0, rest = i;
        for (int axis = a.ndim - 1; axis >= 0; axis--) {
            const i64 outer = axis ? rest / a.shape[axis] : 0, at = rest - outer * a.shape[axis];
            from += at * a.from_strides[axis];
            to += at * a.to_strides[axis];
            rest = outer;
        }
        static_cast<Word *>(a.to)[to] = static_cast<const Word *>(a.from)[from];
    }
}

HL_KERNEL(copy_strided, hl_copy_args, HL_BLOCK, 1) {
    with_word(a.word_bytes, [&](auto word) { copy_words<decltype(word)>(a); });
}
