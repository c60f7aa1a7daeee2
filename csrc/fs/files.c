/* The files that a launch has opened. Threads that open one path in one mode share an entry, and
 * an entry holds a descriptor only while few others do, so neither count is limited by the other.
 */
#include "fs/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 64 };

typedef struct open_file {
    unsigned mode;
    int descriptor, acting;
    int64_t number, opens;
    char path[HL_LEAST_SLOT_BYTES];
} open_file;

struct hl_files {
    pthread_mutex_t lock;
    int root;
    bool writable;
    void *by_name;
    open_file **by_number, *holders[MOST_DESCRIPTORS];
    int64_t count, room, hand;
};

static int compare(const void *left, const void *right) {
    const open_file *a = left, *b = right;
    return a->mode != b->mode ? (int)a->mode - (int)b->mode : strcmp(a->path, b->path);
}

hl_files *hl_files_create(int root, bool writable) {
    hl_files *self = malloc(sizeof *self);
    if (self)
        *self = (hl_files){PTHREAD_MUTEX_INITIALIZER, fcntl(root, F_DUPFD_CLOEXEC, 0), writable};
    return self;
}

void hl_files_destroy(hl_files *self) {
    if (!self) return;
    for (int i = 0; i < MOST_DESCRIPTORS; i++)
        if (self->holders[i]) close(self->holders[i]->descriptor);
    tdestroy(self->by_name, free);
    close(self->root);
    free(self->by_number);
    free(self);
}

/* One name at a time and never through a link, so that no path, and no renaming meanwhile, leads
 * out of the root. O_NONBLOCK keeps a FIFO from hanging the server before it is refused. */
static int open_beneath(int root, const char *path, int flags) {
    char names[HL_LEAST_SLOT_BYTES], *rest = names;
    memcpy(names, path, strlen(path) + 1);
    if (*path == '/') return -EACCES;
    int at = root;
    while (rest && at >= 0) {
        const char *name = strsep(&rest, "/");
        if (!*name && rest) continue;
        struct stat about;
        const int parent = at;
        if (!strcmp(name, "..")) {
            at = -EACCES;
        } else if ((at = openat(parent, name,
                                (rest ? O_PATH | O_DIRECTORY : flags | O_NONBLOCK) | O_NOFOLLOW |
                                    O_CLOEXEC,
                                0666)) < 0) {
            at = -errno;
            if (!fstatat(parent, name, &about, AT_SYMLINK_NOFOLLOW) && S_ISLNK(about.st_mode))
                at = -EACCES;
        } else if (!rest && !fstat(at, &about) && !S_ISREG(about.st_mode)) {
            close(at);
            at = S_ISDIR(about.st_mode) ? -EISDIR : -EACCES;
        }
        if (parent != root) close(parent);
    }
    return at;
}

/* With the lock held. The server has fewer threads than there are holders, so one is idle. */
static int ensure_open(hl_files *self, open_file *file, bool first) {
    if (file->descriptor >= 0) return 0;
    while (self->holders[self->hand] && self->holders[self->hand]->acting)
        self->hand = (self->hand + 1) % MOST_DESCRIPTORS;
    const unsigned kind = file->mode & ~(unsigned)HL_MODE_UPDATE;
    const int access = file->mode & HL_MODE_UPDATE ? O_RDWR
                       : kind == HL_MODE_READ      ? O_RDONLY
                                                   : O_WRONLY;
    const int creation = !first || kind == HL_MODE_READ ? 0
                         : kind == HL_MODE_WRITE        ? O_CREAT | O_TRUNC
                                                        : O_CREAT;
    const int descriptor = open_beneath(
        self->root, file->path, access | creation | (kind == HL_MODE_APPEND ? O_APPEND : 0));
    if (descriptor < 0) return descriptor;

    open_file **holder = &self->holders[self->hand];
    if (*holder) {
        close((*holder)->descriptor);
        (*holder)->descriptor = -1;
    }
    *holder = file;
    file->descriptor = descriptor;
    self->hand = (self->hand + 1) % MOST_DESCRIPTORS;
    return 0;
}

/* Also leaves room to number one more. */
static open_file *find_or_add(hl_files *self, const open_file *wanted) {
    if (self->count == self->room) {
        open_file **larger =
            reallocarray(self->by_number, (size_t)(2 * self->room + 16), sizeof(open_file *));
        if (!larger) return NULL;
        self->by_number = larger;
        self->room = 2 * self->room + 16;
    }
    open_file **known = tfind(wanted, &self->by_name, compare);
    if (known) return *known;
    open_file *added = malloc(sizeof *added);
    if (added) *added = *wanted;
    if (added && tsearch(added, &self->by_name, compare)) return added;
    free(added);
    return NULL;
}

int64_t hl_files_open(hl_files *self, const char *path, unsigned mode) {
    if ((mode & ~(unsigned)HL_MODE_UPDATE) > HL_MODE_APPEND) return -EINVAL;
    if (mode != HL_MODE_READ && !self->writable) return -EROFS;
    if (strlen(path) >= HL_LEAST_SLOT_BYTES) return -ENAMETOOLONG;
    open_file wanted = {mode, -1, .number = -1};
    memcpy(wanted.path, path, strlen(path));

    pthread_mutex_lock(&self->lock);
    open_file *file = find_or_add(self, &wanted);
    int64_t outcome = !file ? -ENOMEM : ensure_open(self, file, file->number < 0);
    if (!outcome) {
        if (file->number < 0) self->by_number[file->number = self->count++] = file;
        file->opens++;
        outcome = file->number;
    }
    pthread_mutex_unlock(&self->lock);
    return outcome;
}

static int64_t move_bytes(int descriptor, const hl_command *command, char *data) {
    int64_t done = 0;
    if (command->offset < 0 || command->offset > INT64_MAX - command->bytes) return -EINVAL;
    while (done < command->bytes) {
        const size_t left = (size_t)(command->bytes - done);
        const ssize_t moved = command->operation == HL_READ
                                  ? pread(descriptor, data + done, left, command->offset + done)
                                  : pwrite(descriptor, data + done, left, command->offset + done);
        if (moved < 0 && errno != EINTR) return -errno;
        if (moved == 0) break;
        done += hl_max(moved, 0);
    }
    return done;
}

static int64_t act(int descriptor, const hl_command *command, char *data) {
    struct stat about;
    switch (command->operation) {
    case HL_READ:
    case HL_WRITE: return move_bytes(descriptor, command, data);
    case HL_SIZE: return fstat(descriptor, &about) ? -errno : about.st_size;
    case HL_FLUSH: return fdatasync(descriptor) ? -errno : 0;
    default: return -EINVAL;
    }
}

int64_t hl_files_act(hl_files *self, const hl_command *command, char *data) {
    pthread_mutex_lock(&self->lock);
    open_file *file = command->target < self->count ? self->by_number[command->target] : NULL;
    const bool closing = command->operation == HL_CLOSE;
    int64_t outcome = !file || !file->opens ? -EBADF : closing ? 0 : ensure_open(self, file, false);
    if (!outcome && closing) file->opens--;
    if (!outcome && !closing) {
        file->acting++;
        pthread_mutex_unlock(&self->lock);
        outcome = act(file->descriptor, command, data);
        pthread_mutex_lock(&self->lock);
        file->acting--;
    }
    pthread_mutex_unlock(&self->lock);
    return outcome;
}

const char *hl_files_name(hl_files *self, hl_u32 number) {
    pthread_mutex_lock(&self->lock);
    const char *name =
        number < self->count ? self->by_number[number]->path : "a file that is not open";
    pthread_mutex_unlock(&self->lock);
    return name;
}
