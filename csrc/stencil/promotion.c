/* Finds a literal that makes float32 arithmetic double, which is seldom what its writer meant. */
#include "stencil/text.h"

static const char OPERATORS[] = "+ - * /";

static bool is_double_literal(hl_lexeme one) {
    if (!strchr("0123456789", one.text[*one.text == '.' && one.length > 1])) return false;
    const bool hex = one.length > 1 && (one.text[1] | 0x20) == 'x';
    return (int)strcspn(one.text, hex ? "pP" : ".eE") < one.length &&
           (one.text[one.length - 1] | 0x20) != 'f';
}

static int float_bits(const hl_variable *field) {
    return field && field->dtype.code == HIPLET_FLOAT ? field->dtype.bits : 0;
}

/* The widest floating field that a statement names, or if it names none, that there is. */
static int statement_bits(const hiplet_stencil *stencil, hl_lexeme first) {
    int64_t named = 0, any = 0;
    for (hl_lexeme at = first; at.length && !hl_token_is(at, ";"); at = hl_token_after(at))
        named = hl_max(named, float_bits(hl_field_named(stencil, at)));
    for (int f = 0; f < stencil->field_count; f++)
        any = hl_max(any, float_bits(&stencil->fields[f]));
    return (int)(named ? named : any);
}

/* Only a literal that is an operand of arithmetic can promote anything. */
static hl_lexeme find_literal(const hiplet_stencil *stencil, const char *text) {
    hl_lexeme before = {""}, earlier = before;
    int bits = 0;
    HL_EACH_TOKEN (at, text) {
        if (!before.length || hl_token_is(before, ";")) bits = statement_bits(stencil, at);
        const bool sign = hl_token_is(before, "+ -") && hl_token_is(earlier, "= == ( , { ? :");
        const bool compound = hl_token_is(before, "=") && hl_token_is(earlier, OPERATORS);
        const bool operand =
            (hl_token_is(before, OPERATORS) && !sign) || compound ||
            (hl_token_is(hl_token_after(at), OPERATORS) && !hl_token_is(earlier, "float"));
        if (bits == 32 && operand && is_double_literal(at)) return at;
        earlier = before;
        before = at;
    }
    return (hl_lexeme){""};
}

void hl_find_promotion(hiplet_stencil *stencil) {
    for (int i = 0; i <= stencil->stages && !*stencil->warning; i++) {
        const hl_lexeme at = find_literal(stencil, hl_text(stencil, i));
        if (at.length)
            snprintf(
                stencil->warning, sizeof stencil->warning,
                "the literal %.*s is a double, and promotes float32 arithmetic to double, which "
                "is slower and rounds differently: write %.*sf, or double(%.*s) if you mean it",
                at.length, at.text, at.length, at.text, at.length, at.text);
    }
}
