/* A unit of heat spreads from the middle of a plate. Its variance grows by 2k a step. */
#include <hiplet/stencil.h>
#include <math.h>

#include "check.h"

enum { SIDE = 129, MIDDLE = SIDE / 2, STEPS = 50 };

int main(void) {
    const char *rule = "next.u = u(0,0) + k * (u(-1,0) + u(1,0) + u(0,-1) + u(0,1) - 4 * u(0,0));";
    const hiplet_variable field = {.name = "u", .dtype = {HIPLET_FLOAT, 64, 1}};
    const hiplet_variable param = {.name = "k", .dtype = {HIPLET_FLOAT, 64, 1}};
    hiplet_stencil_options options;
    hiplet_stencil_defaults(&options, sizeof options);
    options.params = &param;
    options.param_count = 1;

    hiplet_context *context;
    hiplet_stencil *heat;
    check(hiplet_context_create(NULL, NULL, &context));
    check(hiplet_stencil_create(context, &rule, 1, &field, 1, &options, &heat));

    static double u[SIDE][SIDE];
    u[MIDDLE][MIDDLE] = 1;
    const double k = 0.2;
    hiplet_view plate = hiplet_view_of(u, HIPLET_FLOAT, 64, SIDE * SIDE);
    hiplet_view scalar = hiplet_view_of(&k, HIPLET_FLOAT, 64, 1);
    check(hiplet_view_reshape(&plate, 2, (int64_t[]){SIDE, SIDE}));
    check(hiplet_view_reshape(&scalar, 0, NULL));

    hiplet_run_options run;
    hiplet_run_defaults(&run, sizeof run);
    run.params = &scalar;
    check(hiplet_stencil_run(heat, &plate, &plate, STEPS, &run));
    hiplet_stencil_destroy(heat);
    hiplet_context_destroy(context);

    double variance = 0;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) variance += u[y][x] * (x - MIDDLE) * (x - MIDDLE);
    printf("the variance along x is %f\n", variance);
    return fabs(variance - 2 * k * STEPS) < 1e-9 ? EXIT_SUCCESS : EXIT_FAILURE;
}
