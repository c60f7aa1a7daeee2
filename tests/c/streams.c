/* Writes the random streams whose digests are in samples/streams.json, each to a file of its name.
 * This is for hosts that can't run the Python tests. */
#include <hiplet/random.h>

#include <stdio.h>
#include <stdlib.h>

enum { SEED = 2026, LENGTH = 4000 };

static const struct stream {
    const char *name;
    hiplet_distribution distribution;
    int code, bits;
    hiplet_random_parameter parameters[2];
} streams[] = {
    {"uniform64", HIPLET_UNIFORM, HIPLET_FLOAT, 64, {{-2}, {3}}},
    {"uniform32", HIPLET_UNIFORM, HIPLET_FLOAT, 32, {{0}, {1}}},
    {"normal64", HIPLET_NORMAL, HIPLET_FLOAT, 64, {{1}, {2}}},
    {"normal32", HIPLET_NORMAL, HIPLET_FLOAT, 32, {{1}, {2}}},
    {"lognormal64", HIPLET_LOGNORMAL, HIPLET_FLOAT, 64, {{0.5}, {2}}},
    {"lognormal32", HIPLET_LOGNORMAL, HIPLET_FLOAT, 32, {{0}, {1}}},
    {"exponential64", HIPLET_EXPONENTIAL, HIPLET_FLOAT, 64, {{3}}},
    {"exponential32", HIPLET_EXPONENTIAL, HIPLET_FLOAT, 32, {{3}}},
    {"gamma", HIPLET_GAMMA, HIPLET_FLOAT, 64, {{2.5}, {2}}},
    {"gamma_small", HIPLET_GAMMA, HIPLET_FLOAT, 64, {{0.05}, {1}}},
    {"beta", HIPLET_BETA, HIPLET_FLOAT, 64, {{2}, {5}}},
    {"beta_small", HIPLET_BETA, HIPLET_FLOAT, 64, {{0.3}, {0.6}}},
    {"poisson_small", HIPLET_POISSON, HIPLET_INT, 64, {{0.7}}},
    {"poisson_tabled", HIPLET_POISSON, HIPLET_INT, 64, {{30}}},
    {"poisson_huge", HIPLET_POISSON, HIPLET_INT, 64, {{1e10}}},
    {"binomial_small", HIPLET_BINOMIAL, HIPLET_INT, 64, {{.integer = 20}, {0.3}}},
    {"binomial", HIPLET_BINOMIAL, HIPLET_INT, 64, {{.integer = 25}, {0.55}}},
    {"integers", HIPLET_INTEGERS, HIPLET_INT, 16, {{.integer = -3}, {.integer = 199}}},
};

static void require(int holds, const char *problem) {
    if (holds) return;
    fprintf(stderr, "%s\n", problem);
    exit(EXIT_FAILURE);
}

int main(void) {
    static int64_t values[LENGTH];
    hiplet_context *context;
    require(!hiplet_context_create("cpu", NULL, &context), "the CPU can't be opened");
    for (const struct stream *one = streams; one < streams + sizeof streams / sizeof *one; one++) {
        hiplet_generator generator = hiplet_generator_from_seed(SEED);
        const hiplet_view out = hiplet_view_of(values, one->code, one->bits, LENGTH);
        require(!hiplet_random_fill(context, &generator, one->distribution, one->parameters, &out),
                one->name);
        FILE *file = fopen(one->name, "wb");
        require(file && fwrite(values, (size_t)one->bits / 8, LENGTH, file) == LENGTH &&
                    !fclose(file),
                "a file can't be written");
    }
    hiplet_context_destroy(context);
    return EXIT_SUCCESS;
}
