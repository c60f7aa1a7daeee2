/* Mapped files, and the SIGBUS handler that lets hiplet outlive their truncation. */
#include "fs/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static hl_mapping *_Atomic guarded[256];
static int guards;
static uintptr_t page_bytes;
static struct sigaction previous;

static hiplet_status map_file(const char *path, int64_t offset, hl_mapping *self) {
    self->file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (self->file < 0 || fstat(self->file, &self->when_mapped))
        return HL_FAIL_IO(errno, "%s: %s", path, strerror(errno));
    if (!S_ISREG(self->when_mapped.st_mode))
        return HL_FAIL_IO(EINVAL, "%s is not a regular file", path);
    if (self->when_mapped.st_size < offset + self->bytes)
        return HL_FAIL_IO(EIO, "%s has %" PRId64 " bytes, but its rows end at byte %" PRId64, path,
                          (int64_t)self->when_mapped.st_size, offset + self->bytes);
    const int64_t lead = offset % getpagesize();
    self->length = lead + hl_max(self->bytes, 1);
    char *start =
        mmap(NULL, (size_t)self->length, PROT_READ, MAP_SHARED, self->file, offset - lead);
    if (start == MAP_FAILED) return HL_FAIL_IO(errno, "%s: %s", path, strerror(errno));
    madvise(start, (size_t)self->length, MADV_RANDOM); /* a cold row should cost one page */
    self->start = start;
    self->rows = start + lead;
    return HIPLET_OK;
}

hiplet_status hl_map(const char *path, int64_t offset, int64_t bytes, hl_mapping **mapped) {
    hl_mapping *self = malloc(sizeof *self);
    if (!self) return HL_NO_MEMORY();
    *self = (hl_mapping){1, .bytes = bytes};
    const hiplet_status status = map_file(path, offset, self);
    if (status) hl_unmap(self);
    *mapped = status ? NULL : self;
    return status;
}

void hl_unmap(hl_mapping *self) {
    if (!self || --self->references) return;
    if (self->start) munmap(self->start, (size_t)self->length);
    if (self->file >= 0) close(self->file);
    free(self);
}

/* Zeros go over the rest of the mapping, so the read is retried and succeeds on any thread. */
static void on_bus_error(int number, siginfo_t *info, void *context) {
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_bytes;
    for (int i = 0; i < HL_COUNT(guarded) && info->si_code > 0; i++) {
        hl_mapping *one = guarded[i];
        if (!one || page < one->start || page >= one->start + one->length) continue;
        one->damaged = true;
        if (mmap(page, (size_t)(one->start + one->length - page), PROT_READ,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
            return;
    }
    if (previous.sa_flags & SA_SIGINFO) {
        previous.sa_sigaction(number, info, context);
    } else if (previous.sa_handler != SIG_DFL && previous.sa_handler != SIG_IGN) {
        previous.sa_handler(number);
    } else {
        sigaction(number, &previous, NULL);
        raise(number);
    }
}

/* The handler is there only while it is needed, and so comes before any installed since. */
hiplet_status hl_guard(hl_mapping *mapping) {
    pthread_mutex_lock(&lock);
    int vacant = 0;
    while (vacant < HL_COUNT(guarded) && guarded[vacant]) vacant++;
    if (vacant < HL_COUNT(guarded)) {
        guarded[vacant] = mapping;
        page_bytes = (uintptr_t)getpagesize();
        if (!guards++)
            sigaction(SIGBUS,
                      &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
                      &previous);
    }
    pthread_mutex_unlock(&lock);
    HL_CHECK(vacant < HL_COUNT(guarded), "at most %d file arrays can be in use at once",
             HL_COUNT(guarded) / 2);
    return HIPLET_OK;
}

void hl_unguard(hl_mapping *mapping) {
    pthread_mutex_lock(&lock);
    int at = 0;
    while (guarded[at] != mapping) at++;
    guarded[at] = NULL;
    struct sigaction current;
    if (!--guards && !sigaction(SIGBUS, NULL, &current) && current.sa_sigaction == on_bus_error)
        sigaction(SIGBUS, &previous, NULL);
    pthread_mutex_unlock(&lock);
}
