#ifndef HL_RANDOM_FILL_ARGS_H
#define HL_RANDOM_FILL_ARGS_H

#include <hiplet/device/types.h>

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
    hl_i64 least_count; /* the value of the table's first column */
} hl_fill_args;

/* What a parameter may be. Reals have been mapped to integers in the same order. */
typedef struct hl_bounds {
    hl_i64 least, most;
    int is_real, is_unsigned;
} hl_bounds;

typedef struct hl_check_args {
    hl_random_parameter first, second;
    hl_bounds first_bounds, second_bounds;
    int ordered; /* whether first <= second must hold */
    hl_i64 count;
    hl_u64 *first_fault;
} hl_check_args;

#ifdef __cplusplus
#define HL_SHARED_FN HIPLET_FN
#else
#define HL_SHARED_FN static inline
#endif

HL_SHARED_FN hl_i64 hl_rank_of(hl_number number, hl_bounds bounds) {
    const hl_i64 sign = -0x7fffffffffffffff - 1, bits = number.integer;
    if (bounds.is_real) return bits < 0 ? sign - bits : bits;
    return bounds.is_unsigned ? bits ^ sign : bits;
}

/* 0 if the pair is valid; 1 or 2 for the parameter that is not; 3 if they are out of order. */
HL_SHARED_FN int hl_fault_in(const hl_check_args *a, hl_number first, hl_number second) {
    const hl_i64 x = hl_rank_of(first, a->first_bounds), y = hl_rank_of(second, a->second_bounds);
    if (x < a->first_bounds.least || x > a->first_bounds.most) return 1;
    if (y < a->second_bounds.least || y > a->second_bounds.most) return 2;
    return a->ordered && x > y ? 3 : 0;
}

#endif
