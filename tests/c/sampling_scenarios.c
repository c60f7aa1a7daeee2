/* Scenarios for walks, neighbour samples and saved graphs. */
#include "inputs.h"

#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A triangle 0, 1, 2 with a tail from 2 to 3, and an arc each way. */
enum { VERTICES = 4, ARCS = 8, STEPS = 3 };
static const int64_t offsets[] = {0, 2, 4, 7, 8}, falling[] = {0, 4, 2, 7, 8}, tail[] = {3, 3};
static const int32_t ends[] = {1, 2, 0, 2, 0, 1, 3, 2}, unsorted[] = {2, 1, 0, 2, 0, 1, 3, 2},
                     beyond[] = {1, 2, 0, 2, 0, 1, 3, 4};
static const double weights[] = {1, 2, 1, 3, 2, 3, 4, 4}, weightless[ARCS];

static hiplet_csr triangle(void) {
    const int32_t *chosen = mistake("an unsorted row")  ? unsorted
                            : mistake("no such vertex") ? beyond
                                                        : ends;
    return (hiplet_csr){
        input(integers(mistake("falling offsets") ? falling : offsets, VERTICES + 1)),
        input(hiplet_view_of(chosen, HIPLET_INT, 32, ARCS)),
        optional(hiplet_view_of(mistake("a weight of 0") ? weightless : weights, HIPLET_FLOAT, 64,
                                ARCS))};
}

static const hiplet_view *vertices(void) {
    return input(integers(mistake("no such vertex") ? offsets + 2 : tail, 2));
}

static const hiplet_generator_handle *first_launch(hiplet_generator_handle *handle) {
    hiplet_generator generator = hiplet_generator_from_seed(1);
    EXPECT(!hiplet_generator_next(&generator, handle));
    if (mistake("a handle that no generator gave")) handle->layout = 0;
    return NEEDED(handle);
}

static hiplet_status export_rows(objects *o) {
    const hiplet_view given[] = {integers(offsets, VERTICES + 1),
                                 hiplet_view_of(ends, HIPLET_INT, 32, ARCS),
                                 hiplet_view_of(weights, HIPLET_FLOAT, 64, ARCS)};
    TRY(hiplet_graph_from_csr(o->context, &given[0], &given[1], &given[2], NULL, &o->graph));
    const hiplet_csr rows = {result(integer_room(VERTICES + 1)), result(room(HIPLET_INT, 32, ARCS)),
                             optional(real_room(ARCS))};
    TRY(hiplet_graph_csr(NEEDED(o->graph), (int)VALUE(HIPLET_IN_ARCS, -1, 2), NEEDED(&rows)));
    for (int i = 0; i < ARCS; i++)
        EXPECT(((int32_t *)rows.ends->data)[i] == ends[i] &&
               ((double *)rows.weights->data)[i] == weights[i]);
    return HIPLET_OK;
}

static hiplet_status walk(const objects *o, const hiplet_file_array_handle *files) {
    hiplet_generator_handle generator;
    hiplet_walk_options options;
    hiplet_walk_defaults(&options, sizeof options);
    options.p = REAL(1e50, 0, NAN);
    options.q = REAL(2, INFINITY);
    options.restart = REAL(0, -1, 2);
    const hiplet_view walks = integer_room(2 * (STEPS + 1));
    TRY(hiplet_random_walks(NEEDED(o->adjacency), files, vertices(), VALUE(STEPS, -1, INT64_MAX),
                            first_launch(&generator), sized(&options), result(walks)));
    const int64_t *at = walks.data; /* which never turns back, and so goes round the triangle */
    EXPECT(at[0] == 3 && at[1] == 2 && at[2] + at[3] == 1);
    return HIPLET_OK;
}

static hiplet_status read_subgraph(const hiplet_subgraph *found) {
    int64_t nodes[3], edges[2];
    TRY(hiplet_subgraph_counts(NEEDED(found), NEEDED(&nodes[0]), NEEDED(&edges[0])));
    EXPECT(nodes[0] == 2 && nodes[1] == 1 && edges[0] == 2 && edges[1] == 2);
    TRY(hiplet_subgraph_write(NEEDED(found), result(integer_room(3 + nodes[2])),
                              result(matrix(integer_room(8), 2)), optional(integer_room(4))));
    return HIPLET_OK;
}

static hiplet_status sample(const objects *o, const hiplet_file_array_handle *files) {
    const int64_t fanouts[] = {-1, VALUE(2, -2, INT64_MAX)};
    hiplet_generator_handle generator;
    hiplet_neighbor_options options;
    hiplet_subgraph *found = NULL;
    hiplet_neighbor_defaults(&options, sizeof options);
    TRY(hiplet_sample_neighbors(NEEDED(o->adjacency), files, vertices(), NEEDED(&fanouts[0]),
                                (int)VALUE(2, -1), first_launch(&generator), sized(&options),
                                NEEDED(&found)));
    const hiplet_status status = read_subgraph(found);
    hiplet_subgraph_destroy(found);
    return status;
}

static hiplet_status make_adjacency(objects *o) {
    const hiplet_csr rows = triangle();
    TRY(hiplet_adjacency_create(NEEDED(o->context), NEEDED(&rows), NEEDED(&o->adjacency)));
    return HIPLET_OK;
}

static hiplet_status use_adjacency(const objects *o) {
    hiplet_adjacency_info info = {0};
    TRY(hiplet_adjacency_describe(NEEDED(o->adjacency), NEEDED(&info), sizeof info));
    EXPECT(info.vertices == VERTICES && info.arcs == ARCS && info.weighted && !info.files);
    if (mistake("hubs in memory")) TRY(hiplet_adjacency_hold_hubs(o->adjacency, NULL));
    const hiplet_status status =
        walk(o, mistake("files in memory") ? &(hiplet_file_array_handle){0} : NULL);
    return status ? status : sample(o, NULL);
}

static hiplet_status save(const objects *o, const char *folder) {
    const hiplet_csr rows = triangle();
    const hiplet_labels labels = {
        (int32_t)VALUE(HIPLET_TEXT_LABELS, -1, 4),
        input(integers(mistake("falling offsets") ? falling : offsets, VERTICES + 1)),
        input(hiplet_view_of("aabbcccd", HIPLET_UINT, 8, VALUE(8, 7)))};
    if (mistake("labels that don't ascend")) {
        const hiplet_view numbers = integers(falling, VERTICES);
        TRY(hiplet_folder_save(o->context, folder, &rows, &rows,
                               &(hiplet_labels){HIPLET_INTEGER_LABELS, &numbers}));
    }
    TRY(hiplet_folder_save(NEEDED(o->context), TEXT(folder, "counting.bin"), NEEDED(&rows),
                           NEEDED(&rows), &labels));

    hiplet_folder_info info = {0};
    const hiplet_view text = room(HIPLET_UINT, 8, 8);
    TRY(hiplet_folder_describe(TEXT(folder, "."), NEEDED(&info), sizeof info));
    TRY(hiplet_folder_verify(NEEDED(o->context), TEXT(folder, ".")));
    TRY(hiplet_folder_read(NEEDED(o->context), TEXT(folder, "."), TEXT("label_text", "labels"),
                           result(text)));
    EXPECT(info.symmetric && info.arcs == ARCS && !memcmp(text.data, "aabbcccd", 8));
    return HIPLET_OK;
}

/* The cache has room for the offsets and a hub. */
static hiplet_status walk_on_disk(objects *o, const char *folder) {
    hiplet_file_array_handle files[HIPLET_MAX_ADJACENCY_FILES];
    TRY(hiplet_adjacency_open(NEEDED(o->context), TEXT(folder, "."),
                              (int)VALUE(HIPLET_OUT_ARCS, -1, 2), VALUE(140, -1),
                              NEEDED(&o->adjacency)));
    for (int i = 0; i < COUNT(files); i++) {
        hiplet_adjacency_file_info file = {0};
        hiplet_fs_options options;
        TRY(hiplet_adjacency_file(NEEDED(o->adjacency), (int)VALUE(i, -1, COUNT(files)),
                                  NEEDED(&file), sizeof file));
        hiplet_fs_defaults(&options, sizeof options);
        options.cache_bytes = file.cache_bytes;
        TRY(hiplet_file_array_open(o->context, file.path, &file.layout, &options,
                                   &o->row_files[i]));
        TRY(hiplet_file_array_begin(o->row_files[i], 1, &files[i]));
    }
    if (mistake("the wrong file's handle")) files[0] = files[1];
    TRY(hiplet_adjacency_hold_hubs(NEEDED(o->adjacency), NEEDED(&files[0])));
    const hiplet_status status = walk(o, NEEDED(&files[0]));
    for (int i = 0; !status && i < COUNT(files); i++) TRY(hiplet_file_array_end(o->row_files[i]));
    return status;
}

static void remove_folder(const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing) return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        unlinkat(dirfd(listing), entry->d_name, 0);
    EXPECT(!closedir(listing) && !rmdir(folder));
}

static hiplet_status saved_graphs(objects *o) {
    char folder[32];
    snprintf(folder, sizeof folder, "graph-%d", (int)gettid());
    hiplet_status status = save(o, folder);
    if (!status) status = walk_on_disk(o, folder);
    remove_folder(folder);
    return status;
}

const scenario sampling_scenarios[] = {{"rows of graphs", export_rows, NULL},
                                       {"adjacencies", make_adjacency, use_adjacency},
                                       {"saved graphs", saved_graphs, NULL},
                                       {NULL}};
