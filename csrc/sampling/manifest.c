#include "sampling/manifest.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum { VERSION = 1, LINE_BYTES = 128 };

const char HL_MANIFEST_FILE[] = "manifest.txt";

const hl_saved_array hl_saved_arrays[HL_SAVED_ARRAYS] = {
    {"out_offsets.npy", {HIPLET_INT, 64, 1}},     {"out_targets.npy", {HIPLET_INT, 32, 1}},
    {"out_cumulative.npy", {HIPLET_UINT, 64, 1}}, {"in_offsets.npy", {HIPLET_INT, 64, 1}},
    {"in_sources.npy", {HIPLET_INT, 32, 1}},      {"in_cumulative.npy", {HIPLET_UINT, 64, 1}},
    {"out_weights.npy", {HIPLET_FLOAT, 64, 1}},   {"labels.npy", {HIPLET_INT, 64, 1}},
    {"label_offsets.npy", {HIPLET_INT, 64, 1}},   {"label_text.npy", {HIPLET_UINT, 8, 1}},
    {"label_bytes.npy", {HIPLET_UINT, 8, 1}}};

hiplet_status hl_path_in(const char *folder, const char *file, hl_path *path) {
    if (snprintf(path->text, sizeof path->text, "%s/%s", folder, file) < (int)sizeof path->text)
        return HIPLET_OK;
    return HL_FAIL_IO(ENAMETOOLONG, "%s: %s", folder, strerror(ENAMETOOLONG));
}

hiplet_folder_info hl_folder_info(const hl_manifest *manifest) {
    const struct hl_manifest_entry *arrays = manifest->arrays;
    hiplet_folder_info info = {
        arrays[HL_SAVED_OUT + HL_OFFSETS].count - 1,
        arrays[HL_SAVED_OUT + HL_ENDS].count,
        arrays[HL_SAVED_LABEL_TEXT].count + arrays[HL_SAVED_LABEL_BYTES].count,
        .label_kind = arrays[HL_SAVED_LABELS].present        ? HIPLET_INTEGER_LABELS
                      : arrays[HL_SAVED_LABEL_TEXT].present  ? HIPLET_TEXT_LABELS
                      : arrays[HL_SAVED_LABEL_BYTES].present ? HIPLET_BYTE_LABELS
                                                             : HIPLET_NO_LABELS,
        .weighted = arrays[HL_SAVED_WEIGHTS].present,
        .symmetric = !arrays[HL_SAVED_IN + HL_OFFSETS].present};
    for (int i = 0; i < HL_SAVED_ARRAYS; i++)
        info.checksum =
            (info.checksum + (uint64_t)arrays[i].count) * 0x9E3779B97F4A7C15 + arrays[i].checksum;
    return info;
}

/* The length that an array has in such a graph, or -1 if it has none. */
static int64_t length_of(int array, const hiplet_folder_info *info) {
    if (array >= HL_SAVED_IN && array < HL_SAVED_WEIGHTS) {
        if (info->symmetric) return -1;
        array -= HL_SAVED_IN;
    }
    switch (array) {
    case HL_OFFSETS: return info->vertices + 1;
    case HL_ENDS: return info->arcs;
    case HL_CUMULATIVE: return info->weighted ? info->arcs + 1 : -1;
    case HL_SAVED_WEIGHTS: return info->weighted ? info->arcs : -1;
    case HL_SAVED_LABELS: return info->label_kind == HIPLET_INTEGER_LABELS ? info->vertices : -1;
    case HL_SAVED_LABEL_OFFSETS:
        return info->label_kind >= HIPLET_TEXT_LABELS ? info->vertices + 1 : -1;
    case HL_SAVED_LABEL_TEXT:
        return info->label_kind == HIPLET_TEXT_LABELS ? info->label_bytes : -1;
    default: return info->label_kind == HIPLET_BYTE_LABELS ? info->label_bytes : -1;
    }
}

static hiplet_status check_lengths(const hl_manifest *manifest, const char *path) {
    const hiplet_folder_info info = hl_folder_info(manifest);
    HL_CHECK(info.vertices >= 0 && info.vertices <= INT32_MAX,
             "%s is damaged: it lists %" PRId64 " offsets", path, info.vertices + 1);
    for (int i = 0; i < HL_SAVED_ARRAYS; i++) {
        const struct hl_manifest_entry *entry = &manifest->arrays[i];
        HL_CHECK((entry->present ? entry->count : -1) == length_of(i, &info),
                 "%s is damaged: what it says of %s doesn't fit the other arrays", path,
                 hl_saved_arrays[i].file);
    }
    return HIPLET_OK;
}

/* The digits of each number are limited, so that none overflows. */
static hiplet_status parse(FILE *file, const char *path, hl_manifest *manifest) {
    char text[LINE_BYTES], name[32], extra;
    int version, listed;
    HL_CHECK(fgets(text, sizeof text, file) &&
                 sscanf(text, "hiplet graph, version %9d", &version) == 1,
             "%s is not the manifest of a saved graph", path);
    HL_CHECK(version == VERSION, "%s has version %d, and this release knows %d", path, version,
             VERSION);
    HL_CHECK(sscanf(text, "hiplet graph, version %*d, %9d arrays", &listed) == 1,
             "%s is damaged in line 1", path);
    *manifest = (hl_manifest){0};
    for (int line = 2; line - 2 < listed; line++) {
        struct hl_manifest_entry entry = {true};
        int array = 0, digits_begin = 0, digits_end = 0;
        if (!fgets(text, sizeof text, file)) *text = '\0';
        const int fields =
            sscanf(text, "%31s %15" SCNd64 " %n%16" SCNx64 "%n %c", name, &entry.count,
                   &digits_begin, &entry.checksum, &digits_end, &extra);
        while (fields > 0 && array < HL_SAVED_ARRAYS &&
               strcmp(name, hl_saved_arrays[array].file) != 0)
            array++;
        HL_CHECK(fields == 3 && digits_end - digits_begin == 16 && entry.count >= 0 &&
                     array < HL_SAVED_ARRAYS && !manifest->arrays[array].present,
                 "%s is damaged in line %d", path, line);
        manifest->arrays[array] = entry;
    }
    HL_CHECK(fscanf(file, " %c", &extra) == EOF, "%s is damaged: it lists more than %d arrays",
             path, listed);
    return check_lengths(manifest, path);
}

hiplet_status hl_read_manifest(const char *folder, hl_manifest *manifest) {
    HL_REQUIRE(folder);
    hl_path path;
    struct stat about;
    HL_TRY(hl_path_in(folder, HL_MANIFEST_FILE, &path));
    HL_CHECK(stat(path.text, &about) || S_ISREG(about.st_mode), "%s is not a regular file",
             path.text);
    FILE *file = fopen(path.text, "re");
    if (!file)
        return HL_FAIL_IO(errno, "%s is not a saved graph: %s: %s", folder, HL_MANIFEST_FILE,
                          strerror(errno));
    const hiplet_status status = parse(file, path.text, manifest);
    fclose(file);
    return status;
}

void hl_print_manifest(const hl_manifest *manifest, FILE *file) {
    int listed = 0;
    for (int i = 0; i < HL_SAVED_ARRAYS; i++) listed += manifest->arrays[i].present;
    fprintf(file, "hiplet graph, version %d, %d arrays\n", VERSION, listed);
    for (int i = 0; i < HL_SAVED_ARRAYS; i++)
        if (manifest->arrays[i].present)
            fprintf(file, "%s %" PRId64 " %016" PRIx64 "\n", hl_saved_arrays[i].file,
                    manifest->arrays[i].count, manifest->arrays[i].checksum);
}

void hl_npy_header(int array, int64_t count, char *header) {
    static const char start[] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, HL_NPY_HEADER_BYTES - 10,
                                 0};
    enum { REST = HL_NPY_HEADER_BYTES - sizeof start };
    const hiplet_dtype type = hl_saved_arrays[array].dtype;
    char fields[REST];
    snprintf(fields, sizeof fields,
             "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (%" PRId64 ",), }",
             type.bits == 8 ? '|' : '<', "iuf"[type.code], type.bits / 8, count);
    memcpy(header, start, sizeof start);
    snprintf(header + sizeof start, REST + 1, "%-*s\n", REST - 1, fields);
}

/* Element i counts 2i + 1 times. That is odd, so a change to any one element changes the sum. */
uint64_t hl_checksum(int array, const void *elements, int64_t first, int64_t count) {
    const int bits = hl_saved_arrays[array].dtype.bits;
    uint64_t sum = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t element = bits == 64   ? ((const uint64_t *)elements)[i]
                                 : bits == 32 ? ((const uint32_t *)elements)[i]
                                              : ((const uint8_t *)elements)[i];
        sum += element * (uint64_t)(2 * (first + i) + 1);
    }
    return sum;
}
