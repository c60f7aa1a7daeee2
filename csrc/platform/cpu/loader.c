/* Finds kernels and variables: those that are part of the library, and those compiled later. */
#include "platform/cpu/cpu.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "platform/elf.h"

typedef struct module {
    const char *file; /* a built-in that is part of the library, or */
    void *library;
    hl_bytes code; /* the library's file, for the symbols that it doesn't export */
    hl_cpu_function *functions;
} module;

/* The linker marks where each instruction set's table starts and stops. */
#define SECTION(name) \
    extern const hl_cpu_kernel __start_##name[] __attribute__((weak, visibility("hidden"))), \
        __stop_##name[] __attribute__((weak, visibility("hidden")))
SECTION(hl_base);
SECTION(hl_avx2);
SECTION(hl_avx512);

static hl_cpu_entry find_builtin(const char *file, const char *name) {
    const hl_cpu_kernel *const sections[][2] = {{__start_hl_base, __stop_hl_base},
                                                {__start_hl_avx2, __stop_hl_avx2},
                                                {__start_hl_avx512, __stop_hl_avx512}};
    for (int isa = (int)hl_cpu_isa(); isa >= 0; isa--)
        for (const hl_cpu_kernel *one = sections[isa][0]; one != sections[isa][1]; one++)
            if (!strcmp(one->file, file) && !strcmp(one->name, name)) return one->entry;
    return NULL;
}

static hiplet_status open_library(module *self, const hl_bytes *code) {
    self->code = (hl_bytes){calloc(code->size + 1, 1), code->size};
    if (!self->code.data) return HL_NO_MEMORY();
    memcpy(self->code.data, code->data, code->size);

    const char *folder = getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/hiplet-XXXXXX", folder && *folder ? folder : "/tmp");
    const int file = mkstemp(path);
    if (file < 0) return HL_FAIL_IO(errno, "%s: %s", path, strerror(errno));
    close(file);
    hiplet_status status = hl_write_file(path, code->data, code->size);
    if (!status && !(self->library = dlopen(path, RTLD_NOW | RTLD_LOCAL)))
        status = HL_FAIL(COMPILE, "a compiled kernel could not be loaded: %s", dlerror());
    unlink(path);
    return status;
}

hiplet_status hl_cpu_load(hl_device *device, const char *name, const hl_bytes *code,
                          void **loaded) {
    module *self = calloc(1, sizeof *self);
    if (!self) return HL_NO_MEMORY();
    self->file = name;
    const hiplet_status status = code ? open_library(self, code) : HIPLET_OK;
    if (status)
        hl_cpu_unload(device, self);
    else
        *loaded = self;
    return status;
}

void hl_cpu_unload(hl_device *device, void *loaded) {
    (void)device;
    module *self = loaded;
    for (hl_cpu_function *one = self->functions, *next; one; one = next) {
        next = one->next;
        free(one);
    }
    if (self->library) dlclose(self->library);
    free(self->code.data);
    free(self);
}

static void *exported(const module *self, const char *prefix, const char *name) {
    char symbol[128];
    snprintf(symbol, sizeof symbol, "%s%s", prefix, name);
    return dlsym(self->library, symbol);
}

hiplet_status hl_cpu_find(hl_device *device, void *loaded, const char *name, void **found) {
    (void)device;
    module *self = loaded;
    hl_cpu_function function = {self->functions, NULL, 1, &self->code};
    if (self->library) {
        function.entry = (hl_cpu_entry)exported(self, "hl_entry_", name);
        function.wave_size = *(const int *)dlsym(self->library, "hl_wave_size");
    } else {
        function.entry = find_builtin(self->file, name);
    }
    if (!function.entry) return HL_FAIL(DEVICE, "%s has no kernel named %s", self->file, name);
    hl_cpu_function *kept = malloc(sizeof *kept);
    if (!kept) return HL_NO_MEMORY();
    *kept = function;
    *found = self->functions = kept;
    return HIPLET_OK;
}

hiplet_status hl_cpu_variable(hl_device *device, void *loaded, const char *name,
                              hl_variable_span *span) {
    (void)device;
    const module *self = loaded;
    const hl_variable_span *named = exported(self, "hl_variable_", name);
    hl_symbol symbol;
    struct link_map *library;
    if (named)
        *span = *named;
    else if (hl_find_variable(&self->code, name, &symbol) && !symbol.is_thread_local &&
             !dlinfo(self->library, RTLD_DI_LINKMAP, (void *)&library))
        *span = (hl_variable_span){(void *)(library->l_addr + symbol.offset), symbol.bytes};
    else
        return HL_FAIL(DEVICE, "%s has no variable named %s", self->file, name);
    return HIPLET_OK;
}

/* `__shared__` variables are thread-local. So is the pointer that stands for an `extern` one, which
 * comes with a guard. See rewrite.c, also for the launch bounds. */
hiplet_status hl_cpu_limits(hl_device *device, void *found, hl_function_limits *limits) {
    (void)device;
    const hl_cpu_function *function = found;
    int64_t threads = HL_CPU_MAX_THREADS, bytes = 0;
    for (hl_symbol one = {0}; hl_next_variable(function->code, &one);) {
        if (strstr(one.name, "hl_launch_bounds")) threads = hl_min(threads, (int64_t)one.bytes);
        if (!one.is_thread_local || strstr(one.name, "6hiplet6native")) continue;
        const bool is_guard = !strncmp(one.name, "_ZGV", 4) || !strcmp(one.name, "__tls_guard");
        bytes += is_guard ? -(int64_t)sizeof(void *) : (int64_t)one.bytes;
    }
    *limits = (hl_function_limits){(int)threads, (int)hl_min(hl_max(bytes, 0), INT_MAX)};
    return HIPLET_OK;
}
