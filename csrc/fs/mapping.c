#include "fs/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* File times advance in ticks, so a file this fresh could change again without their showing it. */
static const double UNSETTLED_SECONDS = 0.02;

/* Shards beyond these are checked by name, so that thousands of them need no descriptor each. */
enum { MOST_DESCRIPTORS = 16 };

bool hl_is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_ino == b->st_ino && a->st_dev == b->st_dev;
}

bool hl_is_unchanged(const struct stat *then, const struct stat *now) {
    return hl_is_same_file(then, now) && now->st_size == then->st_size &&
           now->st_ctim.tv_sec == then->st_ctim.tv_sec &&
           now->st_ctim.tv_nsec == then->st_ctim.tv_nsec;
}

bool hl_is_settled(const struct stat *about) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)(now.tv_sec - about->st_ctim.tv_sec) +
               1e-9 * (double)(now.tv_nsec - about->st_ctim.tv_nsec) >
           UNSETTLED_SECONDS;
}

static hiplet_status fail_on(const char *path) {
    return HL_FAIL_IO(errno, "%s: %s", path, strerror(errno));
}

static int64_t bytes_of(const hl_shard *shard) { return shard[1].start - shard->start; }

static int64_t span_of(int64_t offset, int64_t bytes) {
    return hl_round_up(offset % getpagesize() + hl_max(bytes, 1), getpagesize());
}

static hiplet_status map_shard(const hiplet_table_shard *given, char *place, hl_shard *shard,
                               struct hl_shard_file *file) {
    const int64_t end = given->offset + bytes_of(shard), lead = given->offset % getpagesize();
    file->descriptor = open(given->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->descriptor < 0 || fstat(file->descriptor, &file->when_mapped))
        return fail_on(given->path);
    if (!S_ISREG(file->when_mapped.st_mode))
        return HL_FAIL_IO(EINVAL, "%s is not a regular file", given->path);
    if (file->when_mapped.st_size < end)
        return HL_FAIL_IO(EIO, "%s has %" PRId64 " bytes, but its rows end at byte %" PRId64,
                          given->path, (int64_t)file->when_mapped.st_size, end);
    if (mmap(place, (size_t)span_of(given->offset, bytes_of(shard)), PROT_READ,
             MAP_SHARED | MAP_FIXED, file->descriptor, given->offset - lead) == MAP_FAILED)
        return fail_on(given->path);
    shard->rows = place + lead;
    return HIPLET_OK;
}

/* One range of addresses is reserved for them all, so that one guard covers them. */
static hiplet_status map_shards(hl_mapping *self, const hiplet_table_shard *given, int64_t count,
                                int64_t row_bytes) {
    hl_region *region = &self->region;
    if (!(self->shards = calloc((size_t)count + 1, sizeof *self->shards))) return HL_NO_MEMORY();
    for (int64_t i = 0; i < count; i++) {
        self->shards[i + 1].start = self->bytes += given[i].rows * row_bytes;
        region->length += span_of(given[i].offset, given[i].rows * row_bytes);
    }
    char *place = mmap(NULL, (size_t)region->length, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (place == MAP_FAILED) return fail_on(given->path);
    region->start = place;
    for (int64_t i = 0; i < count; i++) {
        struct hl_shard_file *file = &self->files[self->count++];
        HL_TRY(map_shard(&given[i], place, &self->shards[i], file));
        place += span_of(given[i].offset, bytes_of(&self->shards[i]));
        if (i < MOST_DESCRIPTORS) continue;
        close(file->descriptor);
        file->descriptor = -1;
    }
    madvise(region->start, (size_t)region->length, MADV_RANDOM); /* a cold row costs one page */
    return HIPLET_OK;
}

hiplet_status hl_map(const hiplet_table_shard *given, int64_t count, int64_t row_bytes,
                     hl_mapping **mapped) {
    hl_mapping *self = calloc(1, sizeof *self + (size_t)count * sizeof *self->files);
    if (!self) return HL_NO_MEMORY();
    self->references = 1;
    const hiplet_status status = map_shards(self, given, count, row_bytes);
    if (status) hl_unmap(self);
    *mapped = status ? NULL : self;
    return status;
}

void hl_unmap(hl_mapping *self) {
    if (!self || --self->references) return;
    if (self->region.start) munmap(self->region.start, (size_t)self->region.length);
    for (int64_t i = 0; i < self->count; i++)
        if (self->files[i].descriptor >= 0) close(self->files[i].descriptor);
    free(self->shards);
    free(self);
}

hiplet_status hl_mapping_has_changed(const hl_mapping *self, const hiplet_table_shard *given,
                                     bool *changed) {
    *changed = self->region.damaged;
    for (int64_t i = 0; i < self->count; i++) {
        struct stat now;
        if (stat(given[i].path, &now)) return fail_on(given[i].path);
        *changed |= !hl_is_unchanged(&self->files[i].when_mapped, &now);
    }
    return HIPLET_OK;
}

/* The page in which a file now ends reads as zeros past that, without any signal. */
static bool is_cut_short(const struct hl_shard_file *file, const char *path, int64_t end) {
    struct stat now;
    if (file->descriptor >= 0) return fstat(file->descriptor, &now) || now.st_size < end;
    return !stat(path, &now) && hl_is_same_file(&file->when_mapped, &now) && now.st_size < end;
}

hiplet_status hl_mapping_check(hl_mapping *self, const hiplet_table_shard *given) {
    int64_t i = 0;
    while (i < self->count && !is_cut_short(&self->files[i], given[i].path,
                                            given[i].offset + bytes_of(&self->shards[i])))
        i++;
    if (i == self->count && !self->region.damaged) return HIPLET_OK;
    self->region.damaged = true;
    return HL_FAIL_IO(EIO, "%s%s was cut short, or became unreadable, while it was being read",
                      given[i % self->count].path,
                      i == self->count && i > 1 ? " or a later shard" : "");
}

bool hl_mapping_is_settled(const hl_mapping *self) {
    for (int64_t i = 0; i < self->count; i++)
        if (!hl_is_settled(&self->files[i].when_mapped)) return false;
    return true;
}

void hl_mapping_copy(const hl_mapping *self, char *to, int64_t offset, int64_t bytes) {
    for (const hl_shard *shard = self->shards; shard < self->shards + self->count; shard++) {
        const int64_t first = hl_max(offset, shard->start),
                      last = hl_min(offset + bytes, shard[1].start);
        if (first < last)
            memcpy(to + (first - offset), shard->rows + (first - shard->start),
                   (size_t)(last - first));
    }
}
