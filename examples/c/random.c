/* Estimates pi from a million random points. */
#include <hiplet/random.h>
#include <math.h>

#include "check.h"

enum { POINTS = 1000000 };

int main(void) {
    static double xy[POINTS][2];
    hiplet_context *context;
    check(hiplet_context_create(NULL, NULL, &context));

    hiplet_generator rng = hiplet_generator_from_seed(42);
    const hiplet_random_parameter range[] = {{.real = -1}, {.real = 1}};
    const hiplet_view out = hiplet_view_of(xy, HIPLET_FLOAT, 64, 2 * POINTS);
    check(hiplet_random_fill(context, &rng, HIPLET_UNIFORM, range, &out));
    hiplet_context_destroy(context);

    int inside = 0;
    for (int i = 0; i < POINTS; i++) inside += xy[i][0] * xy[i][0] + xy[i][1] * xy[i][1] < 1;
    const double pi = 4.0 * inside / POINTS;
    printf("pi is about %.4f\n", pi);
    return fabs(pi - acos(-1)) < 0.01 ? EXIT_SUCCESS : EXIT_FAILURE;
}
