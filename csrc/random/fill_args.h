#ifndef HL_RANDOM_FILL_ARGS_H
#define HL_RANDOM_FILL_ARGS_H

#include "primitives/order_args.h"

/* A Poisson table's entry is a threshold above the column to take instead. */
enum { HL_ALIAS_BITS = 10, HL_ALIAS_COLUMNS = 1 << HL_ALIAS_BITS };

enum { HL_MOST_PARAMETERS = 3 };

/* The streams of what is not a hiplet_distribution. Those take the numbers below these. */
enum {
    HL_CHOICE_STREAM = 1 << 16,
    HL_RACE_STREAM,
    HL_SHUFFLE_STREAM,
    HL_DIRICHLET_STREAM,
    HL_MULTINOMIAL_STREAM,
    HL_COLORS_STREAM
};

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
    hl_random_parameter parameters[HL_MOST_PARAMETERS];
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

HL_SHARED_FN hl_number hl_value_at(const hl_random_parameter *parameter, hl_i64 i) {
    return parameter->array ? parameter->array[i] : parameter->value;
}

/* What a parameter may be: ordinals, for keys of that code. */
typedef struct hl_bounds {
    hl_u64 least, most;
    int code;
} hl_bounds;

/* What must hold between the parameters. */
typedef enum hl_relation {
    HL_UNRELATED,
    HL_ORDERED,     /* low <= high */
    HL_TRIANGLE,    /* left <= mode <= right, and left < right */
    HL_FITS_URN,    /* nsample <= ngood + nbad */
    HL_FITS_POISSON /* a negative binomial's Poisson mean is in range, to ten deviations */
} hl_relation;

/* NumPy has the same limits. */
#define HL_LARGEST_MEAN 9.2e18
enum { HL_URN_LIMIT = 1000000000 };

/* A fault is the number of the parameter that is out of bounds, from 1, or else this. */
enum { HL_BROKEN_RELATION = HL_MOST_PARAMETERS + 1, HL_FAULT_KINDS };

typedef struct hl_check_args {
    hl_random_parameter parameters[HL_MOST_PARAMETERS];
    hl_bounds bounds[HL_MOST_PARAMETERS];
    hl_relation relation;
    hl_i64 count;
    hl_u64 *first_fault; /* HL_FAULT_KINDS * index + hl_fault_in */
} hl_check_args;

HL_SHARED_FN hl_u64 hl_ordinal_of(hl_number number, int code) {
    const hl_key_order order = hl_order_of(code, 64, 0, 0);
    return hl_ordinal64(hl_canonical64((hl_u64)number.integer, order), order);
}

HL_SHARED_FN int hl_relation_holds(const hl_check_args *a, const hl_number *x) {
    switch (a->relation) {
    case HL_ORDERED:
        return hl_ordinal_of(x[0], a->bounds[0].code) <= hl_ordinal_of(x[1], a->bounds[1].code);
    case HL_TRIANGLE:
        return x[0].real <= x[1].real && x[1].real <= x[2].real && x[0].real < x[2].real;
    case HL_FITS_URN: return x[2].integer <= x[0].integer + x[1].integer;
    case HL_FITS_POISSON: {
        const double room = HL_LARGEST_MEAN * x[1].real / (1 - x[1].real) - x[0].real;
        return room >= 0 && room * room >= 100 * x[0].real;
    }
    default: return 1;
    }
}

/* 0 if these values of the parameters are valid. */
HL_SHARED_FN int hl_fault_in(const hl_check_args *a, const hl_number *x) {
    for (int i = 0; i < HL_MOST_PARAMETERS; i++) {
        const hl_u64 ordinal = hl_ordinal_of(x[i], a->bounds[i].code);
        if (ordinal < a->bounds[i].least || ordinal > a->bounds[i].most) return i + 1;
    }
    return hl_relation_holds(a, x) ? 0 : HL_BROKEN_RELATION;
}

#endif
