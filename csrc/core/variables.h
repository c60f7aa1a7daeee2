/* Carries a module's variables over to its code when that is compiled again. */
#ifndef HL_CORE_VARIABLES_H
#define HL_CORE_VARIABLES_H

#include "core/module.h"

typedef struct hl_variables hl_variables;

/* Lists the variables of a module that has just been loaded from `code`. */
hl_variables *hl_variables_list(hl_call *, hl_module *, const hl_bytes *code);
void hl_variables_free(hl_variables *);

/* Copies each that has changed to its namesake in `to`. */
void hl_variables_copy(hl_call *, const hl_variables *from, const hl_variables *to);

#endif
