/* The scenarios of choices, shuffles and random vectors. */
#include "trial.h"

#include <math.h>

enum { K = 3, ROWS = 8, N = K * ROWS };

static const double shares[K] = {0.2, 0.3, 0.5}, negative[K] = {0.2, -0.3, 0.5};
static const double covariance[K * K] = {4, 1, 0, 1, 2, 0, 0, 0, 1}, unknown[K * K] = {NAN};
static const int64_t colors[K] = {5, 0, 9};

static hiplet_view reals(const double *at, int64_t n) {
    return hiplet_view_of(at, HIPLET_FLOAT, 64, n);
}
static hiplet_view integers(const int64_t *at, int64_t n) {
    return hiplet_view_of(at, HIPLET_INT, 64, n);
}
static hiplet_view some_shares(void) {
    return reals(mistake("a negative share") ? negative : shares, K);
}
static hiplet_view vectors(int code) { return matrix(room(code, 64, N), ROWS); }

static hiplet_generator *seeded(void) {
    hiplet_generator *rng = KEPT(hiplet_generator);
    *rng = hiplet_generator_from_seed(7);
    return rng;
}

hiplet_generator *versioned(hiplet_generator *generator) {
    if (mistake("a generator of another version")) generator->version++;
    return NEEDED(generator);
}

hiplet_status make_weights(objects *o) {
    TRY(hiplet_weights_create(NEEDED(o->context), input(some_shares()), KEPT(double),
                              NEEDED(&o->weights)));
    return HIPLET_OK;
}

hiplet_status use_weights(const objects *o) {
    hiplet_generator *rng = seeded();
    hiplet_weights_handle handle;
    TRY(hiplet_weights_get_handle(NEEDED(o->weights), NEEDED(&handle)));
    TRY(hiplet_random_choice(NEEDED(o->weights), versioned(rng), true,
                             output(room(HIPLET_INT, 64, N))));
    TRY(hiplet_random_choice(o->weights, rng, false,
                             output(room(HIPLET_INT, 64, VALUE(K, K + 1)))));
    return HIPLET_OK;
}

hiplet_status shuffles(const objects *o) {
    hiplet_generator *rng = seeded();
    const hiplet_view sample = vectors(HIPLET_INT);
    TRY(hiplet_random_sample(NEEDED(o->context), versioned(rng), VALUE(1000, N - 1, -1),
                             output(sample)));
    for (int independently = 0; independently < 2; independently++)
        TRY(hiplet_random_shuffle(NEEDED(o->context), versioned(rng), input(sample),
                                  VALUE(0, -1, 2), independently, result(vectors(HIPLET_INT))));

    hiplet_word_reader reader = {seeded()};
    const uint64_t low = hiplet_read_uint32(&reader), high = hiplet_read_uint32(&reader);
    reader.generator = seeded();
    EXPECT(hiplet_read_uint64(&reader) == (high << 32 | low) && hiplet_read_double(&reader) < 1);
    return HIPLET_OK;
}

hiplet_status random_vectors(const objects *o) {
    hiplet_generator *rng = seeded();
    const hiplet_random_parameter triangle[] = {{0}, {REAL(1, 3, NAN)}, {2}};
    TRY(hiplet_random_fill(o->context, rng, HIPLET_TRIANGULAR, triangle,
                           output(vectors(HIPLET_FLOAT))));
    TRY(hiplet_random_dirichlet(NEEDED(o->context), versioned(rng), input(some_shares()),
                                output(vectors(HIPLET_FLOAT))));
    const int64_t trials[ROWS] = {50, 0, VALUE(7, -1)};
    TRY(hiplet_random_multinomial(NEEDED(o->context), versioned(rng), input(integers(trials, ROWS)),
                                  input(some_shares()), output(vectors(HIPLET_INT))));
    TRY(hiplet_random_multivariate_hypergeometric(NEEDED(o->context), versioned(rng),
                                                  input(integers(colors, K)), VALUE(6, -1, 15),
                                                  output(vectors(HIPLET_INT))));
    double *factor = room(HIPLET_FLOAT, 64, K * K).data;
    TRY(hiplet_factor_covariance(VALUE(K, -1, INT64_MAX),
                                 mistake("a NaN") ? unknown : NEEDED(covariance), NEEDED(factor),
                                 NEEDED(KEPT(int64_t)), NEEDED(KEPT(double))));
    TRY(hiplet_random_multivariate_normal(NEEDED(o->context), versioned(rng),
                                          input(reals(shares, K)), input(reals(factor, K * K)),
                                          output(vectors(HIPLET_FLOAT))));
    return HIPLET_OK;
}
