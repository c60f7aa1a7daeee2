/* Short writes that wait to go out together. None has been answered, so they may go in any order.
 */
#ifndef HL_FS_WRITES_H
#define HL_FS_WRITES_H

#include "fs/files.h"
#include "fs/slot.h"

/* A write that is longer than this gains less from company than it costs to copy. */
enum { HL_MOST_JOINED_BYTES = 16 << 10, HL_RUN_BYTES = 64 << 10 };

typedef struct hl_write {
    hl_open_file *file;
    int64_t offset, bytes, outcome;
    hl_slot slot;
    int arrival;
} hl_write;

/* By file and offset, which brings together those that one system call can do. */
void hl_sort_writes(hl_write *, int count);

/* Does the first write and those that continue it, through a buffer of HL_RUN_BYTES. Returns how
 * many now have their outcome, which is at least one. */
int hl_write_run(hl_files *, hl_write *, int count, char *buffer);

#endif
