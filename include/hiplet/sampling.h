/* Random walks and neighbour sampling, on a graph in device memory or in a folder.
 *
 * A result depends only on the graph, the arguments and the generator's handle, which comes from
 * hiplet_generator_next. It is the same on every device, in memory and on disk. */
#ifndef HIPLET_SAMPLING_H
#define HIPLET_SAMPLING_H

#include <hiplet/fs.h>
#include <hiplet/graph.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- One direction of a graph's arcs, ready to be sampled ---- */

typedef struct hiplet_adjacency hiplet_adjacency;

/* Copies rows such as hiplet_graph_csr writes. Each must ascend, and weights must be finite and
 * above 0. CANCELLED. */
hiplet_status hiplet_adjacency_create(hiplet_context *context, const hiplet_csr *rows,
                                      hiplet_adjacency **adjacency);
void hiplet_adjacency_destroy(hiplet_adjacency *adjacency);

typedef struct hiplet_adjacency_info {
    int64_t vertices, arcs;
    int64_t bytes;           /* on the device, apart from its files' caches */
    int64_t hubs, hub_reads; /* rows held on the device, and the reads that they have served */
    int32_t weighted;
    int32_t files; /* 0 unless it was opened from a folder */
} hiplet_adjacency_info;

/* `size` is sizeof *info. */
hiplet_status hiplet_adjacency_describe(const hiplet_adjacency *adjacency,
                                        hiplet_adjacency_info *info, size_t size);

/* ---- Random walks.
 * Here and below, `files` is null for an adjacency in memory: see hiplet_adjacency_file. ---- */

typedef struct hiplet_walk_options {
    size_t size;
    double p, q;     /* node2vec's return and in-out parameters; default 1 */
    double restart;  /* the chance that a step goes back to the start; default 0 */
    int32_t uniform; /* ignore any weights */
} hiplet_walk_options;

void hiplet_walk_defaults(hiplet_walk_options *options, size_t size);

/* Walks along HIPLET_OUT_ARCS. `starts` holds integers of 32 or 64 bits. `walks` is int32 or int64,
 * and gets `steps` + 1 vertices for each start, with -1 after a dead end. IO, CANCELLED. */
hiplet_status hiplet_random_walks(const hiplet_adjacency *adjacency,
                                  const hiplet_file_array_handle *files, const hiplet_view *starts,
                                  int64_t steps, const hiplet_generator_handle *generator,
                                  const hiplet_walk_options *options, const hiplet_view *walks);

/* ---- Neighbour sampling ---- */

typedef struct hiplet_subgraph hiplet_subgraph;

typedef struct hiplet_neighbor_options {
    size_t size;
    int32_t replace; /* an arc can be drawn more than once */
    int32_t uniform; /* ignore any weights */
} hiplet_neighbor_options;

void hiplet_neighbor_defaults(hiplet_neighbor_options *options, size_t size);

/* Samples HIPLET_IN_ARCS. Hop h draws `fanouts[h]` arcs, or all for -1, into each node that the
 * hop before it added. `seeds` holds integers of 32 or 64 bits. IO, CANCELLED. */
hiplet_status hiplet_sample_neighbors(const hiplet_adjacency *adjacency,
                                      const hiplet_file_array_handle *files,
                                      const hiplet_view *seeds, const int64_t *fanouts, int hops,
                                      const hiplet_generator_handle *generator,
                                      const hiplet_neighbor_options *options,
                                      hiplet_subgraph **subgraph);
void hiplet_subgraph_destroy(hiplet_subgraph *subgraph);

/* `nodes` gets hops + 1 counts, the seeds' first, and `edges` one for each hop. */
hiplet_status hiplet_subgraph_counts(const hiplet_subgraph *subgraph, int64_t *nodes,
                                     int64_t *edges);

/* All are int64. `nodes` gets the seeds, and then the other vertices in the order of their first
 * draw. `edge_index` gets every edge's source and then every edge's target, as places in `nodes`.
 * `edge_ids` is optional, and gets each edge's place in the adjacency's `ends`. CANCELLED. */
hiplet_status hiplet_subgraph_write(const hiplet_subgraph *subgraph, const hiplet_view *nodes,
                                    const hiplet_view *edge_index, const hiplet_view *edge_ids);

/* ---- A graph in a folder, whose format is in docs/sampling.md.
 * Each can return IO, and INVALID_VALUE for a folder that is damaged. ---- */

typedef enum hiplet_label_kind {
    HIPLET_NO_LABELS = 0,
    HIPLET_INTEGER_LABELS = 1,
    HIPLET_TEXT_LABELS = 2, /* in UTF-8 */
    HIPLET_BYTE_LABELS = 3
} hiplet_label_kind;

typedef struct hiplet_labels {
    int32_t kind;
    const hiplet_view *numbers; /* int64: ascending labels, or vertices + 1 offsets into `bytes` */
    const hiplet_view *bytes;   /* uint8, for labels of text or bytes */
} hiplet_labels;

/* `out` and `in` are the same arcs in both directions. `labels` is optional. The folder must be
 * absent or empty, and it stays so after a failure. CANCELLED. */
hiplet_status hiplet_folder_save(hiplet_context *context, const char *folder, const hiplet_csr *out,
                                 const hiplet_csr *in, const hiplet_labels *labels);

typedef struct hiplet_folder_info {
    int64_t vertices, arcs;
    int64_t label_bytes;
    uint64_t checksum; /* of all its arrays, as they were saved */
    int32_t label_kind;
    int32_t weighted;
    int32_t symmetric; /* both directions have the same rows, which are stored once */
} hiplet_folder_info;

/* Checks the manifest, and each file's header and length. `size` is sizeof *info. */
hiplet_status hiplet_folder_describe(const char *folder, hiplet_folder_info *info, size_t size);

/* Reads a whole array, such as "out_offsets", and checks its checksum. CANCELLED. */
hiplet_status hiplet_folder_read(hiplet_context *context, const char *folder, const char *name,
                                 const hiplet_view *array);

/* Checks every array's checksum. CANCELLED. */
hiplet_status hiplet_folder_verify(hiplet_context *context, const char *folder);

/* An adjacency that stays on disk. `direction` is a hiplet_direction. `cache_bytes` of device
 * memory are shared out among its hubs and its files. */
hiplet_status hiplet_adjacency_open(hiplet_context *context, const char *folder, int direction,
                                    int64_t cache_bytes, hiplet_adjacency **adjacency);

enum { HIPLET_MAX_ADJACENCY_FILES = 3 };

/* What to open a file array with. */
typedef struct hiplet_adjacency_file_info {
    const char *path; /* valid as long as the adjacency */
    hiplet_table_layout layout;
    int64_t cache_bytes;
} hiplet_adjacency_file_info;

/* Describes one of its files. Open each as a file array on the same context. Put each call that
 * takes `files` between hiplet_file_array_begin and _end on all of them, and pass their handles in
 * this order. A result stands only if every end succeeds. `size` is sizeof *info. */
hiplet_status hiplet_adjacency_file(const hiplet_adjacency *adjacency, int number,
                                    hiplet_adjacency_file_info *info, size_t size);

/* Reads the longest rows into their share of the cache, in place of any earlier ones. It changes
 * no result, but if an end then fails, call it again or destroy the adjacency. CANCELLED. */
hiplet_status hiplet_adjacency_hold_hubs(hiplet_adjacency *adjacency,
                                         const hiplet_file_array_handle *files);

#ifdef __cplusplus
}
#endif
#endif
