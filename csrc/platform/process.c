/* What both platforms need of the operating system. */
#include "platform/platform.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static int generation;

static void count_fork(void) { generation++; }
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, count_fork);
}
int hl_fork_generation(void) { return generation; }

hiplet_status hl_read_file(const char *path, hl_bytes *bytes) {
    FILE *file = fopen(path, "rbe");
    if (!file) return HL_FAIL_IO(errno, "%s: %s", path, strerror(errno));
    struct stat about;
    bytes->size = fstat(fileno(file), &about) ? 0 : (size_t)about.st_size;
    bytes->data = calloc(bytes->size + 1, 1);
    if (bytes->data) bytes->size = fread(bytes->data, 1, bytes->size, file);
    fclose(file);
    return bytes->data ? HIPLET_OK : HL_NO_MEMORY();
}

hiplet_status hl_write_file(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "wbe");
    if (!file) return HL_FAIL_IO(errno, "%s: %s", path, strerror(errno));
    const bool whole = fwrite(data, 1, size, file) == size;
    if (fclose(file) || !whole) return HL_FAIL_IO(errno, "%s: %s", path, strerror(errno));
    return HIPLET_OK;
}

hiplet_status hl_close_text(FILE *out, hiplet_status status) {
    const bool cut_short = ferror(out);
    return (fclose(out) || cut_short) && !status ? HL_NO_MEMORY() : status;
}
