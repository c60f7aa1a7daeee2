/* A misspelt field is the commonest mistake in a rule, and only a compiler can tell it from a call
 * of some function. Its words for that speak of templates, which the user never wrote. */
#include "stencil/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { LIST_BYTES = 512 };

static bool is_letter(char c) { return isalnum((unsigned char)c) || c == '_'; }

static bool says_unknown(const char *error, size_t length) {
    static const char *const phrases[] = {"must be available", "was not declared in this scope",
                                          "use of undeclared identifier", "\" is undefined"};
    for (int i = 0; i < HL_COUNT(phrases); i++)
        if (memmem(error, length, phrases[i], strlen(phrases[i]))) return true;
    return false;
}

static void list(const hl_variable *variables, int count, char text[LIST_BYTES]) {
    int used = snprintf(text, LIST_BYTES, "%s", count ? variables[0].name : "none");
    for (int i = 1; i < count && used < LIST_BYTES; i++)
        used += snprintf(text + used, (size_t)(LIST_BYTES - used), ", %s", variables[i].name);
}

hiplet_status hl_explain_unknown_name(const hiplet_stencil *stencil, hiplet_status status) {
    const char *message = hiplet_last_error(), *error = strstr(message, " error: ");
    if (status != HIPLET_ERROR_COMPILE || !error) return status;
    const char *line = error, *end = strchrnul(error, '\n');
    while (line > message && line[-1] != '\n') line--;
    if (strncmp(line, "rule", 4) != 0 || !says_unknown(error, (size_t)(end - error))) return status;

    const char *name = error + strcspn(error, "'\"‘");
    while (name < end && !is_letter(*name)) name++;
    int length = 0;
    while (is_letter(name[length])) length++;
    char fields[LIST_BYTES], params[LIST_BYTES];
    list(stencil->fields, stencil->field_count, fields);
    list(stencil->params, stencil->param_count, params);
    return HL_FAIL(
        COMPILE, "the rule uses %.*s, which is not a field (%s), a parameter (%s) or a helper\n%s",
        length, name, fields, params, message);
}
