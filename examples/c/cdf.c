/* Sorts the squares of 0 to 99,999 on the device, leaves them there, and searches among them.
 * Also finds the greatest, which needs no sort. */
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

    int64_t greatest;
    const hiplet_view top = hiplet_view_of(&greatest, HIPLET_INT, 64, 1);
    hiplet_sort_options options;
    hiplet_sort_defaults(&options, sizeof options);
    options.descending = 1;
    check(hiplet_topk(context, &keys, 0, 1, &options, &top, NULL));
    hiplet_index_destroy(index);
    hiplet_array_destroy(sorted);
    hiplet_context_destroy(context);

    printf("%ld squares are below a million, and the greatest is %ld\n", (long)below,
           (long)greatest);
    return below == 1000 && greatest == (int64_t)(KEYS - 1) * (KEYS - 1) ? EXIT_SUCCESS
                                                                         : EXIT_FAILURE;
}
