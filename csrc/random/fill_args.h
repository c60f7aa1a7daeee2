#ifndef HL_RANDOM_FILL_ARGS_H
#define HL_RANDOM_FILL_ARGS_H

#include "primitives/order_args.h"

/* A Poisson table's entry is a threshold above the column to take instead. */
enum { HL_ALIAS_BITS = 10, HL_ALIAS_COLUMNS = 1 << HL_ALIAS_BITS };

typedef union hl_number {
    double real;
    hl_i64 integer;
} hl_number;

typedef struct hl_random_parameter {
    hl_number value;
    const hl_number *array;
} hl_random_parameter;

typedef struct hl_fill_args {
    void *out;
    hl_i64 count;
    hl_u64 seed, stream, position;
    hl_random_parameter first, second;
    int out_bytes;
    const hl_u64 *alias;
    hl_i64 least_count;    /* the value of the table's first column */
    const hl_u64 *replays; /* if not null, the fill begins `count` further on for each of these */
    const hl_u64
        *fault; /* if not null, the outcome of a check of the parameters that no one awaited */
} hl_fill_args;

HL_SHARED_FN hl_u64 hl_first_position(const hl_fill_args *a) {
    return a->position + (a->replays ? *a->replays * (hl_u64)a->count : 0);
}

/* What a parameter may be: ordinals, for keys of that code. */
typedef struct hl_bounds {
    hl_u64 least, most;
    int code;
} hl_bounds;

typedef struct hl_check_args {
    hl_random_parameter first, second;
    hl_bounds first_bounds, second_bounds;
    int ordered; /* whether first <= second must hold */
    hl_i64 count;
    hl_u64 *first_fault; /* 4 * index + hl_fault_in */
} hl_check_args;

HL_SHARED_FN hl_u64 hl_ordinal_of(hl_number number, int code) {
    const hl_key_order order = hl_order_of(code, 64, 0, 0);
    return hl_ordinal64(hl_canonical64((hl_u64)number.integer, order), order);
}

/* 0 if the pair is valid; 1 or 2 for the parameter that is not; 3 if they are out of order. */
HL_SHARED_FN int hl_fault_in(const hl_check_args *a, hl_number first, hl_number second) {
    const hl_u64 x = hl_ordinal_of(first, a->first_bounds.code),
                 y = hl_ordinal_of(second, a->second_bounds.code);
    if (x < a->first_bounds.least || x > a->first_bounds.most) return 1;
    if (y < a->second_bounds.least || y > a->second_bounds.most) return 2;
    return a->ordered && x > y ? 3 : 0;
}

#endif
