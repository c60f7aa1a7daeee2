// Copies between strided views.
#include "core/builtin.hpp"
#include "core/copy_args.h"

using namespace hiplet;

struct Offsets {
    i64 from, to;
};

// Takes the last digit, in base `length`, off `rest`.
HIPLET_FN i64 take_digit(i64 &rest, i64 length) {
    const i64 digit = rest % length;
    rest /= length;
    return digit;
}

// Of the i-th element of the first `ndim` axes.
HIPLET_FN Offsets offsets_of(const hl_copy_args &a, int ndim, i64 i) {
    Offsets at = {};
    for (int axis = ndim - 1; axis >= 0; axis--) {
        const i64 digit = axis ? take_digit(i, a.shape[axis]) : i;
        at.from += digit * a.from_strides[axis];
        at.to += digit * a.to_strides[axis];
    }
    return at;
}

HL_KERNEL(copy_strided, hl_copy_args, HL_BLOCK, 1) {
    with_word(a.word_bytes, [&](auto word) {
        using Word = decltype(word);
        for (i64 i : grid_range(a.count)) {
            const Offsets at = offsets_of(a, a.ndim, i);
            static_cast<Word *>(a.to)[at.to] = static_cast<const Word *>(a.from)[at.from];
        }
    });
}

constexpr int tile_words = 1 << HL_TRANSPOSED_BITS, threads = threads_of(HL_BLOCK), banks = 32;

// A tile is read down its columns and written along its rows, so both sides move whole lines.
template <class Word> HIPLET_FN void transpose_tile(const hl_copy_args &a, i64 number, Word *tile) {
    const int down = a.ndim - 2, along = a.ndim - 1;
    const int column_bits = a.tile_bits, row_bits = HL_TRANSPOSED_BITS - column_bits;
    const i64 left = take_digit(number, ((a.shape[along] - 1) >> column_bits) + 1) << column_bits,
              top = take_digit(number, ((a.shape[down] - 1) >> row_bits) + 1) << row_bits;
    const u32 rows = u32(lesser(a.shape[down] - top, 1 << row_bits)),
              columns = u32(lesser(a.shape[along] - left, 1 << column_bits));
    const Offsets outer = offsets_of(a, down, number);
    const Word *from = static_cast<const Word *>(a.from) + outer.from + top * a.from_strides[down] +
                       left * a.from_strides[along];
    Word *to = static_cast<Word *>(a.to) + outer.to + top * a.to_strides[down] +
               left * a.to_strides[along];

    // Calls visit(k, major, minor) for a thread's words of a tile whose minor axis has so many
    // bits. Opaque, or the compiler keeps them all from one tile to the next, and spills.
    const auto each_own = [](int bits, auto visit) {
        u32 i = native::opaque(threadIdx.x);
        HIPLET_UNROLL
        for (int k = 0; k < tile_words / threads; k++, i += threads)
            visit(k, i >> bits, i & ((1u << bits) - 1));
    };
    const auto slot = [&](u32 row, u32 column) -> Word & {
        const u32 i = row << column_bits | column;
        return tile[i + (i >> greater(column_bits, 5))]; // a column's words are in different banks
    };
    Word own[tile_words / threads];
    each_own(row_bits, [&](int k, u32 column, u32 row) {
        own[k] = from[lesser(row, rows - 1) * a.from_strides[down] +
                      lesser(column, columns - 1) * a.from_strides[along]];
    });
    __syncthreads();
    each_own(row_bits, [&](int k, u32 column, u32 row) { slot(row, column) = own[k]; });
    __syncthreads();
    each_own(column_bits, [&](int, u32 row, u32 column) {
        if (row < rows && column < columns)
            to[row * a.to_strides[down] + column * a.to_strides[along]] = slot(row, column);
    });
}

HL_KERNEL(transpose, hl_copy_args, HL_BLOCK, 4) {
    HL_SHARED u64 tile[tile_words + tile_words / banks];
    with_word(a.word_bytes, [&](auto word) {
        for (i64 number : each_block(a.count))
            transpose_tile(a, number, reinterpret_cast<decltype(word) *>(tile));
    });
}
