/* Walks through a source's tokens, and picks out the names that it declares at namespace scope.
 * It expands no macros and reads every branch of an `#if`, so its callers must be able to afford a
 * name that is missed, or one that is never compiled. */
#ifndef HL_DIALECT_DECLARATIONS_H
#define HL_DIALECT_DECLARATIONS_H

#include "dialect/tokens.h"

enum { HL_MAX_NESTING = 32 };

/* What the statement at namespace scope has shown so far. */
typedef struct hl_statement {
    int braces, brackets, angles; /* now open */
    bool in_initializer, has_parameters;
    bool is_template, is_kernel, is_const;
    bool on_device;             /* __device__ or __constant__ */
    const char *static_keyword; /* or null */
} hl_statement;

typedef struct hl_walk {
    hl_lexeme previous, token, next; /* `previous` is never part of a directive */
    bool declares;                   /* `token` is a name that is being declared */
    hl_statement statement;

    int depth; /* of namespaces and `extern "C"` blocks; those with no name have an empty token */
    hl_lexeme namespaces[HL_MAX_NESTING];

    int conditions; /* each branch of an `#if` starts from the same state */
    hl_statement before_condition[HL_MAX_NESTING];
} hl_walk;

hl_walk hl_walk_through(const char *source);

/* Moves to the next token, or returns false. */
bool hl_walk_on(hl_walk *);

/* Whether the token is the name of a kernel, or of a variable on the device, in its declaration. */
bool hl_declares_kernel(const hl_walk *);
bool hl_declares_variable(const hl_walk *);

#endif
