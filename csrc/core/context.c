/* Finding devices by name, and opening them. */
#include "core/driver.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const hl_platform *const platforms[] = {&hl_rocm_platform, &hl_cuda_platform,
                                               &hl_cpu_platform};
static const hiplet_context_options defaults = {sizeof defaults, .pool_bytes = -1,
                                                .memory_limit = -1};

enum { MAX_THREADS = 4096 };

static int default_threads(void) {
    const char *setting = getenv("HIPLET_THREADS");
    const long wanted = setting ? strtol(setting, NULL, 10) : 0;
    cpu_set_t allowed;
    if (wanted > 0) return (int)hl_min(wanted, MAX_THREADS);
    if (sched_getaffinity(0, sizeof allowed, &allowed)) return 1;
    return (int)hl_min(CPU_COUNT(&allowed), hl_cpu_quota(""));
}

hiplet_status hiplet_device_count(const char *platform, int *count, int *present) {
    HL_REQUIRE(platform);
    HL_REQUIRE(count);
    *count = 0;
    for (int i = 0; i < HL_COUNT(platforms); i++) {
        if (strcmp(platform, platforms[i]->name) != 0) continue;
        bool found = false;
        const hiplet_status status = platforms[i]->count(count, &found);
        if (present) *present = found;
        return status;
    }
    return HL_FAIL(INVALID_VALUE, "unknown platform \"%s\": there are rocm, cuda and cpu",
                   platform);
}

static hiplet_status locate(const char *name, const hl_platform **platform, int *index) {
    static const char *const hosts[] = {"cpu", "sim32", "sim64"};
    *platform = &hl_cpu_platform;
    for (*index = 0; *index < HL_COUNT(hosts); ++*index)
        if (!strcmp(name, hosts[*index])) return HIPLET_OK;

    const char *number = name + strcspn(name, ":");
    char *end = NULL;
    const long wanted = *number ? strtol(number + 1, &end, 10) : 0;
    const bool well_formed = !*number || (end > number + 1 && !*end && wanted >= 0);
    for (int i = 0; well_formed && platforms[i] != &hl_cpu_platform; i++) {
        const size_t length = strlen(platforms[i]->name);
        if (number != name + length || strncmp(name, platforms[i]->name, length) != 0) continue;
        int count;
        if (hiplet_device_count(platforms[i]->name, &count, NULL))
            return HL_FAIL(UNAVAILABLE, "device %s is unavailable: %s", name, hiplet_last_error());
        if (wanted >= count)
            return HL_FAIL(UNAVAILABLE, "there is no %s: %s has %d device(s)", name,
                           platforms[i]->name, count);
        *platform = platforms[i];
        *index = (int)wanted;
        return HIPLET_OK;
    }
    return HL_FAIL(INVALID_VALUE,
                   "unknown device \"%s\": the names are auto, rocm:N, cuda:N, cpu, "
                   "sim32 and sim64",
                   name);
}

hiplet_status hiplet_device_describe(const char *name, hiplet_device_info *info, size_t size) {
    HL_REQUIRE(name);
    HL_REQUIRE(info);
    const hl_platform *platform;
    int index;
    hiplet_device_info about = {.processors = default_threads()};
    HL_TRY(locate(name, &platform, &index));
    HL_TRY(platform->describe(index, &about));
    hl_give_struct(info, size, &about, sizeof about);
    return HIPLET_OK;
}

void hiplet_context_defaults(hiplet_context_options *options, size_t size) {
    hl_give_defaults(options, size, &defaults, sizeof defaults);
}

static hiplet_status open_named(const char *name, const hiplet_context_options *options,
                                hiplet_context **opened) {
    const hl_platform *platform;
    int index;
    hl_device *device;
    HL_TRY(locate(name, &platform, &index));
    HL_TRY(platform->open(index, options, &device));
    hiplet_context *context = calloc(1, sizeof *context);
    if (!context) {
        platform->close(device);
        return HL_NO_MEMORY();
    }
    *context = (hiplet_context){
        device,
        1,
        PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP,
        hl_fork_generation(),
        .pool = {PTHREAD_MUTEX_INITIALIZER,
                 .idle_limit =
                     options->pool_bytes < 0 ? device->info.memory_bytes / 4 : options->pool_bytes,
                 .used_limit = options->memory_limit < 0 ? INT64_MAX : options->memory_limit},
        .own_stream = device->stream};

    int previous;
    hiplet_status status = platform->enter(device, &previous);
    if (!status) {
        status = hl_pool_take(context, HL_MAPPED_MEMORY, sizeof(hl_mailbox), HL_WAITING,
                              &context->mailbox_block);
        platform->leave(device, previous);
    }
    if (status) {
        hiplet_context_destroy(context);
        return status;
    }
    context->mailbox = context->mailbox_block->memory;
    context->mailbox->assertion.failed = context->mailbox->report.failed = 0;
    *opened = context;
    return HIPLET_OK;
}

/* A GPU is usable if it opens and there is a compiler for it. */
static bool open_gpu(const char *name, const hiplet_context_options *options,
                     hiplet_context **context) {
    hiplet_device_info info;
    hiplet_compiler_info compiler;
    return !hiplet_device_describe(name, &info, sizeof info) &&
           !hiplet_compiler_describe(info.target, &compiler, sizeof compiler) &&
           !open_named(name, options, context);
}

hiplet_status hiplet_context_create(const char *device, const hiplet_context_options *given,
                                    hiplet_context **context) {
    HL_REQUIRE(context);
    *context = NULL;
    hiplet_context_options options = defaults;
    HL_TRY(hl_take_options(&options, sizeof options, given));
    HL_CHECK(options.threads >= 0 && options.threads <= MAX_THREADS,
             "threads must be from 0 to %d, not %d", MAX_THREADS, options.threads);
    if (!options.threads) options.threads = default_threads();

    if (!device) device = getenv("HIPLET_DEVICE");
    if (device && *device && strcmp(device, "auto") != 0)
        return open_named(device, &options, context);
    if (open_gpu("rocm", &options, context) || open_gpu("cuda", &options, context))
        return HIPLET_OK;
    return open_named("cpu", &options, context);
}

static void replace_orphan(hl_orphan *_Atomic *place, hl_orphan *orphan) {
    hl_orphan *earlier = atomic_exchange(place, orphan);
    if (earlier) earlier->finish(earlier);
}

void hl_adopt(hiplet_context *context, hl_orphan *orphan) {
    replace_orphan(&context->orphans[context->adoptions++ % HL_MOST_ORPHANS], orphan);
}

/* What was deferred may take references of its own, so the context lives on for one more call. */
static void finish_deferred(hiplet_context *context) {
    hl_call call;
    context->references = 1;
    if (!hl_begin(context, &call)) hl_end(&call, HIPLET_OK);
    context->deferred = NULL; /* as in a forked child, which can't wait */
    hiplet_context_destroy(context);
}

void hiplet_context_destroy(hiplet_context *context) {
    if (!context || --context->references) return;
    if (context->deferred) {
        finish_deferred(context);
        return;
    }
    for (int i = 0; i < HL_MOST_ORPHANS; i++) replace_orphan(&context->orphans[i], NULL);
    hl_device *device = context->device;
    int previous;
    if (!device->platform->enter(device, &previous)) { /* a forked child has nothing to free */
        hl_timeline_destroy(&context->timeline, device);
        if (context->handshake)
            device->platform->streams->destroy_event(device, context->handshake);
        if (context->captures) device->platform->drain(device);
        hl_captures_release(context, true);
        hl_modules_unload(context, context->builtins);
        hl_modules_unload(context, context->retired);
        hl_pool_give(context, &context->mailbox_block, NULL);
        hl_pool_trim(context, 0);
        device->platform->leave(device, previous);
    }
    device->platform->close(device);
    free(context);
}

const hiplet_device_info *hiplet_context_device(const hiplet_context *context) {
    return context ? &context->device->info : NULL;
}

void *hiplet_context_stream(const hiplet_context *context) {
    return context ? context->own_stream : NULL;
}

hiplet_status hiplet_context_trim(hiplet_context *context) {
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    hl_pool_trim(context, 0);
    return hl_end(&call, HIPLET_OK);
}

hiplet_status hiplet_context_memory(hiplet_context *context, int64_t *used, int64_t *peak) {
    HL_REQUIRE(context);
    hl_pool *pool = &context->pool;
    pthread_mutex_lock(&pool->lock);
    if (used) *used = pool->used;
    if (peak) *peak = pool->peak;
    pool->peak = pool->used;
    pthread_mutex_unlock(&pool->lock);
    return HIPLET_OK;
}
