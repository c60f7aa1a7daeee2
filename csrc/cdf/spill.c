#include "cdf/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Shorter slices would be copied less quickly than whole runs. */
enum { LEAST_SLICE_KEYS = 1024 };

enum { HUGE_PAGE = 2 << 20 };

/* A file has no name, so it can't be left behind, and all its blocks, so it can't fill the disk
 * later. */
static hiplet_status open_spill_file(const char *folder, int64_t bytes, int *file) {
    char *path;
    if (asprintf(&path, "%s/hiplet-XXXXXX", folder) < 0) return HL_NO_MEMORY();
    *file = mkostemp(path, O_CLOEXEC);
    const int error = *file < 0 || unlink(path) ? errno : posix_fallocate(*file, 0, bytes);
    free(path);
    if (!error) return HIPLET_OK;
    return HL_FAIL_IO(error, "can't make a temporary file of %" PRId64 " bytes in %s: %s", bytes,
                      folder, strerror(error));
}

static hiplet_status map_memory(const char *folder, hiplet_view *view) {
    const int64_t bytes = hl_bytes_of(view);
    int file = -1;
    const hiplet_status status = folder ? open_spill_file(folder, bytes, &file) : HIPLET_OK;
    const int flags = folder ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
    view->data =
        status ? MAP_FAILED : mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, flags, file, 0);
    if (file >= 0) close(file);
    return view->data != MAP_FAILED ? HIPLET_OK : status ? status : HL_NO_MEMORY();
}

static void expect_writes(char *memory, int64_t bytes) {
    const uintptr_t skipped = (uintptr_t)memory % (uintptr_t)getpagesize();
    if (bytes >= HUGE_PAGE) madvise(memory - skipped, (size_t)bytes + skipped, MADV_HUGEPAGE);
}

/* A shared mapping may be of the same file as the keys, which are then not yet read. */
static bool is_private(const hiplet_view *dense) {
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps) return false;
    uintptr_t at = (uintptr_t)hl_data(dense), first, last;
    char sharing;
    while (fscanf(maps, "%" SCNxPTR "-%" SCNxPTR " %*3c%c%*[^\n]", &first, &last, &sharing) == 3)
        if (first <= at && at < last && sharing == 'p') at = last;
    fclose(maps);
    return at >= (uintptr_t)hl_data(dense) + (uintptr_t)hl_bytes_of(dense);
}

hiplet_status hl_open_spill(hl_call *call, const hiplet_view *keys, int64_t chunk_keys,
                            const char *folder, const hiplet_view *out, hl_spill *spill) {
    const int64_t count = keys->shape[0], runs = hl_divide_up(count, chunk_keys),
                  slice_keys = (count - (runs - 1) * chunk_keys) / runs;
    *spill = (hl_spill){runs, chunk_keys,
                        hiplet_view_of(NULL, keys->dtype.code, keys->dtype.bits, count)};
    HL_TRY(map_memory(folder, &spill->own));
    if (folder) return HIPLET_OK;
    if (out && hl_is_dense(out) && slice_keys >= LEAST_SLICE_KEYS && is_private(out) &&
        (spill->team = hl_team_create(call->device->host_threads))) {
        spill->lodging = hl_data(out);
        spill->slice_keys = slice_keys;
    } else {
        expect_writes(spill->own.data, hl_bytes_of(&spill->own));
    }
    return HIPLET_OK;
}

void hl_close_spill(hl_spill *spill) {
    munmap(spill->own.data, (size_t)hl_bytes_of(&spill->own));
    hl_team_destroy(spill->team);
}

static char *key_at(const hl_spill *spill, char *memory, int64_t chunk, int64_t at) {
    return memory + (chunk * spill->chunk_keys + at) * hl_dtype_bytes(spill->own.dtype);
}

hiplet_view hl_spilled(const hl_spill *spill, int64_t run, int64_t at, int64_t end) {
    const int64_t length = spill->slice_keys, slice = length ? at / length : spill->runs;
    hiplet_view view = spill->own;
    view.data = slice >= spill->evicted && slice < spill->runs
                    ? key_at(spill, spill->lodging, slice, run * length + at % length)
                    : key_at(spill, spill->own.data, run, at);
    view.shape[0] = (slice < spill->runs ? hl_min(end, (slice + 1) * length) : end) - at;
    return view;
}

/* A stretch has its whole slices, a part of one at each end, and the run's tail. */
int64_t hl_most_spilled_views(const hl_spill *spill) {
    return spill->slice_keys ? spill->chunk_keys / spill->slice_keys + 3 * spill->runs
                             : spill->runs;
}

void hl_evict(hl_spill *spill, const int64_t *needed) {
    const int64_t begin = spill->evicted * spill->slice_keys, end = begin + spill->slice_keys;
    for (int64_t run = 0; run < spill->runs; run++) {
        const int64_t at = hl_max(needed[run], begin);
        if (at >= end) continue;
        const hiplet_view from = hl_spilled(spill, run, at, end);
        char *to = key_at(spill, spill->own.data, run, at);
        expect_writes(to, hl_bytes_of(&from));
        hl_team_copy(spill->team, to, from.data, (size_t)hl_bytes_of(&from), HUGE_PAGE);
    }
    spill->evicted++;
}
