/* Sorts the squares of 0 to 99,999 on the device, leaves them there, and searches among them. */
#include <hiplet/cdf.h>

#include "check.h"

enum { KEYS = 100000 };

int main(void) {
    static int64_t squares[KEYS];
    for (int64_t i = 0; i < KEYS; i++) squares[i * 7919 % KEYS] = i * i;
    const hiplet_view keys = hiplet_view_of(squares, HIPLET_INT, 64, KEYS);

    hiplet_context *context;
    hiplet_array *sorted;
    hiplet_index *index;
    check(hiplet_context_create(NULL, NULL, &context));
    check(hiplet_array_create(context, keys.dtype, 1, keys.shape, &sorted));
    check(hiplet_sort(context, &keys, NULL, hiplet_array_view(sorted)));
    check(hiplet_index_create(context, hiplet_array_view(sorted), &index));

    int64_t million = 1000000, below;
    const hiplet_view query = hiplet_view_of(&million, HIPLET_INT, 64, 1);
    const hiplet_view answer = hiplet_view_of(&below, HIPLET_INT, 64, 1);
    check(hiplet_index_search(index, &query, 0, &answer));
    hiplet_index_destroy(index);
    hiplet_array_destroy(sorted);
    hiplet_context_destroy(context);

    printf("%ld squares are below a million\n", (long)below);
    return below == 1000 ? EXIT_SUCCESS : EXIT_FAILURE;
}
