#include "core/module_source.h"

#include <stdlib.h>
#include <string.h>

#include "dialect/declarations.h"
#include "dialect/includes.h"

enum { LONGEST_GUESS = 256 };

hiplet_status hl_check_name(const char *name) {
    static const char spelling[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:<>, *-";
    HL_REQUIRE(name);
    HL_CHECK(*name && !name[strspn(name, spelling)],
             "\"%s\" is not the name of a C++ function or variable", name);
    return HIPLET_OK;
}

int hl_index_of_name(const char *names, const char *name) {
    for (int index = 0; *names; index++, names = hl_next_line(names))
        if (hl_line_length(names) == (int)strlen(name) && !strncmp(names, name, strlen(name)))
            return index;
    return -1;
}

static hiplet_status check_list(const char *const *list, int count, const char *name) {
    HL_CHECK(count >= 0, "the count of %s is negative", name);
    HL_CHECK(list || !count, "%s is null", name);
    for (int i = 0; i < count; i++) HL_CHECK(list[i], "%s[%d] is null", name, i);
    return HIPLET_OK;
}

/* Flushing brings `names` up to date. */
static void add_name(FILE *out, const hl_bytes *names, const char *name) {
    if (!fflush(out) && hl_index_of_name(names->data, name) < 0) fprintf(out, "%s\n", name);
}

hiplet_status hl_read_module(const char *source, const hiplet_module_options *options,
                             hl_bytes *text, hl_bytes *names) {
    HL_REQUIRE(source);
    HL_TRY(check_list(options->include_dirs, options->include_dir_count, "include_dirs"));
    HL_TRY(check_list(options->defines, options->define_count, "defines"));
    HL_TRY(check_list(options->kernels, options->kernel_count, "kernels"));
    for (int i = 0; i < options->kernel_count; i++) HL_TRY(hl_check_name(options->kernels[i]));
    HL_TRY(hl_gather_source(source, options, text));

    FILE *out = open_memstream(&names->data, &names->size);
    if (!out) return HL_NO_MEMORY();
    for (int i = 0; i < options->kernel_count; i++) add_name(out, names, options->kernels[i]);
    return hl_close_text(out, HIPLET_OK);
}

static bool qualify(const hl_walk *walk, char name[LONGEST_GUESS]) {
    int length = snprintf(name, LONGEST_GUESS, "%s", hl_declares_kernel(walk) ? "" : "&");
    for (int i = 0; i <= walk->depth && length < LONGEST_GUESS; i++) {
        const hl_lexeme part = i < walk->depth ? walk->namespaces[i] : walk->token;
        length += snprintf(name + length, (size_t)(LONGEST_GUESS - length), "%.*s%s", part.length,
                           part.text, i < walk->depth && part.length ? "::" : "");
    }
    return length < LONGEST_GUESS && !hl_check_name(name + (*name == '&'));
}

hiplet_status hl_guess_names(const char *text, const char *names, hl_bytes *all) {
    FILE *out = open_memstream(&all->data, &all->size);
    if (!out) return HL_NO_MEMORY();
    fputs(names, out);
    for (hl_walk walk = hl_walk_through(text); hl_walk_on(&walk);) {
        char name[LONGEST_GUESS];
        const bool wanted =
            hl_declares_kernel(&walk) || (hl_declares_variable(&walk) && !walk.statement.is_const);
        if (wanted && !walk.statement.is_template && qualify(&walk, name)) add_name(out, all, name);
    }
    return hl_close_text(out, HIPLET_OK);
}

/* The kernel comes before the user's text, whose macros could otherwise spoil it. */
hiplet_status hl_describing_source(const char *text, const char *names, hl_bytes *source) {
    FILE *out = open_memstream(&source->data, &source->size);
    if (!out) return HL_NO_MEMORY();
    fprintf(out,
            "#include \"core/builtin.hpp\"\n#include \"core/signature.hpp\"\n"
            "HIPLET_FN void hl_write(hl_signatures);\n"
            "HL_KERNEL(hl_describe, hl_signatures, 64, 1) { hl_write(a); }\n"
            "%s\n#line 1 \"the kernel's name\"\n"
            "namespace hiplet {} // an error here: the source ends inside a brace or a statement\n"
            "namespace hl_types {\n",
            text);
    int count = 0;
    for (const char *name = names; *name; name = hl_next_line(name))
        fprintf(out,
                *name == '&' ? "typedef hl_taking<decltype(%.*s)> hl_%d;\n"
                             : "typedef decltype(%.*s) hl_%d; // one function, with any template "
                               "arguments\n",
                hl_line_length(name), name, count++);
    fputs("}\n#line 1 \"generated\"\nHIPLET_FN void hl_write(hl_signatures hl_to) {\n", out);
    for (int i = 0; i < count; i++) fprintf(out, "hl_describe_as<hl_types::hl_%d>(hl_to++);\n", i);
    fputs("}\n", out);
    return hl_close_text(out, HIPLET_OK);
}
