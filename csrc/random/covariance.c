/* Cholesky's factorisation with pivoting, which takes a singular covariance too. It is here, and
 * not LAPACK's, because its bits are part of the stream. */
#include "random/random.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The variable with the greatest part of its own variance unexplained, so that units don't matter.
 * -1 if only rounding is left. */
static int64_t next_pivot(int64_t k, const double *covariance, const double *unexplained) {
    int64_t pivot = -1;
    double most = 4 * (double)k * DBL_EPSILON;
    for (int64_t i = 0; i < k; i++)
        if (unexplained[i] > 0 && unexplained[i] / covariance[i * k + i] > most) {
            most = unexplained[i] / covariance[i * k + i];
            pivot = i;
        }
    return pivot;
}

/* Row i of the covariance, less what the factor's first `rank` rows explain of it. */
static void residual(int64_t k, const double *covariance, const double *factor, int64_t rank,
                     int64_t i, double *restrict row) {
    memcpy(row, covariance + i * k, (size_t)k * sizeof *row);
    for (const double *earlier = factor; earlier < factor + rank * k; earlier += k)
        if (earlier[i] != 0)
            for (int64_t j = 0; j < k; j++) row[j] -= earlier[i] * earlier[j];
}

static int64_t factorize(int64_t k, const double *covariance, double *factor, double *unexplained) {
    memset(factor, 0, (size_t)(k * k) * sizeof *factor);
    for (int64_t i = 0; i < k; i++) unexplained[i] = covariance[i * k + i];
    int64_t rank = 0;
    for (int64_t pivot; (pivot = next_pivot(k, covariance, unexplained)) >= 0; rank++) {
        double *row = factor + rank * k;
        residual(k, covariance, factor, rank, pivot, row);
        const double root = sqrt(unexplained[pivot]);
        for (int64_t j = 0; j < k; j++) {
            row[j] = unexplained[j] > 0 ? row[j] / root : 0;
            unexplained[j] -= row[j] * row[j];
        }
        unexplained[pivot] = 0;
    }
    return rank;
}

/* A factor of full rank explains all but what is not symmetric, which is far quicker to find. */
static double misfit_of(int64_t k, const double *covariance, const double *factor, int64_t rank,
                        double *row) {
    double worst = 0;
    for (int64_t i = 0; i < k; i++) {
        if (rank < k) residual(k, covariance, factor, rank, i, row);
        for (int64_t j = 0; j < k; j++) {
            const double given = covariance[i * k + j];
            const double error = rank < k ? row[j] : given - covariance[j * k + i];
            worst = fmax(worst, fabs(error) / (1 + fabs(given)));
        }
    }
    return worst;
}

hiplet_status hiplet_factor_covariance(int64_t k, const double *covariance, double *factor,
                                       int64_t *rank, double *misfit) {
    HL_REQUIRE(covariance);
    HL_REQUIRE(factor);
    HL_REQUIRE(rank);
    HL_REQUIRE(misfit);
    HL_CHECK(k >= 0 && k <= 1 << 23, "a covariance has 0 to 2^23 rows, not %" PRId64, k);
    for (int64_t i = 0; i < k * k; i++)
        HL_CHECK(isfinite(covariance[i]), "cov must be finite, not %g", covariance[i]);
    double *row = malloc((size_t)(k + 1) * sizeof *row);
    if (!row) return HL_NO_MEMORY();
    *rank = factorize(k, covariance, factor, row);
    *misfit = misfit_of(k, covariance, factor, *rank, row);
    free(row);
    return HIPLET_OK;
}
