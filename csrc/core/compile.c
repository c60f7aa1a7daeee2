#include "core/compile.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dialect/dialect.h"

/* Compiles only where rocRAND's Philox does. */
static const char ROCRAND_PROBE[] = "#include <hiplet/device/philox.h>\n"
                                    "extern \"C\" __global__ void probe(hl_u32 *word) { *word = "
                                    "hiplet::philox(*word, 1, 2).at[0]; }\n";

static hiplet_status compiler_for(const char *target, const hl_compiler **compiler) {
    HL_REQUIRE(target);
    const size_t length = strspn(target, "abcdefghijklmnopqrstuvwxyz0123456789_:+-");
    *compiler = !strncmp(target, "gfx", 3)   ? &hl_hiprtc_compiler
                : !strncmp(target, "sm_", 3) ? &hl_nvrtc_compiler
                : !strcmp(target, "cpu") || !strcmp(target, "sim32") || !strcmp(target, "sim64")
                    ? &hl_cpu_compiler
                    : NULL;
    HL_CHECK(*compiler && !target[length] && length < 48,
             "unknown target \"%s\": targets look like gfx90a, sm_90, cpu, sim32 and sim64",
             target);
    return HIPLET_OK;
}

static hl_digest digest_text(hl_digest digest, const char *text) {
    return hl_digest_of(digest, text ? text : "", text ? strlen(text) + 1 : 0);
}

/* `salt` stands for headers outside the text. An entry with no code records a failed probe. */
static hiplet_status compile_cached(hl_compile_job job, hl_digest salt, bool probing,
                                    hl_binary *binary) {
    const hl_compiler *compiler;
    char identity[sizeof(hiplet_compiler_info)];
    HL_TRY(compiler_for(job.target, &compiler));
    HL_TRY(compiler->identify(job.target, identity, sizeof identity));

    const char *const parts[] = {HL_VERSION,
                                 identity,
                                 job.target,
                                 job.source,
                                 job.kernel,
                                 job.fma ? "fma" : "",
                                 job.fits_any_block ? "any block" : ""};
    hl_digest key = salt;
    for (int i = 0; i < HL_COUNT(parts); i++) key = digest_text(key, parts[i]);
    hl_cache_entry entry;
    hl_cache_locate(key, &entry);
    if (hl_cache_load(&entry, binary) || job.if_cached) return HIPLET_OK;

    hiplet_status status = compiler->compile(&job, binary);
    if (probing && status == HIPLET_ERROR_COMPILE) {
        hl_binary_free(binary);
        status = HIPLET_OK;
    }
    if (!status) hl_cache_store(&entry, binary);
    return status;
}

/* Puts the job's choices, as macros, before its flattened source. */
static hiplet_status compile_chosen(hl_compile_job job, hl_digest salt, bool probing,
                                    hl_binary *binary) {
    char choice[128] = "", *text;
    if (job.only)
        snprintf(choice, sizeof choice,
                 "#define HL_ONE_KERNEL\n#define HL_WANT_%s ~, HL_COMPILED\n", job.only);
    if (asprintf(&text, "#define HIPLET_ROCRAND %d\n#define HL_CHIP_CLASS %d\n%s%s",
                 job.include != NULL, hl_chip_of(job.target).family, choice, job.source) < 0)
        return HL_NO_MEMORY();
    job.source = text;
    const hiplet_status status = compile_cached(job, salt, probing, binary);
    free(text);
    return status;
}

static bool rocrand_compiles(const char *target, const char *folder, hl_digest version) {
    hl_bytes flat = {0};
    hl_binary binary = {0};
    const bool compiles = !hl_flatten(ROCRAND_PROBE, &flat) &&
                          !compile_chosen((hl_compile_job){target, flat.data, .include = folder},
                                          version, true, &binary) &&
                          binary.code.size;
    hl_binary_free(&binary);
    free(flat.data);
    return compiles;
}

/* Finds the folder that holds rocRAND's headers, if they compile for the target. */
static bool find_rocrand(const char *target, char folder[PATH_MAX], hl_digest *version) {
    const char *setting = getenv("HIPLET_ROCRAND");
    if (setting && !strcmp(setting, "0")) return false;
    const char *const homes[] = {getenv("ROCM_PATH"), "/opt/rocm", "/usr"};
    for (int i = 0; i < HL_COUNT(homes); i++) {
        char path[PATH_MAX];
        hl_bytes header;
        if (!homes[i]) continue;
        snprintf(folder, PATH_MAX, "%s/include", homes[i]);
        snprintf(path, sizeof path, "%s/include/rocrand/rocrand_philox4x32_10.h", homes[i]);
        if (hl_read_file(path, &header)) continue;
        *version = digest_text(0, header.data);
        free(header.data);
        if (rocrand_compiles(target, folder, *version)) return true;
    }
    *version = 0;
    return false;
}

hiplet_status hl_compile(const char *target, const hl_source *source, hl_binary *binary) {
    HL_REQUIRE(target);
    hl_bytes translated = {0}, flat = {0};
    const bool built_in = hl_is_embedded(source->text);
    hiplet_status status =
        built_in ? HIPLET_OK : hl_apply_dialect(target, source->text, &translated);
    if (!status) status = hl_flatten(built_in ? source->text : translated.data, &flat);
    if (!status) {
        char folder[PATH_MAX];
        hl_digest version = 0;
        const bool rocrand =
            strstr(flat.data, "HIPLET_DEVICE_PHILOX_H") && find_rocrand(target, folder, &version);
        const hl_compile_job job = {
            target,      flat.data,         source->kernel, rocrand ? folder : NULL,
            source->fma, source->if_cached, source->only,   source->fits_any_block};
        status = compile_chosen(job, version, false, binary);
    }
    free(translated.data);
    free(flat.data);
    return status;
}

hiplet_status hl_compile_to_file(const char *target, const hl_source *source, const char *path) {
    hl_binary binary = {0};
    hiplet_status status = hl_compile(target, source, &binary);
    if (!status && path) status = hl_write_file(path, binary.code.data, binary.code.size);
    hl_binary_free(&binary);
    return status;
}

hiplet_status hiplet_compiler_describe(const char *target, hiplet_compiler_info *info,
                                       size_t size) {
    HL_REQUIRE(info);
    const hl_compiler *compiler;
    hiplet_compiler_info about = {0};
    char folder[PATH_MAX];
    hl_digest version;
    HL_TRY(compiler_for(target, &compiler));
    HL_TRY(compiler->identify(target, about.compiler, sizeof about.compiler));
    const bool rocrand =
        strcmp(target, "cpu") ? find_rocrand(target, folder, &version) : hl_cpu_uses_rocrand;
    snprintf(about.philox, sizeof about.philox, "%s", rocrand ? "rocRAND" : "built-in");
    hl_give_struct(info, size, &about, sizeof about);
    return HIPLET_OK;
}

const char *hiplet_builtin_name(int index) {
    for (const hl_embedded_file *file = hl_embedded_files; file->name; file++)
        if (!strcmp(strrchr(file->name, '.'), ".hip") && !index--) return file->name;
    return NULL;
}

/* Release 0.1 listed some files under other names, which programs may have kept. */
static const char *embedded_under_any_name(const char *name) {
    if (hl_embedded(name)) return hl_embedded(name);
    if (!strcmp(name, "graph/weigh.hip")) return hl_embedded("graph/distribution.hip");
    if (strncmp(name, "cdf/", strlen("cdf/")) != 0) return NULL;
    char moved[64];
    snprintf(moved, sizeof moved, "primitives/%s", name + strlen("cdf/"));
    return hl_embedded(moved);
}

hiplet_status hiplet_builtin_compile(const char *target, const char *name, const char *path) {
    HL_REQUIRE(name);
    const hl_source source = {embedded_under_any_name(name)};
    HL_CHECK(source.text, "there is no built-in file named %s", name);
    return hl_compile_to_file(target, &source, path);
}
