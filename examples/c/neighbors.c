/* Saves a ring, and samples two hops round one vertex while the graph stays on disk. */
#include <hiplet/random.h>
#include <hiplet/sampling.h>

#include "check.h"

enum { VERTICES = 1000, ARCS = 2 * VERTICES, HOPS = 2, FILES = 2 };

static void save_ring(hiplet_context *context, const char *folder) {
    static int64_t offsets[VERTICES + 1];
    static int32_t ends[VERTICES][2];
    for (int v = 0; v < VERTICES; v++) {
        const int before = (v + VERTICES - 1) % VERTICES, after = (v + 1) % VERTICES;
        offsets[v + 1] = offsets[v] + 2;
        ends[v][before > after] = before; /* a row ascends */
        ends[v][before < after] = after;
    }
    const hiplet_view offsets_view = hiplet_view_of(offsets, HIPLET_INT, 64, VERTICES + 1);
    const hiplet_view ends_view = hiplet_view_of(ends, HIPLET_INT, 32, ARCS);
    const hiplet_csr rows = {&offsets_view, &ends_view, NULL};
    check(hiplet_folder_save(context, folder, &rows, &rows, NULL));
}

int main(void) {
    hiplet_context *context;
    check(hiplet_context_create(NULL, NULL, &context));
    hiplet_folder_info saved;
    if (hiplet_folder_describe("ring", &saved, sizeof saved)) save_ring(context, "ring");

    /* Without weights there are two files, which are served from a begin to its end. */
    hiplet_adjacency *adjacency;
    hiplet_file_array *files[FILES];
    hiplet_file_array_handle handles[FILES];
    check(hiplet_adjacency_open(context, "ring", HIPLET_IN_ARCS, 4096, &adjacency));
    for (int i = 0; i < FILES; i++) {
        hiplet_adjacency_file_info file;
        hiplet_fs_options options;
        check(hiplet_adjacency_file(adjacency, i, &file, sizeof file));
        hiplet_fs_defaults(&options, sizeof options);
        options.cache_bytes = file.cache_bytes;
        check(hiplet_file_array_open(context, file.path, &file.layout, &options, &files[i]));
        check(hiplet_file_array_begin(files[i], VERTICES, &handles[i]));
    }
    check(hiplet_adjacency_hold_hubs(adjacency, handles));

    hiplet_generator_handle launch;
    hiplet_subgraph *found;
    const int64_t seed = 500, fanouts[HOPS] = {1, -1};
    const hiplet_view seeds = hiplet_view_of(&seed, HIPLET_INT, 64, 1);
    hiplet_generator generator = hiplet_generator_from_seed(1);
    check(hiplet_generator_next(&generator, &launch));
    check(
        hiplet_sample_neighbors(adjacency, handles, &seeds, fanouts, HOPS, &launch, NULL, &found));
    for (int i = 0; i < FILES; i++) {
        check(hiplet_file_array_end(files[i]));
        hiplet_file_array_destroy(files[i]);
    }

    /* On a ring the sizes are known. Elsewhere hiplet_subgraph_counts gives them. */
    int64_t nodes[3] = {0}, edge_index[2][3] = {{0}};
    const hiplet_view nodes_view = hiplet_view_of(nodes, HIPLET_INT, 64, 3);
    const hiplet_view edges_view = hiplet_view_of(edge_index, HIPLET_INT, 64, 6);
    check(hiplet_subgraph_write(found, &nodes_view, &edges_view, NULL));
    hiplet_subgraph_destroy(found);
    hiplet_adjacency_destroy(adjacency);
    hiplet_context_destroy(context);

    for (int i = 0; i < 3; i++)
        printf("%ld -> %ld\n", (long)nodes[edge_index[0][i]], (long)nodes[edge_index[1][i]]);
    return nodes[2] == seed - 2 || nodes[2] == seed + 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
