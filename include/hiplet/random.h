/* Random numbers from Philox4x32-10, in bulk and for kernels. A seed gives the same values on
 * every device and in every release. */
#ifndef HIPLET_RANDOM_H
#define HIPLET_RANDOM_H

#include <hiplet/device/handles.h>
#include <hiplet/hiplet.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { HIPLET_GENERATOR_VERSION = 1 };

/* A generator's whole state, tied to no device: copy it, or store its fields, as a checkpoint.
 * Functions that advance it do so only if they succeed, and don't lock it. */
typedef struct hiplet_generator {
    uint32_t version;
    uint32_t launch; /* handles given out; at most 2^31 */
    uint64_t seed;
    uint64_t position; /* bulk values given out, of any distribution; at most 2^61 */
    uint64_t children; /* generators spawned */
} hiplet_generator;

hiplet_generator hiplet_generator_from_seed(uint64_t seed);

/* A handle for the next launch. */
hiplet_status hiplet_generator_next(hiplet_generator *generator, hiplet_generator_handle *handle);

/* A handle for any launch, without advancing. */
hiplet_status hiplet_generator_at(const hiplet_generator *generator, uint64_t launch,
                                  hiplet_generator_handle *handle);

/* Skips bulk values, as if they had been drawn. */
hiplet_status hiplet_generator_skip(hiplet_generator *generator, uint64_t values);

/* Makes an independent generator: another one each time. */
hiplet_status hiplet_generator_spawn(hiplet_generator *generator, hiplet_generator *child);

typedef enum hiplet_distribution {
    /*                           parameters        output */
    HIPLET_BITS = 0,        /*                     uint32 */
    HIPLET_UNIFORM = 1,     /* low, high           float32 or float64 */
    HIPLET_NORMAL = 2,      /* loc, scale          the same */
    HIPLET_LOGNORMAL = 3,   /* mean, sigma         the same */
    HIPLET_EXPONENTIAL = 4, /* scale               the same */
    HIPLET_GAMMA = 5,       /* shape, scale        the same */
    HIPLET_BETA = 6,        /* a, b                the same */
    HIPLET_POISSON = 7,     /* lam                 int64 */
    HIPLET_BINOMIAL = 8,    /* n (an integer), p   int64 */
    HIPLET_INTEGERS = 9     /* low, high: integers, both inside the range; any integer type */
} hiplet_distribution;

/* `array` if it is not null: float64, or int64 for an integer, with an element for each output.
 * For a uint64 output, the bounds are uint64, and `integer` holds their bits. */
typedef struct hiplet_random_parameter {
    double real;
    int64_t integer;
    const hiplet_view *array;
} hiplet_random_parameter;

/* Fills `out` in row-major order, and advances by its count. A fill in pieces gives the same
 * values as one fill. `parameters` has as many entries as the distribution takes. CANCELLED.
 * Captured in a graph, it spawns a child instead, and each replay takes the child's next values. */
hiplet_status hiplet_random_fill(hiplet_context *context, hiplet_generator *generator,
                                 hiplet_distribution distribution,
                                 const hiplet_random_parameter *parameters, const hiplet_view *out);

/* Fills `out`, int64, with 0 .. n - 1 in random order. CANCELLED. */
hiplet_status hiplet_random_permutation(hiplet_context *context, hiplet_generator *generator,
                                        const hiplet_view *out);

/* The raw words, uint32, that rocRAND's and cuRAND's Philox gives from this start. CANCELLED. */
hiplet_status hiplet_random_philox(hiplet_context *context, uint64_t seed, uint64_t subsequence,
                                   uint64_t offset, const hiplet_view *out);

/* ---- Stored states that any number of threads share ---- */

typedef struct hiplet_state_pool hiplet_state_pool;

/* `drawn` is null for a fresh pool, or else what hiplet_state_pool_save gave. */
hiplet_status hiplet_state_pool_create(hiplet_context *context, int64_t states, uint64_t seed,
                                       const hiplet_view *drawn, hiplet_state_pool **pool);
void hiplet_state_pool_destroy(hiplet_state_pool *pool);

/* A handle for one launch at a time, valid as long as the pool. A pool with fewer states than
 * `block_threads` is refused. */
hiplet_status hiplet_state_pool_get_handle(hiplet_state_pool *pool, int64_t block_threads,
                                           hiplet_state_pool_handle *handle);

/* Writes, as uint64, how many words each state has given. With the seed, that is the pool. */
hiplet_status hiplet_state_pool_save(hiplet_state_pool *pool, const hiplet_view *drawn);

#ifdef __cplusplus
}
#endif
#endif
