/* Compiles kernels for the CPU with the system's C++ compiler. */
#include "platform/cpu/cpu.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const isa_flags[][6] = {[HL_ISA_BASE] = {NULL},
                                           [HL_ISA_AVX2] = {"-march=haswell", "-mtune=generic"},
                                           [HL_ISA_AVX512] = {"-march=haswell", "-mtune=generic",
                                                              "-mavx512vl", "-mavx512dq",
                                                              "-mavx512bw"}};

/* <math.h> would bring in all of <stdlib.h>, of which a GPU has only this much. */
static const char SIMULATOR_PREAMBLE[] =
    "#define HL_SIMULATED\n#define _STDLIB_H\n#include <stddef.h>\ntypedef unsigned uint;\n"
    "extern \"C\" { int abs(int); long labs(long); long long llabs(long long); "
    "void *malloc(size_t); void free(void *); }\n";

typedef struct workspace {
    char folder[PATH_MAX - 16], source[PATH_MAX], preprocessed[PATH_MAX], library[PATH_MAX],
        log[PATH_MAX];
} workspace;

static const char *compiler_name(void) {
    const char *name = getenv("HIPLET_CXX");
    return name && *name ? name : "c++";
}

static hiplet_status make_workspace(workspace *files) {
    const char *parent = getenv("TMPDIR");
    snprintf(files->folder, sizeof files->folder, "%s/hiplet-XXXXXX",
             parent && *parent ? parent : "/tmp");
    if (!mkdtemp(files->folder)) return HL_FAIL_IO(errno, "%s: %s", files->folder, strerror(errno));
    snprintf(files->source, sizeof files->source, "%s/kernel.cpp", files->folder);
    snprintf(files->preprocessed, sizeof files->preprocessed, "%s/kernel.ii", files->folder);
    snprintf(files->library, sizeof files->library, "%s/kernel.so", files->folder);
    snprintf(files->log, sizeof files->log, "%s/log", files->folder);
    return HIPLET_OK;
}

static void remove_workspace(const workspace *files) {
    unlink(files->source);
    unlink(files->preprocessed);
    unlink(files->library);
    unlink(files->log);
    rmdir(files->folder);
}

/* Runs the compiler with no shell between, and collects what it prints. */
static hiplet_status run(const char **words, const workspace *files, hl_bytes *log) {
    posix_spawn_file_actions_t actions;
    pid_t child;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, files->log,
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    const int error = posix_spawnp(&child, words[0], &actions, NULL, (char **)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        return HL_FAIL(UNAVAILABLE,
                       "this kernel needs a C++ compiler, and %s could not be run (%s): "
                       "install one, or name it in HIPLET_CXX",
                       words[0], strerror(error));
    int outcome = 0;
    while (waitpid(child, &outcome, 0) < 0 && errno == EINTR) {}
    HL_TRY(hl_read_file(files->log, log));
    return outcome ? HL_FAIL(COMPILE, "%s:\n%s", words[0], log->data) : HIPLET_OK;
}

static hiplet_status ask_version(char *text, size_t size) {
    workspace files;
    hl_bytes log = {0};
    HL_TRY(make_workspace(&files));
    const hiplet_status status =
        run((const char *[]){compiler_name(), "--version", NULL}, &files, &log);
    if (!status)
        snprintf(text, size, "%.*s, %s", (int)strcspn(log.data, "\n"), log.data,
                 (const char *[]){"baseline", "AVX2", "AVX-512"}[hl_cpu_isa()]);
    free(log.data);
    remove_workspace(&files);
    return status;
}

static hiplet_status identify(const char *target, char *text, size_t size) {
    static _Thread_local char version[160];
    (void)target;
    if (!*version) HL_TRY(ask_version(version, sizeof version));
    snprintf(text, size, "%s", version);
    return HIPLET_OK;
}

static bool is_simulated(const hl_compile_job *job) { return strcmp(job->target, "cpu") != 0; }

/* A name's symbol is its number. */
static void write_exports(FILE *out, const char *names) {
    for (int i = 0; *names; i++, names = hl_next_line(names)) {
        const int length = hl_line_length(names);
        if (*names == '&')
            fprintf(out, "HL_EXPORT const hl_span hl_variable_%d = {%.*s, sizeof *%.*s};\n", i,
                    length, names, length, names);
        else
            fprintf(out,
                    "HL_EXPORT void hl_entry_%d(hl_cpu_block *hl_running) "
                    "{ hiplet::native::run_block<&%.*s>(hl_running); }\n",
                    i, length, names);
    }
}

static hiplet_status list_symbols(const char *names, hl_bytes *symbols) {
    FILE *out = open_memstream(&symbols->data, &symbols->size);
    if (!out) return HL_NO_MEMORY();
    for (int i = 0; *names; i++, names = hl_next_line(names)) fprintf(out, "%d\n", i);
    return hl_close_text(out, HIPLET_OK);
}

static hiplet_status close_file(FILE *file, const char *path) {
    return fclose(file) ? HL_FAIL_IO(errno, "%s: %s", path, strerror(errno)) : HIPLET_OK;
}

/* Kernels are loaded and unloaded all the time. In some releases of glibc, 2.36 among them, a TLS
 * descriptor can then lead to a null pointer. Clang has no other dialect on aarch64. */
static const char WITHOUT_TLS_DESCRIPTORS[] = "#if defined __aarch64__ && !defined __clang__\n"
                                              "#pragma GCC target(\"tls-dialect=trad\")\n"
                                              "#endif\n";

/* On "cpu", hiplet's own kernels get a wave of 1, and users' the 32 that most are written for. */
static hiplet_status write_source(const hl_compile_job *job, bool checks_bounds, const char *path) {
    const int wave_size = !strcmp(job->target, "sim64")      ? 64
                          : is_simulated(job) || job->kernel ? 32
                                                             : 1;
    FILE *out = fopen(path, "we");
    if (!out) return HL_FAIL_IO(errno, "%s: %s", path, strerror(errno));
    fputs(WITHOUT_TLS_DESCRIPTORS, out);
    fprintf(out, "#define HIPLET_CPU_WAVE %d\n", wave_size);
    if (is_simulated(job)) fputs(SIMULATOR_PREAMBLE, out);
    if (checks_bounds) fputs("#define __launch_bounds__ hl_bounded_by\n", out);

    /* The special functions in libstdc++'s <math.h> take as long to parse as a small kernel does
     * to compile. A source that never names their namespace can't miss them. */
    if (is_simulated(job) ||
        !(strstr(job->source, "std::") || strstr(job->source, "namespace std")))
        fputs("#define _GLIBCXX_BITS_SPECFUN_H\n", out);
    fputs(
        "#define HL_EXPORT extern \"C\" __attribute__((visibility(\"default\")))\n"
        "HL_EXPORT const int hl_wave_size = HIPLET_CPU_WAVE;\n"
        "struct hl_span { const volatile void *address; __SIZE_TYPE__ bytes; };\n"
        "extern \"C\" int printf(const char *, ...);\n", /* the GPUs' compilers have it built in */
        out);
    hl_rewrite_dynamic_shared(out, job->source);
    fputc('\n', out);
    if (job->kernel) write_exports(out, job->kernel);
    return close_file(out, path);
}

/* `stage` is -E or -shared. What no exported name reaches is dropped, so that the code's shared
 * memory and launch bounds are those of the wanted kernels alone. */
static hiplet_status run_stage(const hl_compile_job *job, const char *stage, const char *input,
                               const char *output, const workspace *files, hl_bytes *log) {
    const char *words[40] = {compiler_name(),
                             "-std=c++17",
                             stage,
                             "-fPIC",
                             "-fvisibility=hidden",
                             "-ffunction-sections",
                             "-fdata-sections",
                             "-fsigned-char",
                             "-fno-exceptions",
                             "-fno-math-errno",
                             "-fno-trapping-math",
                             "-fno-strict-aliasing",
                             "-Wno-unknown-pragmas",
                             "-Wno-psabi",
                             "-Wl,--no-undefined,--gc-sections",
                             is_simulated(job) ? "-O1" : "-O3",
                             job->fma ? "-ffp-contract=fast" : "-ffp-contract=off",
                             input,
                             "-o",
                             output};
    int count = 0;
    while (words[count]) count++;
    for (const char *const *flag = isa_flags[hl_cpu_isa()]; *flag; flag++) words[count++] = *flag;
    if (job->include) {
        words[count++] = "-idirafter";
        words[count] = job->include;
    }
    free(log->data);
    *log = (hl_bytes){0};
    const hiplet_status status = run(words, files, log);
    return status == HIPLET_ERROR_COMPILE
               ? hl_report_compile_error(words[0], job->source, log->data)
               : status;
}

static hiplet_status preprocess(const hl_compile_job *job, const workspace *files, hl_bytes *log) {
    const char *path = files->preprocessed;
    hl_bytes text;
    HL_TRY(run_stage(job, "-E", files->source, path, files, log));
    HL_TRY(hl_read_file(path, &text));
    FILE *out = fopen(path, "we");
    if (out) hl_rewrite_launch_bounds(out, text.data);
    free(text.data);
    return out ? close_file(out, path) : HL_FAIL_IO(errno, "%s: %s", path, strerror(errno));
}

static hiplet_status build(const hl_compile_job *job, const workspace *files, hl_binary *binary) {
    const char *own_text = strstr(job->source, "#line 1 \"source\"");
    const bool checks_bounds =
        is_simulated(job) && job->kernel && own_text && strstr(own_text, "__launch_bounds__");
    HL_TRY(write_source(job, checks_bounds, files->source));
    if (checks_bounds) HL_TRY(preprocess(job, files, &binary->log));
    HL_TRY(run_stage(job, "-shared", checks_bounds ? files->preprocessed : files->source,
                     files->library, files, &binary->log));
    HL_TRY(hl_read_file(files->library, &binary->code));
    return list_symbols(job->kernel ? job->kernel : "", &binary->symbol);
}

static hiplet_status compile(const hl_compile_job *job, hl_binary *binary) {
    workspace files;
    HL_TRY(make_workspace(&files));
    const hiplet_status status = build(job, &files, binary);
    remove_workspace(&files);
    return status;
}

const hl_compiler hl_cpu_compiler = {identify, compile};
