#include "cdf/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char FIT[] = "cdf/fit.hip", EVALUATE[] = "cdf/evaluate.hip";
static const uint64_t SIGN = UINT64_C(1) << 63;

/* At 64 samples a knot, the fullest piece holds about 1.5 times its share. */
enum { SAMPLES_PER_KNOT = 64, CELLS_PER_KNOT = 4 };

struct hiplet_model {
    hiplet_context *context;
    hl_block *memory;
    hiplet_model_handle handle;
};

int64_t hl_model_bytes(const hiplet_model_handle *model) {
    return model->knot_count * (int64_t)sizeof(hiplet_knot) +
           (model->cell_count + 1) * (int64_t)sizeof(hl_u32);
}

static hl_fit_args hold_tables(hl_call *call, int code, int64_t knots, hl_block **memory) {
    hl_fit_args a = {.keys.code = code, .knot_count = (int)knots};
    a.knots = hl_hold(call, memory, hiplet_knot, knots);
    a.cells = hl_hold(call, memory, hl_u32, CELLS_PER_KNOT * knots + 1);
    const hiplet_model_handle handle = {
        HIPLET_HANDLE_LAYOUT, (int)knots,      CELLS_PER_KNOT * (int)knots, code,
        .knots = a.knots,     .cells = a.cells};
    a.model = hl_upload(call, &handle, sizeof handle);
    return a;
}

static hiplet_status connect_knots(hl_call *call, const hl_fit_args *a,
                                   hiplet_model_handle *model) {
    hl_launch(call, hl_builtin(call, FIT, "connect_knots"), 1, HL_BLOCK, 0, a);
    return hl_download(call, model, a->model, sizeof *model);
}

/* Half of the knots' density is even in rank, and half in the logarithm of the distance from the
 * nearer end. So each piece is a small share both of all the keys, and of those beyond it. */
static const hl_i64 *ranks_for_tails(hl_call *call, int64_t keys, int64_t knots) {
    hl_i64 *ranks = hl_host_scratch(call, knots * (int64_t)sizeof *ranks);
    if (!ranks) return NULL;
    const double middle = (double)(keys - 1) / 2;
    for (int64_t i = 0; 2 * i < knots; i++) {
        const double wanted = 4 * (double)i / (double)(knots - 1);
        int64_t low = i, high = (keys - 1) / 2;
        while (low < high) {
            const int64_t rank = (low + high) / 2;
            if ((double)rank / middle + log1p((double)rank) / log1p(middle) < wanted)
                low = rank + 1;
            else
                high = rank;
        }
        ranks[i] = low;
        ranks[knots - 1 - i] = keys - 1 - low;
    }
    return hl_upload(call, ranks, knots * (int64_t)sizeof *ranks);
}

hiplet_status hl_fit_model(hl_call *call, hl_column keys, int64_t knots, bool tails,
                           hl_block **memory, hiplet_model_handle *model, uint64_t *nans) {
    static const char *const kernels[] = {"sample_keys", "place_knots", "connect_knots"};
    hl_compile_ahead(call, FIT, kernels, HL_COUNT(kernels));
    knots = hl_max(2, hl_min(knots, keys.count));
    hl_extremes extremes = {UINT64_MAX};
    hl_fit_args a = hold_tables(call, keys.code, knots, memory);
    a.keys = keys;
    a.samples = tails ? keys.count : hl_min(keys.count, SAMPLES_PER_KNOT * knots);
    if (tails && keys.count > knots) a.ranks = ranks_for_tails(call, keys.count, knots);
    hl_expect_sort(call, a.samples, sizeof *a.sample, false);
    a.sample = hl_scratch(call, hl_u64, a.samples);
    a.extremes = hl_upload(call, &extremes, sizeof extremes);
    hl_launch_over(call, FIT, "sample_keys", keys.count, &a);
    HL_TRY(hl_download(call, &extremes, a.extremes, sizeof extremes));
    if (nans) *nans = extremes.nans;

    const hl_column sample = {a.sample, a.samples, HL_UNSIGNED, 64};
    HL_TRY(hl_sort(call, &(hl_sort_job){sample, a.sample, .expendable = true}));
    hl_launch_over(call, FIT, "place_knots", knots, &a);
    return connect_knots(call, &a, model);
}

static hiplet_status fit(hl_call *call, const hiplet_view *keys, int64_t knots, bool tails,
                         hiplet_model *model) {
    uint64_t nans = 0;
    HL_TRY(hl_fit_model(call, hl_wide_column_of(call, keys), knots, tails, &model->memory,
                        &model->handle, &nans));
    HL_CHECK(!nans, "a model can't be fitted to NaN, and %" PRIu64 " of the keys are NaN", nans);
    return HIPLET_OK;
}

static double as_real(uint64_t bits) {
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

static hiplet_status check_knot(const hiplet_knot *knots, int64_t i, int64_t count, bool real) {
    const hiplet_knot knot = knots[i], before = knots[i ? i - 1 : 0];
    HL_CHECK(!real || isfinite(as_real(knot.key)), "knot %" PRId64 " is not finite", i);
    HL_CHECK(real ? as_real(knot.key) >= as_real(before.key) : knot.key >= before.key,
             "the knots must not decrease, but knot %" PRId64 " does", i);
    HL_CHECK(knot.probability >= before.probability && (i || knot.probability == 0) &&
                 (i < count - 1 || knot.probability == 1),
             "the probabilities must rise from 0 to 1, but number %" PRId64 " is %g", i,
             knot.probability);
    return HIPLET_OK;
}

static hiplet_status adopt(hl_call *call, const hiplet_view *keys, const hiplet_view *probabilities,
                           hiplet_model *model) {
    const int64_t count = hl_count(keys);
    const int code = keys->dtype.code;
    uint64_t *bits = hl_host_scratch(call, count * 8);
    double *levels = hl_host_scratch(call, count * 8);
    hiplet_knot *knots = hl_host_scratch(call, count * (int64_t)sizeof *knots);
    HL_TRY(hl_download(call, bits, hl_input(call, keys), count * 8));
    if (probabilities) HL_TRY(hl_download(call, levels, hl_input(call, probabilities), count * 8));
    for (int64_t i = 0; i < count; i++) {
        knots[i] = (hiplet_knot){code == HIPLET_INT ? bits[i] ^ SIGN : bits[i],
                                 probabilities ? levels[i] : (double)i / (double)(count - 1)};
        HL_TRY(check_knot(knots, i, count, code == HIPLET_FLOAT));
    }
    const hl_fit_args a = hold_tables(call, code, count, &model->memory);
    hl_transfer(call, a.knots, knots, count * (int64_t)sizeof *knots, HL_TO_DEVICE);
    return connect_knots(call, &a, &model->handle);
}

/* Fits `knots` knots to the keys, or with 0 takes the keys as the knots. */
static hiplet_status create(hiplet_context *context, const hiplet_view *keys, int64_t knots,
                            bool tails, const hiplet_view *probabilities, hiplet_model **created) {
    HL_CHECK(created, "model is null");
    hiplet_model *model = malloc(sizeof *model);
    if (!model) return HL_NO_MEMORY();
    *model = (hiplet_model){hl_retain(context)};
    hl_call call;
    hiplet_status status = hl_begin(context, &call);
    if (!status)
        status = hl_end(&call, knots ? fit(&call, keys, knots, tails, model)
                                     : adopt(&call, keys, probabilities, model));
    if (status) hiplet_model_destroy(model);
    *created = status ? NULL : model;
    return status;
}

static hiplet_status check_knot_count(int64_t knots) {
    HL_CHECK(knots >= 2 && knots <= HIPLET_MAX_KNOTS, "a model has 2 to %d knots, not %" PRId64,
             HIPLET_MAX_KNOTS, knots);
    return HIPLET_OK;
}

static hiplet_status create_fitted(hiplet_context *context, const hiplet_view *keys, int64_t knots,
                                   bool tails, hiplet_model **model) {
    HL_TRY(hl_check_sortable(context, keys, "keys"));
    HL_TRY(check_knot_count(knots));
    HL_CHECK(hl_count(keys), "a model can't be fitted to no keys");
    return create(context, keys, knots, tails, NULL, model);
}

hiplet_status hiplet_model_fit(hiplet_context *context, const hiplet_view *keys, int64_t knots,
                               hiplet_model **model) {
    return create_fitted(context, keys, knots, false, model);
}

hiplet_status hiplet_model_fit_tails(hiplet_context *context, const hiplet_view *keys,
                                     int64_t knots, hiplet_model **model) {
    return create_fitted(context, keys, knots, true, model);
}

hiplet_status hiplet_model_create(hiplet_context *context, const hiplet_view *keys,
                                  const hiplet_view *probabilities, hiplet_model **model) {
    HL_TRY(hl_check_sortable(context, keys, "keys"));
    HL_CHECK_TYPE(keys->dtype.bits == 64, "knots must have 64 bits, not %d", keys->dtype.bits);
    HL_TRY(check_knot_count(hl_count(keys)));
    if (probabilities)
        HL_TRY(hl_check_operand(context, probabilities, "probabilities", HL_DTYPE(FLOAT, 64),
                                hl_count(keys)));
    return create(context, keys, 0, false, probabilities, model);
}

void hiplet_model_destroy(hiplet_model *model) {
    if (!model) return;
    hl_pool_give(model->context, &model->memory, NULL);
    hiplet_context_destroy(model->context);
    free(model);
}

static hiplet_dtype dtype_of(const hiplet_model *model) {
    return (hiplet_dtype){(uint8_t)model->handle.code, 64, 1};
}

hiplet_status hiplet_model_describe(const hiplet_model *model, int64_t *knots,
                                    hiplet_dtype *dtype) {
    HL_REQUIRE(model);
    if (knots) *knots = model->handle.knot_count;
    if (dtype) *dtype = dtype_of(model);
    return HIPLET_OK;
}

hiplet_status hiplet_model_get_handle(const hiplet_model *model, hiplet_model_handle *handle) {
    HL_REQUIRE(model);
    HL_REQUIRE(handle);
    *handle = model->handle;
    return HIPLET_OK;
}

static hiplet_status write_knots(hl_call *call, const hiplet_model_handle *model,
                                 const hiplet_view *keys, const hiplet_view *probabilities) {
    const int64_t count = model->knot_count;
    hiplet_knot *knots = hl_host_scratch(call, count * (int64_t)sizeof *knots);
    uint64_t *bits = hl_host_scratch(call, count * 8);
    double *levels = hl_host_scratch(call, count * 8);
    HL_TRY(hl_download(call, knots, model->knots, count * (int64_t)sizeof *knots));
    for (int64_t i = 0; i < count; i++) {
        bits[i] = model->code == HIPLET_INT ? knots[i].key ^ SIGN : knots[i].key;
        levels[i] = knots[i].probability;
    }
    hl_transfer(call, hl_output(call, keys), bits, count * 8, HL_TO_DEVICE);
    hl_transfer(call, hl_output(call, probabilities), levels, count * 8, HL_TO_DEVICE);
    return HIPLET_OK;
}

hiplet_status hiplet_model_knots(const hiplet_model *model, const hiplet_view *keys,
                                 const hiplet_view *probabilities) {
    HL_REQUIRE(model);
    const int64_t count = model->handle.knot_count;
    HL_TRY(hl_check_result(model->context, keys, "keys", dtype_of(model), count));
    HL_TRY(hl_check_result(model->context, probabilities, "probabilities", HL_DTYPE(FLOAT, 64),
                           count));
    hl_call call;
    HL_TRY(hl_begin(model->context, &call));
    return hl_end(&call, write_knots(&call, &model->handle, keys, probabilities));
}

void hl_launch_with_model(hl_call *call, const char *file, const char *name,
                          const hiplet_model_handle *model, int64_t count, int *model_fits,
                          const void *arguments) {
    *model_fits = hl_model_bytes(model) <= HL_TUNED(&call->device->chip, model_shared_kib) << 10;
    const int shared_bytes = *model_fits ? (int)hl_model_bytes(model) : 0;
    void *kernel = hl_builtin(call, file, name);
    int64_t blocks = hl_blocks_for(call, count);
    if (!call->device->serial)
        blocks = hl_min(blocks, hl_resident_blocks(call, kernel, HL_MODEL_BLOCK, shared_bytes));
    hl_launch(call, kernel, blocks, HL_MODEL_BLOCK, shared_bytes, arguments);
}

static hiplet_status evaluate(const hiplet_model *model, const char *kernel, const hiplet_view *x,
                              int64_t slots, const hiplet_view *out, hiplet_dtype out_dtype) {
    HL_REQUIRE(model);
    HL_TRY(hl_check_sortable(model->context, x, "x"));
    HL_TRY(hl_check_result(model->context, out, "out", out_dtype, hl_count(x)));
    hl_call call;
    HL_TRY(hl_begin(model->context, &call));
    hl_evaluate_args a = {model->handle, hl_wide_column_of(&call, x), .slots = slots};
    a.out = hl_output(&call, out);
    hl_launch_with_model(&call, EVALUATE, kernel, &a.model, a.x.count, &a.model_fits, &a);
    return hl_end(&call, HIPLET_OK);
}

hiplet_status hiplet_model_cdf(const hiplet_model *model, const hiplet_view *x,
                               const hiplet_view *out) {
    return evaluate(model, "cdf", x, 0, out, HL_DTYPE(FLOAT, 64));
}

hiplet_status hiplet_model_slots(const hiplet_model *model, const hiplet_view *x, int64_t slots,
                                 const hiplet_view *out) {
    HL_CHECK(slots > 0 && slots <= INT64_C(1) << 53, "there must be 1 to 2^53 slots, not %" PRId64,
             slots);
    return evaluate(model, "slots", x, slots, out, HL_DTYPE(INT, 64));
}

hiplet_status hiplet_model_occupancy(const hiplet_model *model, const hiplet_view *x,
                                     const hiplet_view *taken, int64_t *collisions) {
    HL_REQUIRE(model);
    HL_REQUIRE(collisions);
    HL_TRY(hl_check_sortable(model->context, x, "x"));
    HL_TRY(hl_check_result(model->context, taken, "taken", HL_DTYPE(BOOL, 8), -1));
    HL_CHECK(hl_count(taken), "there must be at least one slot");
    hl_call call;
    HL_TRY(hl_begin(model->context, &call));
    hl_evaluate_args a = {model->handle, hl_wide_column_of(&call, x), .slots = hl_count(taken),
                          hl_zeroed(&call, hl_u64, 1)};
    a.out = hl_output(&call, taken);
    hl_fill(&call, a.out, 0, a.slots);
    hl_launch_with_model(&call, EVALUATE, "occupy", &a.model, a.x.count, &a.model_fits, &a);
    hl_launch_over(&call, EVALUATE, "count_taken", a.slots, &a);
    int64_t occupied = 0;
    if (!hl_download(&call, &occupied, a.count, sizeof occupied))
        *collisions = a.x.count - occupied;
    return hl_end(&call, HIPLET_OK);
}

static hiplet_status quantiles(hl_call *call, const hiplet_model *model, const hiplet_view *p,
                               const hiplet_view *out) {
    hl_evaluate_args a = {model->handle, hl_column_of(call, p)};
    a.out = hl_output(call, out);
    const uint64_t fault = hl_find_fault(call, EVALUATE, "quantiles", a.x.count, &a.fault, &a);
    if (fault == HL_NO_FAULT) return call->status;
    double value = 0;
    HL_TRY(hl_download(call, &value, (const double *)a.x.data + fault, sizeof value));
    return HL_FAIL(INVALID_VALUE, "p must be from 0 to 1, not %g", value);
}

hiplet_status hiplet_model_quantile(const hiplet_model *model, const hiplet_view *p,
                                    const hiplet_view *out) {
    HL_REQUIRE(model);
    HL_TRY(hl_check_operand(model->context, p, "p", HL_DTYPE(FLOAT, 64), -1));
    HL_TRY(hl_check_result(model->context, out, "out", dtype_of(model), hl_count(p)));
    hl_call call;
    HL_TRY(hl_begin(model->context, &call));
    return hl_end(&call, quantiles(&call, model, p, out));
}
