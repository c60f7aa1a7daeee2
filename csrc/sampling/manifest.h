/* The format of a saved graph: a folder of .npy files, and a manifest that lists them. */
#ifndef HL_SAMPLING_MANIFEST_H
#define HL_SAMPLING_MANIFEST_H

#include <hiplet/sampling.h>
#include <limits.h>
#include <stdio.h>

#include "core/view.h"
#include "sampling/adjacency_args.h"

/* Each direction has HL_ROW_ARRAYS arrays, in the order of an hl_adjacency's files. */
enum {
    HL_SAVED_OUT = 0,
    HL_SAVED_IN = HL_ROW_ARRAYS,
    HL_SAVED_WEIGHTS = 2 * HL_ROW_ARRAYS,
    HL_SAVED_LABELS,
    HL_SAVED_LABEL_OFFSETS,
    HL_SAVED_LABEL_TEXT,
    HL_SAVED_LABEL_BYTES,
    HL_SAVED_ARRAYS
};

enum { HL_NPY_HEADER_BYTES = 128, HL_PIECE_BYTES = 8 << 20 };

typedef struct hl_saved_array {
    const char *file;
    hiplet_dtype dtype;
} hl_saved_array;

extern const hl_saved_array hl_saved_arrays[HL_SAVED_ARRAYS];
extern const char HL_MANIFEST_FILE[];

typedef struct hl_manifest {
    struct hl_manifest_entry {
        bool present;
        int64_t count;
        uint64_t checksum;
    } arrays[HL_SAVED_ARRAYS];
} hl_manifest;

typedef struct hl_path {
    char text[PATH_MAX];
} hl_path;

hiplet_status hl_path_in(const char *folder, const char *file, hl_path *);

/* Refuses one whose arrays don't make a graph. */
hiplet_status hl_read_manifest(const char *folder, hl_manifest *);
void hl_print_manifest(const hl_manifest *, FILE *);
hiplet_folder_info hl_folder_info(const hl_manifest *);

/* As NumPy writes it. `header` has room for a null character after it. */
void hl_npy_header(int array, int64_t count, char *header);

/* What `count` elements, from number `first` on, add to an array's checksum. */
uint64_t hl_checksum(int array, const void *elements, int64_t first, int64_t count);

#endif
