#include "dialect/includes.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/compile.h"
#include "dialect/dialect.h"
#include "dialect/tokens.h"

/* A header with no guard is copied wherever it is included, which could go on doubling. */
enum { MAX_TEXT_BYTES = 64 << 20 };

typedef struct header {
    struct header *next;
    dev_t device;
    ino_t inode;
    int number;
    bool open;    /* it is being written */
    bool settled; /* it has a guard, and was included under no condition */
} header;

typedef struct gatherer {
    const hiplet_module_options *options;
    FILE *out;
    header *headers;
} gatherer;

typedef struct source_file {
    const char *text;
    hl_lexeme name;   /* for messages */
    const char *path; /* null for the user's own string */
    int conditions;   /* the `#if`s around this place, not counting guards */
} source_file;

static const char *past_byte_order_mark(const char *text) {
    return strncmp(text, "\xef\xbb\xbf", 3) != 0 ? text : text + 3;
}

static void write_place(FILE *out, int line, hl_lexeme name) {
    fprintf(out, "\n#line %d \"", line);
    for (int i = 0; i < name.length; i++)
        fputc(name.text[i] == '\\' || name.text[i] == '\r' ? '?' : name.text[i], out);
    fputs("\"\n", out);
}

static bool is_pragma_once(hl_lexeme token) {
    return hl_begins_directive(token, "pragma") &&
           hl_token_is(hl_token_after(hl_token_after(token)), "once");
}

static bool has_pragma_once(const char *text) {
    hl_lexeme token = hl_first_token(text);
    while (token.length && !is_pragma_once(token)) token = hl_token_after(token);
    return token.length;
}

static int nesting_change(hl_lexeme token) {
    return hl_begins_directive(token, "if ifdef ifndef") - hl_begins_directive(token, "endif");
}

/* Whether the whole text is `#ifndef X`, `#define X`, ..., `#endif`. */
static bool has_guard(const char *text) {
    hl_lexeme start[6] = {hl_first_token(text)};
    for (int i = 1; i < HL_COUNT(start); i++) start[i] = hl_token_after(start[i - 1]);
    if (!hl_begins_directive(start[0], "ifndef") || !hl_begins_directive(start[3], "define") ||
        !hl_same_token(start[2], start[5]))
        return false;
    hl_lexeme token = start[0];
    for (int depth = 0; token.length && (depth += nesting_change(token));)
        token = hl_token_after(token);
    return !hl_token_after(hl_token_after(token)).length;
}

static bool is_file(const char *folder, int folder_length, hl_lexeme name, char path[PATH_MAX],
                    struct stat *about) {
    return snprintf(path, PATH_MAX, "%.*s/%.*s", folder_length, folder, name.length, name.text) <
               PATH_MAX &&
           !stat(path, about) && S_ISREG(about->st_mode);
}

/* A name in quotes is looked for first beside the file that includes it. */
static bool find_header(const gatherer *self, const source_file *from, hl_lexeme name,
                        char path[PATH_MAX], struct stat *about) {
    if (*name.text == '/') return is_file("", 0, name, path, about);
    if (from->path && name.text[-1] == '"' &&
        is_file(from->path, (int)(strrchr(from->path, '/') - from->path), name, path, about))
        return true;

    /* A toolkit's folder, or hiplet's own, must not replace the headers that hiplet supplies. */
    snprintf(path, PATH_MAX, "%.*s", name.length, name.text);
    if (!strncmp(path, "hiplet/", 7) && hl_embedded(path)) return false;
    if (hl_is_vendor_header(name) || (name.text[-1] == '<' && hl_is_standard_header(name)))
        return false;
    for (int i = 0; i < self->options->include_dir_count; i++) {
        const char *folder = self->options->include_dirs[i];
        if (is_file(folder, (int)strlen(folder), name, path, about)) return true;
    }
    return false;
}

static header *header_for(gatherer *self, const struct stat *about) {
    for (header *known = self->headers; known; known = known->next)
        if (known->device == about->st_dev && known->inode == about->st_ino) return known;
    header *added = malloc(sizeof *added);
    if (!added) return NULL;
    *added = (header){self->headers, about->st_dev, about->st_ino,
                      self->headers ? self->headers->number + 1 : 0};
    return self->headers = added;
}

static hiplet_status write_file(gatherer *, source_file);

static hiplet_status write_header(gatherer *self, header *one, source_file file) {
    const bool once = has_pragma_once(file.text), guard = has_guard(file.text);
    if (one->open && !once && !guard)
        fprintf(self->out, "\n#error a header with no guard includes itself\n");
    if (one->open) return HIPLET_OK;
    one->settled = (once || guard) && !file.conditions;
    file.conditions -= guard;

    one->open = true;
    if (once)
        fprintf(self->out, "\n#ifndef HL_ONCE_%d\n#define HL_ONCE_%d", one->number, one->number);
    HL_TRY(write_file(self, file));
    if (once) fputs("\n#endif", self->out);
    one->open = false;
    return HIPLET_OK;
}

static hiplet_status include(gatherer *self, source_file file, const struct stat *about) {
    header *one = header_for(self, about);
    if (!one) return HL_NO_MEMORY();
    if (one->settled) return HIPLET_OK;
    HL_CHECK(ftell(self->out) + about->st_size < MAX_TEXT_BYTES,
             "with %s, the source and its headers pass %d MiB", file.path, MAX_TEXT_BYTES >> 20);
    hl_bytes bytes;
    HL_TRY(hl_read_file(file.path, &bytes));
    file.text = bytes.data;
    const hiplet_status status = strlen(bytes.data) == bytes.size
                                     ? write_header(self, one, file)
                                     : HL_FAIL(INVALID_VALUE, "%s is not text", file.path);
    free(bytes.data);
    return status;
}

static hiplet_status write_file(gatherer *self, source_file file) {
    const char *start = past_byte_order_mark(file.text), *written = start;
    bool renumbered = false;
    write_place(self->out, 1, file.name);
    for (hl_lexeme token = hl_first_token(start); token.length; token = hl_token_after(token)) {
        if (!token.starts_line || !token.in_directive) continue;
        file.conditions += nesting_change(token);
        char path[PATH_MAX];
        struct stat about;
        const hl_lexeme name = hl_included_name(token);
        const bool found = name.length && find_header(self, &file, name, path, &about);
        const bool replaced = found || is_pragma_once(token);

        /* The compiler ignores a `#line` in a branch that it skips, but counts the lines there. */
        if (!replaced && !(renumbered && hl_begins_directive(token, "else elif endif"))) continue;
        const char *end = hl_directive_end(token);
        fwrite(written, 1, (size_t)((replaced ? token.text : end) - written), self->out);
        if (found) HL_TRY(include(self, (source_file){NULL, name, path, file.conditions}, &about));
        write_place(self->out, 1 + hl_count_lines(start, end), file.name);
        written = end;
        renumbered = true;
    }
    fprintf(self->out, "%s\n", written);
    return HIPLET_OK;
}

/* The value is code, but must not reach past its own line. */
static hiplet_status write_definition(FILE *out, const char *definition) {
    const hl_lexeme name = hl_first_token(definition);
    const char *equals = strchrnul(definition, '='), *value = *equals ? equals + 1 : "1";
    const char *after = name.text + name.length;
    HL_CHECK(hl_is_identifier(name) && name.text == definition &&
                 (after == equals || (*after == '(' && equals[-1] == ')')),
             "\"%.*s\" is not the name of a macro", (int)(equals - definition), definition);
    char *line;
    if (asprintf(&line, "#define %.*s %s\n;", (int)(equals - definition), definition, value) < 0)
        return HL_NO_MEMORY();
    const hl_lexeme next = hl_first_token(hl_directive_end(hl_first_token(line)));
    const bool alone = *next.text == ';' && !strpbrk(definition, "\r\n");
    fwrite(line, 1, strlen(line) - 1, out);
    free(line);
    HL_CHECK(alone, "the definition of %.*s must end on its one line", name.length, name.text);
    return HIPLET_OK;
}

static hiplet_status gather(gatherer *self, const char *source) {
    const hiplet_module_options *options = self->options;
    for (int i = 0; i < options->include_dir_count; i++) {
        const char *folder = options->include_dirs[i];
        struct stat about;
        const int error = stat(folder, &about) ? errno : S_ISDIR(about.st_mode) ? 0 : ENOTDIR;
        if (error) return HL_FAIL_IO(error, "include folder %s: %s", folder, strerror(error));
    }
    if (options->define_count) fputs("#line 1 \"defines\"\n", self->out);
    for (int i = 0; i < options->define_count; i++)
        HL_TRY(write_definition(self->out, options->defines[i]));
    return write_file(self, (source_file){source, hl_first_token("kernel")});
}

hiplet_status hl_gather_source(const char *source, const hiplet_module_options *options,
                               hl_bytes *text) {
    gatherer self = {options, open_memstream(&text->data, &text->size)};
    if (!self.out) return HL_NO_MEMORY();
    const hiplet_status status = hl_close_text(self.out, gather(&self, source));
    for (header *next; self.headers; self.headers = next) {
        next = self.headers->next;
        free(self.headers);
    }
    return status;
}
