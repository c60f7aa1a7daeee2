#include "core/variables.h"

#include <stdlib.h>
#include <string.h>

#include "platform/elf.h"

/* An initial value may hold an address in its own code, or lie in memory that can't be written. So
 * a variable that has one is copied only if it has changed. */
struct hl_variables {
    hl_variables *next;
    hl_variable_span span;
    bool has_initial_value;
    hl_digest initial_value;
    char symbol[];
};

static hl_digest digest_on_device(hl_call *call, hl_variable_span span) {
    void *copy = hl_host_scratch(call, (int64_t)span.bytes);
    if (!copy || hl_download(call, copy, span.address, (int64_t)span.bytes)) return 0;
    return hl_digest_of(0, copy, span.bytes);
}

/* As opposed to one of hiplet's or the compiler's. */
static bool is_the_users(const char *symbol) {
    return !strpbrk(symbol, ".$") && strncmp(symbol, "__", 2) != 0 && !strstr(symbol, "__amdgcn") &&
           (strncmp(symbol, "hl_", 3) != 0 || !strncmp(symbol, "hl_own_", 7));
}

hl_variables *hl_variables_list(hl_call *call, hl_module *module, const hl_bytes *code) {
    hl_variables *list = NULL;
    for (hl_symbol symbol = {0}; !call->status && hl_next_variable(code, &symbol);) {
        hl_variable_span span;
        if (!is_the_users(symbol.name) ||
            call->device->platform->variable(call->device, module->loaded, symbol.name, &span))
            continue;
        hl_variables *one = malloc(sizeof *one + strlen(symbol.name) + 1);
        if (!one) {
            hl_note(call, HL_NO_MEMORY());
            break;
        }
        *one = (hl_variables){list, span, !symbol.starts_as_zeros,
                              symbol.starts_as_zeros ? 0 : digest_on_device(call, span)};
        memcpy(one->symbol, symbol.name, strlen(symbol.name) + 1);
        list = one;
    }
    return list;
}

void hl_variables_free(hl_variables *list) {
    for (hl_variables *next; list; list = next) {
        next = list->next;
        free(list);
    }
}

void hl_variables_copy(hl_call *call, const hl_variables *from, const hl_variables *to) {
    for (; from; from = from->next) {
        const hl_variables *same = to;
        while (same && strcmp(same->symbol, from->symbol) != 0) same = same->next;
        if (!same || same->span.bytes != from->span.bytes) continue;
        if (!from->has_initial_value || digest_on_device(call, from->span) != from->initial_value)
            hl_transfer(call, same->span.address, from->span.address, (int64_t)from->span.bytes,
                        HL_ON_DEVICE);
    }
}
