/* Scenarios for stencils, their gradients and grids. */
#include "inputs.h"

static hiplet_status make_stencil(objects *o) {
    const char *rule = TEXT("next.u = k * (u(-1,0) + u(0,1));", "next.u = u(0,2);");
    const hiplet_variable field = {TEXT("u", "next"), DTYPE(FLOAT64)};
    const hiplet_variable param = {TEXT("k", "u"), DTYPE(FLOAT64)};
    hiplet_stencil_options options;
    hiplet_stencil_defaults(&options, sizeof options);
    options.params = NEEDED(&param);
    options.param_count = (int32_t)VALUE(1, -1, INT32_MAX);
    options.radius = (int32_t)VALUE(1, -1, INT32_MAX);
    TRY(hiplet_stencil_create(NEEDED(o->context), NEEDED(&rule), VALUE(1, 0, INT32_MAX),
                              NEEDED(&field), VALUE(1, 0, INT32_MAX), sized(&options),
                              NEEDED(&o->stencil)));
    TRY(hiplet_stencil_compile(NEEDED(o->stencil), TEXT("cpu", "z80"), VALUE(2, 0, 1, 4), NULL,
                               NULL));
    return HIPLET_OK;
}

static hiplet_status use_stencil(const objects *o) {
    enum { STEPS = 2 };
    TRY(hiplet_stencil_describe(NEEDED(o->stencil), VALUE(2, 0, 4), NULL,
                                NEEDED(KEPT(hiplet_stencil_info)), sizeof(hiplet_stencil_info)));
    const int64_t shape[] = {VALUE(SIDE, 0, -1, INT64_MAX), SIDE};
    TRY(hiplet_stencil_plan(NEEDED(o->stencil), VALUE(2, 0, 4), NEEDED(shape), VALUE(STEPS, -1),
                            NULL, NEEDED(KEPT(hiplet_plan)), sizeof(hiplet_plan)));
    const hiplet_points source = {(int32_t)VALUE(0, -1, 1), input(matrix(integers(counting, 4), 2)),
                                  input(matrix(reals(2 * STEPS), STEPS))};
    const hiplet_points probe = {0, source.cells, result(matrix(real_room(2 * STEPS), STEPS))};
    hiplet_run_options options;
    hiplet_run_defaults(&options, sizeof options);
    options.boundary[1][1] = (int32_t)VALUE(HIPLET_CONSTANT, -1, 6);
    options.params = input(reals(STEPS));
    options.first_step = VALUE(0, -1, INT64_MAX);
    options.sources = NEEDED(&source);
    options.source_count = (int32_t)VALUE(1, -1);
    options.probes = NEEDED(&probe);
    options.probe_count = 1;
    options.most_fused = (int32_t)VALUE(0, -1);
    options.slab_origin = VALUE(0, INT64_MIN, INT64_MAX);
    options.grid_length = VALUE(SIDE, -1, INT64_MAX);
    TRY(hiplet_stencil_run(NEEDED(o->stencil), input(matrix(reals(CELLS), SIDE)),
                           result(matrix(real_room(CELLS), SIDE)), VALUE(STEPS, -1, INT64_MAX),
                           sized(&options)));
    return HIPLET_OK;
}

/* The limit leaves room for two checkpoints and a step or two, so a pull takes steps again. */
enum { RECORDED_STEPS = 6, RECORD_LIMIT = 8 * CELLS * (int)sizeof(double) };

static hiplet_status make_history(objects *o) {
    const char *rule = "was(0,0) = u(0,0); next.u = u(0,0) * u(0,0);";
    const char *adjoint_rule = "next.u = 2 * was(0,0) * u(0,0);";
    const hiplet_variable field = {"u", FLOAT64};
    const hiplet_tape tape = {TEXT("was", "u"), DTYPE(FLOAT64), (int32_t)VALUE(0, -1, 1),
                              (int32_t)VALUE(0, -1, INT32_MAX)};
    hiplet_stencil_options options;
    hiplet_stencil_defaults(&options, sizeof options);
    options.tapes = NEEDED(&tape);
    options.tape_count = (int32_t)VALUE(1, -1, INT32_MAX);
    TRY(hiplet_stencil_create(o->context, &rule, 1, &field, 1, &options, &o->stencil));
    hiplet_stencil_defaults(&options, sizeof options);
    options.forward = o->stencil;
    options.tape_count = (int32_t)VALUE(0, 1);
    TRY(hiplet_stencil_create(o->context, &adjoint_rule, 1, &field, 1, &options, &o->adjoint));

    hiplet_run_options run;
    hiplet_run_defaults(&run, sizeof run);
    run.memory_limit = RECORD_LIMIT;
    run.reduction_count = (int32_t)VALUE(0, 1);
    TRY(hiplet_stencil_record(NEEDED(o->stencil), NEEDED(o->adjoint),
                              input(matrix(reals(CELLS), SIDE)),
                              result(matrix(real_room(CELLS), SIDE)), VALUE(RECORDED_STEPS, -1),
                              sized(&run), NEEDED(&o->history)));
    return HIPLET_OK;
}

static hiplet_status use_history(const objects *o) {
    hiplet_history_info *info = KEPT(hiplet_history_info);
    TRY(hiplet_history_describe(NEEDED(o->history), NEEDED(info), sizeof *info));
    EXPECT(info->bytes <= RECORD_LIMIT && info->repeated_steps > 0);
    hiplet_run_options run;
    hiplet_run_defaults(&run, sizeof run);
    run.first_step = VALUE(0, 1);
    const hiplet_view seed = matrix(reals(VALUE(CELLS, CELLS / 2)), SIDE);
    const hiplet_view sums = matrix(real_room(VALUE(SIDE, 2 * SIDE)), SIDE);
    TRY(hiplet_history_pull(NEEDED(o->history), NEEDED(&seed), NEEDED(&sums), sized(&run)));
    return HIPLET_OK;
}

static hiplet_status make_grid(objects *o) {
    const int64_t shape[] = {VALUE(SIDE, -1, INT64_MAX), SIDE};
    const int64_t tile[] = {VALUE(SIDE, 0, INT64_MAX), SIDE}, first[] = {0, 0};
    TRY(hiplet_grid_create(NEEDED(o->context), DTYPE(FLOAT64), VALUE(2, 0, 4), NEEDED(shape), tile,
                           NEEDED(&o->grid)));
    TRY(hiplet_grid_make_similar(NEEDED(o->grid), NEEDED(&o->similar)));
    TRY(hiplet_grid_write_tile(NEEDED(o->grid), NEEDED(first), input(matrix(reals(CELLS), SIDE))));
    hiplet_grid_destroy(hiplet_grid_share(o->grid));
    return HIPLET_OK;
}

static hiplet_status use_grid(const objects *o) {
    const int64_t first[] = {VALUE(1, -1, INT64_MAX), 0}, shape[] = {VALUE(2, -1, INT64_MAX), 3};
    hiplet_view box;
    TRY(hiplet_grid_box(NEEDED(o->grid), NEEDED(first), NEEDED(shape), NEEDED(&box)));
    TRY(hiplet_grid_tile_range(NEEDED(o->grid), NEEDED(integer_room(2).data)));
    const int64_t tile[] = {0, VALUE(0, -1, 1, INT64_MAX)};
    TRY(hiplet_grid_tile(NEEDED(o->grid), NEEDED(tile), NEEDED(&box)));
    TRY(hiplet_grid_read_tile(NEEDED(o->grid), NEEDED(tile), VALUE(1, -1, INT32_MAX, INT64_MAX),
                              rising, result(matrix(real_room(100), SIDE + 2))));
    return HIPLET_OK;
}

const scenario stencil_scenarios[] = {{"stencils", make_stencil, use_stencil},
                                      {"gradients", make_history, use_history},
                                      {"grids", make_grid, use_grid},
                                      {NULL}};
