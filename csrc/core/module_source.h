/* The source that is compiled for a user's module. A list of `names` has one on each line, as C++
 * spells it, with `&` before a variable. The caller frees each result, after a failure too. */
#ifndef HL_CORE_MODULE_SOURCE_H
#define HL_CORE_MODULE_SOURCE_H

#include "core/compile.h"

hiplet_status hl_check_name(const char *name);

/* Checks the options, and gives the source with its headers and the kernels that they name. */
hiplet_status hl_read_module(const char *source, const hiplet_module_options *, hl_bytes *text,
                             hl_bytes *names);

/* `names`, and then the kernels and variables that `text` seems to declare. */
hiplet_status hl_guess_names(const char *text, const char *names, hl_bytes *all);

/* Adds the kernel `hl_describe`, which writes an hl_signature for each name. */
hiplet_status hl_describing_source(const char *text, const char *names, hl_bytes *source);

/* The line that holds `name`, counting from 0, or -1. */
int hl_index_of_name(const char *names, const char *name);

#endif
