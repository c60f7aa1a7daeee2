/* Chases pointers through a file, in which each row names the one 7 further on. */
#include <hiplet/fs.h>

#include "check.h"

enum { ROWS = 100000, STEPS = 1000 };

int main(void) {
    static int64_t table[ROWS];
    for (int i = 0; i < ROWS; i++) table[i] = (i + 7) % ROWS;
    FILE *file = fopen("table.bin", "wb");
    if (!file || !fwrite(table, sizeof table, 1, file) || fclose(file)) {
        perror("table.bin");
        return EXIT_FAILURE;
    }

    hiplet_context *context;
    hiplet_file_array *array;
    const hiplet_table_layout layout = {.rows = ROWS, .width = 1, .dtype = {HIPLET_INT, 64, 1}};
    check(hiplet_context_create(NULL, NULL, &context));
    check(hiplet_file_array_open(context, "table.bin", &layout, NULL, &array));

    int64_t starts[] = {0, ROWS - 1}, ends[2];
    const hiplet_view from = hiplet_view_of(starts, HIPLET_INT, 64, 2);
    const hiplet_view to = hiplet_view_of(ends, HIPLET_INT, 64, 2);
    check(hiplet_file_array_walk(array, &from, STEPS, 0, &to));
    hiplet_file_array_destroy(array);
    hiplet_context_destroy(context);
    remove("table.bin");

    printf("the walkers end at rows %ld and %ld\n", (long)ends[0], (long)ends[1]);
    return ends[0] == 7 * STEPS && ends[1] == 7 * STEPS - 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
