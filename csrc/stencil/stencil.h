/* A stencil: its variables, its rules, and what is known of those before there is any grid. */
#ifndef HL_STENCIL_STENCIL_H
#define HL_STENCIL_STENCIL_H

#include <hiplet/stencil.h>
#include <string.h>

#include "core/driver.h"
#include "dialect/tokens.h"
#include "stencil/step_args.h"

enum {
    HL_MAX_NAME = 63,
    HL_FIELDS = HIPLET_FIELD_LIMIT,
    HL_COMPONENTS = HIPLET_MAX_COMPONENTS,
    HL_PARAMS = HIPLET_MAX_PARAMS,
    HL_TAPES = HIPLET_MAX_TAPES,
    HL_STAGES = 2 * HIPLET_MAX_SUB_STEPS + 1 /* which only an adjoint may have */
};

typedef struct hl_variable {
    char name[HL_MAX_NAME + 1];
    hiplet_dtype dtype; /* of one component */
    int first, count;   /* a field's components; a parameter's count is 0 if it is a table */
    int entries; /* of a table that is passed by value, which begins at word `first` of them */
    bool read_only, is_scratch;
} hl_variable;

typedef struct hl_tape {
    hl_variable variable;
    int rule, margin;
} hl_tape;

/* What a rule may do with one component. Offsets are in the order of the grid's axes. */
typedef struct hl_footprint {
    int least[3], most[3];
    int sideways_least, sideways_most; /* first offsets of the reads that have another too */
    int reads;                         /* for the model; INT32_MAX stands for every cell in reach */
    int leader;                        /* see hl_reach */
    bool is_diagonal, assigned;
} hl_footprint;

typedef struct hl_rule {
    char *text;
    hl_footprint *footprints; /* for each component */
    hl_lexeme reads[4];       /* a read with each number of offsets, if there is one */
    hl_lexeme positions[3];   /* a use of `pos` or `shape` along each axis, likewise */
    int operations;           /* roughly how many instructions its arithmetic takes */
    bool has_loops;           /* over offsets, so that each read comes with more arithmetic */
    bool is_dynamic;          /* some offset is known only when the kernel runs */
    bool has_region;
    bool replaces_next; /* it may assign all of `next` at once, read-only fields included */
} hl_rule;

struct hiplet_stencil {
    hiplet_context *context;
    hl_rule rules[HL_STAGES];
    char *helpers;
    hl_variable fields[HL_FIELDS], params[HL_PARAMS];
    uint8_t field_of[HL_COMPONENTS];
    int stages, field_count, components, param_count, radius;
    hiplet_region *regions;
    int region_count;
    const hiplet_stencil *forward; /* of an adjoint, which has its parameters and its tapes */
    hl_tape *tapes;                /* null in an adjoint */
    int tape_count;
    int table_words; /* of all the tables that are passed by value */
    bool fma, draws, names_step;
    bool is_declared;   /* the footprints are the user's word */
    bool may_misread;   /* they are that, or a guess at offsets that are computed */
    bool passes_fields; /* a rule hands a field to a helper */
    char warning[256];
    struct hl_variant *variants;
};

/* A launch has 4 KiB for its arguments, of which HIP keeps some for itself. */
enum { HL_ARGUMENT_BYTES = 3840 };

/* Arguments<Plan> in fields.hpp has the same layout. */
typedef struct hl_arguments {
    hl_step_args head;
    union {
        const void *in;
        void *out;
        hl_u64 bits;
    } words[(HL_ARGUMENT_BYTES - sizeof(hl_step_args)) / sizeof(hl_u64)];
} hl_arguments;

static inline int hl_out_word(const hiplet_stencil *stencil, int component) {
    return stencil->components + component;
}
static inline int hl_halo_word(const hiplet_stencil *stencil, int field, int axis, int side) {
    return 2 * stencil->components + (field * 3 + axis) * 2 + side;
}
static inline int hl_param_word(const hiplet_stencil *stencil, int param) {
    return hl_halo_word(stencil, stencil->field_count, 0, 0) + param;
}
static inline int hl_tape_word(const hiplet_stencil *stencil, int tape) {
    return hl_param_word(stencil, stencil->param_count + tape);
}
static inline int hl_table_word(const hiplet_stencil *stencil, int param) {
    return hl_tape_word(stencil, stencil->tape_count) + stencil->params[param].first;
}
static inline size_t hl_argument_bytes(const hiplet_stencil *stencil) {
    const int last_words =
        (int)hl_max(stencil->param_count + stencil->tape_count + stencil->table_words, 1);
    return sizeof(hl_step_args) + sizeof(hl_u64) * (size_t)hl_param_word(stencil, last_words);
}

/* The stencil itself, unless it is an adjoint. */
static inline const hiplet_stencil *hl_forward(const hiplet_stencil *stencil) {
    return stencil->forward ? stencil->forward : stencil;
}

static inline const hl_variable *hl_field_of(const hiplet_stencil *stencil, int component) {
    return &stencil->fields[stencil->field_of[component]];
}

/* Whether any rule may assign any of a field's components. */
static inline bool hl_is_assigned(const hiplet_stencil *stencil, const hl_variable *field) {
    for (int stage = 0; stage < stencil->stages; stage++)
        for (int c = field->first; c < field->first + field->count; c++)
            if (stencil->rules[stage].footprints[c].assigned) return true;
    return false;
}

/* The field of the recorded stencil that has the name of one of the adjoint's, or -1. */
static inline int hl_namesake(const hiplet_stencil *adjoint, int field) {
    for (int f = 0; f < adjoint->forward->field_count; f++)
        if (!strcmp(adjoint->forward->fields[f].name, adjoint->fields[field].name)) return f;
    return -1;
}

/* The same, if the adjoint's field is that very field, because no rule of the run assigns it. */
static inline int hl_shared_field(const hiplet_stencil *adjoint, int field) {
    const int f = hl_namesake(adjoint, field);
    const hl_variable *other = &adjoint->forward->fields[hl_max(f, 0)];
    return other->is_scratch || hl_is_assigned(adjoint->forward, other) ? -1 : f;
}

/* A grid's axis as the kernels number it. */
static inline int hl_kernel_axis(int ndim, int axis) { return axis == ndim - 1 ? HL_LANES : axis; }

static inline bool hl_has_bit(uint64_t bits, int bit) { return bits >> bit & 1; }

#endif
