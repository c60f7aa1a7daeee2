/* The macros and constants that a stencil's text defines, and small steps through its tokens. */
#include "stencil/text.h"

static const char OPERATORS[] = "+ - * / % ( ) < > = == ! & | ^ ~";

const hl_variable *hl_field_named(const hiplet_stencil *stencil, hl_lexeme name) {
    for (int f = 0; f < stencil->field_count; f++)
        if (hl_token_is(name, stencil->fields[f].name)) return &stencil->fields[f];
    return NULL;
}

int hl_nesting(hl_lexeme token) {
    return hl_token_is(token, "( [ {") - hl_token_is(token, ") ] }");
}

hl_lexeme hl_end_of_argument(hl_lexeme at) {
    for (int depth = 0; at.length && (depth || !hl_token_is(at, ", ; ) ] }"));
         at = hl_token_after(at))
        depth += hl_nesting(at);
    return at;
}

bool hl_is_whole_number(hl_lexeme first, hl_lexeme end, long *value) {
    const hl_lexeme digits = hl_token_is(first, "+ -") ? hl_token_after(first) : first;
    char *past;
    *value = strtol(digits.text, &past, 0);
    if (past != digits.text + digits.length || !digits.length || *value < 0) return false;
    if (*first.text == '-') *value = -*value;
    return hl_token_after(digits).text == end.text;
}

bool hl_is_listed(const hl_name_list *list, hl_lexeme name) {
    for (int i = 0; i < list->count; i++)
        if (hl_same_token(list->at[i], name)) return true;
    return false;
}

static bool add(hl_name_list *list, hl_lexeme name) {
    if (hl_is_listed(list, name)) return true;
    if (list->count == HL_MOST_NAMES) return false;
    list->at[list->count++] = name;
    return true;
}

/* Numbers and named constants, between operators and balanced parentheses. */
static bool is_constant(const hl_names *names, hl_lexeme at, const char *end) {
    int depth = 0;
    for (; at.length && at.text < end && depth >= 0; at = hl_token_after(at)) {
        const bool is_number = strchr("0123456789", at.text[*at.text == '.' && at.length > 1]);
        if (!is_number && !hl_token_is(at, OPERATORS) && !hl_is_listed(&names->constants, at))
            return false;
        depth += hl_nesting(at);
    }
    return !depth;
}

hl_lexeme hl_constant_counter(const hl_names *names, hl_lexeme keyword) {
    const hl_lexeme none = {""}, opening = hl_token_after(keyword), type = hl_token_after(opening);
    if (!hl_token_is(keyword, "for") || !hl_token_is(type, "int auto long unsigned short"))
        return none;
    const hl_lexeme counter = hl_token_after(type);
    int depth = 0;
    for (hl_lexeme at = counter; at.length && (depth += hl_nesting(at)) >= 0;
         at = hl_token_after(at))
        if (!hl_same_token(at, counter) && !hl_token_is(at, "; ( )") &&
            !is_constant(names, at, at.text + at.length))
            return none;
    return counter;
}

static void note_definition(const hiplet_stencil *stencil, hl_names *names, hl_lexeme hash) {
    const hl_lexeme name = hl_token_after(hl_token_after(hash)), body = hl_token_after(name);
    const char *end = hl_directive_end(hash);
    bool is_number = body.text < end && name.text[name.length] != '(' &&
                     !hl_field_named(stencil, name) && is_constant(names, body, end);
    for (hl_lexeme at = body; is_number && at.length && at.text < end; at = hl_token_after(at))
        is_number = !hl_is_identifier(at); /* a named constant could be another name's macro */
    names->hides_tokens |= !add(is_number ? &names->constants : &names->macros, name);
}

/* As in `const int r = 4` and `constexpr auto r = 2 * n`. */
static void note_declaration(hl_names *names, hl_lexeme keyword) {
    const hl_lexeme name = hl_token_after(hl_token_after(keyword)), equals = hl_token_after(name);
    const hl_lexeme value = hl_token_after(equals);
    if (hl_token_is(equals, "=") && is_constant(names, value, hl_end_of_argument(value).text))
        add(&names->constants, name);
}

void hl_find_names(const hiplet_stencil *stencil, hl_names *names) {
    *names = (hl_names){0};
    for (int i = 0; i <= stencil->stages; i++)
        HL_EACH_TOKEN (at, hl_text(stencil, (i + stencil->stages) % (stencil->stages + 1))) {
            if (hl_begins_directive(at, "define")) note_definition(stencil, names, at);
            if (hl_token_is(at, "const constexpr")) note_declaration(names, at);
            const hl_lexeme counter = hl_constant_counter(names, at);
            if (counter.length) add(&names->constants, counter);
            names->has_conditions |= hl_begins_directive(at, "if ifdef ifndef");
            names->hides_tokens |=
                hl_token_is(at, "##") || (hl_begins_directive(at, "include") &&
                                          *hl_token_after(hl_token_after(at)).text != '<');
        }
}

bool hl_may_be_redeclared(const char *text, hl_lexeme name) {
    hl_lexeme before = {""};
    int depth = 0;
    HL_EACH_TOKEN (at, text) {
        if (hl_same_token(at, name) && !hl_token_is(before, ".") &&
            ((hl_is_identifier(before) && !hl_token_is(before, "return else")) ||
             hl_token_is(before, "& [") || (!depth && hl_token_is(before, ",")) ||
             hl_token_is(hl_token_after(at), "= {")))
            return true;
        depth += hl_token_is(at, "(") - hl_token_is(at, ")");
        before = at;
    }
    return false;
}
