/* Tables of weights, and choices from them. weights.hip has the method. */
#include "primitives/scan.h"
#include "primitives/sort.h"
#include "random/random.h"
#include "random/weights_args.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char WEIGHTS[] = "random/weights.hip";
static const int64_t MOST_WEIGHTS = INT64_C(1) << 31;

struct hiplet_weights {
    hiplet_context *context;
    hl_block *memory;
    hiplet_weights_handle handle;
    const double *values;
    int64_t positive;
};

static hiplet_status survey(hl_call *call, hl_alias_args *a, hl_weight_totals *totals) {
    const uint64_t fault =
        hl_find_fault(call, WEIGHTS, "copy_weights", a->count, &a->first_fault, a);
    if (fault != HL_NO_FAULT) {
        double weight;
        HL_TRY(hl_download(call, &weight, a->weights + fault, sizeof weight));
        return HL_FAIL(INVALID_VALUE,
                       "weights must be finite and at least 0, and element %" PRIu64 " is %g",
                       fault, weight);
    }
    HL_TRY(hl_download(call, totals, a->totals, sizeof *totals));
    HL_CHECK(totals->positive, "the weights are all 0");
    hl_launch_over(call, WEIGHTS, "sum_weights", a->count, a);
    return hl_download(call, totals, a->totals, sizeof *totals);
}

static hiplet_status build(hl_call *call, const hiplet_view *values, double *total,
                           hiplet_weights *table) {
    hl_alias_args a = {hl_input(call, values), values->dtype.bits / 8, hl_count(values)};
    a.weights = hl_hold(call, &table->memory, double, a.count);
    a.entries = hl_hold(call, &table->memory, hl_u64, a.count);
    a.totals = hl_zeroed(call, hl_weight_totals, 1);
    hl_weight_totals totals;
    HL_TRY(survey(call, &a, &totals));

    /* A little less than all the columns is shared out, so that no rounding can exceed them. */
    const double sum = ldexp((double)totals.high, HL_HALF_WEIGHT_BITS) + (double)totals.low;
    while ((a.count - 1) >> a.index_bits) a.index_bits++;
    a.to_share = ldexp((double)a.count, HL_WEIGHT_BITS - a.index_bits) / sum * (1 - 0x1p-50);
    a.deficits = hl_scratch(call, hl_u64, a.count + 1);
    a.excesses = hl_scratch(call, hl_u64, a.count + 1);
    HL_TRY(call->status);
    hl_launch_over(call, WEIGHTS, "share_out", a.count, &a);
    hl_scan(call, a.deficits, a.count, a.deficits + a.count);
    hl_scan(call, a.excesses, a.count, a.excesses + a.count);
    hl_launch_over(call, WEIGHTS, "link_columns", a.count, &a);

    table->handle = (hiplet_weights_handle){HIPLET_HANDLE_LAYOUT, (hl_u32)a.count,
                                            (1ull << a.index_bits) - 1, a.entries};
    table->values = a.weights;
    table->positive = (int64_t)totals.positive;
    double greatest;
    memcpy(&greatest, &totals.greatest, sizeof greatest);
    if (total) *total = ldexp(sum, -HL_WEIGHT_BITS) * greatest;
    return HIPLET_OK;
}

hiplet_status hiplet_weights_create(hiplet_context *context, const hiplet_view *values,
                                    double *total, hiplet_weights **created) {
    HL_CHECK(created, "weights is null");
    HL_TRY(hl_check_view(context, values, "the weights"));
    HL_TRY(hl_check_reals(values));
    HL_CHECK(hl_count(values) && hl_count(values) <= MOST_WEIGHTS,
             "a table has 1 to 2^31 weights, not %" PRId64, hl_count(values));
    hiplet_weights *table = malloc(sizeof *table);
    if (!table) return HL_NO_MEMORY();
    *table = (hiplet_weights){hl_retain(context)};
    hl_call call;
    hiplet_status status = hl_begin(context, &call);
    if (!status) status = hl_end(&call, build(&call, values, total, table));
    if (status) hiplet_weights_destroy(table);
    *created = status ? NULL : table;
    return status;
}

void hiplet_weights_destroy(hiplet_weights *weights) {
    if (!weights) return;
    hl_pool_give(weights->context, &weights->memory, NULL);
    hiplet_context_destroy(weights->context);
    free(weights);
}

hiplet_status hiplet_weights_get_handle(const hiplet_weights *weights,
                                        hiplet_weights_handle *handle) {
    HL_REQUIRE(weights);
    HL_REQUIRE(handle);
    *handle = weights->handle;
    return HIPLET_OK;
}

static hiplet_status choose(hl_call *call, const hiplet_weights *weights,
                            hiplet_generator *generator, const hiplet_view *out) {
    hl_choice_args a = {{.count = hl_count(out), .stream = HL_CHOICE_STREAM, .out_bytes = 8},
                        weights->handle};
    HL_TRY(hl_advance(call, generator, &a.fill));
    if (call->capture) HL_TRY(hl_capture_pin_memory(call->capture, a.table.entries));
    a.fill.out = hl_output(call, out);
    hl_launch_over(call, WEIGHTS, "choose", a.fill.count, &a);
    return HIPLET_OK;
}

static hiplet_status race(hl_call *call, const hiplet_weights *weights, hiplet_generator *generator,
                          const hiplet_view *out) {
    const int64_t count = weights->handle.count;
    HL_CHECK(hl_count(out) <= weights->positive,
             "a sample of %" PRId64 " can't be taken without replacement, as only %" PRId64
             " weights are above 0",
             hl_count(out), weights->positive);
    hl_fill_args a = {hl_scratch(call, double, count), count, .stream = HL_RACE_STREAM,
                      .out_bytes = 8};
    a.parameters[0].array = (const hl_number *)weights->values;
    HL_TRY(hl_advance(call, generator, &a));
    hl_launch_over(call, WEIGHTS, "race", count, &a);
    const hl_sort_job job = {{a.out, count, HL_REAL, 64}, .order = hl_scratch(call, hl_i64, count)};
    HL_TRY(call->status);
    HL_TRY(hl_sort(call, &job));
    hl_write_view(call, job.order, out, false);
    return HIPLET_OK;
}

hiplet_status hiplet_random_choice(const hiplet_weights *weights, hiplet_generator *generator,
                                   int replace, const hiplet_view *out) {
    HL_REQUIRE(weights);
    HL_TRY(hl_check_result(weights->context, out, "out", HL_DTYPE(INT, 64), -1));
    HL_TRY(hl_check_generator(generator, 0));
    hl_call call;
    hiplet_generator advanced = *generator;
    HL_TRY(hl_begin_queued(weights->context, &call, replace ? "a random choice" : NULL));
    return hl_end_draw(&call, (replace ? choose : race)(&call, weights, &advanced, out), generator,
                       &advanced);
}
