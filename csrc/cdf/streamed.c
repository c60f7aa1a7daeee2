/* Sorts more keys than the device may hold. Chunks are sorted into runs in a spill area. The runs
 * give the keys' exact CDF, which cuts them into parts of a chunk's size however often a key
 * repeats, and each part is sorted into its place. In both passes two buffers take turns: one goes
 * to the host while the other is filled and sorted. */
#include "cdf/lines.h"
#include "core/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LEAST_LIMIT = 1 << 20, TABLE_BYTES = 128 << 10 };

/* Two chunks and a sort's scratch take 4.5 times the size of one, and the pool may hand out a
 * seventh more. */
static const double CHUNKS_IN_LIMIT = 4.5 * 8 / 7;

/* Of a run, as indices in the spill area. The next part ends in [low, high], and `probe` is a try.
 */
typedef struct cursor {
    int64_t next, end, low, high, probe;
} cursor;

typedef struct streamer {
    hl_call *call;
    const hiplet_sort_options *options;
    int64_t chunk_keys, runs;
    hl_key_order order;
    hiplet_view spill;
    void *chunk, *last_chunk; /* on the device */
    hl_writer writer;         /* of the last */
    cursor *cursors;
} streamer;

static hiplet_view slice(const hiplet_view *view, int64_t first, int64_t count) {
    hiplet_view part = *view;
    part.data = hl_data(view) + first * view->strides[0] * hl_dtype_bytes(view->dtype);
    part.byte_offset = 0;
    part.shape[0] = count;
    return part;
}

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

static hiplet_status map_spill(const char *folder, hiplet_view *spill) {
    const int64_t bytes = hl_bytes_of(spill);
    int file = -1;
    const hiplet_status status = folder ? open_spill_file(folder, bytes, &file) : HIPLET_OK;
    const int flags = folder ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
    spill->data =
        status ? MAP_FAILED : mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, flags, file, 0);
    if (file >= 0) close(file);
    if (spill->data == MAP_FAILED) return status ? status : HL_NO_MEMORY();
    if (!folder) madvise(spill->data, (size_t)bytes, MADV_HUGEPAGE);
    return HIPLET_OK;
}

/* Sorts the chunk, starts it on its way, and turns to the other buffer. Once that `overwrites` the
 * keys, the call can't be cancelled. */
static hiplet_status sort_chunk(streamer *s, const hiplet_view *to, bool overwrites) {
    void *const chunk = s->chunk;
    const hl_column keys = {chunk, to->shape[0], to->dtype.code, to->dtype.bits};
    HL_TRY(
        hl_sort(s->call, &(hl_sort_job){keys, chunk, .options = s->options, .expendable = true}));
    HL_TRY(hl_wait(s->call));
    s->call->committed |= overwrites;
    s->chunk = s->last_chunk;
    s->last_chunk = chunk;
    return hl_start_writing(s->call, &s->writer, chunk, to);
}

static hiplet_status make_runs(streamer *s, const hiplet_view *keys) {
    for (int64_t run = 0; run < s->runs; run++) {
        const int64_t first = run * s->chunk_keys,
                      count = hl_min(keys->shape[0] - first, s->chunk_keys);
        const hiplet_view from = slice(keys, first, count), to = slice(&s->spill, first, count);
        s->cursors[run] = (cursor){first, first + count};
        HL_TRY(hl_progress(s->call, (double)run / (double)(2 * s->runs)));
        hl_read_view(s->call, &from, s->chunk, false);
        HL_TRY(sort_chunk(s, &to, false));
    }
    return hl_finish_writing(s->call, &s->writer);
}

static uint64_t spilled_ordinal(const streamer *s, int64_t i) {
    const int width = s->spill.dtype.bits;
    uint64_t bits = 0;
    memcpy(&bits, (const char *)s->spill.data + i * (width / 8), (size_t)width / 8);
    return hl_ordinal_of_aligned(width < 32 ? bits << (32 - width) : bits, width, s->order);
}

/* The keys that are left below `ordinal`. Each run's probe is put just after its own. */
static int64_t count_below(const streamer *s, uint64_t ordinal) {
    int64_t count = 0;
    for (cursor *c = s->cursors; c < s->cursors + s->runs; c++) {
        c->probe = c->low;
        for (int64_t high = c->high; c->probe < high;) {
            const int64_t middle = c->probe + (high - c->probe) / 2;
            if (spilled_ordinal(s, middle) < ordinal)
                c->probe = middle + 1;
            else
                high = middle;
        }
        count += c->probe - c->next;
    }
    return count;
}

/* Sets each run's `low` so that just `wanted` keys lie before them all. Bisection leaves only equal
 * keys between `low` and `high`, and any of those will do for the rest. */
static void cut_runs(const streamer *s, int64_t wanted) {
    cursor *const end = s->cursors + s->runs;
    for (cursor *c = s->cursors; c < end; c++) c->low = c->next, c->high = c->end;
    uint64_t ordinal = 0;
    int64_t below = 0;
    for (uint64_t bit = UINT64_C(1) << (s->spill.dtype.bits - 1); bit && below < wanted; bit /= 2) {
        const int64_t count = count_below(s, ordinal | bit);
        if (count <= wanted) ordinal |= bit, below = count;
        for (cursor *c = s->cursors; c < end; c++)
            *(count <= wanted ? &c->low : &c->high) = c->probe;
    }
    for (cursor *c = s->cursors; c < end; c++) {
        const int64_t ties = hl_min(c->high - c->low, wanted - below);
        c->low += ties;
        below += ties;
    }
}

static hiplet_status sort_parts(streamer *s, const hiplet_view *out, bool in_place) {
    for (int64_t part = 0; part < s->runs; part++) {
        const int64_t first = part * s->chunk_keys;
        const hiplet_view to = slice(out, first, hl_min(out->shape[0] - first, s->chunk_keys));
        HL_TRY(hl_progress(s->call, (double)(s->runs + part) / (double)(2 * s->runs)));
        cut_runs(s, to.shape[0]);
        char *filled = s->chunk;
        for (cursor *c = s->cursors; c < s->cursors + s->runs; c++) {
            const hiplet_view from = slice(&s->spill, c->next, c->low - c->next);
            hl_read_view(s->call, &from, filled, false);
            filled += hl_bytes_of(&from);
            c->next = c->low;
        }
        HL_TRY(sort_chunk(s, &to, in_place));
    }
    return HIPLET_OK;
}

/* After a failure of the device, with some of the keys overwritten. */
static void restore(const streamer *s, const hiplet_view *keys) {
    const size_t bytes = (size_t)hl_dtype_bytes(keys->dtype);
    for (int64_t i = 0; i < keys->shape[0]; i++)
        memcpy(slice(keys, i, 1).data, slice(&s->spill, i, 1).data, bytes);
}

static hiplet_status stream(streamer *s, const hiplet_view *keys, const char *folder,
                            const hiplet_view *out) {
    const bool in_place = hl_overlap(keys, out);
    const int64_t chunk_bytes = hl_min(s->chunk_keys, keys->shape[0]) * hl_dtype_bytes(keys->dtype);
    if (!s->runs) return HIPLET_OK;
    s->chunk = hl_scratch_bytes(s->call, chunk_bytes);
    if (s->runs == 1) {
        hl_read_view(s->call, keys, s->chunk, false);
        hl_note(s->call, sort_chunk(s, out, in_place));
        return hl_finish_writing(s->call, &s->writer);
    }
    s->last_chunk = hl_scratch_bytes(s->call, chunk_bytes);
    s->cursors = hl_host_scratch(s->call, s->runs * (int64_t)sizeof *s->cursors);
    HL_TRY(s->call->status);
    HL_TRY(map_spill(folder, &s->spill));
    if (!hl_note(s->call, make_runs(s, keys))) hl_note(s->call, sort_parts(s, out, in_place));
    hl_wait(s->call);
    if (hl_finish_writing(s->call, &s->writer) && s->call->committed) restore(s, keys);
    munmap(s->spill.data, (size_t)hl_bytes_of(&s->spill));
    return s->call->status;
}

hiplet_status hiplet_sort_streamed(hiplet_context *context, const hiplet_view *keys,
                                   const hiplet_sort_options *given, int64_t memory_limit,
                                   const char *temp_folder, const hiplet_view *out) {
    hiplet_sort_options options;
    HL_TRY(hl_check_sort(context, keys, given, &options));
    HL_TRY(hl_check_result(context, out, "out", keys->dtype, hl_count(keys)));
    HL_CHECK(keys->ndim == 1 && out->ndim == 1,
             "with a memory limit, keys and out must have one dimension");
    HL_CHECK(keys->device.type == HIPLET_HOST && out->device.type == HIPLET_HOST,
             "with a memory limit, keys and out must be in host memory");
    HL_CHECK(memory_limit >= LEAST_LIMIT,
             "memory_limit must be at least 1 MiB, not %" PRId64 " bytes", memory_limit);
    const hiplet_dtype type = keys->dtype;
    hl_call call;
    const int64_t chunk_bytes = (int64_t)((double)(memory_limit - TABLE_BYTES) / CHUNKS_IN_LIMIT);
    streamer s = {
        &call, &options, hl_min(chunk_bytes / hl_dtype_bytes(type), INT32_MAX),
        .order = hl_order_of(type.code, type.bits, options.descending, options.least_is_missing),
        .spill = hiplet_view_of(NULL, type.code, type.bits, keys->shape[0])};
    s.runs = hl_divide_up(keys->shape[0], s.chunk_keys);
    HL_TRY(hl_begin(context, &call));
    return hl_end(&call, stream(&s, keys, temp_folder, out));
}
