/* Bulk random numbers. */
#include "primitives/sort.h"
#include "random/random.h"

static const char DIRECT[] = "random/direct.hip", REJECTION[] = "random/rejection.hip",
                  DERIVED[] = "random/derived.hip";

static const char *const kernels[][2] = {[HIPLET_BITS] = {"bits32", "bits64"},
                                         [HIPLET_UNIFORM] = {"uniform32", "uniform64"},
                                         [HIPLET_NORMAL] = {"normal32", "normal64"},
                                         [HIPLET_LOGNORMAL] = {"lognormal32", "lognormal64"},
                                         [HIPLET_EXPONENTIAL] = {"exponential32", "exponential64"},
                                         [HIPLET_GAMMA] = {"gammas", "gammas"},
                                         [HIPLET_BETA] = {"betas", "betas"},
                                         [HIPLET_POISSON] = {"poissons", "poissons"},
                                         [HIPLET_BINOMIAL] = {"binomials", "binomials"},
                                         [HIPLET_INTEGERS] = {"integers", "integers"}};

#define NAME(NUMBER, name, ...) [HIPLET_##NUMBER] = "draw_" #name,
static const char *const derived_kernels[] = {HIPLET_DISTRIBUTION_TABLE(NAME, )};

static int64_t direct_blocks(const hl_call *call, int64_t count) {
    const int64_t each = HL_BLOCK * HL_TUNED(&call->device->chip, random_values_per_thread);
    return hl_min(hl_divide_up(count, each), hl_most_blocks(HL_BLOCK));
}

void hl_launch_fill(hl_call *call, hiplet_distribution distribution, const hl_fill_args *a) {
    const char *name = kernels[distribution][a->out_bytes == 8];
    if (distribution >= HIPLET_GAMMA)
        hl_launch_over(call, REJECTION, name, a->count, a);
    else if (hl_is_host(call->context))
        hl_launch_over(call, DIRECT, name, a->count, a);
    else
        hl_launch(call, hl_builtin(call, DIRECT, name), direct_blocks(call, a->count), HL_BLOCK, 0,
                  a);
}

static void launch_tabled(hl_call *call, hl_fill_args *a) {
    hl_u64 table[HL_ALIAS_COLUMNS];
    a->least_count = hl_poisson_table(a->parameters[0].value.real, table);
    a->alias = hl_upload(call, table, sizeof table);
    hl_launch(call, hl_builtin(call, DIRECT, "tabled"), hl_blocks_for(call, a->count), HL_BLOCK,
              sizeof table, a);
}

/* A graph's replays can't advance the generator, so they draw in turn from a child of it. */
hiplet_status hl_advance(hl_call *call, hiplet_generator *generator, hl_fill_args *a) {
    hiplet_generator source = *generator;
    HL_TRY(call->capture ? hiplet_generator_spawn(generator, &source)
                         : hiplet_generator_skip(generator, (uint64_t)a->count));
    a->seed = source.seed;
    a->position = source.position;
    a->replays = hl_count_replays(call);
    return HIPLET_OK;
}

static hiplet_status fill(hl_call *call, hiplet_generator *generator,
                          hiplet_distribution distribution,
                          const hiplet_random_parameter *parameters, const hiplet_view *out) {
    hl_fill_args a = {.count = hl_count(out), .out_bytes = out->dtype.bits / 8};
    HL_TRY(hl_take_parameters(call, distribution, parameters, out, &a));
    HL_TRY(hl_advance(call, generator, &a));
    const bool is_derived = distribution > HIPLET_INTEGERS; /* and so always drawn in 64 bits */
    a.stream = hl_stream_of(distribution, is_derived || a.out_bytes == 8);
    a.out = hl_output(call, out);
    if (is_derived)
        hl_launch_over(call, DERIVED, derived_kernels[distribution], a.count, &a);
    else if (distribution == HIPLET_POISSON && !parameters->array &&
             parameters->real <= HL_LARGEST_TABLED_MEAN)
        launch_tabled(call, &a);
    else
        hl_launch_fill(call, distribution, &a);
    return HIPLET_OK;
}

hiplet_status hiplet_random_fill(hiplet_context *context, hiplet_generator *generator,
                                 hiplet_distribution distribution,
                                 const hiplet_random_parameter *parameters,
                                 const hiplet_view *out) {
    HL_TRY(hl_check_output(context, out, "out"));
    HL_TRY(hl_check_generator(generator, (uint64_t)hl_count(out)));
    hl_call call;
    hiplet_generator advanced = *generator;
    HL_TRY(hl_begin_queued(context, &call, "a random fill"));
    return hl_end_draw(&call, fill(&call, &advanced, distribution, parameters, out), generator,
                       &advanced);
}

/* The order of random 64-bit keys. A tie, which would keep two items in order, has a chance of
 * one in 2^64 for each pair. */
hiplet_status hiplet_random_permutation(hiplet_context *context, hiplet_generator *generator,
                                        const hiplet_view *out) {
    HL_TRY(hl_check_result(context, out, "out", HL_DTYPE(INT, 64), -1));
    const int64_t count = hl_count(out);
    HL_TRY(hl_check_generator(generator, (uint64_t)count));
    hl_call call;
    HL_TRY(hl_begin(context, &call));
    const hl_fill_args a = {hl_scratch(&call, hl_u64, count),
                            count,
                            generator->seed,
                            hl_stream_of(HIPLET_BITS, true),
                            generator->position,
                            .out_bytes = 8};
    hl_launch_fill(&call, HIPLET_BITS, &a);
    const hl_sort_job job = {{a.out, count, HL_UNSIGNED, 64}, .order = hl_output(&call, out)};
    HL_TRY(hl_end(&call, hl_sort(&call, &job)));
    return hiplet_generator_skip(generator, (uint64_t)count);
}

hiplet_status hiplet_random_philox(hiplet_context *context, uint64_t seed, uint64_t subsequence,
                                   uint64_t offset, const hiplet_view *out) {
    HL_TRY(hl_check_result(context, out, "out", HL_DTYPE(UINT, 32), -1));
    HL_CHECK((uint64_t)hl_count(out) <= UINT64_MAX - offset, "offset + count must be below 2^64");
    hl_call call;
    HL_TRY(hl_begin_queued(context, &call, "a fill with Philox's words"));
    if (call.capture)
        return hl_end(&call, HL_FAIL(INVALID_VALUE,
                                     "Philox's words can't be captured in a graph, as every replay "
                                     "would give the same: capture a generator's bits instead"));
    hl_launch_fill(&call, HIPLET_BITS,
                   &(hl_fill_args){hl_output(&call, out), hl_count(out), seed, subsequence, offset,
                                   .out_bytes = 4});
    return hl_end(&call, HIPLET_OK);
}
