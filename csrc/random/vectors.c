/* Random vectors. */
#include "random/random.h"
#include "random/vector_args.h"

#include <math.h>

static const char VECTORS[] = "random/vectors.hip";

/* The vectors of a call, and whichever inputs it has. */
typedef struct request {
    const hiplet_view *out, *given, *more;
    int64_t sample;
} request;

typedef hiplet_status driver(hl_call *, const request *, hl_vector_args *);

static void choose_level(hl_tree *tree, int64_t half) {
    tree->half = half;
    tree->nodes = hl_divide_up(tree->k - half, 2 * half);
}

static void fold(hl_call *call, hl_tree tree) {
    for (int64_t half = 1; half < tree.k; half *= 2) {
        choose_level(&tree, half);
        hl_launch_over(call, VECTORS, "fold_level", tree.rows * tree.nodes, &tree);
    }
}

/* From the root down, each node of a folded tree divides its count between its sides. */
static hiplet_status split(hl_call *call, const char *kernel, hl_vector_args *a) {
    const int64_t k = a->tree.k, rows = a->fill.count / k;
    const uint64_t fault = hl_find_fault(call, VECTORS, "place_trials", rows, &a->first_fault, a);
    HL_CHECK(fault == HL_NO_FAULT, "n must be at least 0, and at element %" PRIu64 " it is not",
             fault);
    int64_t width = 1;
    while (width < k) width *= 2;
    for (int64_t half = width / 2; half; half /= 2) {
        choose_level(&a->tree, half);
        hl_launch_over(call, VECTORS, kernel, rows * a->tree.nodes, a);
    }
    return HIPLET_OK;
}

/* A copy of a vector of 8-byte numbers, or null after a failure. */
static void *on_host(hl_call *call, const void *vector, int64_t k) {
    void *copy = hl_host_scratch(call, 8 * k);
    return hl_download(call, copy, vector, 8 * k) ? NULL : copy;
}

static hiplet_status multinomial(hl_call *call, const request *r, hl_vector_args *a) {
    const int64_t k = a->tree.k, rows = a->tree.rows, leaves = hl_count(r->given);
    HL_CHECK(k, "pvals must not be empty");
    HL_TRY(hl_check_operand(call->context, r->more, "n", HL_DTYPE(INT, 64), -1));
    HL_TRY(hl_check_like(r->given, "pvals", HL_DTYPE(FLOAT, 64), leaves == k ? k : rows * k));
    a->trials_vary = hl_count(r->more) != 1;
    HL_TRY(hl_check_like(r->more, "n", HL_DTYPE(INT, 64), a->trials_vary ? rows : 1));
    a->given = hl_input(call, r->given);
    a->trials = hl_input(call, r->more);
    a->tree = (hl_tree){hl_scratch(call, double, leaves), hl_scratch(call, double, leaves),
                        leaves / k, k};

    uint64_t fault = hl_find_fault(call, VECTORS, "take_probabilities", leaves, &a->first_fault, a);
    HL_CHECK(fault == HL_NO_FAULT,
             "pvals must be from 0 to 1, and at element %" PRIu64 " it is not", fault);
    fold(call, a->tree);
    fault = hl_find_fault(call, VECTORS, "add_last_probability", a->tree.rows, &a->first_fault, a);
    HL_CHECK(fault == HL_NO_FAULT,
             "sum(pvals[:-1]) must be at most 1, and in row %" PRIu64 " it is not", fault);
    a->fill.out = hl_output(call, r->out);
    return split(call, "split_trials", a);
}

static hiplet_status colors(hl_call *call, const request *r, hl_vector_args *a) {
    const int64_t k = a->tree.k;
    HL_TRY(hl_check_like(r->given, "colors", HL_DTYPE(INT, 64), k));
    const int64_t *counts = on_host(call, hl_input(call, r->given), k);
    double *leaves = hl_host_scratch(call, 8 * k), total = 0;
    HL_TRY(call->status);
    for (int64_t i = 0; i < k; i++) {
        HL_CHECK(counts[i] >= 0, "colors must be at least 0, not %" PRId64, counts[i]);
        total += leaves[i] = (double)counts[i];
    }
    HL_CHECK(total < HL_URN_LIMIT, "sum(colors) must be below 10^9, not %.0f", total);
    HL_CHECK(r->sample >= 0 && r->sample <= (int64_t)total,
             "nsample must be from 0 to sum(colors), which is %.0f, not %" PRId64, total,
             r->sample);
    if (!k) return HIPLET_OK;
    a->tree = (hl_tree){hl_upload(call, leaves, 8 * k), hl_scratch(call, double, k), 1, k};
    a->trials = hl_upload(call, &r->sample, sizeof r->sample);
    a->fill.out = hl_output(call, r->out);
    fold(call, a->tree);
    return split(call, "split_sample", a);
}

static hiplet_status dirichlet(hl_call *call, const request *r, hl_vector_args *a) {
    const int64_t k = a->tree.k, count = a->fill.count;
    HL_TRY(hl_check_like(r->given, "alpha", HL_DTYPE(FLOAT, 64), k));
    a->given = hl_input(call, r->given);
    const double *alpha = on_host(call, a->given, k);
    HL_TRY(call->status);
    double greatest = 0;
    for (int64_t i = 0; i < k; i++) {
        HL_CHECK(alpha[i] >= 0 && isfinite(2 * alpha[i] * (double)k),
                 "alpha must be at least 0, and have a finite sum, not %g", alpha[i]);
        greatest = fmax(greatest, alpha[i]);
    }
    a->log_scale = greatest < 1 ? greatest : 0;
    a->values = hl_scratch(call, double, count);
    a->tree.right = hl_scratch(call, double, count);
    a->fill.out = hl_output(call, r->out);
    hl_launch_over(call, VECTORS, "draw_gammas", count, a);
    if (a->log_scale > 0) {
        fold(call, (hl_tree){a->tree.right, NULL, a->tree.rows, k, .takes_greatest = true});
        hl_launch_over(call, VECTORS, "leave_logarithms", count, a);
        hl_transfer(call, a->tree.right, a->values, 8 * count, HL_ON_DEVICE);
    }
    fold(call, a->tree);
    hl_launch_over(call, VECTORS, "normalize", count, a);
    return HIPLET_OK;
}

static hiplet_status normals(hl_call *call, const request *r, hl_vector_args *a) {
    const int64_t k = a->tree.k;
    HL_TRY(hl_check_like(r->given, "mean", HL_DTYPE(FLOAT, 64), k));
    HL_CHECK(k <= INT32_MAX, "a vector of %" PRId64 " normals is too long to have a factor", k);
    HL_TRY(hl_check_operand(call->context, r->more, "factor", HL_DTYPE(FLOAT, 64), k * k));
    a->given = hl_input(call, r->given);
    a->factor = hl_input(call, r->more);
    a->fill.out = hl_output(call, r->out);
    hl_fill_args standard = a->fill;
    standard.out = a->values = hl_scratch(call, double, standard.count);
    standard.out_bytes = 8;
    standard.parameters[1].value.real = 1;
    hl_launch_fill(call, HIPLET_NORMAL, &standard);
    hl_launch_over(call, VECTORS, "correlate", hl_divide_up(a->tree.rows, HL_CORRELATED_ROWS) * k,
                   a);
    return HIPLET_OK;
}

static hiplet_status draw(hiplet_context *context, hiplet_generator *generator, driver *run,
                          hl_u64 stream, const char *name, request r) {
    HL_TRY(hl_check_view(context, r.given, name));
    HL_TRY(hl_check_output(context, r.out, "out"));
    HL_CHECK(r.out->ndim, "out needs an axis for its vectors");
    HL_TRY(run == multinomial || run == colors ? hl_check_like(r.out, "out", HL_DTYPE(INT, 64), -1)
                                               : hl_check_reals(r.out));
    const int64_t count = hl_count(r.out), k = r.out->shape[r.out->ndim - 1];
    HL_TRY(hl_check_generator(generator, (uint64_t)count));
    hl_vector_args a = {{NULL, count, generator->seed, stream, generator->position,
                         .out_bytes = r.out->dtype.bits / 8},
                        {.rows = k ? count / k : 0, .k = k}};
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    HL_TRY(hl_end(&call, run(&call, &r, &a)));
    return hiplet_generator_skip(generator, (uint64_t)count);
}

hiplet_status hiplet_random_dirichlet(hiplet_context *context, hiplet_generator *generator,
                                      const hiplet_view *alpha, const hiplet_view *out) {
    return draw(context, generator, dirichlet, HL_DIRICHLET_STREAM, "alpha", (request){out, alpha});
}

hiplet_status hiplet_random_multinomial(hiplet_context *context, hiplet_generator *generator,
                                        const hiplet_view *trials, const hiplet_view *probabilities,
                                        const hiplet_view *out) {
    return draw(context, generator, multinomial, HL_MULTINOMIAL_STREAM, "pvals",
                (request){out, probabilities, trials});
}

hiplet_status hiplet_random_multivariate_hypergeometric(hiplet_context *context,
                                                        hiplet_generator *generator,
                                                        const hiplet_view *counts, int64_t sample,
                                                        const hiplet_view *out) {
    return draw(context, generator, colors, HL_COLORS_STREAM, "colors",
                (request){out, counts, .sample = sample});
}

hiplet_status hiplet_random_multivariate_normal(hiplet_context *context,
                                                hiplet_generator *generator,
                                                const hiplet_view *mean, const hiplet_view *factor,
                                                const hiplet_view *out) {
    return draw(context, generator, normals, hl_stream_of(HIPLET_NORMAL, true), "mean",
                (request){out, mean, factor});
}
