/* Loads kernels, once a context. */
#include "core/module.h"

#include <stdlib.h>
#include <string.h>

#include "core/replay.h"
#include "platform/elf.h"

typedef struct hl_function {
    struct hl_function *next;
    void *handle;
    char name[];
} hl_function;

/* Without `code`, the copy of a built-in that is part of the library. */
static hl_module *load(hl_call *call, const char *name, const char *only, const hl_bytes *code) {
    if (call->status) return NULL;
    hl_module *module = calloc(1, sizeof *module);
    hl_device *device = call->device;
    if (!module) hl_note(call, HL_NO_MEMORY());
    if (!module || hl_note(call, device->platform->load(device, name, code, &module->loaded))) {
        free(module);
        return NULL;
    }
    module->name = name;
    module->only = only;
    return module;
}

/* Tells code that uses `assert` where to report. See dialect/assert.hpp. */
static void connect_assertions(hl_call *call, hl_module *module, const hl_bytes *code) {
    hl_symbol symbol;
    hl_variable_span variable;
    if (!hl_find_variable(code, "hl_assertions", &symbol) ||
        hl_note(call, call->device->platform->variable(call->device, module->loaded, symbol.name,
                                                       &variable)))
        return;
    module->asserts = true;
    const hl_assertion_link link = {&call->context->mailbox->assertion};
    hl_transfer(call, variable.address, &link, sizeof link, HL_TO_DEVICE);
    hl_wait(call);
}

static hl_module *load_code(hl_call *call, const char *name, const char *only,
                            const hl_bytes *code) {
    hl_module *module = code->size ? load(call, name, only, code) : NULL;
    if (module) connect_assertions(call, module, code);
    return module;
}

hl_module *hl_module_load(hl_call *call, const hl_binary *binary) {
    return load_code(call, "the compiled source", NULL, &binary->code);
}

static hl_module *create(hl_call *call, const char *name, const hl_source *source,
                         hl_binary *kept) {
    hl_binary own = {0}, *binary = kept ? kept : &own;
    if (!call->status) hl_note(call, hl_compile(call->device->info.target, source, binary));
    hl_module *module = load_code(call, name, source->only, &binary->code);
    hl_binary_free(&own);
    return module;
}

hl_module *hl_module_create(hl_call *call, const hl_source *source, hl_binary *binary) {
    return create(call, "the compiled source", source, binary);
}

void hl_module_use(hl_call *call, hl_module *module) {
    if (call->status) return;
    call->may_assert |= module->asserts;
    if (call->capture) hl_note(call, hl_capture_pin(call->capture, &module->graphs));
}

void *hl_module_function(hl_call *call, hl_module *module, const char *name) {
    hl_module_use(call, module);
    if (call->status) return NULL;
    for (const hl_function *known = module->functions; known; known = known->next)
        if (!strcmp(known->name, name)) return known->handle;

    void *handle = NULL;
    if (hl_note(call, call->device->platform->find(call->device, module->loaded, name, &handle)))
        return NULL;
    hl_function *function = malloc(sizeof *function + strlen(name) + 1);
    if (function) {
        *function = (hl_function){module->functions, handle};
        memcpy(function->name, name, strlen(name) + 1);
        module->functions = function;
    }
    return handle;
}

static hl_module *keep(hl_call *call, hl_module *module) {
    if (!module) return NULL;
    module->next = call->context->builtins;
    return call->context->builtins = module;
}

static hl_module *loaded(const hl_call *call, const char *file, const char *name) {
    for (hl_module *module = call->context->builtins; module; module = module->next)
        if (!strcmp(module->name, file) && (!module->only || !strcmp(module->only, name)))
            return module;
    return NULL;
}

/* A call uses few of a file's kernels, so a GPU's are compiled job by job, unless the whole file
 * was compiled ahead of time. Null if it was not. */
static hl_module *load_whole(hl_call *call, const char *file) {
    const hl_source whole = {hl_embedded(file), .if_cached = !hl_is_host(call->context)};
    return keep(call, call->device->serial ? load(call, file, NULL, NULL)
                                           : create(call, file, &whole, NULL));
}

/* One kernel that a thread of its own is compiling. */
typedef struct hl_background_job {
    struct hl_background_job *next;
    const char *target, *file;
    hl_source source;
    hl_binary binary;
    pthread_t thread;
} hl_background_job;

static void *run_job(void *argument) {
    hl_background_job *job = argument;
    if (hl_compile(job->target, &job->source, &job->binary)) hl_binary_free(&job->binary);
    return NULL;
}

/* The link that holds a kernel's job, or the chain's null end. */
static hl_background_job **job_for(hl_call *call, const char *file, const char *name) {
    hl_background_job **link = &call->compile_jobs;
    while (*link && (strcmp((*link)->file, file) != 0 || strcmp((*link)->source.only, name) != 0))
        link = &(*link)->next;
    return link;
}

static hl_module *join(hl_call *call, hl_background_job **link) {
    hl_background_job *job = *link;
    if (!job) return NULL;
    *link = job->next;
    pthread_join(job->thread, NULL);
    hl_module *module =
        job->binary.code.size ? load(call, job->file, job->source.only, &job->binary.code) : NULL;
    hl_binary_free(&job->binary);
    return keep(call, module);
}

/* Whatever fails here is left to hl_builtin, which tries again on the caller's thread. */
void hl_compile_ahead(hl_call *call, const char *file, const char *const *names, int count) {
    if (loaded(call, file, names[0]) || *job_for(call, file, names[0]) || load_whole(call, file))
        return;
    for (int i = 0; i < count; i++) {
        hl_background_job **link = job_for(call, file, names[i]);
        if (*link || loaded(call, file, names[i])) continue;
        hl_background_job *job = hl_host_scratch(call, sizeof *job);
        if (!job) return;
        *job = (hl_background_job){
            NULL, call->device->info.target, file, {hl_embedded(file), .only = names[i]}};
        if (!pthread_create(&job->thread, NULL, run_job, job)) *link = job;
    }
}

void hl_join_compile_jobs(hl_call *call) {
    while (call->compile_jobs) join(call, &call->compile_jobs);
}

void *hl_builtin(hl_call *call, const char *file, const char *name) {
    hl_module *module = loaded(call, file, name);
    if (!module) module = join(call, job_for(call, file, name));
    if (!module) module = load_whole(call, file);
    if (!module)
        module =
            keep(call, create(call, file, &(hl_source){hl_embedded(file), .only = name}, NULL));
    return module ? hl_module_function(call, module, name) : NULL;
}

void hl_module_retire(hiplet_context *context, hl_module *module) {
    if (!module) return;
    module->next = context->retired;
    while (!atomic_compare_exchange_weak(&context->retired, &module->next, module)) {}
}

void hl_unload_retired(hiplet_context *context) {
    for (hl_module *module = atomic_exchange(&context->retired, NULL), *next; module;
         module = next) {
        next = module->next;
        module->next = NULL;
        (module->graphs ? hl_module_retire : hl_modules_unload)(context, module);
    }
}

void hl_modules_unload(hiplet_context *context, hl_module *chain) {
    hl_forget_recordings(context);
    for (hl_module *next; chain; chain = next) {
        next = chain->next;
        for (hl_function *after; chain->functions; chain->functions = after) {
            after = chain->functions->next;
            free(chain->functions);
        }
        context->device->platform->unload(context->device, chain->loaded);
        free(chain);
    }
}
