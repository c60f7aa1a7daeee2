#include "platform/gpu/rtc.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

#include "platform/elf.h"

/* Several releases report one version, and in a wheel they have one file name too. */
hiplet_status hl_rtc_bind(hl_rtc *rtc, const char *const *symbols, void *backend) {
    HL_TRY(hl_bind(rtc->handle, symbols, &rtc->call));
    int major = 0, minor = 0;
    Dl_info origin;
    char path[PATH_MAX] = "/";
    rtc->call.version(&major, &minor);
    if (!dladdr((void *)rtc->call.version, &origin) || !realpath(origin.dli_fname, path))
        return HL_FAIL(UNAVAILABLE, "%s's library has gone from the disk", rtc->name);
    const uint32_t stamp =
        hl_stamp_library(backend ? hl_stamp_library(0, backend) : 0, rtc->handle);
    snprintf(rtc->identity, sizeof rtc->identity, "%s %d.%d (%.64s, %08x)", rtc->name, major, minor,
             strrchr(path, '/') + 1, stamp);
    return HIPLET_OK;
}

static hiplet_status fetch(void *program, int (*measure)(void *, size_t *),
                           int (*read)(void *, char *), hl_bytes *bytes) {
    if (measure(program, &bytes->size)) bytes->size = 0;
    bytes->data = calloc(bytes->size + 1, 1);
    if (!bytes->data) return HL_NO_MEMORY();
    if (bytes->size) read(program, bytes->data);
    return HIPLET_OK;
}

/* `names` has strings one after another, and then an empty one. */
#define EACH_NAME(name, names) for (const char *name = names; *name; name += strlen(name) + 1)

/* ROCm 5.2 knows a name only as a demangler spells it: `k<3u>`, and never `k<float2>`. But its code
 * has a numbered pointer for each. */
static const char *symbol_of(const hl_rtc *rtc, void *program, const char *name, int number,
                             const hl_bytes *code) {
    const char *symbol;
    if (!rtc->call.symbol(program, name, &symbol)) return symbol;
    char pointer[32];
    snprintf(pointer, sizeof pointer, "__hiprtc_%d", number);
    return hl_symbol_pointed_at(code, pointer);
}

static hiplet_status write_symbols(const hl_rtc *rtc, void *program, const char *names,
                                   const hl_bytes *code, FILE *out) {
    int number = 0;
    EACH_NAME(name, names) {
        const char *symbol = symbol_of(rtc, program, name, ++number, code);
        if (!symbol)
            return HL_FAIL(COMPILE, "%s gives the host no way to reach %s", rtc->name,
                           name + (*name == '&'));
        fprintf(out, "%s\n", symbol);
    }
    return HIPLET_OK;
}

static hiplet_status build(const hl_rtc *rtc, void *program, const char *target, const char *names,
                           const char **options, int count, hl_binary *binary) {
    EACH_NAME(name, names) rtc->call.add_name(program, name);
    const int error = rtc->call.compile(program, count, options);
    HL_TRY(fetch(program, rtc->call.log_size, rtc->call.log, &binary->log));
    if (error) return HL_FAIL(COMPILE, "%s for %s:\n%s", rtc->name, target, binary->log.data);
    HL_TRY(fetch(program, rtc->call.code_size, rtc->call.code, &binary->code));
    FILE *out = open_memstream(&binary->symbol.data, &binary->symbol.size);
    return out ? hl_close_text(out, write_symbols(rtc, program, names, &binary->code, out))
               : HL_NO_MEMORY();
}

hiplet_status hl_rtc_compile(const hl_rtc *rtc, const hl_compile_job *job, const char **options,
                             int count, hl_binary *binary) {
    /* rocRAND's headers include these for things that both compilers have built in. */
    const char *headers[] = {"math.h", "stdint.h", "stdio.h"}, *texts[] = {"\n", "\n", "\n"};
    char include[PATH_MAX];
    if (job->include) {
        snprintf(include, sizeof include, "-I%s", job->include);
        options[count++] = include;
    }

    const char *lines = job->kernel ? job->kernel : "";
    char *names = calloc(strlen(lines) + 2, 1);
    if (!names) return HL_NO_MEMORY();
    for (size_t i = 0; lines[i]; i++)
        if (lines[i] != '\n') names[i] = lines[i];

    void *program = NULL;
    const hiplet_status status =
        rtc->call.create(&program, job->source, "hiplet", HL_COUNT(headers), texts, headers)
            ? HL_FAIL(COMPILE, "%s could not create a program", rtc->name)
            : build(rtc, program, job->target, names, options, count, binary);
    if (program) rtc->call.destroy(&program);
    free(names);
    return status;
}
