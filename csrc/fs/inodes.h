/* What a file system keeps of its files from launch to launch: their mappings, whose pages are slow
 * to fault in again, and their rows in the device's cache. */
#ifndef HL_FS_INODES_H
#define HL_FS_INODES_H

#include "fs/mapping.h"

typedef struct hl_inodes hl_inodes;

/* Each launch holds a reference, and a stalled one may hold it for ever. */
hl_inodes *hl_inodes_create(void);
hl_inodes *hl_inodes_retain(hl_inodes *);
void hl_inodes_release(hl_inodes *);

/* For the owner, between launches. The second lets go of what has not been used lately. */
void hl_inodes_use_cache(hl_inodes *, hl_file_cache *on_device, int64_t line_count);
void hl_inodes_end_launch(hl_inodes *);

/* What a kernel that has opened this file must know of the cache. `cache` is null if nothing. */
hl_cached_file hl_inodes_place(hl_inodes *, const struct stat *, bool to_write);

/* The start of a file, in memory.
 *
 * Pages past a file's end fault, but the one in which it now ends reads as zeros, with no signal.
 * So the window ends at a witness: the last page's last byte that is not zero, or else its first.
 * If the witness is intact after a copy, the file was long enough for it. */
typedef struct hl_window {
    const hl_region *region;
    int64_t bytes;
    bool witness_is_zero;
} hl_window;

/* Good until the reference is released. It has no bytes if the file can't be mapped. */
hl_window hl_inodes_map(hl_inodes *, int descriptor);

/* Whether what has been copied from the window was the file's own. */
static inline bool hl_window_is_intact(const hl_window *self) {
    atomic_thread_fence(memory_order_acquire);
    const char witness = __atomic_load_n(self->region->start + self->bytes - 1, __ATOMIC_ACQUIRE);
    return (witness || self->witness_is_zero) && !self->region->damaged;
}

#endif
