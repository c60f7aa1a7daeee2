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

/* Without `source`, the copy of a built-in that is part of the library. */
static hiplet_status load(hl_device *device, const char *name, const hl_source *source,
                          hl_binary *binary, hl_module **loaded) {
    if (source) HL_TRY(hl_compile(device->info.target, source, binary));
    if (source && source->if_cached && !binary->code.size) return HIPLET_OK;
    hl_module *module = calloc(1, sizeof *module);
    if (!module) return HL_NO_MEMORY();
    module->name = name;
    module->only = source ? source->only : NULL;
    const hiplet_status status =
        device->platform->load(device, name, source ? &binary->code : NULL, &module->loaded);
    if (status)
        free(module);
    else
        *loaded = module;
    return status;
}

static hl_module *create(hl_call *call, const char *name, const hl_source *source, char **symbol) {
    hl_binary binary = {0};
    hl_module *module = NULL;
    if (!call->status && !hl_note(call, load(call->device, name, source, &binary, &module)) &&
        symbol) {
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

/* A call uses few of a file's kernels, so a GPU's are compiled one by one, unless the whole file
 * was compiled ahead of time. */
static hl_module *create_builtin(hl_call *call, const char *file, const char *name) {
    if (call->device->serial) return create(call, file, NULL, NULL);
    const hl_source whole = {hl_embedded(file), .if_cached = !hl_is_host(call->context)};
    hl_module *module = create(call, file, &whole, NULL);
    return module ? module : create(call, file, &(hl_source){whole.text, .only = name}, NULL);
}

static bool holds(const hl_module *module, const char *file, const char *name) {
    return !strcmp(module->name, file) && (!module->only || !strcmp(module->only, name));
}

void *hl_builtin(hl_call *call, const char *file, const char *name) {
    hiplet_context *context = call->context;
    hl_module *module = context->builtins;
    while (module && !holds(module, file, name)) module = module->next;
    if (!module) {
        if (!(module = create_builtin(call, file, name))) return NULL;
        module->next = context->builtins;
        context->builtins = module;
    }
    return hl_module_function(call, module, name);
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
