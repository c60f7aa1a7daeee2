/* The files that a launch's kernels have opened under a root. Any of the server's threads may call
 * these at once. Failures are negative errno values. */
#ifndef HL_FS_FILES_H
#define HL_FS_FILES_H

#include "fs/inodes.h"

typedef struct hl_files hl_files;

/* One path in one mode, for all the threads that opened it so. It lasts as long as its hl_files. */
typedef struct hl_open_file {
    _Atomic int64_t opens, number; /* the number is -1 until an open has succeeded */
    unsigned mode;
    hl_cached_file cached;

    atomic_int small_reads;       /* counted until there have been enough for a mapping to pay */
    _Atomic int64_t mapped_bytes; /* the window's, once it is ready */
    hl_window window;

    atomic_int users; /* of the descriptor, or -1 if it has none */
    int descriptor;

    struct hl_open_file *_Atomic children[4]; /* in a trie of the paths' hashes */
    char path[];
} hl_open_file;

hl_files *hl_files_create(int root, bool writable, hl_inodes *);
void hl_files_destroy(hl_files *);

/* For `threads` at once. Opening returns the file's number, and closing how many had it open. */
int64_t hl_files_open(hl_files *, const char *path, unsigned mode, int threads);
int hl_files_close(hl_open_file *, int threads);

/* Null if no file has had that number. */
hl_open_file *hl_files_find(hl_files *, hl_u32 number);

/* Where the bytes of a read lie in the file's window, or null if it takes a system call. */
const char *hl_files_locate(hl_files *, hl_open_file *, int64_t offset, int64_t bytes);

/* HL_READ or HL_WRITE. Returns the bytes moved, and if a failure ended it sets `error` to that. */
int64_t hl_files_move(hl_files *, hl_open_file *, int operation, int64_t offset, char *data,
                      int64_t bytes, int *error);
int64_t hl_files_size(hl_files *, hl_open_file *);
int hl_files_flush(hl_files *, hl_open_file *);

#endif
