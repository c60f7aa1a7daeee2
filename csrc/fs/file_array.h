#ifndef HL_FS_FILE_ARRAY_H
#define HL_FS_FILE_ARRAY_H

#include "fs/fs.h"

struct hiplet_file_array {
    hiplet_context *context;
    char *name; /* for messages */
    hiplet_table_layout layout;
    hiplet_fs_options options;
    hl_mapping *mapping;
    _Atomic int64_t changes;
    hl_block *memory; /* the state and the cache */
    hiplet_file_array_handle handle;
    bool cache_is_current, in_use;
    hl_server *server;
    hiplet_fs_stats stats;
    atomic_int references; /* the user's, and one while it `is_deferred` */
    bool is_deferred;      /* queued calls have entered, and the context's next wait will leave */
    hl_deferred leaving;
    int64_t shard_count;
    hiplet_table_shard shards[];
};

/* Settles what kind of cache `handle` has. Entering does so too. */
hiplet_status hl_table_take_memory(hl_call *, hiplet_file_array *);

/* Between these, kernels can use `handle`. Leaving returns what went wrong meanwhile.
 * A queued call doesn't wait to leave: the table stays in use, by later queued calls too, until the
 * context's next wait, and that returns what went wrong. */
hiplet_status hl_table_enter(hl_call *, hiplet_file_array *, int64_t threads);
hiplet_status hl_table_leave(hl_call *, hiplet_file_array *);

#endif
