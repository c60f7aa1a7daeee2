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
};

void hiplet_fs_defaults(hiplet_fs_options *options, size_t size) {
    hl_give_defaults(options, size, &defaults, sizeof defaults);
}

hiplet_status hl_take_fs_options(hiplet_fs_options *options, const hiplet_fs_options *given) {
    *options = defaults;
    HL_TRY(hl_take_options(options, sizeof *options, given));
    HL_CHECK(options->timeout > 0, "the timeout must be above 0, not %g", options->timeout);
    HL_CHECK(options->cache_bytes >= 0, "cache_bytes can't be negative");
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
    if (!(*system = malloc(sizeof **system))) {
        close(folder);
        return HL_NO_MEMORY();
    }
    **system = (hiplet_file_system){hl_retain(context),
                                    {NULL, folder, options.writable != 0, options.timeout}};
    return HIPLET_OK;
}

void hiplet_file_system_destroy(hiplet_file_system *system) {
    if (!system) return;
    if (system->server) hiplet_file_system_end(system);
    close(system->service.root);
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

hiplet_status hiplet_file_system_begin(hiplet_file_system *system, int64_t threads,
                                       hiplet_file_system_handle *handle) {
    HL_REQUIRE(system);
    HL_REQUIRE(handle);
    hl_call call;
    HL_TRY(hl_begin(system->context, &call));
    return hl_end(&call,
                  system->server
                      ? HL_FAIL(INVALID_VALUE, "this file system is serving a launch already")
                      : hl_server_start(&call, &system->service, threads, &system->server, handle));
}

hiplet_status hiplet_file_system_end(hiplet_file_system *system) {
    HL_REQUIRE(system);
    hl_server *server = system->server;
    HL_CHECK(server, "this file system has not begun serving");
    system->server = NULL;
    return hl_server_stop(server, &system->stats);
}

hiplet_status hiplet_file_system_stats(const hiplet_file_system *system, hiplet_fs_stats *stats,
                                       size_t size) {
    HL_REQUIRE(system);
    HL_REQUIRE(stats);
    hl_give_struct(stats, size, &system->stats, sizeof system->stats);
    return HIPLET_OK;
}
