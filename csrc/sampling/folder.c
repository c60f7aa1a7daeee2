/* Checks and reads a saved graph's arrays, and opens its rows to be sampled where they are. */
#include "sampling/adjacency.h"
#include "sampling/manifest.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static hiplet_status check_header(FILE *file, const char *path, int array, int64_t count) {
    char found[HL_NPY_HEADER_BYTES], expected[HL_NPY_HEADER_BYTES + 1];
    hl_npy_header(array, count, expected);
    HL_CHECK(fread(found, sizeof found, 1, file) && !memcmp(found, expected, sizeof found),
             "%s is damaged: its header is not that of %" PRId64 " %s", path, count,
             hl_dtype_name(hl_saved_arrays[array].dtype).text);
    return HIPLET_OK;
}

/* Leaves the file at its first element. */
static hiplet_status open_array(const char *folder, const hl_manifest *manifest, int array,
                                hl_path *path, FILE **file) {
    const int64_t count = manifest->arrays[array].count;
    const int64_t bytes =
        HL_NPY_HEADER_BYTES + count * hl_dtype_bytes(hl_saved_arrays[array].dtype);
    struct stat about;
    HL_TRY(hl_path_in(folder, hl_saved_arrays[array].file, path));
    if (stat(path->text, &about)) return HL_FAIL_IO(errno, "%s: %s", path->text, strerror(errno));
    HL_CHECK(S_ISREG(about.st_mode), "%s is not a regular file", path->text);
    HL_CHECK(about.st_size == bytes, "%s is damaged: it has %" PRId64 " bytes, not %" PRId64,
             path->text, (int64_t)about.st_size, bytes);
    if (!(*file = fopen(path->text, "re")))
        return HL_FAIL_IO(errno, "%s: %s", path->text, strerror(errno));
    const hiplet_status status = check_header(*file, path->text, array, count);
    if (status) fclose(*file);
    return status;
}

static hiplet_status check_folder(const char *folder, hl_manifest *manifest) {
    HL_TRY(hl_read_manifest(folder, manifest));
    for (int array = 0; array < HL_SAVED_ARRAYS; array++) {
        if (!manifest->arrays[array].present) continue;
        hl_path path;
        FILE *file;
        HL_TRY(open_array(folder, manifest, array, &path, &file));
        fclose(file);
    }
    return HIPLET_OK;
}

hiplet_status hiplet_folder_describe(const char *folder, hiplet_folder_info *info, size_t size) {
    HL_REQUIRE(info);
    hl_manifest manifest;
    HL_TRY(check_folder(folder, &manifest));
    const hiplet_folder_info about = hl_folder_info(&manifest);
    hl_give_struct(info, size, &about, sizeof about);
    return HIPLET_OK;
}

/* `to` is device memory, or null. */
static hiplet_status read_array(hl_call *call, const char *folder, const hl_manifest *manifest,
                                int array, char *to) {
    const struct hl_manifest_entry *entry = &manifest->arrays[array];
    const int64_t size = hl_dtype_bytes(hl_saved_arrays[array].dtype);
    char *piece = hl_host_scratch(call, hl_min((entry->count + 1) * size, HL_PIECE_BYTES));
    hl_path path;
    FILE *file;
    HL_TRY(call->status);
    HL_TRY(open_array(folder, manifest, array, &path, &file));
    uint64_t checksum = 0;
    for (int64_t first = 0; first < entry->count; first += HL_PIECE_BYTES / size) {
        const int64_t count = hl_min(entry->count - first, HL_PIECE_BYTES / size);
        if (!fread(piece, (size_t)(count * size), 1, file))
            hl_note(call, HL_FAIL_IO(EIO, "%s was cut short, or became unreadable", path.text));
        checksum += hl_checksum(array, piece, first, count);
        if (to) hl_transfer(call, to + first * size, piece, count * size, HL_TO_DEVICE);
        if (hl_wait(call) || hl_progress(call, (double)first / (double)entry->count)) break;
    }
    fclose(file);
    HL_TRY(call->status);
    HL_CHECK(checksum == entry->checksum, "%s is damaged: its checksum is not the manifest's",
             path.text);
    return HIPLET_OK;
}

static bool is_named(int array, const char *name) {
    const char *file = hl_saved_arrays[array].file;
    return !strncmp(file, name, strlen(name)) && !strcmp(file + strlen(name), ".npy");
}

hiplet_status hiplet_folder_read(hiplet_context *context, const char *folder, const char *name,
                                 const hiplet_view *to) {
    HL_REQUIRE(name);
    hl_manifest manifest;
    HL_TRY(hl_read_manifest(folder, &manifest));
    int array = 0;
    while (array < HL_SAVED_ARRAYS && !(manifest.arrays[array].present && is_named(array, name)))
        array++;
    HL_CHECK(array < HL_SAVED_ARRAYS, "%s has no array named %s", folder, name);
    HL_TRY(hl_check_result(context, to, "array", hl_saved_arrays[array].dtype,
                           manifest.arrays[array].count));
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    return hl_end(&call, read_array(&call, folder, &manifest, array, hl_output(&call, to)));
}

hiplet_status hiplet_folder_verify(hiplet_context *context, const char *folder) {
    hl_manifest manifest;
    HL_TRY(hl_read_manifest(folder, &manifest));
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    for (int array = 0; array < HL_SAVED_ARRAYS; array++)
        if (manifest.arrays[array].present)
            hl_note(&call, read_array(&call, folder, &manifest, array, NULL));
    return hl_end(&call, HIPLET_OK);
}

static int64_t bytes_of(const hiplet_adjacency_file_info *file) {
    return file->layout.rows * hl_dtype_bytes(file->layout.dtype);
}

/* Every visit to a vertex reads its offsets, and a file that is wholly cached needs no server, so
 * they come first. Most of the rest is for hubs, whose arcs need no tags and are never evicted. */
static void share_out_cache(hiplet_adjacency *self, int64_t bytes) {
    enum { PARTS = 8 };
    int64_t all = 0;
    for (int i = 0; i < self->file_count; i++)
        all += self->files[i].cache_bytes = bytes_of(&self->files[i]);
    if (all <= bytes) return;

    hiplet_adjacency_file_info *offsets = &self->files[HL_OFFSETS];
    if (offsets->cache_bytes > bytes - bytes / PARTS) offsets->cache_bytes = bytes / 4;
    const int64_t rest = bytes - offsets->cache_bytes;
    for (int i = HL_ENDS; i < self->file_count; i++) self->files[i].cache_bytes = rest / PARTS;
    /* The CPU reads a file's own pages. */
    if (!self->context->device->serial)
        self->hub_bytes = rest - (self->file_count - 1) * (rest / PARTS);
}

static hiplet_status open_rows(hiplet_adjacency *self, const char *folder, int direction) {
    hl_manifest manifest;
    hl_path whole, path;
    HL_TRY(check_folder(folder, &manifest));
    if (!realpath(folder, whole.text)) return HL_FAIL_IO(errno, "%s: %s", folder, strerror(errno));
    if (!(self->folder = strdup(whole.text))) return HL_NO_MEMORY();
    const hiplet_folder_info info = hl_folder_info(&manifest);
    self->on_device = (hl_adjacency){info.vertices, info.arcs, info.weighted};
    self->checksum = info.checksum;
    self->file_count = info.weighted ? HL_ROW_ARRAYS : HL_CUMULATIVE;
    const int first = direction == HIPLET_IN_ARCS && !info.symmetric ? HL_SAVED_IN : HL_SAVED_OUT;
    for (int i = 0; i < self->file_count; i++) {
        const hl_saved_array *array = &hl_saved_arrays[first + i];
        HL_TRY(hl_path_in(self->folder, array->file, &path));
        self->files[i] = (hiplet_adjacency_file_info){
            strdup(path.text),
            {HL_NPY_HEADER_BYTES, manifest.arrays[first + i].count, 1, array->dtype}};
        if (!self->files[i].path) return HL_NO_MEMORY();
    }
    return HIPLET_OK;
}

hiplet_status hiplet_adjacency_open(hiplet_context *context, const char *folder, int direction,
                                    int64_t cache_bytes, hiplet_adjacency **opened) {
    HL_REQUIRE(context);
    HL_CHECK(opened, "adjacency is null");
    HL_CHECK(direction == HIPLET_OUT_ARCS || direction == HIPLET_IN_ARCS,
             "there is no direction numbered %d", direction);
    HL_CHECK(cache_bytes >= 0, "a cache can't have %" PRId64 " bytes", cache_bytes);
    hiplet_adjacency *self = malloc(sizeof *self);
    if (!self) return HL_NO_MEMORY();
    *self = (hiplet_adjacency){hl_retain(context)};
    const hiplet_status status = open_rows(self, folder, direction);
    if (status)
        hiplet_adjacency_destroy(self);
    else
        share_out_cache(self, cache_bytes);
    *opened = status ? NULL : self;
    return status;
}

hiplet_status hiplet_adjacency_file(const hiplet_adjacency *adjacency, int number,
                                    hiplet_adjacency_file_info *info, size_t size) {
    HL_REQUIRE(adjacency);
    HL_REQUIRE(info);
    HL_CHECK(number >= 0 && number < adjacency->file_count,
             "this adjacency has %d files, and none numbered %d", adjacency->file_count, number);
    hl_give_struct(info, size, &adjacency->files[number], sizeof *adjacency->files);
    return HIPLET_OK;
}
