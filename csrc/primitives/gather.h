/* Putting rows in a given order. */
#ifndef HL_PRIMITIVES_GATHER_H
#define HL_PRIMITIVES_GATHER_H

#include "core/driver.h"
#include "primitives/take_args.h"

static inline hl_rows hl_rows_of(const void *from, void *to, int64_t row_bytes) {
    const int word_bytes = hl_word_bytes(row_bytes, from, to);
    return (hl_rows){from, to, row_bytes / word_bytes, word_bytes};
}

/* to[i] = from[order[i]] */
void hl_gather(hl_call *, hl_rows, const hl_i64 *order, int64_t count);

/* The same within each line of `length` rows, of which `order` has indices for each. */
void hl_gather_in_lines(hl_call *, hl_rows, const hl_i64 *order, int64_t lines, int64_t length);

void hl_take(hl_call *, const hl_take_args *);

/* Starts compiling them. */
void hl_expect_gather(hl_call *);

#endif
