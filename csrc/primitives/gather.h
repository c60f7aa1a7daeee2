/* Putting rows in a given order. */
#ifndef HL_PRIMITIVES_GATHER_H
#define HL_PRIMITIVES_GATHER_H

#include "core/driver.h"
#include "primitives/rows_args.h"

static inline hl_rows hl_rows_of(const void *from, void *to, int64_t row_bytes) {
    const int word_bytes = hl_word_bytes(row_bytes, from, to);
    return (hl_rows){from, to, row_bytes / word_bytes, word_bytes};
}

/* to[i] = from[order[i]] */
void hl_gather(hl_call *, hl_rows, const hl_i64 *order, int64_t count);

/* Starts compiling it. */
void hl_expect_gather(hl_call *);

#endif
