/* The three compilers each have their own way with in-memory headers, or none. So hiplet's
 * headers go in front of the source, once each, and the lines that included them go blank.
 * That keeps a user's line numbers, and makes the text all that the cache has to key on. */
#include "core/compile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILES = 256, MAX_NAME = 127 };

typedef struct flattener {
    FILE *out;
    bool written[MAX_FILES];
} flattener;

static int index_of(const char *name) {
    for (int i = 0; hl_embedded_files[i].name; i++)
        if (!strcmp(hl_embedded_files[i].name, name)) return i;
    return -1;
}

const char *hl_embedded(const char *name) {
    const int index = index_of(name);
    return index < 0 ? NULL : hl_embedded_files[index].text;
}

bool hl_is_embedded(const char *text) {
    const hl_embedded_file *file = hl_embedded_files;
    while (file->name && file->text != text) file++;
    return file->name;
}

static const char *skip_blanks(const char *text) { return text + strspn(text, " \t"); }

/* The embedded file that a line includes, or -1. */
static int included_by(const char *line) {
    char name[MAX_NAME + 1];
    line = skip_blanks(line);
    if (*line != '#' || strncmp(line = skip_blanks(line + 1), "include", 7) != 0) return -1;
    line = skip_blanks(line + 7);
    if (*line != '<' && *line != '"') return -1;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(line + 1, ">\"\n"), line + 1);
    return index_of(name);
}

static void write_file(flattener *self, const char *name, const char *text) {
    for (const char *line = text; *line; line = hl_next_line(line)) {
        const int index = included_by(line);
        if (index < 0 || self->written[index]) continue;
        self->written[index] = true;
        write_file(self, hl_embedded_files[index].name, hl_embedded_files[index].text);
    }
    fprintf(self->out, "\n#line 1 \"%s\"\n", name);
    for (const char *line = text; *line; line = hl_next_line(line)) {
        if (included_by(line) < 0)
            fwrite(line, 1, (size_t)(hl_next_line(line) - line), self->out);
        else
            fputc('\n', self->out);
    }
}

hiplet_status hl_flatten(const char *source, hl_bytes *flat) {
    flattener self = {open_memstream(&flat->data, &flat->size)};
    if (!self.out) return HL_NO_MEMORY();
    write_file(&self, "source", source);
    return hl_close_text(self.out, HIPLET_OK);
}
