/* How these examples handle a failure: say why, and exit. */
#include <hiplet/hiplet.h>

#include <stdio.h>
#include <stdlib.h>

static inline void check(hiplet_status status) {
    if (status == HIPLET_OK) return;
    fprintf(stderr, "hiplet: %s\n", hiplet_last_error());
    exit(EXIT_FAILURE);
}
