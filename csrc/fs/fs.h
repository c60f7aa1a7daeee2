/* What the files of this part share. */
#ifndef HL_FS_FS_H
#define HL_FS_FS_H

#include "core/driver.h"
#include "fs/inodes.h"

hiplet_status hl_take_fs_options(hiplet_fs_options *, const hiplet_fs_options *given);

/* ---- Threads that answer ports ---- */

typedef struct hl_host_function {
    hiplet_host_function call;
    void *user;
} hl_host_function;

typedef struct hl_service {
    hl_mapping *table; /* or null */
    int root;          /* or -1 */
    bool writable;
    double timeout;
    hl_inodes *inodes; /* with a root */
    int function_count;
    hl_host_function functions[HIPLET_MAX_HOST_FUNCTIONS];
} hl_service;

typedef struct hl_server hl_server;

/* The caller keeps the context alive until it has stopped the server. */
hiplet_status hl_server_start(hl_call *, const hl_service *, int64_t threads, hl_server **,
                              hiplet_file_system_handle *);
bool hl_server_has_failed(hl_server *);

/* After the kernels have ended. Adds to `stats`, and returns the first failure. */
hiplet_status hl_server_stop(hl_server *, hiplet_fs_stats *stats);

#endif
