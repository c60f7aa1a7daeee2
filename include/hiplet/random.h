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
    HIPLET_INTEGERS = 9, /* low, high: integers, both inside the range; any integer type, or bool */

    /* These give float32 or float64. device/distribution_table.h has their parameters' ranges. */
    HIPLET_STANDARD_CAUCHY = 10,
    HIPLET_GUMBEL = 11,               /* loc, scale */
    HIPLET_LAPLACE = 12,              /* loc, scale */
    HIPLET_LOGISTIC = 13,             /* loc, scale */
    HIPLET_PARETO = 14,               /* a */
    HIPLET_POWER = 15,                /* a */
    HIPLET_RAYLEIGH = 16,             /* scale */
    HIPLET_TRIANGULAR = 17,           /* left, mode, right */
    HIPLET_WEIBULL = 18,              /* a */
    HIPLET_STANDARD_T = 19,           /* df */
    HIPLET_WALD = 20,                 /* mean, scale */
    HIPLET_VONMISES = 21,             /* mu, kappa */
    HIPLET_CHISQUARE = 22,            /* df */
    HIPLET_NONCENTRAL_CHISQUARE = 23, /* df, nonc */
    HIPLET_F = 24,                    /* dfnum, dfden */
    HIPLET_NONCENTRAL_F = 25,         /* dfnum, dfden, nonc */

    /* These give int64. */
    HIPLET_GEOMETRIC = 26,         /* p */
    HIPLET_LOGSERIES = 27,         /* p */
    HIPLET_ZIPF = 28,              /* a */
    HIPLET_NEGATIVE_BINOMIAL = 29, /* n (a real), p */
    HIPLET_HYPERGEOMETRIC = 30     /* ngood, nbad, nsample: integers */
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

/* ---- Choosing and shuffling ---- */

/* A table of weights on a context's device. */
typedef struct hiplet_weights hiplet_weights;

/* `values` has 1 to 2^31 float32 or float64, which are finite, at least 0 and not all 0. They are
 * copied. `total` (optional) gets their sum, which need not be 1. */
hiplet_status hiplet_weights_create(hiplet_context *context, const hiplet_view *values,
                                    double *total, hiplet_weights **weights);
void hiplet_weights_destroy(hiplet_weights *weights);

/* A handle for kernels, valid as long as the table. */
hiplet_status hiplet_weights_get_handle(const hiplet_weights *weights,
                                        hiplet_weights_handle *handle);

/* Fills `out`, int64, with indices into the weights. With `replace` it is like hiplet_random_fill.
 * Without, each is drawn from those not yet taken, and it advances by the count of the weights. */
hiplet_status hiplet_random_choice(const hiplet_weights *weights, hiplet_generator *generator,
                                   int replace, const hiplet_view *out);

/* Fills `out`, int64, with distinct numbers below `population` in random order, and advances by 1.
 * It takes no memory, however large the population. CANCELLED. */
hiplet_status hiplet_random_sample(hiplet_context *context, hiplet_generator *generator,
                                   int64_t population, const hiplet_view *out);

/* Copies `from` to `to`, which may be the same, in a random order along `axis`. Whole slices move
 * together, in the order that hiplet_random_sample would give, and it advances by 1. With
 * `independently`, each line along the axis has its own order, and advances by 1. CANCELLED. */
hiplet_status hiplet_random_shuffle(hiplet_context *context, hiplet_generator *generator,
                                    const hiplet_view *from, int axis, int independently,
                                    const hiplet_view *to);

/* ---- Random vectors ----
 *
 * The last axis of `out` runs along a vector, of length k. Each function advances by the count of
 * `out`, and gives the same vectors in one call or in pieces. CANCELLED. */

/* `alpha` is k float64, and `out` float32 or float64. */
hiplet_status hiplet_random_dirichlet(hiplet_context *context, hiplet_generator *generator,
                                      const hiplet_view *alpha, const hiplet_view *out);

/* `trials` is int64: one, or one for each vector. `probabilities` is float64: k, or k for each
 * vector, of which the last is taken to be what the others leave. `out` is int64. */
hiplet_status hiplet_random_multinomial(hiplet_context *context, hiplet_generator *generator,
                                        const hiplet_view *trials, const hiplet_view *probabilities,
                                        const hiplet_view *out);

/* `colors` is k int64 that sum to less than 10^9, and `out` int64. */
hiplet_status hiplet_random_multivariate_hypergeometric(hiplet_context *context,
                                                        hiplet_generator *generator,
                                                        const hiplet_view *colors, int64_t sample,
                                                        const hiplet_view *out);

/* mean + z F, for a row z of standard normals. `mean` is k float64, `factor` is F, k by k, and
 * `out` is float32 or float64. */
hiplet_status hiplet_random_multivariate_normal(hiplet_context *context,
                                                hiplet_generator *generator,
                                                const hiplet_view *mean, const hiplet_view *factor,
                                                const hiplet_view *out);

/* Finds such an F, whose F' F is `covariance`, with the same bits on every machine. Both are k by
 * k, in row-major order in host memory. `misfit` gets the greatest |F' F - covariance| / (1 +
 * |covariance|), which is more than rounding unless that is symmetric and positive semidefinite. */
hiplet_status hiplet_factor_covariance(int64_t k, const double *covariance, double *factor,
                                       int64_t *rank, double *misfit);

/* ---- Words one at a time, on the host ---- */

/* Reads the words that HIPLET_BITS would fill with, and advances the generator as that would. Set
 * `generator`, and zero the rest. */
typedef struct hiplet_word_reader {
    hiplet_generator *generator;
    uint64_t seed, blocks; /* `words` is the last of this seed's first `blocks` blocks */
    uint32_t words[4];
} hiplet_word_reader;

/* Each takes a hiplet_word_reader, and checks nothing. They fit NumPy's bitgen_t. The last two read
 * two words, the low one first; the double is in [0, 1). */
uint32_t hiplet_read_uint32(void *reader);
uint64_t hiplet_read_uint64(void *reader);
double hiplet_read_double(void *reader);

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
