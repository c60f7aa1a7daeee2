// Puts rows in a given order.
#include "cdf/sort_args.h"
#include "core/builtin.hpp"

using namespace hiplet;

template <class Word> HIPLET_FN void gather_words(const hl_gather_args &a) {
    const Word *from = static_cast<const Word *>(a.from);
    Word *to = static_cast<Word *>(a.to);
    for (i64 i : grid_range(a.count * a.words)) {
        const i64 row = a.words == 1 ? i : i / a.words;
        to[i] = from[(a.order[row] - row) * a.words + i];
    }
}

HL_KERNEL(gather, hl_gather_args, HL_BLOCK, 1) {
    switch (a.word_bytes) {
    case 8: return gather_words<u64>(a);
    case 4: return gather_words<u32>(a);
    case 2: return gather_words<u16>(a);
    default: return gather_words<u8>(a);
    }
}
