/* A scenario is a run of correct calls, whose arguments pass through the functions below. Each of
 * those counts the ways in which its argument could be wrong, and makes the one mistake that the
 * trial is about. So a call is written once, and tried with every mistake in turn. */
#ifndef TRIAL_H
#define TRIAL_H

#include <hiplet/cdf.h>
#include <hiplet/fs.h>
#include <hiplet/graph.h>
#include <hiplet/kernel.h>
#include <hiplet/random.h>
#include <hiplet/sampling.h>
#include <hiplet/stencil.h>

#include <stdbool.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array))) /* NOLINT(*-sizeof-expression) */

/* Ends the program unless `holds`. */
#define EXPECT(holds) expect(holds, #holds, __FILE__, __LINE__)
void expect(bool holds, const char *what, const char *file, int line);

/* Returns a failure, once it has checked that there was a reason for one, and the reverse. */
#define TRY(call) \
    do { \
        const hiplet_status failure = (prime(), judge(call, __FILE__, __LINE__)); \
        if (failure) return failure; \
    } while (0)
void prime(void);
hiplet_status judge(hiplet_status, const char *file, int line);

/* ---- Trials, one at a time for each thread. They count from 1, and 0 is "none". ---- */

void begin_trial(int mistake);
bool mistake_was_made(void);

/* Of all that the trial's calls have written. */
uint64_t results_digest(void);

/* Has the library's nth request for memory or for a thread refused. */
void refuse_allocation(int nth);
bool allocation_was_refused(void);

/* ---- Arguments ---- */

/* True if this is the trial's mistake. */
bool mistake(const char *what);

#define NEEDED(pointer) (mistake(#pointer " is null") ? NULL : (pointer))

/* The first value is right, and each of the others wrong. */
#define VALUE(...) \
    one_of(#__VA_ARGS__, (const int64_t[]){__VA_ARGS__}, COUNT(((int64_t[]){__VA_ARGS__})))
#define REAL(...) \
    one_real_of(#__VA_ARGS__, (const double[]){__VA_ARGS__}, COUNT(((double[]){__VA_ARGS__})))
#define TEXT(right, wrong) (mistake(#wrong) ? (wrong) : NEEDED(right))
int64_t one_of(const char *what, const int64_t *values, int count);
double one_real_of(const char *what, const double *values, int count);

/* Each gives what lasts until the trial ends. */
const void *sized(void *options);
const hiplet_view *optional(hiplet_view);
const hiplet_view *input(hiplet_view);
const hiplet_view *output(hiplet_view); /* of any length */
const hiplet_view *result(hiplet_view); /* of the one right length */

/* Zeroed host memory that counts towards the digest. */
hiplet_view room(int code, int bits, int64_t count);
hiplet_view matrix(hiplet_view, int64_t rows);
#define KEPT(Type) ((Type *)room(HIPLET_UINT, 8, sizeof(Type)).data)

/* ---- Scenarios ---- */

typedef struct objects {
    hiplet_context *context; /* borrowed */
    hiplet_array *array;
    hiplet_kernel *kernel;
    hiplet_module *module;
    hiplet_state_pool *pool;
    hiplet_weights *weights;
    hiplet_file_system *system;
    hiplet_file_array *table;
    hiplet_graph *graph;
    hiplet_sweeper *sweeper;
    hiplet_adjacency *adjacency;
    hiplet_file_array *row_files[HIPLET_MAX_ADJACENCY_FILES];
    hiplet_model *model;
    hiplet_index *index;
    hiplet_stencil *stencil, *adjoint;
    hiplet_history *history;
    hiplet_grid *grid, *similar;
} objects;

void destroy_objects(objects *);

/* Either step may be null. Several threads may `use` what one has made. */
typedef struct scenario {
    const char *name;
    hiplet_status (*make)(objects *), (*use)(const objects *);
} scenario;

/* In random_scenarios.c. */
hiplet_generator *versioned(hiplet_generator *);
hiplet_status make_weights(objects *), use_weights(const objects *);
hiplet_status shuffles(const objects *), random_vectors(const objects *);

/* In sort_scenarios.c. */
hiplet_status sort_lines(const objects *), select_keys(const objects *);
hiplet_status sort_in_parts(const objects *);

/* Each list ends with a null name, and the list of lists with null. */
extern const scenario fs_scenarios[], graph_scenarios[], sampling_scenarios[], stencil_scenarios[];
extern const scenario *const scenarios[];

/* Makes the scenarios' inputs, and writes their files into the current folder. */
void prepare_scenarios(int64_t keys_to_sort);

#endif
