/* The distributions that are made from the basic ones. A row becomes a method of hiplet::Stream, a
 * bulk kernel, and the check of its parameters. It holds:
 *
 * - the name in hiplet_distribution, and NumPy's;
 * - the type of a value;
 * - how many words a value takes: exactly TWO, so that a bulk fill gets two values from a Philox
 *   block, or ANY number;
 * - the parameters, each with its range and any default;
 * - the formula, as a member of Stream would write it. Changing one changes what a seed gives. */
#ifndef HIPLET_DEVICE_DISTRIBUTION_TABLE_H
#define HIPLET_DEVICE_DISTRIBUTION_TABLE_H

/* clang-format off */
#define HIPLET_DISTRIBUTION_TABLE(ROW, P) \
    ROW(STANDARD_CAUCHY, standard_cauchy, double, TWO, (), \
        distribution::cauchy(bits64())) \
    ROW(GUMBEL, gumbel, double, TWO, (P(Finite, loc, = 0), P(NonNegative, scale, = 1)), \
        exact::fma(-scale, exact::log(positive_exponential()), loc)) \
    ROW(LAPLACE, laplace, double, TWO, (P(Finite, loc, = 0), P(NonNegative, scale, = 1)), \
        exact::fma(scale, distribution::laplace(bits64()), loc)) \
    ROW(LOGISTIC, logistic, double, TWO, (P(Finite, loc, = 0), P(NonNegative, scale, = 1)), \
        exact::fma(scale, distribution::logit(uniform_open()), loc)) \
    ROW(PARETO, pareto, double, TWO, (P(Positive, a, )), \
        exact::expm1(exponential() / a)) \
    ROW(POWER, power, double, TWO, (P(Positive, a, )), \
        exact::exp(-exponential() / a)) \
    ROW(RAYLEIGH, rayleigh, double, TWO, (P(NonNegative, scale, = 1)), \
        scale * distribution::normal_radius(bits64())) \
    ROW(TRIANGULAR, triangular, double, TWO, \
        (P(Finite, left, ), P(Finite, mode, ), P(Finite, right, )), \
        distribution::triangular(uniform_open(), left, mode, right)) \
    ROW(WEIBULL, weibull, double, TWO, (P(NonNegative, a, )), \
        distribution::weibull(positive_exponential(), a)) \
    ROW(STANDARD_T, standard_t, double, ANY, (P(Positive, df, )), \
        distribution::student(*this, df)) \
    ROW(WALD, wald, double, ANY, (P(Positive, mean, ), P(Positive, scale, )), \
        distribution::wald(*this, mean, scale)) \
    ROW(VONMISES, vonmises, double, ANY, (P(Finite, mu, ), P(NonNegative, kappa, )), \
        distribution::wrap_angle(mu + distribution::von_mises(*this, kappa))) \
    ROW(CHISQUARE, chisquare, double, ANY, (P(Positive, df, )), \
        gamma(df / 2, 2)) \
    ROW(NONCENTRAL_CHISQUARE, noncentral_chisquare, double, ANY, \
        (P(Positive, df, ), P(NonNegative, nonc, )), \
        distribution::noncentral(*this, df, nonc).draw(*this)) \
    ROW(F, f, double, ANY, (P(Positive, dfnum, ), P(Positive, dfden, )), \
        distribution::ChiSquare{dfnum, 0}.draw_over(*this, dfden) * dfden / dfnum) \
    ROW(NONCENTRAL_F, noncentral_f, double, ANY, \
        (P(Positive, dfnum, ), P(Positive, dfden, ), P(NonNegative, nonc, )), \
        distribution::noncentral(*this, dfnum, nonc).draw_over(*this, dfden) * dfden / dfnum) \
    ROW(GEOMETRIC, geometric, hl_i64, TWO, (P(PositiveProbability, p, )), \
        distribution::geometric(exponential(), p)) \
    ROW(LOGSERIES, logseries, hl_i64, ANY, (P(ProbabilityBelowOne, p, )), \
        geometric(exact::exp(uniform() * exact::log1p(-p)))) \
    ROW(ZIPF, zipf, hl_i64, ANY, (P(AboveOne, a, )), \
        distribution::zipf(*this, a)) \
    ROW(NEGATIVE_BINOMIAL, negative_binomial, hl_i64, ANY, \
        (P(Positive, n, ), P(PositiveProbability, p, )), \
        poisson(lesser(gamma(n) * (1 - p) / p, 9.2e18))) \
    ROW(HYPERGEOMETRIC, hypergeometric, hl_i64, ANY, \
        (P(UrnCount, ngood, ), P(UrnCount, nbad, ), P(Count, nsample, )), \
        distribution::hypergeometric(*this, ngood, nbad, nsample))
/* clang-format on */

#endif
