#include "dialect/tokens.h"

#include <string.h>

/* Not <ctype.h>, whose answers depend on the locale. */
static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_letter(char c) {
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$' || c & 0x80;
}

static bool begins(const char *text, const char *prefix) {
    return !strncmp(text, prefix, strlen(prefix));
}

/* The length of a backslash and a line break, or 0. */
static int continuation(const char *at) {
    return begins(at, "\\\n") ? 2 : begins(at, "\\\r\n") * 3;
}

static const char *past(const char *from, const char *ending) {
    const char *found = strstr(from, ending);
    return found ? found + strlen(ending) : from + strlen(from);
}

static const char *skip_blanks(const char *at, bool *crossed_line) {
    for (;;) {
        if (begins(at, "//")) {
            while (*at && *at != '\n') at += continuation(at) ? continuation(at) : 1;
        } else if (begins(at, "/*")) {
            at = past(at + 2, "*/");
        } else if (continuation(at)) {
            at += continuation(at);
        } else if (*at && strchr(" \t\n\r\v\f", *at)) {
            *crossed_line |= *at++ == '\n';
        } else {
            return at;
        }
    }
}

/* A lone quote, as in the prose of an `#error`, ends with its line. */
static const char *past_quoted(const char *at) {
    const char quote = *at++;
    while (*at && *at != quote && *at != '\n') at += *at == '\\' && at[1] ? 2 : 1;
    return at + (*at == quote);
}

static const char *past_raw_string(const char *quote) {
    enum { LONGEST_DELIMITER = 16 };
    char ending[LONGEST_DELIMITER + 3];
    const int length = (int)strcspn(quote + 1, "(\n");
    if (length > LONGEST_DELIMITER) return past_quoted(quote);
    snprintf(ending, sizeof ending, ")%.*s\"", length, quote + 1);
    return past(quote + 1, ending);
}

static const char *past_token(const char *start) {
    const char *at = start;
    if (*at == '"' || *at == '\'') return past_quoted(at);
    if (is_digit(at[*at == '.'])) {
        while (is_letter(*at) || is_digit(*at) || *at == '.' || *at == '\'' ||
               ((*at == '+' || *at == '-') && strchr("eEpP", at[-1])))
            at++;
        return at;
    }
    while (is_letter(*at) || is_digit(*at)) at++;
    if (*at == '"' && hl_token_is((hl_lexeme){start, (int)(at - start)}, "R u8R uR UR LR"))
        return past_raw_string(at);
    if (at > start || !*at) return at;
    return at + (begins(at, "::") || begins(at, "->") || begins(at, "==") || begins(at, "##")) + 1;
}

static hl_lexeme token_at(const char *at, bool starts_line, bool in_directive) {
    at = skip_blanks(at, &starts_line);
    return (hl_lexeme){at, (int)(past_token(at) - at), starts_line,
                       *at && (starts_line ? *at == '#' : in_directive)};
}

hl_lexeme hl_first_token(const char *source) { return token_at(source, true, false); }

hl_lexeme hl_token_after(hl_lexeme token) {
    return token_at(token.text + token.length, false, token.in_directive);
}

bool hl_is_identifier(hl_lexeme token) {
    return token.length && is_letter(*token.text) && token.text[token.length - 1] != '"';
}

bool hl_token_is(hl_lexeme token, const char *words) {
    while (*words) {
        const size_t length = strcspn(words, " ");
        if (length == (size_t)token.length && !memcmp(words, token.text, length)) return true;
        words += length + !!words[length];
    }
    return false;
}

static bool matches(const char *text, const char *end, const char *pattern) {
    for (; *pattern != '*'; text++, pattern++) {
        if (!*pattern || *pattern == ' ') return text == end;
        if (text == end || *text != *pattern) return false;
    }
    for (; text <= end; text++)
        if (matches(text, end, pattern + 1)) return true;
    return false;
}

bool hl_token_matches(hl_lexeme token, const char *patterns) {
    while (*patterns) {
        if (matches(token.text, token.text + token.length, patterns)) return true;
        patterns += strcspn(patterns, " ");
        patterns += !!*patterns;
    }
    return false;
}

bool hl_same_token(hl_lexeme a, hl_lexeme b) {
    return a.length == b.length && !memcmp(a.text, b.text, (size_t)a.length);
}

bool hl_begins_directive(hl_lexeme token, const char *names) {
    if (!token.starts_line || !token.in_directive) return false;
    const hl_lexeme name = hl_token_after(token);
    return !name.starts_line && hl_token_is(name, names);
}

const char *hl_directive_end(hl_lexeme last) {
    for (hl_lexeme next; (next = hl_token_after(last)).length && !next.starts_line;) last = next;
    return last.text + last.length;
}

hl_lexeme hl_included_name(hl_lexeme hash) {
    const hl_lexeme none = {""};
    if (!hl_begins_directive(hash, "include")) return none;
    const hl_lexeme opening = hl_token_after(hl_token_after(hash));
    if (opening.starts_line || (*opening.text != '<' && *opening.text != '"')) return none;
    const hl_lexeme name = {opening.text + 1, (int)strcspn(opening.text + 1, ">\"\n")};
    return name.text[name.length] == (*opening.text == '<' ? '>' : '"') ? name : none;
}

int hl_count_lines(const char *from, const char *to) {
    int lines = 0;
    while (from < to) lines += *from++ == '\n';
    return lines;
}
