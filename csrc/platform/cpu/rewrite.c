/* The two things in HIP that no macro can explain to a host compiler. */
#include "platform/cpu/cpu.h"

#include <regex.h>
#include <string.h>

#define BLANKS "[ \t\r\n]"
#define QUALIFIERS "((volatile|const|__device__)" BLANKS "+)*"

/* `extern __shared__ T name[][N]` becomes a pointer to the launch's memory. */
void hl_rewrite_dynamic_shared(FILE *out, const char *source) {
    enum { KEYWORDS = 1, TYPE = 6, NAME, ROWS, PARTS };
    static const char pattern[] =
        "(extern" BLANKS "+" QUALIFIERS "__shared__|__shared__" BLANKS "+" QUALIFIERS "extern)"
        "([^];[#{}]*[^];[#{}A-Za-z0-9_])([A-Za-z0-9_]+)[ \t]*\\[[ \t]*\\]((\\[[^];]*\\])*)";
    regex_t declaration;
    regmatch_t part[PARTS];
#define TEXT(i) (int)(part[i].rm_eo - part[i].rm_so), source + part[i].rm_so
    if (!regcomp(&declaration, pattern, REG_EXTENDED)) {
        for (; !regexec(&declaration, source, PARTS, part, 0); source += part[0].rm_eo) {
            fprintf(out, "%.*sthread_local", (int)part[0].rm_so, source);
            for (regoff_t i = part[KEYWORDS].rm_so; i < part[KEYWORDS].rm_eo; i++)
                if (source[i] == '\n') fputc('\n', out);
            fprintf(out, "%.*s(*const %.*s)%.*s = hiplet::native::DynamicShared{}", TEXT(TYPE),
                    TEXT(NAME), TEXT(ROWS));
        }
        regfree(&declaration);
    }
#undef TEXT
    fputs(source, out);
}

/* The first of `signs` outside parentheses, or the text's end. */
static const char *find_outside_parentheses(const char *text, const char *signs) {
    for (int depth = 0; *text && (depth || !strchr(signs, *text)); text++)
        depth += (*text == '(') - (*text == ')');
    return text;
}

/* The kernel gets a static array with a byte for each thread, whose size the loader reads. */
void hl_rewrite_launch_bounds(FILE *out, const char *text) {
    static const char marker[] = "hl_bounded_by(";
    for (const char *found; (found = strstr(text, marker));) {
        const char *bounds = found + strlen(marker);
        const char *end = find_outside_parentheses(bounds, ")");
        if (!*end) break;
        const char *body = find_outside_parentheses(end + 1, "{;");
        fwrite(text, 1, (size_t)(found - text), out);
        text = body + !!*body;
        fwrite(end + 1, 1, (size_t)(text - end - 1), out);
        if (*body == '{')
            fprintf(out,
                    "static char hl_launch_bounds[hiplet::native::first_bound(%.*s)]; "
                    "asm volatile(\"\" :: \"r\"(hl_launch_bounds));",
                    (int)(end - bounds), bounds);
    }
    fputs(text, out);
}
