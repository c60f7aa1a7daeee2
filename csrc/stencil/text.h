/* What can be read off a stencil's text. Only a compiler could understand all of it, so whatever
 * these functions don't understand is taken to do the worst that it could. */
#ifndef HL_STENCIL_TEXT_H
#define HL_STENCIL_TEXT_H

#include "stencil/stencil.h"

/* ---- names.c ---- */

enum { HL_MOST_NAMES = 128 };

typedef struct hl_name_list {
    hl_lexeme at[HL_MOST_NAMES];
    int count;
} hl_name_list;

typedef struct hl_names {
    hl_name_list macros;    /* but for those that stand for a number */
    hl_name_list constants; /* those, named numbers, and the counters of loops between such */
    bool hides_tokens;      /* it pastes tokens, includes a user's file, or has too many names */
    bool has_conditions;    /* so that some of the text may never be compiled */
} hl_names;

void hl_find_names(const hiplet_stencil *, hl_names *);
bool hl_is_listed(const hl_name_list *, hl_lexeme);

/* The counter of the `for` loop that begins here, if it has constant bounds. Else a length of 0. */
hl_lexeme hl_constant_counter(const hl_names *, hl_lexeme keyword);

/* Whether a name may be a variable of a rule's own somewhere, as in `float u[3]`. */
bool hl_may_be_redeclared(const char *text, hl_lexeme name);

/* The field of this name, or null. */
const hl_variable *hl_field_named(const hiplet_stencil *, hl_lexeme);

/* 1 for an opening bracket of any kind, -1 for a closing one, and otherwise 0. */
int hl_nesting(hl_lexeme);

/* The `,` or closing bracket that ends the expression beginning at `first`. */
hl_lexeme hl_end_of_argument(hl_lexeme first);

/* Whether the tokens from `first` up to `end` are a whole number, with or without a sign. */
bool hl_is_whole_number(hl_lexeme first, hl_lexeme end, long *value);

/* Rule number `index`, and after the last the helpers. */
static inline const char *hl_text(const hiplet_stencil *stencil, int index) {
    return index < stencil->stages ? stencil->rules[index].text : stencil->helpers;
}

#define HL_EACH_TOKEN(at, text) \
    for (hl_lexeme at = hl_first_token(text); (at).length; (at) = hl_token_after(at))

/* ---- The others, each in a file of its name ---- */

/* Fills in each rule. `accesses` may be null. */
hiplet_status hl_scan_rules(hiplet_stencil *, const hl_names *, const hiplet_access *accesses,
                            int count);

void hl_find_followers(hiplet_stencil *, const hl_names *);
void hl_find_promotion(hiplet_stencil *);

/* Writes hl_text(index) in a form that suits the compilers better, on the same lines. The result
 * may fail to compile where the text would not. */
void hl_rewrite(FILE *, const hiplet_stencil *, const hl_names *, int index, int ndim);

/* Passes `status` on. If a rule failed to compile for an unknown name, its message now says so. */
hiplet_status hl_explain_unknown_name(const hiplet_stencil *, hiplet_status status);

#endif
