/* An entry holds a descriptor only while few others do, so the number of files has no limit.
 * Entries are never moved or removed, and so are found without a lock. Only a system call to open a
 * file takes one. */
#include "fs/files.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A mapping and its first faults cost about as much as this many system calls. For a long read the
 * call costs little, and brings the system's readahead. */
enum { READS_BEFORE_MAPPING = 32, MOST_MAPPED_READ_BYTES = 4096 };

enum { MOST_DESCRIPTORS = 64, SEGMENTS = 32 };

struct hl_files {
    int root;
    bool writable;
    hl_inodes *inodes;
    hl_open_file *_Atomic by_name;
    hl_open_file **by_number[SEGMENTS]; /* each twice as long as the one before */
    _Atomic int64_t count;

    pthread_mutex_t lock;
    hl_open_file *holders[MOST_DESCRIPTORS];
    int hand;
};

hl_files *hl_files_create(int root, bool writable, hl_inodes *inodes) {
    hl_files *self = malloc(sizeof *self);
    if (self)
        *self = (hl_files){fcntl(root, F_DUPFD_CLOEXEC, 0), writable, hl_inodes_retain(inodes),
                           .lock = PTHREAD_MUTEX_INITIALIZER};
    return self;
}

static void free_entries(hl_open_file *file) {
    if (!file) return;
    for (int i = 0; i < HL_COUNT(file->children); i++) free_entries(file->children[i]);
    if (file->users >= 0) close(file->descriptor);
    free(file);
}

void hl_files_destroy(hl_files *self) {
    if (!self) return;
    free_entries(self->by_name);
    for (int i = 0; i < SEGMENTS; i++) free(self->by_number[i]);
    close(self->root);
    hl_inodes_release(self->inodes);
    free(self);
}

/* ---- Descriptors ---- */

static int if_regular(int descriptor, struct stat *about) {
    const int error = fstat(descriptor, about)  ? errno
                      : S_ISREG(about->st_mode) ? 0
                      : S_ISDIR(about->st_mode) ? EISDIR
                                                : EACCES;
    if (error) close(descriptor);
    return error ? -error : descriptor;
}

/* One name at a time and never through a link, so that no path, and no renaming meanwhile, leads
 * out of the root. O_NONBLOCK keeps a FIFO from hanging the server before it is refused. */
static int open_beneath(int root, const char *path, int flags, struct stat *about) {
    char names[HL_LEAST_SLOT_BYTES], *rest = names;
    memcpy(names, path, strlen(path) + 1);
    if (*path == '/') return -EACCES;
    int at = root;
    while (rest && at >= 0) {
        const char *name = strsep(&rest, "/");
        if (!*name && rest) continue;
        const int parent = at;
        if (!strcmp(name, "..")) {
            at = -EACCES;
        } else if ((at = openat(parent, name,
                                (rest ? O_PATH | O_DIRECTORY : flags | O_NONBLOCK) | O_NOFOLLOW |
                                    O_CLOEXEC,
                                0666)) < 0) {
            at = -errno;
            if (!fstatat(parent, name, about, AT_SYMLINK_NOFOLLOW) && S_ISLNK(about->st_mode))
                at = -EACCES;
        } else if (!rest) {
            at = if_regular(at, about);
        }
        if (parent != root) close(parent);
    }
    return at;
}

static int flags_for(unsigned mode, bool first) {
    const unsigned kind = mode & ~(unsigned)HL_MODE_UPDATE;
    const int access = mode & HL_MODE_UPDATE ? O_RDWR : kind == HL_MODE_READ ? O_RDONLY : O_WRONLY;
    const int creation = !first || kind == HL_MODE_READ ? 0
                         : kind == HL_MODE_WRITE        ? O_CREAT | O_TRUNC
                                                        : O_CREAT;
    return access | creation | (kind == HL_MODE_APPEND ? O_APPEND : 0);
}

/* With the lock held. The server has fewer threads than there are holders, so one is idle. */
static int give_descriptor(hl_files *self, hl_open_file *file, struct stat *about) {
    const int descriptor =
        open_beneath(self->root, file->path, flags_for(file->mode, file->number < 0), about);
    if (descriptor < 0) return descriptor;
    hl_open_file **holder;
    do holder = &self->holders[self->hand = (self->hand + 1) % MOST_DESCRIPTORS];
    while (*holder && !atomic_compare_exchange_strong(&(*holder)->users, &(int){0}, -1));
    if (*holder) close((*holder)->descriptor);
    *holder = file;
    file->descriptor = descriptor;
    file->users = 0;
    return 0;
}

/* The file's descriptor, which stays open until `users` is lowered again. */
static int borrow_descriptor(hl_files *self, hl_open_file *file) {
    for (int users = file->users; users >= 0;)
        if (atomic_compare_exchange_weak(&file->users, &users, users + 1)) return file->descriptor;
    struct stat about;
    pthread_mutex_lock(&self->lock);
    const int error = file->users < 0 ? give_descriptor(self, file, &about) : 0;
    if (!error) file->users++;
    pthread_mutex_unlock(&self->lock);
    return error ? error : file->descriptor;
}

/* ---- Opening and closing ---- */

/* The link that has this entry, or is to have it. The hash is FNV-1a, mixed upwards. */
static hl_open_file *_Atomic *link_for(hl_files *self, const char *path, unsigned mode) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325) + mode;
    for (const char *at = path; *at; at++) hash = (hash ^ (uint8_t)*at) * UINT64_C(0x100000001b3);
    hash *= UINT64_C(0x9e3779b97f4a7c15);
    hl_open_file *_Atomic *link = &self->by_name;
    for (hl_open_file *one; (one = *link) && (one->mode != mode || strcmp(one->path, path) != 0);
         hash <<= 2)
        link = &one->children[hash >> 62];
    return link;
}

static bool is_entry_for(const hl_open_file *file, const char *path, unsigned mode) {
    return file && file->mode == mode && !strcmp(file->path, path);
}

static int segment_of(int64_t number) { return 63 - __builtin_clzll((uint64_t)number + 1); }

static hl_open_file **place_of(hl_files *self, int64_t number) {
    const int segment = segment_of(number);
    return &self->by_number[segment][number + 1 - (INT64_C(1) << segment)];
}

/* With the lock held. */
static int open_first(hl_files *self, const char *path, unsigned mode, hl_open_file **opened) {
    hl_open_file *_Atomic *link = link_for(self, path, mode), *file = *link;
    if (!file) {
        if (!(file = malloc(sizeof *file + strlen(path) + 1))) return -ENOMEM;
        *file = (hl_open_file){.number = -1, mode, .users = -1};
        memcpy(file->path, path, strlen(path) + 1);
        *link = file;
    }
    *opened = file;
    if (file->number >= 0) return 0;

    const int64_t number = self->count;
    const int segment = segment_of(number);
    if (segment == SEGMENTS) return -EMFILE;
    if (!self->by_number[segment] &&
        !(self->by_number[segment] = malloc(sizeof(hl_open_file *) << segment)))
        return -ENOMEM;
    struct stat about;
    const int error = give_descriptor(self, file, &about);
    if (error) return error;
    file->cached = hl_inodes_place(self->inodes, &about, mode != HL_MODE_READ);
    *place_of(self, number) = file;
    self->count++;
    file->number = number;
    return 0;
}

int64_t hl_files_open(hl_files *self, const char *path, unsigned mode, int threads) {
    if ((mode & ~(unsigned)HL_MODE_UPDATE) > HL_MODE_APPEND) return -EINVAL;
    if (mode != HL_MODE_READ && !self->writable) return -EROFS;
    if (strlen(path) >= HL_LEAST_SLOT_BYTES) return -ENAMETOOLONG;
    /* Another thread may have given a vacant link to another path since. */
    hl_open_file *file = *link_for(self, path, mode);
    if (!is_entry_for(file, path, mode) || file->number < 0) {
        pthread_mutex_lock(&self->lock);
        const int error = open_first(self, path, mode, &file);
        pthread_mutex_unlock(&self->lock);
        if (error) return error;
    }
    file->opens += threads;
    return file->number;
}

int hl_files_close(hl_open_file *file, int threads) {
    int64_t opens = file->opens;
    while (!atomic_compare_exchange_weak(&file->opens, &opens, hl_max(opens - threads, 0))) {}
    return (int)hl_min(opens, threads);
}

hl_open_file *hl_files_find(hl_files *self, hl_u32 number) {
    return number < self->count ? *place_of(self, number) : NULL;
}

/* ---- Reading and writing ---- */

static void map(hl_files *self, hl_open_file *file) {
    const int descriptor = borrow_descriptor(self, file);
    if (descriptor < 0) return;
    file->window = hl_inodes_map(self->inodes, descriptor);
    file->mapped_bytes = file->window.bytes;
    file->users--;
}

const char *hl_files_locate(hl_files *self, hl_open_file *file, int64_t offset, int64_t bytes) {
    if (file->mode != HL_MODE_READ || offset < 0 || !bytes || bytes > MOST_MAPPED_READ_BYTES)
        return NULL;
    if (file->small_reads < READS_BEFORE_MAPPING && ++file->small_reads == READS_BEFORE_MAPPING)
        map(self, file);
    return offset <= file->mapped_bytes - bytes ? file->window.region->start + offset : NULL;
}

int64_t hl_files_move(hl_files *self, hl_open_file *file, int operation, int64_t offset, char *data,
                      int64_t bytes, int *error) {
    const int descriptor =
        offset < 0 || offset > INT64_MAX - bytes ? -EINVAL : borrow_descriptor(self, file);
    *error = descriptor < 0 ? descriptor : 0;
    int64_t done = 0;
    while (done < bytes && !*error) {
        const size_t left = (size_t)(bytes - done);
        const ssize_t moved = operation == HL_READ
                                  ? pread(descriptor, data + done, left, offset + done)
                                  : pwrite(descriptor, data + done, left, offset + done);
        if (moved < 0 && errno != EINTR) *error = -errno;
        if (moved == 0) break;
        done += hl_max(moved, 0);
    }
    if (descriptor >= 0) file->users--;
    return done;
}

int64_t hl_files_size(hl_files *self, hl_open_file *file) {
    struct stat about;
    const int descriptor = borrow_descriptor(self, file);
    if (descriptor < 0) return descriptor;
    const int64_t size = fstat(descriptor, &about) ? -errno : about.st_size;
    file->users--;
    return size;
}

int hl_files_flush(hl_files *self, hl_open_file *file) {
    const int descriptor = borrow_descriptor(self, file);
    if (descriptor < 0) return descriptor;
    const int error = fdatasync(descriptor) ? -errno : 0;
    file->users--;
    return error;
}
