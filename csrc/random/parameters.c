/* What each distribution accepts. */
#include "random/random.h"

#include <float.h>
#include <stdio.h>

typedef enum kind {
    NONE,
    FINITE,
    NON_NEGATIVE,
    POSITIVE,
    PROBABILITY,
    MEAN_COUNT,
    TRIALS,
    BOUND
} kind;

static const struct {
    const char *names[2];
    kind kinds[2];
    bool ordered;
} rules[] = {[HIPLET_BITS] = {{NULL}},
             [HIPLET_UNIFORM] = {{"low", "high"}, {FINITE, FINITE}, true},
             [HIPLET_NORMAL] = {{"loc", "scale"}, {FINITE, NON_NEGATIVE}},
             [HIPLET_LOGNORMAL] = {{"mean", "sigma"}, {FINITE, NON_NEGATIVE}},
             [HIPLET_EXPONENTIAL] = {{"scale"}, {NON_NEGATIVE}},
             [HIPLET_GAMMA] = {{"shape", "scale"}, {NON_NEGATIVE, NON_NEGATIVE}},
             [HIPLET_BETA] = {{"a", "b"}, {POSITIVE, POSITIVE}},
             [HIPLET_POISSON] = {{"lam"}, {MEAN_COUNT}},
             [HIPLET_BINOMIAL] = {{"n", "p"}, {TRIALS, PROBABILITY}},
             [HIPLET_INTEGERS] = {{"low", "the highest value"}, {BOUND, BOUND}, true}};

static hl_bounds reals(double least, double most) {
    return (hl_bounds){hl_ordinal_of((hl_number){least}, HL_REAL),
                       hl_ordinal_of((hl_number){most}, HL_REAL), HL_REAL};
}

static hl_bounds integers(hl_i64 least, hl_i64 most) {
    return (hl_bounds){hl_ordinal_of((hl_number){.integer = least}, HL_SIGNED),
                       hl_ordinal_of((hl_number){.integer = most}, HL_SIGNED), HL_SIGNED};
}

/* Half the largest number, so that the difference of two parameters is finite too. */
static hl_bounds bounds_of(kind what, hiplet_dtype out) {
    const double largest = (out.bits == 32 ? FLT_MAX : DBL_MAX) / 2;
    const hl_i64 most_signed = (hl_i64)(UINT64_MAX >> (65 - out.bits));
    switch (what) {
    case FINITE: return reals(-largest, largest);
    case NON_NEGATIVE: return reals(0, largest);
    case POSITIVE: return reals(DBL_TRUE_MIN, largest);
    case PROBABILITY: return reals(0, 1);
    case MEAN_COUNT: return reals(0, 9.2e18);
    case TRIALS: return integers(0, INT64_MAX);
    case BOUND:
        if (out.code == HIPLET_INT) return integers(-most_signed - 1, most_signed);
        return out.bits < 64 ? integers(0, 2 * most_signed + 1)
                             : (hl_bounds){0, UINT64_MAX, HL_UNSIGNED};
    default: return integers(0, 0);
    }
}

static hl_label spell(hl_number number, hl_bounds bounds) {
    hl_label label;
    if (bounds.code == HL_REAL)
        snprintf(label.text, sizeof label.text, "%g", number.real);
    else
        snprintf(label.text, sizeof label.text, bounds.code == HL_UNSIGNED ? "%llu" : "%lld",
                 number.integer);
    return label;
}

static const char *const wanted[] = {[FINITE] =
                                         "finite, and within half the range of the output's dtype",
                                     [NON_NEGATIVE] = "finite and at least 0",
                                     [POSITIVE] = "finite and above 0",
                                     [PROBABILITY] = "from 0 to 1",
                                     [MEAN_COUNT] = "from 0 to 9.2e18",
                                     [TRIALS] = "at least 0",
                                     [BOUND] = "within the range of the output's dtype"};

static hiplet_status report(hiplet_distribution distribution, const hl_check_args *check,
                            const hl_number values[2]) {
    const hl_bounds bounds[] = {check->first_bounds, check->second_bounds};
    const int fault = hl_fault_in(check, values[0], values[1]);
    HL_CHECK(fault != 3, "the range is empty: low is %s and the highest value %s",
             spell(values[0], bounds[0]).text, spell(values[1], bounds[1]).text);
    if (!fault) return HIPLET_OK;
    const kind what = rules[distribution].kinds[fault - 1];
    const bool too_large = (what == NON_NEGATIVE || what == POSITIVE) && values[fault - 1].real > 0;
    return HL_FAIL(INVALID_VALUE, "%s must be %s, not %s", rules[distribution].names[fault - 1],
                   wanted[too_large ? FINITE : what],
                   spell(values[fault - 1], bounds[fault - 1]).text);
}

/* A scalar beside an array is checked at once, as if the array could hold anything. */
static hiplet_status check_scalar(hiplet_distribution distribution, hl_check_args check,
                                  bool first_is_array, bool second_is_array) {
    const hl_bounds anything = {0, UINT64_MAX, HL_UNSIGNED};
    if (first_is_array) check.first_bounds = anything;
    if (second_is_array) check.second_bounds = anything;
    check.ordered = false;
    return report(distribution, &check, (hl_number[]){check.first.value, check.second.value});
}

/* By now the arrays may have changed, so it gives the place in them and not the value. */
static hiplet_status report_later(const void *details, uint64_t fault) {
    const hiplet_distribution distribution = *(const hiplet_distribution *)details;
    const uint64_t index = fault / 4, which = fault % 4 - 1;
    HL_CHECK(which < 2, "the range is empty at element %" PRIu64, index);
    return HL_FAIL(INVALID_VALUE, "%s must be %s, and at element %" PRIu64 " it is not",
                   rules[distribution].names[which], wanted[rules[distribution].kinds[which]],
                   index);
}

static hiplet_status check_output(hiplet_distribution distribution, const hiplet_view *out) {
    const hiplet_dtype type = out->dtype;
    if (distribution == HIPLET_BITS) return hl_check_like(out, "out", HL_DTYPE(UINT, 32), -1);
    if (distribution == HIPLET_POISSON || distribution == HIPLET_BINOMIAL)
        return hl_check_like(out, "out", HL_DTYPE(INT, 64), -1);
    const bool plain = type.lanes == 1 && type.bits <= 64 && !(type.bits & (type.bits - 1));
    if (distribution == HIPLET_INTEGERS)
        HL_CHECK_TYPE(plain && type.code <= HIPLET_UINT, "dtype must be an integer type, not %s",
                      hl_dtype_name(type).text);
    else
        HL_CHECK_TYPE(plain && type.code == HIPLET_FLOAT && type.bits >= 32,
                      "dtype must be float32 or float64, not %s", hl_dtype_name(type).text);
    return HIPLET_OK;
}

static hiplet_status take(hl_call *call, const hiplet_random_parameter *given, const char *name,
                          hl_bounds bounds, int64_t count, hl_random_parameter *taken) {
    taken->value =
        bounds.code == HL_REAL ? (hl_number){given->real} : (hl_number){.integer = given->integer};
    if (!given->array) return HIPLET_OK;
    const hiplet_dtype dtype = {(uint8_t)bounds.code, 64, 1};
    HL_TRY(hl_check_operand(call->context, given->array, name, dtype, count));
    taken->array = hl_input(call, given->array);
    return call->status;
}

hiplet_status hl_take_parameters(hl_call *call, hiplet_distribution distribution,
                                 const hiplet_random_parameter *parameters, const hiplet_view *out,
                                 hl_fill_args *fill) {
    HL_CHECK((unsigned)distribution < (unsigned)HL_COUNT(rules), "there is no distribution %d",
             distribution);
    HL_CHECK(parameters || distribution == HIPLET_BITS, "parameters is null");
    HL_TRY(check_output(distribution, out));
    const kind *kinds = rules[distribution].kinds;
    const char *const *names = rules[distribution].names;
    hl_check_args check = {.first_bounds = bounds_of(kinds[0], out->dtype),
                           .second_bounds = bounds_of(kinds[1], out->dtype),
                           .ordered = rules[distribution].ordered,
                           .count = fill->count};
    if (kinds[0])
        HL_TRY(take(call, &parameters[0], names[0], check.first_bounds, fill->count, &check.first));
    if (kinds[1])
        HL_TRY(
            take(call, &parameters[1], names[1], check.second_bounds, fill->count, &check.second));
    fill->first = check.first;
    fill->second = check.second;

    hl_number values[] = {check.first.value, check.second.value};
    const hiplet_view *first = kinds[0] ? parameters[0].array : NULL,
                      *second = kinds[1] ? parameters[1].array : NULL;
    if (!first && !second) return report(distribution, &check, values);
    HL_TRY(check_scalar(distribution, check, first, second));
    const bool has_host_array = (first && first->device.type == HIPLET_HOST) ||
                                (second && second->device.type == HIPLET_HOST);

    check.first_fault = hl_fault_word(call);
    hl_launch_over(call, "random/rejection.hip", "check_parameters", check.count, &check);
    if (hl_is_queued(call) && !has_host_array) {
        hl_check_fault(call, check.first_fault, report_later, &distribution, sizeof distribution);
        fill->fault = check.first_fault;
        return call->status;
    }
    uint64_t fault = HL_NO_FAULT;
    hl_refuse_capture(call, "to check a parameter's array that is in host memory");
    if (hl_download(call, &fault, check.first_fault, sizeof fault) || fault == HL_NO_FAULT)
        return call->status;
    if (check.first.array)
        HL_TRY(hl_download(call, &values[0], check.first.array + fault / 4, sizeof *values));
    if (check.second.array)
        HL_TRY(hl_download(call, &values[1], check.second.array + fault / 4, sizeof *values));
    return report(distribution, &check, values);
}
