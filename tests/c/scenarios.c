/* These and the other files of scenarios call every function of the C interface that returns a
 * status. */
#include "inputs.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_KEYS = 1 << 17 };

int64_t counting[CELLS], shuffled[N];
double rising[CELLS];
static int64_t keys[MOST_KEYS], key_count;

/* The same memory from its end, which has to be staged on any device. */
static hiplet_view reversed(hiplet_view view) {
    view.byte_offset = (uint64_t)(view.shape[0] - 1) * view.dtype.bits / 8;
    view.strides[0] = -1;
    return view;
}

void prepare_scenarios(int64_t keys_to_sort) {
    key_count = keys_to_sort;
    for (int i = 0; i < MOST_KEYS; i++) keys[i] = (int64_t)i * i % 1000003;
    for (int i = 0; i < CELLS; i++) counting[i] = i, rising[i] = fmin(i / (N - 1.0), 1);
    for (int i = 0; i < N; i++) shuffled[i] = (7 * i + 1) % N;
    FILE *file = fopen("counting.bin", "wb");
    EXPECT(file && fwrite(counting, sizeof counting, 1, file) == 1 && !fclose(file));
}

void destroy_objects(objects *o) {
    hiplet_array_destroy(o->array);
    hiplet_module_destroy(o->module);
    hiplet_kernel_destroy(o->kernel);
    hiplet_state_pool_destroy(o->pool);
    hiplet_weights_destroy(o->weights);
    hiplet_file_system_destroy(o->system);
    hiplet_file_array_destroy(o->table);
    hiplet_graph_destroy(o->graph);
    hiplet_sweeper_destroy(o->sweeper);
    hiplet_adjacency_destroy(o->adjacency);
    for (int i = 0; i < COUNT(o->row_files); i++) hiplet_file_array_destroy(o->row_files[i]);
    hiplet_model_destroy(o->model);
    hiplet_index_destroy(o->index);
    hiplet_history_destroy(o->history);
    hiplet_stencil_destroy(o->adjoint);
    hiplet_stencil_destroy(o->stencil);
    hiplet_grid_destroy(o->grid);
    hiplet_grid_destroy(o->similar);
    *o = (objects){o->context};
}

/* ---- The core ---- */

static hiplet_status devices(const objects *o) {
    const hiplet_device_info *own = hiplet_context_device(o->context);
    hiplet_context_options options;
    hiplet_context *context = NULL;
    hiplet_compiler_info compiler;
    TRY(hiplet_device_count(TEXT("cpu", "gpu"), NEEDED(KEPT(int)), NULL));
    TRY(hiplet_device_describe(TEXT(own->name, "cuda:-1"), NEEDED(KEPT(hiplet_device_info)),
                               sizeof *own));
    TRY(hiplet_compiler_describe(TEXT(own->target, "gfx90a -v"), NEEDED(&compiler),
                                 sizeof compiler));
    hiplet_context_defaults(&options, sizeof options);
    options.threads = (int32_t)VALUE(1, -1, INT32_MAX);
    TRY(hiplet_context_create(mistake("no such device") ? "tpu" : own->name, sized(&options),
                              NEEDED(&context)));
    hiplet_context_destroy(context);
    TRY(hiplet_context_memory(NEEDED(o->context), NULL, NULL));
    TRY(hiplet_context_trim(NEEDED(o->context)));
    return HIPLET_OK;
}

static hiplet_status make_array(objects *o) {
    const int64_t shape[HIPLET_MAX_DIMS] = {VALUE(N, -1, INT64_MAX)};
    TRY(hiplet_array_create(NEEDED(o->context), DTYPE(INT64), VALUE(1, -1, 9), NEEDED(shape),
                            NEEDED(&o->array)));
    TRY(hiplet_copy(NEEDED(o->context), input(reversed(integers(shuffled, N))),
                    result(*hiplet_array_view(o->array))));
    return HIPLET_OK;
}

static hiplet_status use_array(const objects *o) {
    hiplet_view view = *hiplet_array_view(o->array);
    TRY(hiplet_copy(o->context, &view, result(reversed(integer_room(N)))));
    const int64_t shape[HIPLET_MAX_DIMS] = {2, VALUE(N / 2, N, -1, INT64_MAX)};
    TRY(hiplet_view_reshape(NEEDED(&view), VALUE(2, -1, 9), NEEDED(shape)));
    for (int versioned = 0; versioned < 2; versioned++) {
        void *managed = NULL;
        TRY(hiplet_array_to_dlpack_as_copy(NEEDED(o->array), versioned, NEEDED(&managed)));
        hiplet_dlpack_delete(managed, versioned);
        TRY(hiplet_array_to_dlpack(NEEDED(o->array), versioned, NEEDED(&managed)));
        prime();
        const hiplet_status status =
            hiplet_view_from_dlpack(NEEDED(managed), versioned, NEEDED(&view), NULL);
        hiplet_dlpack_delete(managed, versioned);
        if (judge(status, __FILE__, __LINE__)) return status;
        EXPECT(view.data == hiplet_array_view(o->array)->data);
    }
    return HIPLET_OK;
}

static hiplet_status gather_and_narrow(const objects *o) {
    hiplet_view view = *hiplet_array_view(o->array);
    TRY(hiplet_gather(NEEDED(o->context), input(view), input(integers(shuffled, N)),
                      result(reversed(integer_room(N)))));
    for (int versioned = 0; versioned < 2; versioned++) {
        void *managed = NULL, *narrowed = NULL;
        TRY(hiplet_array_to_dlpack(o->array, versioned, &managed));
        view.shape[0] = VALUE(N / 2, N + 1);
        prime();
        const hiplet_status status =
            hiplet_dlpack_narrow(NEEDED(managed), versioned, input(view), NEEDED(&narrowed));
        hiplet_dlpack_delete(status ? managed : narrowed, versioned);
        if (judge(status, __FILE__, __LINE__)) return status;
    }
    return HIPLET_OK;
}

static hiplet_status queued_copies(const objects *o, const hiplet_array *copy) {
    void *stream;
    EXPECT(hiplet_queue_stream(o->context, &stream) ==
           (hiplet_context_device(o->context)->location.type != HIPLET_HOST));
    TRY(hiplet_context_follow(NEEDED(o->context), NULL));
    TRY(hiplet_context_borrow(NEEDED(o->context), NEEDED(o->context)));
    TRY(hiplet_copy(o->context, input(integers(shuffled, N)), hiplet_array_view(copy)));
    TRY(hiplet_context_precede(NEEDED(o->context), NULL));
    TRY(hiplet_context_poll(NEEDED(o->context), NULL, NULL));
    TRY(hiplet_context_synchronize(NEEDED(o->context)));
    TRY(hiplet_copy(o->context, hiplet_array_view(copy), result(integer_room(N))));
    return HIPLET_OK;
}

static hiplet_status queues(const objects *o) {
    hiplet_queue_options options;
    hiplet_queue_defaults(&options, sizeof options);
    options.gpu = (int32_t)VALUE(-1, -2);
    TRY(hiplet_queue_begin(sized(&options)));
    hiplet_array *copy = NULL;
    prime();
    hiplet_status status =
        judge(hiplet_array_create(o->context, INT64, 1, (int64_t[]){N}, &copy), __FILE__, __LINE__);
    if (!status) status = queued_copies(o, copy);
    hiplet_array_destroy(copy);
    EXPECT(!hiplet_queue_end() && hiplet_queue_end() == HIPLET_ERROR_INVALID_VALUE);
    return status;
}

static const char SCALE[] = "__global__ void scale(double by, const double *x, double *y) {\n"
                            "    y[threadIdx.x] = by * x[threadIdx.x];\n"
                            "}";

static hiplet_status make_kernel(objects *o) {
    const char *target = hiplet_context_device(o->context)->target;
    hiplet_kernel_options options;
    hiplet_kernel_defaults(&options, sizeof options);
    TRY(hiplet_builtin_compile(TEXT(target, ""), TEXT("core/copy.hip", "copy"), NULL));
    TRY(hiplet_kernel_compile(TEXT(target, "x86"), NEEDED(SCALE), TEXT("scale", ""),
                              sized(&options), mistake("no folder") ? "none/code" : "/dev/null"));
    TRY(hiplet_kernel_create(NEEDED(o->context), NEEDED(SCALE), TEXT("scale", "a;b"),
                             sized(&options), NEEDED(&o->kernel)));
    return HIPLET_OK;
}

static hiplet_status use_kernel(const objects *o) {
    const hiplet_parameter *parameters;
    TRY(hiplet_kernel_parameters(NEEDED(o->kernel), NEEDED(&parameters), NEEDED(KEPT(int))));
    const int64_t grid[] = {VALUE(1, -1, INT64_MAX), 1, VALUE(1, 1 << 16)};
    const int64_t block[] = {VALUE(N, 0, INT64_MAX), VALUE(1, 1024), 1};
    const hiplet_argument arguments[] = {{NULL, NEEDED(&rising[3]), VALUE(8, 4)},
                                         {input(reals(N))},
                                         {output(reversed(real_room(N)))}};
    TRY(hiplet_kernel_launch(NEEDED(o->kernel), NEEDED(grid), NEEDED(block),
                             VALUE(0, -1, INT64_MAX), NEEDED(arguments), VALUE(3, 2, -1)));
    return HIPLET_OK;
}

static hiplet_status make_module(objects *o) {
    const char *folders[] = {TEXT(".", "no such folder")}, *defines[] = {TEXT("N=2", "2=N")};
    const char *kernels[] = {TEXT("scale", "a;b")};
    hiplet_module_options options;
    hiplet_module_defaults(&options, sizeof options);
    options.include_dirs = NEEDED(folders), options.include_dir_count = (int)VALUE(1, -1);
    options.defines = NEEDED(defines), options.define_count = 1;
    options.kernels = NEEDED(kernels), options.kernel_count = 1;
    TRY(hiplet_module_compile(TEXT(hiplet_context_device(o->context)->target, "x86"), NEEDED(SCALE),
                              sized(&options), "/dev/null"));
    TRY(hiplet_module_create(NEEDED(o->context), NEEDED(SCALE), sized(&options),
                             NEEDED(&o->module)));
    TRY(hiplet_module_get_kernel(NEEDED(o->module), TEXT("scale", ""), NEEDED(&o->kernel)));
    return HIPLET_OK;
}

/* The second kernel has the module compile again, which must keep the variable's value. */
static hiplet_status variables(objects *o) {
    static const char source[] = "__device__ double kept[2] = {1};\n"
                                 "template <int> __global__ void idle() {}";
    TRY(hiplet_module_create(o->context, NEEDED(source), NULL, &o->module));
    if (strstr(hiplet_context_device(o->context)->description, "test double"))
        return HIPLET_OK; /* it has no variables */
    TRY(hiplet_module_variable(NEEDED(o->module), TEXT("kept", "&"), NEEDED(KEPT(hiplet_dtype)),
                               NEEDED(KEPT(int64_t))));
    TRY(hiplet_module_set(NEEDED(o->module), TEXT("kept", ""), input(reals(VALUE(2, 3)))));
    TRY(hiplet_module_get_kernel(o->module, "idle<1>", &o->kernel));
    const hiplet_view out = real_room(2);
    TRY(hiplet_module_get(NEEDED(o->module), NEEDED("kept"), result(out)));
    EXPECT(((double *)out.data)[1] == ((double *)reals(2).data)[1]);
    return HIPLET_OK;
}

/* ---- random ---- */

static hiplet_status generators(const objects *o) {
    hiplet_generator *rng = KEPT(hiplet_generator);
    hiplet_generator_handle *handle = KEPT(hiplet_generator_handle);
    *rng = hiplet_generator_from_seed(7);
    TRY(hiplet_generator_next(versioned(rng), NEEDED(handle)));
    TRY(hiplet_generator_at(versioned(rng), VALUE(5, 1LL << 31), NEEDED(handle)));
    TRY(hiplet_generator_skip(versioned(rng), VALUE(3, -1)));
    TRY(hiplet_generator_spawn(versioned(rng), NEEDED(KEPT(hiplet_generator))));

    const hiplet_random_parameter normal[] = {{.array = optional(reals(N))}, {REAL(2, -1, NAN)}};
    TRY(hiplet_random_fill(NEEDED(o->context), versioned(rng), VALUE(HIPLET_NORMAL, -1, 99),
                           NEEDED(normal), result(real_room(N))));
    const hiplet_random_parameter mean = {REAL(30, INFINITY)};
    TRY(hiplet_random_fill(o->context, rng, HIPLET_POISSON, &mean, output(integer_room(N))));
    TRY(hiplet_random_permutation(NEEDED(o->context), versioned(rng), output(integer_room(N))));
    TRY(hiplet_random_philox(NEEDED(o->context), 1, 2, VALUE(3, -1),
                             output(room(HIPLET_UINT, 32, N))));
    return HIPLET_OK;
}

static hiplet_status make_pool(objects *o) {
    TRY(hiplet_state_pool_create(NEEDED(o->context), VALUE(N, 0, N + 1, INT64_MAX), 7,
                                 optional(hiplet_view_of(counting, HIPLET_UINT, 64, N)),
                                 NEEDED(&o->pool)));
    return HIPLET_OK;
}

static hiplet_status use_pool(const objects *o) {
    hiplet_state_pool_handle handle;
    TRY(hiplet_state_pool_get_handle(NEEDED(o->pool), VALUE(N, N + 1), NEEDED(&handle)));
    TRY(hiplet_state_pool_save(NEEDED(o->pool), result(room(HIPLET_UINT, 64, N))));
    return HIPLET_OK;
}

/* ---- cdf ---- */

static const void *sort_options(hiplet_sort_options *options) {
    hiplet_sort_defaults(options, sizeof *options);
    options->learned_levels = (int32_t)VALUE(2, -1, INT32_MAX);
    return sized(options);
}

static hiplet_status sorting(const objects *o) {
    hiplet_sort_options options;
    const hiplet_view few = integers(shuffled, N);
    TRY(hiplet_argsort(NEEDED(o->context), input(few), sort_options(&options),
                       result(integer_room(N))));
    TRY(hiplet_sort_pairs(NEEDED(o->context), input(few), input(reals(N)), sort_options(&options),
                          result(integer_room(N)), result(real_room(N))));
    TRY(hiplet_sort(NEEDED(o->context), input(integers(keys, key_count)), sort_options(&options),
                    result(integer_room(key_count))));
    return HIPLET_OK;
}

static hiplet_status partitions(const objects *o) {
    const hiplet_view few = integers(shuffled, N), two = integers(counting + 5, 2);
    hiplet_sort_options options;
    hiplet_sort_defaults(&options, sizeof options);
    TRY(hiplet_partition(NEEDED(o->context), input(few), input(reals(N)), input(two), input(two),
                         sized(&options), result(real_room(N)), NEEDED(integer_room(3).data)));
    TRY(hiplet_distinct(NEEDED(o->context), input(few), input(reals(N)), result(real_room(N)),
                        NEEDED(KEPT(int64_t))));
    return HIPLET_OK;
}

static hiplet_status fit_model(objects *o) {
    TRY(hiplet_model_fit(NEEDED(o->context), input(integers(keys, 100)), VALUE(N, 1, INT64_MAX),
                         NEEDED(&o->model)));
    return HIPLET_OK;
}

static hiplet_status fit_tails(objects *o) {
    TRY(hiplet_model_fit_tails(NEEDED(o->context), input(integers(keys, 100)),
                               VALUE(N, 1, INT64_MAX), NEEDED(&o->model)));
    return HIPLET_OK;
}

static hiplet_status adopt_model(objects *o) {
    TRY(hiplet_model_create(NEEDED(o->context), input(integers(counting, N)), optional(reals(N)),
                            NEEDED(&o->model)));
    return HIPLET_OK;
}

static hiplet_status use_model(const objects *o) {
    hiplet_model_handle handle;
    const hiplet_view x = integers(shuffled, N);
    TRY(hiplet_model_describe(NEEDED(o->model), KEPT(int64_t), KEPT(hiplet_dtype)));
    TRY(hiplet_model_get_handle(NEEDED(o->model), NEEDED(&handle)));
    TRY(hiplet_model_knots(NEEDED(o->model), result(integer_room(N)), result(real_room(N))));
    TRY(hiplet_model_cdf(NEEDED(o->model), input(x), result(real_room(N))));
    TRY(hiplet_model_quantile(NEEDED(o->model), input(reals(N)), result(integer_room(N))));
    TRY(hiplet_model_slots(NEEDED(o->model), input(x), VALUE(50, 0, INT64_MAX),
                           result(integer_room(N))));
    TRY(hiplet_model_occupancy(NEEDED(o->model), input(x), output(room(HIPLET_BOOL, 8, 50)),
                               NEEDED(KEPT(int64_t))));
    return HIPLET_OK;
}

static hiplet_status make_index(objects *o) {
    TRY(hiplet_index_create(NEEDED(o->context), input(integers(counting, CELLS)),
                            NEEDED(&o->index)));
    return HIPLET_OK;
}

static hiplet_status use_index(const objects *o) {
    TRY(hiplet_index_describe(NEEDED(o->index), NEEDED(KEPT(hiplet_index_info)),
                              sizeof(hiplet_index_info)));
    TRY(hiplet_index_search(NEEDED(o->index), input(reals(N)), false, result(integer_room(N))));
    return HIPLET_OK;
}

static const scenario common_scenarios[] = {{"devices", NULL, devices},
                                            {"arrays", make_array, use_array},
                                            {"parts of arrays", make_array, gather_and_narrow},
                                            {"queues", NULL, queues},
                                            {"kernels", make_kernel, use_kernel},
                                            {"modules", make_module, use_kernel},
                                            {"variables", variables},
                                            {"generators", NULL, generators},
                                            {"weights", make_weights, use_weights},
                                            {"shuffles", NULL, shuffles},
                                            {"random vectors", NULL, random_vectors},
                                            {"state pools", make_pool, use_pool},
                                            {"sorting", NULL, sorting},
                                            {"sorting lines", NULL, sort_lines},
                                            {"selection", NULL, select_keys},
                                            {"streamed sorts", NULL, sort_in_parts},
                                            {"partitions", NULL, partitions},
                                            {"fitted models", fit_model, use_model},
                                            {"models with tails", fit_tails, use_model},
                                            {"given models", adopt_model, use_model},
                                            {"indexes", make_index, use_index},
                                            {NULL}};

const scenario *const scenarios[] = {common_scenarios,   fs_scenarios,      graph_scenarios,
                                     sampling_scenarios, stencil_scenarios, NULL};
