/* Holds the C interface to its promises on one device: abi DEVICE misuse|memory|threads|edges */
#include "trial.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 3, ROUNDS = 3 };

static const char *device;

static hiplet_context *open_context(int64_t memory_limit) {
    hiplet_context_options options;
    hiplet_context *context;
    hiplet_context_defaults(&options, sizeof options);
    options.threads = 2;
    options.memory_limit = memory_limit;
    EXPECT(!hiplet_context_create(device, &options, &context));
    return context;
}

static int64_t bytes_in_use(hiplet_context *context) {
    int64_t used;
    EXPECT(!hiplet_context_memory(context, &used, NULL));
    return used;
}

static hiplet_status play(const scenario *one, hiplet_context *context, int mistake) {
    objects made = {context};
    begin_trial(mistake);
    hiplet_status status = one->make ? one->make(&made) : HIPLET_OK;
    if (!status && one->use) status = one->use(&made);
    destroy_objects(&made);
    return status;
}

static uint64_t digest_of(const scenario *one, hiplet_context *context) {
    EXPECT(!play(one, context, 0));
    return results_digest();
}

/* Returns how many mistakes there were. */
static int make_each_mistake(const scenario *one, hiplet_context *context, uint64_t right) {
    int mistakes = 0;
    while (play(one, context, mistakes + 1)) {
        EXPECT(!bytes_in_use(context));
        mistakes++;
    }
    EXPECT(!mistake_was_made() && results_digest() == right);
    return mistakes;
}

/* Each in a new context, to reach what only a first call allocates. LeakSanitizer and the ROCm
 * double find what is left at exit. A call may also do without, and give the right result. */
static int refuse_each_allocation(const scenario *one, uint64_t right) {
    for (int nth = 1;; nth++) {
        hiplet_context *context = open_context(-1);
        refuse_allocation(nth);
        const hiplet_status status = play(one, context, 0);
        const bool refused = allocation_was_refused();
        refuse_allocation(0);
        EXPECT((status ? digest_of(one, context) : results_digest()) == right);
        EXPECT(!bytes_in_use(context));
        hiplet_context_destroy(context);
        if (!refused) return nth - 1;
    }
}

typedef struct share {
    const scenario *one;
    objects made;
    uint64_t whole, of_use;
} share;

static uint64_t digest_of_use(const share *shared) {
    begin_trial(0);
    EXPECT(!shared->one->use || !shared->one->use(&shared->made));
    return results_digest();
}

static void *join_in(void *argument) {
    const share *shared = argument;
    for (int round = 0; round < ROUNDS; round++) {
        EXPECT(digest_of_use(shared) == shared->of_use);
        EXPECT(digest_of(shared->one, shared->made.context) == shared->whole);
    }
    return NULL;
}

/* The threads share objects that nothing has used yet, and make their own too. */
static int run_in_threads(const scenario *one, hiplet_context *context, uint64_t right) {
    share shared = {one, {context}, right};
    pthread_t threads[THREADS];
    EXPECT(!one->make || !one->make(&shared.made));
    shared.of_use = digest_of_use(&shared);
    destroy_objects(&shared.made);
    EXPECT(!one->make || !one->make(&shared.made));
    for (int i = 0; i < THREADS; i++) EXPECT(!pthread_create(&threads[i], NULL, join_in, &shared));
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    destroy_objects(&shared.made);
    return THREADS;
}

static void functions_with_no_status_take_null(void) {
    destroy_objects(&(objects){0});
    hiplet_context_destroy(NULL);
    hiplet_dlpack_delete(NULL, true);
    hiplet_set_progress(NULL, NULL);
    hiplet_context_defaults(NULL, sizeof(hiplet_context_options));
    EXPECT(!hiplet_context_device(NULL) && !hiplet_context_stream(NULL));
    EXPECT(!hiplet_array_view(NULL) && !hiplet_grid_array(NULL) && !hiplet_grid_share(NULL));
    EXPECT(!*hiplet_stencil_warning(NULL) && *hiplet_version());
    EXPECT(hiplet_builtin_name(0) && !hiplet_builtin_name(-1) && !hiplet_builtin_name(INT32_MAX));
    EXPECT(hiplet_add_runtime_folder(NULL) == HIPLET_ERROR_INVALID_VALUE && !hiplet_last_errno());
}

/* What a program that was built against an earlier, shorter struct would pass. */
static void shorter_structs_are_respected(hiplet_context *context) {
    hiplet_sort_options options = {.learned_levels = -1};
    hiplet_sort_defaults(&options, offsetof(hiplet_sort_options, learned_levels));
    EXPECT(options.learned_levels == -1);
    options.descending = true;
    int32_t keys[] = {1, 3, 2};
    const hiplet_view view = hiplet_view_of(keys, HIPLET_INT, 32, 3);
    EXPECT(!hiplet_sort(context, &view, &options, &view) && keys[0] == 3 && keys[2] == 1);

    hiplet_device_info info = {.wave_size = -1};
    EXPECT(!hiplet_device_describe(device, &info, offsetof(hiplet_device_info, wave_size)));
    EXPECT(!strcmp(info.name, device) && info.wave_size == -1);
}

static void what_cannot_fit_is_refused(hiplet_context *context) {
    const hiplet_dtype byte = {HIPLET_UINT, 8, 1};
    hiplet_array *array, *more;
    hiplet_graph *graph;
    hiplet_view edges = hiplet_view_of(&(int64_t){0}, HIPLET_INT, 64, 1LL << 45);
    edges.strides[0] = 0;
    EXPECT(hiplet_array_create(context, byte, 1, &(int64_t){1LL << 50}, &array) ==
           HIPLET_ERROR_OUT_OF_MEMORY);
    EXPECT(hiplet_graph_from_edges(context, &edges, &edges, NULL, NULL, &graph) ==
           HIPLET_ERROR_OUT_OF_MEMORY);

    hiplet_context *limited = open_context(4096);
    EXPECT(!hiplet_array_create(limited, byte, 1, &(int64_t){4096}, &array));
    EXPECT(hiplet_array_create(limited, byte, 1, &(int64_t){1}, &more) ==
           HIPLET_ERROR_OUT_OF_MEMORY);
    hiplet_context_destroy(limited);
    hiplet_array_destroy(array); /* after its context */
}

static void run_stencil_once(hiplet_context *context, const char *rule, double gain) {
    enum { SIDE = 64, STEPS = 12 };
    const hiplet_variable field = {"u", {HIPLET_FLOAT, 64, 1}};
    double cells[SIDE][SIDE] = {{0}};
    const hiplet_view view =
        matrix(hiplet_view_of(cells, HIPLET_FLOAT, 64, (int64_t)SIDE * SIDE), SIDE);
    hiplet_stencil *stencil;
    EXPECT(!hiplet_stencil_create(context, &rule, 1, &field, 1, NULL, &stencil));
    EXPECT(!hiplet_stencil_run(stencil, &view, &view, STEPS, NULL));
    hiplet_stencil_destroy(stencil);
    EXPECT(cells[SIDE / 2][SIDE / 2] == STEPS * gain);
}

/* The first may leave its kernel compiling. The second must do without a thread for that. */
static void stencils_run_before_and_after_preparing_to_exit(hiplet_context *context) {
    setenv("HIPLET_COMPILE_WAIT", "0", true);
    run_stencil_once(context, "next.u = u(1,1) + 1;", 1);
    hiplet_prepare_to_exit();
    run_stencil_once(context, "next.u = u(1,1) + 2;", 2);
}

static void try_scenario(const scenario *one, const char *test, hiplet_context *context) {
    printf("%s\n", one->name);
    const uint64_t right = digest_of(one, context);
    const int trials = !strcmp(test, "misuse")    ? make_each_mistake(one, context, right)
                       : !strcmp(test, "memory")  ? refuse_each_allocation(one, right)
                       : !strcmp(test, "threads") ? run_in_threads(one, context, right)
                                                  : 0;
    printf("  %d trials\n", trials);
    EXPECT(trials > 0);
}

int main(int count, char **words) {
    EXPECT(count == 3);
    device = words[1];
    const char *test = words[2];
    hiplet_context *context = open_context(-1);
    setvbuf(stdout, NULL, _IOLBF, 0);
    prepare_scenarios(strcmp(device, "cpu") ? 7000 : 100000);
    if (!strcmp(test, "edges")) {
        functions_with_no_status_take_null();
        shorter_structs_are_respected(context);
        what_cannot_fit_is_refused(context);
        stencils_run_before_and_after_preparing_to_exit(context);
    } else {
        for (const scenario *const *list = scenarios; *list; list++)
            for (const scenario *one = *list; one->name; one++) try_scenario(one, test, context);
    }
    EXPECT(!bytes_in_use(context));
    hiplet_context_destroy(context);
    return 0;
}
