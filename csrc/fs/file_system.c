#include "fs/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const hiplet_fs_options defaults = {sizeof defaults, .timeout = 60};

struct hiplet_file_system {
    hiplet_context *context;
    hl_service service;
    hl_server *server;
    hiplet_fs_stats stats;

    int64_t line_count;
    hl_block *memory;     /* the cache, from the first launch on */
    hl_file_cache *cache; /* both on the device */
    hl_table_state *state;
};

void hiplet_fs_defaults(hiplet_fs_options *options, size_t size) {
    hl_give_defaults(options, size, &defaults, sizeof defaults);
}

hiplet_status hl_take_fs_options(hiplet_fs_options *options, const hiplet_fs_options *given) {
    *options = defaults;
    HL_TRY(hl_take_options(options, sizeof *options, given));
    HL_CHECK(options->timeout > 0, "the timeout must be above 0, not %g", options->timeout);
    HL_CHECK(options->cache_bytes >= 0, "cache_bytes can't be negative");
    HL_CHECK(options->file_cache_bytes >= 0, "file_cache_bytes can't be negative");
    return HIPLET_OK;
}

hiplet_status hiplet_file_system_create(hiplet_context *context, const char *root,
                                        const hiplet_fs_options *given,
                                        hiplet_file_system **system) {
    HL_REQUIRE(context);
    HL_REQUIRE(root);
    HL_REQUIRE(system);
    hiplet_fs_options options;
    HL_TRY(hl_take_fs_options(&options, given));
    const int folder = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return HL_FAIL_IO(errno, "%s: %s", root, strerror(errno));
    hl_inodes *inodes = hl_inodes_create();
    if (!inodes || !(*system = malloc(sizeof **system))) {
        hl_inodes_release(inodes);
        close(folder);
        return HL_NO_MEMORY();
    }
    **system = (hiplet_file_system){hl_retain(context),
                                    {NULL, folder, options.writable != 0, options.timeout, inodes},
                                    .line_count = options.file_cache_bytes /
                                                  (HL_FILE_ROW_BYTES + (int64_t)sizeof(hl_u64))};
    return HIPLET_OK;
}

void hiplet_file_system_destroy(hiplet_file_system *system) {
    if (!system) return;
    if (system->server) hiplet_file_system_end(system);
    close(system->service.root);
    hl_inodes_release(system->service.inodes);
    hl_pool_give(system->context, &system->memory, NULL);
    hiplet_context_destroy(system->context);
    free(system);
}

hiplet_status hiplet_file_system_register(hiplet_file_system *system, hiplet_host_function function,
                                          void *user, int *number) {
    HL_REQUIRE(system);
    HL_REQUIRE(function);
    HL_REQUIRE(number);
    hl_service *service = &system->service;
    HL_CHECK(service->function_count < HIPLET_MAX_HOST_FUNCTIONS,
             "at most %d functions can be registered", HIPLET_MAX_HOST_FUNCTIONS);
    *number = service->function_count++;
    service->functions[*number] = (hl_host_function){function, user};
    return HIPLET_OK;
}

static void create_cache(hl_call *call, hiplet_file_system *system) {
    hl_file_cache cache = {.line_count = system->line_count, .row_bytes = HL_FILE_ROW_BYTES};
    cache.lines = hl_hold(call, &system->memory, char, cache.line_count *cache.row_bytes);
    cache.tags = hl_hold(call, &system->memory, hl_u64, cache.line_count);
    cache.state = hl_hold(call, &system->memory, hl_table_state, 1);
    hl_file_cache *on_device = hl_hold(call, &system->memory, hl_file_cache, 1);
    hl_fill(call, cache.tags, 0, cache.line_count * (int64_t)sizeof *cache.tags);
    hl_fill(call, cache.state, 0, sizeof *cache.state);
    hl_send(call, on_device, &cache, sizeof cache);
    if (hl_wait(call)) {
        hl_pool_give(call->context, &system->memory, NULL);
        return;
    }
    system->cache = on_device;
    system->state = cache.state;
    hl_inodes_use_cache(system->service.inodes, on_device, cache.line_count);
}

static hiplet_status begin(hl_call *call, hiplet_file_system *system, int64_t threads,
                           hiplet_file_system_handle *handle) {
    HL_CHECK(!system->server, "this file system is serving a launch already");
    if (system->cache)
        hl_fill(call, &system->cache->is_bypassed, 0, sizeof system->cache->is_bypassed);
    else if (system->line_count)
        create_cache(call, system);
    HL_TRY(call->status);
    return hl_server_start(call, &system->service, threads, &system->server, handle);
}

hiplet_status hiplet_file_system_begin(hiplet_file_system *system, int64_t threads,
                                       hiplet_file_system_handle *handle) {
    HL_REQUIRE(system);
    HL_REQUIRE(handle);
    hl_call call;
    HL_TRY(hl_begin(system->context, &call));
    return hl_end(&call, begin(&call, system, threads, handle));
}

hiplet_status hiplet_file_system_end(hiplet_file_system *system) {
    HL_REQUIRE(system);
    hl_server *server = system->server;
    HL_CHECK(server, "this file system has not begun serving");
    system->server = NULL;
    const hiplet_status status = hl_server_stop(server, &system->stats);
    hl_inodes_end_launch(system->service.inodes);
    return status;
}

hiplet_status hiplet_file_system_stats(const hiplet_file_system *system, hiplet_fs_stats *stats,
                                       size_t size) {
    HL_REQUIRE(system);
    HL_REQUIRE(stats);
    hl_table_state state = {0};
    if (system->state) {
        hl_call call;
        HL_TRY(hl_begin(system->context, &call));
        HL_TRY(hl_end(&call, hl_download(&call, &state, system->state, sizeof state)));
    }
    const hiplet_fs_stats all = {system->stats.requests, system->stats.bytes, (int64_t)state.hits,
                                 (int64_t)state.misses};
    hl_give_struct(stats, size, &all, sizeof all);
    return HIPLET_OK;
}
