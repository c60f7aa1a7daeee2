/* What each distribution accepts. */
#include "random/random.h"

#include <float.h>
#include <stdio.h>

/* The ranges of parameters, as distribution_table.h spells them. */
typedef enum range {
    Absent,
    Finite,
    NonNegative,
    Positive,
    AboveOne,
    Probability,
    PositiveProbability,
    ProbabilityBelowOne,
    MeanCount,
    Count,
    UrnCount,
    Bound
} range;

static const char *const wanted[] = {[Finite] =
                                         "finite, and within half the range of the output's dtype",
                                     [NonNegative] = "finite and at least 0",
                                     [Positive] = "finite and above 0",
                                     [AboveOne] = "finite and above 1",
                                     [Probability] = "from 0 to 1",
                                     [PositiveProbability] = "above 0 and at most 1",
                                     [ProbabilityBelowOne] = "at least 0 and below 1",
                                     [MeanCount] = "from 0 to 9.2e18",
                                     [Count] = "at least 0",
                                     [UrnCount] = "at least 0 and below 10^9",
                                     [Bound] = "within the range of the output's dtype"};

static const char *const broken[] = {
    [HL_ORDERED] = "the range is empty",
    [HL_TRIANGLE] = "left <= mode <= right and left < right must hold",
    [HL_FITS_URN] = "nsample must be at most ngood + nbad",
    [HL_FITS_POISSON] = "n is too large or p too small for the values to fit in int64"};

typedef struct parameter {
    const char *name;
    range range;
} parameter;

#define IS_COUNT_double false
#define IS_COUNT_hl_i64 true
#define LIST(...) __VA_ARGS__
#define PARAMETER(range, name, ...) \
    { #name, range }
#define RULE(NUMBER, name, Result, words, parameters, ...) \
    [HIPLET_##NUMBER] = {{LIST parameters}, IS_COUNT_##Result},

static const struct {
    parameter parameters[HL_MOST_PARAMETERS];
    bool is_count;
} rules[] = {[HIPLET_BITS] = {{{NULL}}},
             [HIPLET_UNIFORM] = {{{"low", Finite}, {"high", Finite}}},
             [HIPLET_NORMAL] = {{{"loc", Finite}, {"scale", NonNegative}}},
             [HIPLET_LOGNORMAL] = {{{"mean", Finite}, {"sigma", NonNegative}}},
             [HIPLET_EXPONENTIAL] = {{{"scale", NonNegative}}},
             [HIPLET_GAMMA] = {{{"shape", NonNegative}, {"scale", NonNegative}}},
             [HIPLET_BETA] = {{{"a", Positive}, {"b", Positive}}},
             [HIPLET_POISSON] = {{{"lam", MeanCount}}, true},
             [HIPLET_BINOMIAL] = {{{"n", Count}, {"p", Probability}}, true},
             [HIPLET_INTEGERS] = {{{"low", Bound}, {"the highest value", Bound}}},
             HIPLET_DISTRIBUTION_TABLE(RULE, PARAMETER)};

static hl_relation relation_of(hiplet_distribution distribution) {
    switch (distribution) {
    case HIPLET_UNIFORM:
    case HIPLET_INTEGERS: return HL_ORDERED;
    case HIPLET_TRIANGULAR: return HL_TRIANGLE;
    case HIPLET_HYPERGEOMETRIC: return HL_FITS_URN;
    case HIPLET_NEGATIVE_BINOMIAL: return HL_FITS_POISSON;
    default: return HL_UNRELATED;
    }
}

static hl_bounds reals(double least, double most) {
    return (hl_bounds){hl_ordinal_of((hl_number){least}, HL_REAL),
                       hl_ordinal_of((hl_number){most}, HL_REAL), HL_REAL};
}

static hl_bounds integers(hl_i64 least, hl_i64 most) {
    return (hl_bounds){hl_ordinal_of((hl_number){.integer = least}, HL_SIGNED),
                       hl_ordinal_of((hl_number){.integer = most}, HL_SIGNED), HL_SIGNED};
}

static const hl_bounds ANYTHING = {0, UINT64_MAX, HL_UNSIGNED};

/* Half the largest number, so that the difference of two parameters is finite too. */
static hl_bounds bounds_of(range what, hiplet_dtype out) {
    const double largest = (out.bits == 32 ? FLT_MAX : DBL_MAX) / 2;
    const hl_i64 most_signed = (hl_i64)(UINT64_MAX >> (65 - out.bits));
    switch (what) {
    case Finite: return reals(-largest, largest);
    case NonNegative: return reals(0, largest);
    case Positive: return reals(DBL_TRUE_MIN, largest);
    case AboveOne: return reals(1 + DBL_EPSILON, largest);
    case Probability: return reals(0, 1);
    case PositiveProbability: return reals(DBL_TRUE_MIN, 1);
    case ProbabilityBelowOne: return reals(0, 1 - DBL_EPSILON / 2);
    case MeanCount: return reals(0, HL_LARGEST_MEAN);
    case Count: return integers(0, INT64_MAX);
    case UrnCount: return integers(0, HL_URN_LIMIT - 1);
    case Bound:
        if (out.code == HIPLET_BOOL) return integers(0, 1);
        if (out.code == HIPLET_INT) return integers(-most_signed - 1, most_signed);
        return out.bits < 64 ? integers(0, 2 * most_signed + 1) : ANYTHING;
    default: return ANYTHING;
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

static hiplet_status report(hiplet_distribution distribution, const hl_check_args *check,
                            const hl_number *values) {
    const parameter *p = rules[distribution].parameters;
    const int fault = hl_fault_in(check, values), i = fault - 1;
    if (!fault) return HIPLET_OK;
    hl_label given[HL_MOST_PARAMETERS];
    for (int k = 0; k < HL_MOST_PARAMETERS; k++) given[k] = spell(values[k], check->bounds[k]);
    if (fault == HL_BROKEN_RELATION) {
        HL_CHECK(p[2].name, "%s: %s is %s and %s %s", broken[check->relation], p[0].name,
                 given[0].text, check->relation == HL_ORDERED ? "the highest value" : p[1].name,
                 given[1].text);
        return HL_FAIL(INVALID_VALUE, "%s: %s is %s, %s %s and %s %s", broken[check->relation],
                       p[0].name, given[0].text, p[1].name, given[1].text, p[2].name,
                       given[2].text);
    }
    const bool too_large =
        p[i].range >= NonNegative && p[i].range <= AboveOne && values[i].real > 1;
    return HL_FAIL(INVALID_VALUE, "%s must be %s, not %s", p[i].name,
                   wanted[too_large ? Finite : p[i].range], given[i].text);
}

/* By now the arrays may have changed, so it gives the place in them and not the value. */
static hiplet_status report_later(const void *details, uint64_t fault) {
    const hiplet_distribution distribution = *(const hiplet_distribution *)details;
    const uint64_t index = fault / HL_FAULT_KINDS, kind = fault % HL_FAULT_KINDS;
    HL_CHECK(kind != HL_BROKEN_RELATION, "%s at element %" PRIu64,
             broken[relation_of(distribution)], index);
    const parameter *p = &rules[distribution].parameters[kind - 1];
    return HL_FAIL(INVALID_VALUE, "%s must be %s, and at element %" PRIu64 " it is not", p->name,
                   wanted[p->range], index);
}

hiplet_status hl_check_reals(const hiplet_view *view) {
    HL_CHECK_TYPE(hl_same_dtype(view->dtype, HL_DTYPE(FLOAT, 32)) ||
                      hl_same_dtype(view->dtype, HL_DTYPE(FLOAT, 64)),
                  "dtype must be float32 or float64, not %s", hl_dtype_name(view->dtype).text);
    return HIPLET_OK;
}

static hiplet_status check_output(hiplet_distribution distribution, const hiplet_view *out) {
    const hiplet_dtype type = out->dtype;
    if (distribution == HIPLET_BITS) return hl_check_like(out, "out", HL_DTYPE(UINT, 32), -1);
    if (rules[distribution].is_count) return hl_check_like(out, "out", HL_DTYPE(INT, 64), -1);
    if (distribution != HIPLET_INTEGERS) return hl_check_reals(out);
    const bool plain = type.lanes == 1 && type.bits <= 64 && !(type.bits & (type.bits - 1));
    HL_CHECK_TYPE(plain && (type.code <= HIPLET_UINT || type.code == HIPLET_BOOL),
                  "dtype must be an integer type, not %s", hl_dtype_name(type).text);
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

/* `values` has the scalars. A queued call's arrays are checked on the device, if they are there. */
static hiplet_status check_arrays(hl_call *call, hiplet_distribution distribution,
                                  hl_check_args *check, bool has_host_array, hl_number *values,
                                  hl_fill_args *fill) {
    check->first_fault = hl_fault_word(call);
    hl_launch_over(call, "random/rejection.hip", "check_parameters", check->count, check);
    if (hl_is_queued(call) && !has_host_array) {
        hl_check_fault(call, check->first_fault, report_later, &distribution, sizeof distribution);
        fill->fault = check->first_fault;
        return call->status;
    }
    uint64_t fault = HL_NO_FAULT;
    hl_refuse_capture(call, "to check a parameter's array that is in host memory");
    if (hl_download(call, &fault, check->first_fault, sizeof fault) || fault == HL_NO_FAULT)
        return call->status;
    for (int i = 0; i < HL_MOST_PARAMETERS; i++) {
        const hl_number *array = check->parameters[i].array;
        if (array)
            HL_TRY(hl_download(call, &values[i], array + fault / HL_FAULT_KINDS, sizeof *values));
    }
    return report(distribution, check, values);
}

hiplet_status hl_take_parameters(hl_call *call, hiplet_distribution distribution,
                                 const hiplet_random_parameter *given, const hiplet_view *out,
                                 hl_fill_args *fill) {
    HL_CHECK((unsigned)distribution < (unsigned)HL_COUNT(rules), "there is no distribution %d",
             distribution);
    const parameter *parameters = rules[distribution].parameters;
    HL_CHECK(given || !parameters->name, "parameters is null");
    HL_TRY(check_output(distribution, out));

    /* The scalars are checked at once, as if the arrays could hold anything. */
    hl_check_args check = {.relation = relation_of(distribution), .count = fill->count};
    hl_check_args scalars = check;
    hl_number values[HL_MOST_PARAMETERS] = {{0}};
    bool has_array = false, has_host_array = false;
    for (int i = 0; i < HL_MOST_PARAMETERS; i++) {
        check.bounds[i] = scalars.bounds[i] = bounds_of(parameters[i].range, out->dtype);
        if (!parameters[i].name) continue;
        HL_TRY(take(call, &given[i], parameters[i].name, check.bounds[i], fill->count,
                    &check.parameters[i]));
        fill->parameters[i] = check.parameters[i];
        values[i] = check.parameters[i].value;
        if (!given[i].array) continue;
        scalars.bounds[i] = ANYTHING;
        scalars.relation = HL_UNRELATED;
        has_array = true;
        has_host_array |= given[i].array->device.type == HIPLET_HOST;
    }
    HL_TRY(report(distribution, &scalars, values));
    return has_array ? check_arrays(call, distribution, &check, has_host_array, values, fill)
                     : HIPLET_OK;
}
