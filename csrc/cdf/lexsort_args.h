#ifndef HL_CDF_LEXSORT_ARGS_H
#define HL_CDF_LEXSORT_ARGS_H

#include "primitives/order_args.h"

/* Puts each key's ordinal, less the `least`, in its packed word from bit `shift` up. */
typedef struct hl_pack_args {
    hl_column keys;
    hl_key_order key_order;
    hl_u64 least;
    void *packed;
    int packed_bits, shift;
} hl_pack_args;

#endif
