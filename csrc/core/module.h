/* Compiled code on a context's device: the built-in kernels, and modules made from source. */
#ifndef HL_CORE_MODULE_H
#define HL_CORE_MODULE_H

#include "core/call.h"
#include "core/compile.h"

typedef struct hl_module {
    struct hl_module *next;
    const char *name;
    const char *only; /* the one kernel of a built-in file that it has, or null */
    void *loaded;
    struct hl_function *functions;
    bool asserts;
    atomic_int graphs; /* that pin it: see capture.h */
} hl_module;

/* A built-in file's kernel. Both strings must be static. */
void *hl_builtin(hl_call *, const char *file, const char *name);

/* Shortens a first call, by starting to compile kernels that it will need, on a thread each. Does
 * nothing if the first of them is loaded. hl_end joins the jobs that hl_builtin has not. */
void hl_compile_ahead(hl_call *, const char *file, const char *const *names, int count);
void hl_join_compile_jobs(hl_call *);

/* `binary`, which is optional, gets what was loaded. The caller frees it, after a failure too. */
hl_module *hl_module_create(hl_call *, const hl_source *, hl_binary *binary);
hl_module *hl_module_load(hl_call *, const hl_binary *);
void *hl_module_function(hl_call *, hl_module *, const char *name);

/* For a call that launches a function which an earlier call got from hl_module_function. */
void hl_module_use(hl_call *, hl_module *);

/* Any thread may retire a module. Unloading needs the device to be current. */
void hl_module_retire(hiplet_context *, hl_module *);
void hl_unload_retired(hiplet_context *); /* all but those that graphs pin */
void hl_modules_unload(hiplet_context *, hl_module *chain);

#endif
