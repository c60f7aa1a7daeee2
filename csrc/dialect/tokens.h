/* Splits C++ source into tokens, without preprocessing it. */
#ifndef HL_DIALECT_TOKENS_H
#define HL_DIALECT_TOKENS_H

#include <stdbool.h>
#include <stdio.h>

/* An identifier, a literal, `::`, `->`, `==`, `##` or any other single character. */
typedef struct hl_lexeme {
    const char *text;
    int length;        /* 0 at the end of the source */
    bool starts_line;  /* only blanks and comments come before it on its line */
    bool in_directive; /* from a directive's `#` to its end */
} hl_lexeme;

hl_lexeme hl_first_token(const char *source);
hl_lexeme hl_token_after(hl_lexeme);

bool hl_is_identifier(hl_lexeme);

/* Whether the token is one of `words`, which spaces separate. */
bool hl_token_is(hl_lexeme, const char *words);

/* The same, where `*` in a word stands for any run of characters. */
bool hl_token_matches(hl_lexeme, const char *patterns);

bool hl_same_token(hl_lexeme, hl_lexeme);

/* Whether the token is the `#` of one of these directives. */
bool hl_begins_directive(hl_lexeme, const char *names);

/* The end of the last token of the directive that `hash` begins. */
const char *hl_directive_end(hl_lexeme hash);

/* The name in an `#include`, without its brackets or quotes. Its length is 0 if there is none. */
hl_lexeme hl_included_name(hl_lexeme hash);

int hl_count_lines(const char *from, const char *to);

#endif
