/* Files that kernels read and write, through ports in host memory that host threads serve.
 *
 * Serving runs from a begin to its end, around kernels that the caller launches and waits for.
 * An object serves one such pair at a time, and uses no threads in between. */
#ifndef HIPLET_FS_H
#define HIPLET_FS_H

#include <hiplet/device/handles.h>
#include <hiplet/hiplet.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hiplet_fs_options {
    size_t size;
    double timeout;           /* seconds that one request may take; default 60 */
    int32_t writable;         /* of a file system */
    int64_t cache_bytes;      /* of a file array: device memory for its rows; default 0 */
    int64_t file_cache_bytes; /* of a file system: the same for files opened with "r" */
} hiplet_fs_options;

void hiplet_fs_defaults(hiplet_fs_options *options, size_t size);

/* Since the object was made. */
typedef struct hiplet_fs_stats {
    int64_t requests, bytes; /* that the host served */
    int64_t hits, misses;    /* of the cache */
} hiplet_fs_stats;

/* ---- File systems ---- */

typedef struct hiplet_file_system hiplet_file_system;

/* Kernels reach only the regular files under `root`, and follow no symbolic link below it. IO. */
hiplet_status hiplet_file_system_create(hiplet_context *context, const char *root,
                                        const hiplet_fs_options *options,
                                        hiplet_file_system **system);
void hiplet_file_system_destroy(hiplet_file_system *system);

enum { HIPLET_HOST_CALL_BYTES = 512, HIPLET_MAX_HOST_FUNCTIONS = 64 };

/* Runs on a server thread, several at once. It writes at most `capacity` bytes to `result` and
 * their number to `written`, and returns 0 or an errno value. It must not wait for the device:
 * of hiplet's functions, it may only destroy things. */
typedef int (*hiplet_host_function)(void *user, const void *argument, size_t bytes, void *result,
                                    size_t capacity, size_t *written);

/* `number` is what kernels pass to FileSystem::call: 0 for the first, and so on. */
hiplet_status hiplet_file_system_register(hiplet_file_system *system, hiplet_host_function function,
                                          void *user, int *number);

/* `threads` is about how many the kernels will have, and only sizes the server. */
hiplet_status hiplet_file_system_begin(hiplet_file_system *system, int64_t threads,
                                       hiplet_file_system_handle *handle);

/* Closes what was left open, and returns the first failure of any request: IO, CALLBACK, TIMEOUT
 * or CANCELLED. */
hiplet_status hiplet_file_system_end(hiplet_file_system *system);

/* `size` is sizeof *stats. */
hiplet_status hiplet_file_system_stats(const hiplet_file_system *system, hiplet_fs_stats *stats,
                                       size_t size);

/* ---- File arrays: a read-only table of rows.
 * A file that has changed is noticed at the next call. Each can return IO, TIMEOUT and CANCELLED.
 */

typedef struct hiplet_file_array hiplet_file_array;

typedef struct hiplet_table_layout {
    int64_t offset; /* in bytes, of the first row */
    int64_t rows;
    int64_t width; /* elements in a row */
    hiplet_dtype dtype;
    int32_t swapped; /* the other byte order: walk and search allow for it, and take does not */
} hiplet_table_layout;

hiplet_status hiplet_file_array_open(hiplet_context *context, const char *path,
                                     const hiplet_table_layout *layout,
                                     const hiplet_fs_options *options, hiplet_file_array **array);

/* A file that holds some of a table's rows. */
typedef struct hiplet_table_shard {
    const char *path;
    int64_t offset; /* in bytes, of its first row */
    int64_t rows;
} hiplet_table_shard;

enum { HIPLET_MAX_SHARDS = 32768 };

/* A table of the shards' rows, in order. They add up to layout->rows; its offset is not used. */
hiplet_status hiplet_file_array_open_shards(hiplet_context *context,
                                            const hiplet_table_shard *shards, int64_t count,
                                            const hiplet_table_layout *layout,
                                            const hiplet_fs_options *options,
                                            hiplet_file_array **array);
void hiplet_file_array_destroy(hiplet_file_array *array);

/* Follows i = table[i] through one column of integers, from each of `starts`. Both views are
 * int64. `out` gets the end points, or with `paths` steps + 1 values for each walker. */
hiplet_status hiplet_file_array_walk(hiplet_file_array *array, const hiplet_view *starts,
                                     int64_t steps, int paths, const hiplet_view *out);

/* `out` gets a row for each of `indices`, int64, where -1 is the last. With `out` on a GPU it can
 * be queued: see hiplet_queue_begin. The array is then served until the context's next wait. */
hiplet_status hiplet_file_array_take(hiplet_file_array *array, const hiplet_view *indices,
                                     const hiplet_view *out);

/* The same, but a negative index is padding and gives `fill`: one element, or one row, of the
 * table's dtype. With a null `fill` it is hiplet_file_array_take. */
hiplet_status hiplet_file_array_take_padded(hiplet_file_array *array, const hiplet_view *indices,
                                            const hiplet_view *fill, const hiplet_view *out);

/* numpy.searchsorted in one ascending column. `keys` has the 64-bit dtype of the column's kind,
 * and `out` is int64. */
hiplet_status hiplet_file_array_search(hiplet_file_array *array, const hiplet_view *keys,
                                       int right_side, const hiplet_view *out);

/* As for a file system. End also returns INVALID_VALUE if a kernel's index was out of range. */
hiplet_status hiplet_file_array_begin(hiplet_file_array *array, int64_t threads,
                                      hiplet_file_array_handle *handle);
hiplet_status hiplet_file_array_end(hiplet_file_array *array);
hiplet_status hiplet_file_array_stats(const hiplet_file_array *array, hiplet_fs_stats *stats,
                                      size_t size);

/* How many calls have found a file changed. The layout stays as it was opened, so a program that
 * took it from a header should read that again when this rises. */
int64_t hiplet_file_array_changes(const hiplet_file_array *array);

#ifdef __cplusplus
}
#endif
#endif
