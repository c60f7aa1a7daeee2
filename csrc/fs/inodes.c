#include "fs/inodes.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Linux allows a process 65,530 mappings. One that is kept also keeps a deleted file on the disk.
 */
enum { MOST_MAPPINGS = 4096, MOST_VERSIONS = 1 << 16, IDLE_LAUNCHES = 8 };

/* A file for as long as it does not change. */
typedef struct version {
    struct version *next;
    struct stat about;
    hl_region region;
    int64_t first_row; /* or -1 */
    int64_t last_launch;
    bool is_settled, is_newest;
    bool is_cached, is_written; /* in `last_launch`, as this version or an earlier one */
} version;

struct hl_inodes {
    pthread_mutex_t lock;
    atomic_int references;
    void *newest; /* a tree, by inode */
    version *versions;
    int64_t version_count, launch;

    hl_region chain; /* an empty region, and then the mappings */
    int mapping_count;
    bool is_guarded;

    hl_file_cache *cache;
    int64_t rows_given, most_rows;
};

hl_inodes *hl_inodes_create(void) {
    hl_inodes *self = malloc(sizeof *self);
    if (self) *self = (hl_inodes){PTHREAD_MUTEX_INITIALIZER, 1};
    return self;
}

hl_inodes *hl_inodes_retain(hl_inodes *self) {
    self->references++;
    return self;
}

/* A tag has 32 bits to tell apart the rows that share a line. */
void hl_inodes_use_cache(hl_inodes *self, hl_file_cache *on_device, int64_t line_count) {
    self->cache = on_device;
    self->most_rows = hl_min(line_count, INT32_MAX) * INT32_MAX;
}

static int compare(const void *left, const void *right) {
    const struct stat *a = &((const version *)left)->about, *b = &((const version *)right)->about;
    if (a->st_dev != b->st_dev) return a->st_dev < b->st_dev ? -1 : 1;
    return (a->st_ino > b->st_ino) - (a->st_ino < b->st_ino);
}

static void link_mapping(hl_inodes *self, version *one) {
    one->region.next = self->chain.next;
    self->chain.next = &one->region;
    self->mapping_count++;
}

/* With no launch running. Keeps the mappings that have been used since one launch, and the places
 * in the cache that have been since another. */
static void forget_before(hl_inodes *self, int64_t mapped_since, int64_t cached_since) {
    if (self->is_guarded) hl_unguard(&self->chain);
    self->is_guarded = false;
    self->chain.next = NULL;
    self->mapping_count = 0;
    for (version **link = &self->versions, *one; (one = *link);) {
        const bool is_good = one->is_newest && one->is_settled && !one->region.damaged;
        if (one->region.start && !(is_good && one->last_launch >= mapped_since)) {
            munmap(one->region.start, (size_t)one->region.length);
            one->region.start = NULL;
        }
        if (one->region.start) link_mapping(self, one);
        if (one->region.start ||
            (is_good && one->first_row >= 0 && one->last_launch >= cached_since)) {
            link = &one->next;
            continue;
        }
        if (one->is_newest) tdelete(one, &self->newest, compare);
        *link = one->next;
        self->version_count--;
        free(one);
    }
}

void hl_inodes_end_launch(hl_inodes *self) {
    if (self->references > 1) return;
    const int64_t last = self->launch++;
    forget_before(self, self->mapping_count < MOST_MAPPINGS ? self->launch - IDLE_LAUNCHES : last,
                  self->version_count < MOST_VERSIONS ? 0 : last);
}

void hl_inodes_release(hl_inodes *self) {
    if (!self || --self->references) return;
    forget_before(self, INT64_MAX, INT64_MAX);
    free(self);
}

/* With the lock held. Null if there is no memory. */
static version *version_of(hl_inodes *self, const struct stat *about) {
    const version wanted = {.about = *about};
    version **known = tfind(&wanted, &self->newest, compare), *last = known ? *known : NULL;
    if (last && last->last_launch != self->launch) {
        last->last_launch = self->launch;
        last->is_cached = last->is_written = false;
    }
    if (last && hl_is_unchanged(&last->about, about) && !last->region.damaged) return last;

    version *added = malloc(sizeof *added);
    if (!added) return NULL;
    *added = (version){self->versions,
                       *about,
                       .first_row = -1,
                       .last_launch = self->launch,
                       .is_settled = hl_is_settled(about),
                       .is_newest = true,
                       .is_cached = last && last->is_cached,
                       .is_written = last && last->is_written};
    if (last) {
        last->is_newest = false;
        *known = added;
    } else if (!tsearch(added, &self->newest, compare)) {
        free(added);
        return NULL;
    }
    self->version_count++;
    return self->versions = added;
}

/* A file is never both cached and written: whichever open comes second gives way. A writer that
 * can't be noted has the cache bypassed, to be safe. */
hl_cached_file hl_inodes_place(hl_inodes *self, const struct stat *about, bool to_write) {
    hl_cached_file place = {0};
    if (!self->cache) return place;
    const int64_t rows = hl_divide_up(about->st_size, HL_FILE_ROW_BYTES);
    pthread_mutex_lock(&self->lock);
    version *file = version_of(self, about);
    if (to_write) {
        if (file) file->is_written = true;
        if (!file || file->is_cached) place.cache = self->cache;
    } else if (file && !file->is_written && rows) {
        if (file->first_row < 0 && rows <= self->most_rows - self->rows_given) {
            file->first_row = self->rows_given;
            self->rows_given += rows;
        }
        if (file->first_row >= 0) {
            file->is_cached = true;
            place = (hl_cached_file){self->cache, file->first_row, about->st_size};
        }
    }
    pthread_mutex_unlock(&self->lock);
    return place;
}

/* With the lock held. */
static bool ensure_mapped(hl_inodes *self, version *file, int descriptor) {
    self->is_guarded = self->is_guarded || !hl_guard(&self->chain);
    if (!self->is_guarded) return false;
    if (file->region.start) return true;
    if (self->mapping_count == MOST_MAPPINGS) return false;
    char *start = mmap(NULL, (size_t)file->about.st_size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (start == MAP_FAILED) return false;
    madvise(start, (size_t)file->about.st_size, MADV_RANDOM); /* a cold read costs one page */
    file->region.start = start;
    file->region.length = file->about.st_size;
    link_mapping(self, file);
    return true;
}

hl_window hl_inodes_map(hl_inodes *self, int descriptor) {
    struct stat about;
    if (fstat(descriptor, &about) || !about.st_size) return (hl_window){0};
    pthread_mutex_lock(&self->lock);
    version *file = version_of(self, &about);
    const bool is_mapped = file && ensure_mapped(self, file, descriptor);
    pthread_mutex_unlock(&self->lock);
    if (!is_mapped) return (hl_window){0};

    const volatile char *bytes = file->region.start;
    int64_t witness = about.st_size - 1;
    const int page = getpagesize();
    char value;
    while (!(value = bytes[witness]) && witness % page) witness--;
    return (hl_window){&file->region, witness + 1, !value};
}
