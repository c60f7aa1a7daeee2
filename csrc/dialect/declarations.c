#include "dialect/declarations.h"

hl_walk hl_walk_through(const char *source) {
    return (hl_walk){.previous = {""}, .token = {""}, .next = hl_first_token(source)};
}

static void follow_condition(hl_walk *walk) {
    if (hl_begins_directive(walk->token, "if ifdef ifndef")) {
        if (walk->conditions < HL_MAX_NESTING)
            walk->before_condition[walk->conditions] = walk->statement;
        walk->conditions++;
    } else if (walk->conditions && hl_begins_directive(walk->token, "endif")) {
        walk->conditions--;
    } else if (walk->conditions && walk->conditions <= HL_MAX_NESTING &&
               hl_begins_directive(walk->token, "else elif")) {
        walk->statement = walk->before_condition[walk->conditions - 1];
    }
}

/* Moves to the brace of `namespace a::b {` or `extern "C" {`, if the token begins either. */
static bool enter_namespace(hl_walk *walk) {
    hl_lexeme name = {walk->next.text}, brace = walk->next;
    if (hl_token_is(walk->token, "namespace")) {
        for (; hl_is_identifier(brace) || hl_token_is(brace, "::"); brace = hl_token_after(brace))
            name.length = (int)(brace.text + brace.length - name.text);
    } else if (hl_token_is(walk->token, "extern") && *brace.text == '"') {
        brace = hl_token_after(brace);
    } else {
        return false;
    }
    if (*brace.text != '{' || walk->depth == HL_MAX_NESTING) return false;
    walk->namespaces[walk->depth++] = name;
    walk->statement = (hl_statement){0};
    walk->token = brace;
    walk->next = hl_token_after(brace);
    return true;
}

static bool is_attribute(hl_lexeme token) {
    return hl_token_is(token, "__attribute__ __align__ __launch_bounds__ alignas decltype");
}

static void read_word(hl_walk *walk) {
    hl_statement *statement = &walk->statement;
    const hl_lexeme word = walk->token;
    statement->is_template |= hl_token_is(word, "template");
    statement->is_kernel |= hl_token_is(word, "__global__");
    statement->is_const |= hl_token_is(word, "const constexpr");
    statement->on_device |= hl_token_is(word, "__device__ __constant__");
    if (hl_token_is(word, "static")) statement->static_keyword = word.text;

    const bool refers = hl_token_is(walk->previous, ":: -> namespace operator") ||
                        (hl_token_is(walk->previous, "struct class") && *walk->next.text == ';');
    walk->declares = !refers && !is_attribute(word) && hl_token_is(walk->next, "( ; = [ { , :");
    statement->has_parameters |= *walk->next.text == '(' && !is_attribute(word);
}

static void read_punctuation(hl_walk *walk) {
    hl_statement *statement = &walk->statement;
    const bool names_operator = hl_token_is(walk->previous, "operator");
    statement->has_parameters |= names_operator;
    if (walk->token.length > 1 || names_operator) return;
    const char sign = *walk->token.text;
    if (sign == ';') *statement = (hl_statement){0};
    if (sign == '<' && hl_is_identifier(walk->previous) && !statement->in_initializer)
        statement->angles++;
    if (sign == '>' && statement->angles) statement->angles--;
    if (statement->angles) return;
    if (sign == '=' || sign == ':') statement->in_initializer = true;
    if (sign == ',' && statement->on_device && !statement->has_parameters)
        statement->in_initializer = false;
}

static void close_brace(hl_walk *walk) {
    hl_statement *statement = &walk->statement;
    if (!statement->braces) {
        walk->depth -= walk->depth > 0;
    } else if (!--statement->braces && !statement->brackets) {
        if (statement->has_parameters) *statement = (hl_statement){0};
        statement->in_initializer = false; /* a class's bases end, and its declarators follow */
    }
}

bool hl_walk_on(hl_walk *walk) {
    hl_statement *statement = &walk->statement;
    if (!walk->token.in_directive) walk->previous = walk->token;
    walk->token = walk->next;
    walk->next = hl_token_after(walk->token);
    walk->declares = false;
    const char first = *walk->token.text;

    if (walk->token.in_directive) {
        follow_condition(walk);
    } else if (first == '{') {
        statement->braces++;
    } else if (first == '}') {
        close_brace(walk);
    } else if (!statement->braces) {
        statement->brackets += (first == '(' || first == '[') -
                               (statement->brackets && (first == ')' || first == ']'));
        if (statement->brackets || enter_namespace(walk)) return walk->token.length;
        if (!hl_is_identifier(walk->token))
            read_punctuation(walk);
        else if (!statement->angles && !statement->in_initializer)
            read_word(walk);
    }
    return walk->token.length;
}

bool hl_declares_kernel(const hl_walk *walk) {
    return walk->declares && walk->statement.is_kernel && *walk->next.text == '(';
}

bool hl_declares_variable(const hl_walk *walk) {
    return walk->declares && walk->statement.on_device && !walk->statement.has_parameters &&
           !hl_token_is(walk->previous, "struct class union enum");
}
