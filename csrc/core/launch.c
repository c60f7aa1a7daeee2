/* Loading kernels, once a context, and launching them. */
#include "core/call.h"
#include "core/compile.h"

#include <stdlib.h>
#include <string.h>

/* Work for a block of a grid_range kernel. On a GPU, enough blocks to even out the tail; on the
 * CPU, a block is also how often the progress callback gets a chance. */
enum { SERIAL_BLOCK_ITEMS = 1 << 15, BLOCKS_PER_PROCESSOR = 64, SIMULATED_BLOCKS = 5 };

/* HIP wants fewer than 2^32 threads in a grid. */
enum { MAX_BLOCKS = (1 << 22) - 1 };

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

static hl_module *create(hl_call *call, const char *name, const hl_source *source, char **symbol) {
    hl_binary binary = {0};
    if (!call->status) hl_note(call, hl_compile(call->device->info.target, source, &binary));
    hl_module *module = binary.code.size ? load(call, name, source->only, &binary.code) : NULL;
    if (module && symbol) {
        *symbol = binary.symbol.data;
        binary.symbol.data = NULL;
    }
    hl_binary_free(&binary);
    return module;
}

hl_module *hl_module_create(hl_call *call, const hl_source *source, char **symbol) {
    return create(call, "the compiled source", source, symbol);
}

void *hl_module_function(hl_call *call, hl_module *module, const char *name) {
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

/* A call uses few of a file's kernels, so a GPU's are compiled one by one, unless the whole file
 * was compiled ahead of time. Null if it was not. */
static hl_module *load_whole(hl_call *call, const char *file) {
    const hl_source whole = {hl_embedded(file), .if_cached = !hl_is_host(call->context)};
    return keep(call, call->device->serial ? load(call, file, NULL, NULL)
                                           : create(call, file, &whole, NULL));
}

/* One kernel that a thread of its own is compiling. */
typedef struct hl_errand {
    struct hl_errand *next;
    const char *target, *file;
    hl_source source;
    hl_binary binary;
    pthread_t thread;
} hl_errand;

static void *run_errand(void *argument) {
    hl_errand *one = argument;
    if (hl_compile(one->target, &one->source, &one->binary)) hl_binary_free(&one->binary);
    return NULL;
}

/* The link that holds a kernel's errand, or the chain's null end. */
static hl_errand **errand_for(hl_call *call, const char *file, const char *name) {
    hl_errand **link = &call->errands;
    while (*link && (strcmp((*link)->file, file) != 0 || strcmp((*link)->source.only, name) != 0))
        link = &(*link)->next;
    return link;
}

static hl_module *collect(hl_call *call, hl_errand **link) {
    hl_errand *one = *link;
    if (!one) return NULL;
    *link = one->next;
    pthread_join(one->thread, NULL);
    hl_module *module =
        one->binary.code.size ? load(call, one->file, one->source.only, &one->binary.code) : NULL;
    hl_binary_free(&one->binary);
    return keep(call, module);
}

/* Whatever fails here is left to hl_builtin, which tries again on the caller's thread. */
void hl_compile_ahead(hl_call *call, const char *file, const char *const *names, int count) {
    if (loaded(call, file, names[0]) || *errand_for(call, file, names[0]) || load_whole(call, file))
        return;
    for (int i = 0; i < count; i++) {
        hl_errand **link = errand_for(call, file, names[i]);
        if (*link || loaded(call, file, names[i])) continue;
        hl_errand *one = hl_host_scratch(call, sizeof *one);
        if (!one) return;
        *one = (hl_errand){
            NULL, call->device->info.target, file, {hl_embedded(file), .only = names[i]}};
        if (!pthread_create(&one->thread, NULL, run_errand, one)) *link = one;
    }
}

void hl_collect_errands(hl_call *call) {
    while (call->errands) collect(call, &call->errands);
}

void *hl_builtin(hl_call *call, const char *file, const char *name) {
    hl_module *module = loaded(call, file, name);
    if (!module) module = collect(call, errand_for(call, file, name));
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

void hl_modules_unload(hiplet_context *context, hl_module *chain) {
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

void hl_launch_shaped(hl_call *call, void *function, const hl_shape *shape, void **arguments) {
    if (call->status) return;
    call->queued = true;
    hl_note(call, call->device->platform->launch(call->device, function, shape, arguments,
                                                 &call->interrupt));
}

void hl_launch(hl_call *call, void *function, int64_t blocks, int threads, int shared_bytes,
               const void *arguments) {
    const hl_shape shape = {{(uint32_t)hl_min(blocks, MAX_BLOCKS), 1, 1},
                            {call->device->serial ? 1 : (uint32_t)threads, 1, 1},
                            (uint32_t)shared_bytes};
    if (blocks > 0) hl_launch_shaped(call, function, &shape, (void *[]){(void *)arguments});
}

int64_t hl_blocks_for(const hl_call *call, int64_t count) {
    if (call->device->serial) return hl_divide_up(count, SERIAL_BLOCK_ITEMS);
    const int most = hl_is_host(call->context)
                         ? SIMULATED_BLOCKS
                         : BLOCKS_PER_PROCESSOR * call->device->info.processors;
    return hl_min(hl_divide_up(count, HL_BLOCK), most);
}

void hl_launch_over(hl_call *call, const char *file, const char *name, int64_t count,
                    const void *arguments) {
    if (count)
        hl_launch(call, hl_builtin(call, file, name), hl_blocks_for(call, count), HL_BLOCK, 0,
                  arguments);
}

int hl_resident_blocks(hl_call *call, void *function, int threads, int shared_bytes) {
    if (call->status) return 1;
    return call->device->platform->resident_blocks(call->device, function, threads,
                                                   (size_t)shared_bytes);
}
