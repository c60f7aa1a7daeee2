/* Saves a graph in a hidden folder beside its own, which gets its name only once it is whole. */
#include "sampling/adjacency.h"
#include "sampling/manifest.h"
#include "sampling/save_args.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char SAVE[] = "sampling/save.hip";

typedef struct draft {
    const char *name; /* for messages */
    hl_path target, parent, hidden;
    hl_manifest manifest;
    const void *arrays[HL_SAVED_ARRAYS]; /* in device memory */
} draft;

static hiplet_status fail(const draft *self, int error) {
    return HL_FAIL_IO(error, "%s can't be saved: %s", self->name, strerror(error));
}

static void add(draft *self, int array, const void *elements, int64_t count) {
    self->arrays[array] = elements;
    self->manifest.arrays[array] = (struct hl_manifest_entry){true, count};
}

static void add_rows(draft *self, int first_array, const hl_adjacency *rows) {
    add(self, first_array + HL_OFFSETS, rows->offsets, rows->vertices + 1);
    add(self, first_array + HL_ENDS, rows->ends, rows->arcs);
    if (rows->weighted) add(self, first_array + HL_CUMULATIVE, rows->cumulative, rows->arcs + 1);
}

static hiplet_status add_labels(hl_call *call, draft *self, const hiplet_labels *labels) {
    const bool integers = labels->kind == HIPLET_INTEGER_LABELS;
    hl_label_args a = {hl_input(call, labels->numbers), hl_count(labels->numbers),
                       integers ? -1 : hl_count(labels->bytes)};
    const uint64_t fault = hl_find_fault(call, SAVE, "check_labels", a.count, &a.fault, &a);
    HL_CHECK(fault == HL_NO_FAULT, "%s, unlike number %" PRIu64,
             integers ? "integer labels must ascend"
                      : "the labels' offsets must rise from 0 to their bytes",
             fault);
    add(self, integers ? HL_SAVED_LABELS : HL_SAVED_LABEL_OFFSETS, a.numbers, a.count);
    if (!integers)
        add(self, labels->kind == HIPLET_TEXT_LABELS ? HL_SAVED_LABEL_TEXT : HL_SAVED_LABEL_BYTES,
            hl_input(call, labels->bytes), a.bytes);
    return call->status;
}

static bool same_words(hl_call *call, const void *one, const void *other, int64_t bytes) {
    hl_compare_args a = {one, other, bytes / (int64_t)sizeof *a.one};
    return hl_find_fault(call, SAVE, "compare", a.count, &a.difference, &a) == HL_NO_FAULT;
}

static hiplet_status add_graph(hl_call *call, draft *self, const hiplet_csr *by_source,
                               const hiplet_csr *by_target) {
    hl_adjacency out, in;
    const double *out_weights, *in_weights;
    HL_TRY(hl_prepare_rows(call, by_source, &call->scratch, &out, &out_weights));
    HL_TRY(hl_prepare_rows(call, by_target, &call->scratch, &in, &in_weights));
    const bool symmetric =
        same_words(call, out.offsets, in.offsets, hl_bytes_of(by_source->offsets)) &&
        same_words(call, out.ends, in.ends, hl_bytes_of(by_source->ends)) &&
        (!out.weighted ||
         same_words(call, out_weights, in_weights, out.arcs * (int64_t)sizeof *out_weights));
    add_rows(self, HL_SAVED_OUT, &out);
    if (!symmetric) add_rows(self, HL_SAVED_IN, &in);
    if (out.weighted) add(self, HL_SAVED_WEIGHTS, out_weights, out.arcs);
    return call->status;
}

static hiplet_status write_array(hl_call *call, draft *self, int array, char *piece, FILE *file) {
    struct hl_manifest_entry *entry = &self->manifest.arrays[array];
    const int64_t size = hl_dtype_bytes(hl_saved_arrays[array].dtype);
    hl_npy_header(array, entry->count, piece);
    if (!fwrite(piece, HL_NPY_HEADER_BYTES, 1, file)) return fail(self, errno);
    for (int64_t first = 0; first < entry->count; first += HL_PIECE_BYTES / size) {
        const int64_t count = hl_min(entry->count - first, HL_PIECE_BYTES / size);
        hl_progress(call, (array + (double)first / (double)entry->count) / HL_SAVED_ARRAYS);
        HL_TRY(hl_download(call, piece, (const char *)self->arrays[array] + first * size,
                           count * size));
        entry->checksum += hl_checksum(array, piece, first, count);
        if (!fwrite(piece, (size_t)(count * size), 1, file)) return fail(self, errno);
    }
    return HIPLET_OK;
}

/* The manifest counts as the array after the last. */
static const char *file_of(int array) {
    return array < HL_SAVED_ARRAYS ? hl_saved_arrays[array].file : HL_MANIFEST_FILE;
}

static hiplet_status write_file(hl_call *call, draft *self, int array, char *piece) {
    hl_path path;
    HL_TRY(hl_path_in(self->hidden.text, file_of(array), &path));
    FILE *file = fopen(path.text, "wxe");
    if (!file) return fail(self, errno);
    hiplet_status status = HIPLET_OK;
    if (array < HL_SAVED_ARRAYS)
        status = write_array(call, self, array, piece, file);
    else
        hl_print_manifest(&self->manifest, file);
    if (!status && (fflush(file) || ferror(file) || fsync(fileno(file))))
        status = fail(self, errno);
    if (fclose(file) && !status) status = fail(self, errno);
    return status;
}

/* Some file systems can't do this, and lose nothing by it. */
static void flush_folder(const hl_path *folder) {
    const int descriptor = open(folder->text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) return;
    fsync(descriptor);
    close(descriptor);
}

static hiplet_status publish(hl_call *call, draft *self) {
    char *piece = hl_host_scratch(call, HL_PIECE_BYTES);
    HL_TRY(call->status);
    for (int array = 0; array <= HL_SAVED_ARRAYS; array++)
        if (array == HL_SAVED_ARRAYS || self->manifest.arrays[array].present)
            HL_TRY(write_file(call, self, array, piece));
    flush_folder(&self->hidden);
    if (rename(self->hidden.text, self->target.text)) return fail(self, errno);
    call->committed = true;
    flush_folder(&self->parent);
    return HIPLET_OK;
}

static void discard(const draft *self) {
    const int folder = open(self->hidden.text, O_PATH | O_CLOEXEC);
    for (int array = 0; folder >= 0 && array <= HL_SAVED_ARRAYS; array++)
        unlinkat(folder, file_of(array), 0);
    if (folder >= 0) close(folder);
    rmdir(self->hidden.text);
}

/* The rename would refuse it too, but only after all the work. */
static hiplet_status check_vacant(const draft *self) {
    DIR *listing = opendir(self->name);
    if (!listing && errno == ENOENT) return HIPLET_OK;
    if (!listing && errno != ENOTDIR) return fail(self, errno);
    bool vacant = listing;
    for (const struct dirent *entry; vacant && (entry = readdir(listing));)
        vacant = !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..");
    if (listing) closedir(listing);
    if (vacant) return HIPLET_OK;
    return HL_FAIL_IO(EEXIST, "%s exists, and a graph is saved only to a new or empty folder",
                      self->name);
}

static hiplet_status make_hidden_folder(draft *self) {
    static atomic_uint drafts;
    if (!realpath(self->name, self->target.text) &&
        snprintf(self->target.text, PATH_MAX, "%s", self->name) >= PATH_MAX)
        return fail(self, ENAMETOOLONG);
    hl_path copy = self->target;
    snprintf(self->parent.text, PATH_MAX, "%s", dirname(copy.text));
    for (;;) {
        char name[48];
        snprintf(name, sizeof name, ".hiplet-%d-%u", (int)getpid(), drafts++);
        HL_TRY(hl_path_in(self->parent.text, name, &self->hidden));
        if (!mkdir(self->hidden.text, 0777)) return HIPLET_OK;
        if (errno != EEXIST) return fail(self, errno);
    }
}

static hiplet_status save(hl_call *call, const char *folder, const hiplet_csr *out,
                          const hiplet_csr *in, const hiplet_labels *labels) {
    draft self = {folder};
    HL_TRY(check_vacant(&self));
    HL_TRY(add_graph(call, &self, out, in));
    if (labels && labels->kind) HL_TRY(add_labels(call, &self, labels));
    HL_TRY(make_hidden_folder(&self));
    const hiplet_status status = publish(call, &self);
    if (status) discard(&self);
    return status;
}

static hiplet_status check_labels(const hiplet_context *context, const hiplet_labels *labels,
                                  int64_t vertices) {
    if (!labels || labels->kind == HIPLET_NO_LABELS) return HIPLET_OK;
    HL_CHECK(labels->kind > 0 && labels->kind <= HIPLET_BYTE_LABELS,
             "there is no kind of label numbered %d", labels->kind);
    const bool integers = labels->kind == HIPLET_INTEGER_LABELS;
    HL_TRY(hl_check_operand(context, labels->numbers, "the labels' numbers", HL_DTYPE(INT, 64),
                            vertices + !integers));
    if (integers) return HIPLET_OK;
    return hl_check_operand(context, labels->bytes, "the labels' bytes", HL_DTYPE(UINT, 8), -1);
}

hiplet_status hiplet_folder_save(hiplet_context *context, const char *folder, const hiplet_csr *out,
                                 const hiplet_csr *in, const hiplet_labels *labels) {
    HL_REQUIRE(folder);
    HL_TRY(hl_check_csr(context, out));
    HL_TRY(hl_check_csr(context, in));
    HL_CHECK(hl_count(out->offsets) == hl_count(in->offsets) &&
                 hl_count(out->ends) == hl_count(in->ends) && !out->weights == !in->weights,
             "out and in must have the same vertices and arcs, and both or neither have weights");
    HL_TRY(check_labels(context, labels, hl_count(out->offsets) - 1));
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    return hl_end(&call, save(&call, folder, out, in, labels));
}
