/* A table's shards in memory. Any of them may be cut short at any moment. */
#ifndef HL_FS_MAPPING_H
#define HL_FS_MAPPING_H

#include <hiplet/device/protocol.h>
#include <hiplet/fs.h>
#include <sys/stat.h>

#include "fs/guard.h"

typedef struct hl_mapping {
    hl_region region; /* the shards, one after another */
    atomic_int references;
    int64_t count, bytes;
    hl_shard *shards; /* and one more, which starts at `bytes` */
    struct hl_shard_file {
        int descriptor; /* or -1 */
        struct stat when_mapped;
    } files[];
} hl_mapping;

hiplet_status hl_map(const hiplet_table_shard *, int64_t count, int64_t row_bytes, hl_mapping **);
void hl_unmap(hl_mapping *);

/* These take the shards that were mapped. The first tells whether any is no longer the file that it
 * was, and the second fails if what has been read may not have been the files' own. */
hiplet_status hl_mapping_has_changed(const hl_mapping *, const hiplet_table_shard *, bool *changed);
hiplet_status hl_mapping_check(hl_mapping *, const hiplet_table_shard *);

/* Whether the files are old enough for a later change to show in their times. */
bool hl_mapping_is_settled(const hl_mapping *);

/* Copies bytes of the table, from as many shards as they span. */
void hl_mapping_copy(const hl_mapping *, char *to, int64_t offset, int64_t bytes);

/* Where bytes of the table lie, or null unless one shard has them all. */
static inline const char *hl_mapping_find(const hl_mapping *self, int64_t offset, int64_t bytes) {
    const hl_shard *shard = self->shards;
    for (int64_t left = self->count; left > 1; left -= left / 2)
        shard += shard[left / 2].start <= offset ? left / 2 : 0;
    return offset >= 0 && offset <= shard[1].start - bytes ? shard->rows + (offset - shard->start)
                                                           : NULL;
}

/* ---- Telling that a file has changed ---- */

bool hl_is_same_file(const struct stat *, const struct stat *);
bool hl_is_unchanged(const struct stat *then, const struct stat *now);
bool hl_is_settled(const struct stat *);

#endif
