/* A host compiler's complaints, cut down to what the author of a kernel or a rule can act on. */
#include "platform/cpu/cpu.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct span {
    const char *text;
    int length;
} span;

static span line_at(const char *text) { return (span){text, (int)strcspn(text, "\n")}; }
static span after(span line) { return line_at(line.text + line.length + !!line.text[line.length]); }

static const char *find(span within, const char *text) {
    return memmem(within.text, (size_t)within.length, text, strlen(text));
}

/* The `file` of "file:line:column: ...". It is empty for any other line. */
static span file_of(span line) {
    const char *colon = find(line, ":");
    return (span){line.text,
                  colon && isdigit((unsigned char)colon[1]) ? (int)(colon - line.text) : 0};
}

/* The compiler can't: `#line` gave the text a name that no file has, or that some other file has.
 */
static void quote(FILE *out, const char *source, span file) {
    const long wanted = strtol(file.text + file.length + 1, NULL, 10);
    long number = 0;
    bool in_file = false, quoted = false;
    for (span line = line_at(source); *line.text; line = after(line), number++) {
        if (strncmp(line.text, "#line ", 6) != 0) {
            if (in_file && number == wanted && line.length &&
                strncmp(line.text, "#undef ", 7) != 0) {
                if (!quoted) fprintf(out, "%5ld | ", number);
                fprintf(out, "%.*s", line.length, line.text);
                quoted = true;
            }
            continue;
        }
        char *name;
        number = strtol(line.text + 6, &name, 10) - 1;
        if (*name == ' ')
            in_file =
                !strncmp(name + 2, file.text, (size_t)file.length) && name[2 + file.length] == '"';
    }
    if (quoted) fputc('\n', out);
}

static bool same(span a, span b) {
    return a.length == b.length && !strncmp(a.text, b.text, (size_t)a.length);
}

/* Errors in a later file only follow from those in the first. Of the trail of templates that led
 * to the first error, the steps outside hiplet's headers are worth keeping. */
static void write_summary(FILE *out, const char *source, const char *log) {
    span first = {NULL, 0}, printed = {"", 0};
    for (span line = line_at(log); *line.text; line = after(line)) {
        const span file = file_of(line);
        const bool error = find(line, " error: "), step = find(line, "  required from ");
        if (error && !first.text) first = file;
        if (error && !same(file, first)) return;
        const bool excerpt = *line.text == ' ' || (first.length && !file.length);
        if (excerpt || same(line, printed) || find(line, ": In ") ||
            find(line, "note: (if you use") || (!error && find(file, "/")) ||
            (step && (first.text || same(file, line_at("source")))))
            continue;
        const char *arguments = find(line, " [with ");
        fprintf(out, "%.*s\n", arguments ? (int)(arguments - line.text) : line.length, line.text);
        if (file.length && (error || step)) quote(out, source, file);
        printed = line;
    }
}

hiplet_status hl_report_compile_error(const char *compiler, const char *source, const char *log) {
    hl_bytes summary = {0};
    FILE *out = strstr(log, " error: ") ? open_memstream(&summary.data, &summary.size) : NULL;
    if (out) write_summary(out, source, log);
    const bool whole = out && !fclose(out) && summary.data;
    hl_set_error(0, "%s:\n%s", compiler, whole ? summary.data : log);
    free(summary.data);
    return HIPLET_ERROR_COMPILE;
}
