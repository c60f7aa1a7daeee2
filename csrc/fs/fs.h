/* What the files of this part share. */
#ifndef HL_FS_FS_H
#define HL_FS_FS_H

#include "core/driver.h"
#include "fs/mapping.h"

hiplet_status hl_take_fs_options(hiplet_fs_options *, const hiplet_fs_options *given);

/* ---- The files that kernels have opened under a root. Failures are negative errno values. ---- */

typedef struct hl_files hl_files;

hl_files *hl_files_create(int root, bool writable);
void hl_files_destroy(hl_files *);
int64_t hl_files_open(hl_files *, const char *path, unsigned mode);
int64_t hl_files_act(hl_files *, const hl_command *, char *data);

/* Valid as long as `files`. */
const char *hl_files_name(hl_files *, hl_u32 number);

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
    int function_count;
    hl_host_function functions[HIPLET_MAX_HOST_FUNCTIONS];
} hl_service;

typedef struct hl_server hl_server;

hiplet_status hl_server_start(hl_call *, const hl_service *, int64_t threads, hl_server **,
                              hiplet_file_system_handle *);

/* After the kernels have ended. Adds to `stats`, and returns the first failure. */
hiplet_status hl_server_stop(hl_server *, hiplet_fs_stats *stats);

#endif
