/* Making a stencil from its rules and variables. */
#include "stencil/text.h"
#include "stencil/variant.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RADIUS = 1 << 16, MAX_REGIONS = 64 };

static const hiplet_stencil_options defaults = {sizeof defaults, .radius = 1};

void hiplet_stencil_defaults(hiplet_stencil_options *options, size_t size) {
    hl_give_defaults(options, size, &defaults, sizeof defaults);
}

static hiplet_status check_name(const hiplet_stencil *stencil, const char *name) {
    static const char *const reserved[] = {"next", "pos", "shape", "step", "rng", "hiplet"};
    HL_CHECK(name, "a variable's name is null");
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || name[length] == '_') length++;
    HL_CHECK(length && length <= HL_MAX_NAME && !name[length] && !isdigit((unsigned char)*name),
             "\"%s\" is not a C identifier of at most %d characters", name, HL_MAX_NAME);
    for (int i = 0; i < HL_COUNT(reserved); i++)
        HL_CHECK(strcmp(name, reserved[i]) != 0 && strncmp(name, "hl_", 3) != 0,
                 "the name %s has a meaning of its own in rules", name);
    for (int i = 0; i < stencil->field_count + stencil->param_count; i++) {
        const hl_variable *other = i < stencil->field_count
                                       ? &stencil->fields[i]
                                       : &stencil->params[i - stencil->field_count];
        HL_CHECK(strcmp(name, other->name) != 0, "the name %s is given twice", name);
    }
    for (int i = 0; i < stencil->tape_count; i++)
        HL_CHECK(strcmp(name, hl_forward(stencil)->tapes[i].variable.name) != 0,
                 "the name %s is given twice", name);
    return HIPLET_OK;
}

static hiplet_status add(const hiplet_stencil *stencil, const hiplet_variable *given,
                         hl_variable *variable, int *count) {
    HL_TRY(check_name(stencil, given->name));
    const hiplet_dtype type = {given->dtype.code, given->dtype.bits, 1};
    const bool sized = type.bits == 8 || type.bits == 16 || type.bits == 32 || type.bits == 64;
    HL_CHECK_TYPE(sized &&
                      (type.code <= HIPLET_UINT || (type.code == HIPLET_FLOAT && type.bits >= 32) ||
                       (type.code == HIPLET_BOOL && type.bits == 8)),
                  "%s must be bool, an integer type, float32 or float64, not %s", given->name,
                  hl_dtype_name(given->dtype).text);
    ++*count;
    *variable =
        (hl_variable){.dtype = type, .count = given->dtype.lanes, .read_only = given->read_only};
    memcpy(variable->name, given->name, strlen(given->name));
    return HIPLET_OK;
}

static hiplet_status add_param(hiplet_stencil *stencil, const hiplet_variable *given) {
    hl_variable *param = &stencil->params[stencil->param_count];
    HL_TRY(add(stencil, given, param, &stencil->param_count));
    if (param->count <= 1) return HIPLET_OK;
    param->entries = param->count;
    param->count = 0;
    param->first = stencil->table_words;
    stencil->table_words +=
        (int)hl_divide_up((int64_t)param->entries * hl_dtype_bytes(param->dtype), sizeof(hl_u64));
    return HIPLET_OK;
}

static hiplet_status add_field(hiplet_stencil *stencil, const hiplet_variable *given,
                               bool is_scratch) {
    hl_variable *field = &stencil->fields[stencil->field_count];
    HL_TRY(add(stencil, given, field, &stencil->field_count));
    HL_CHECK_TYPE(field->count, "the field %s has no components", field->name);
    HL_CHECK(stencil->components + field->count <= HL_COMPONENTS,
             "a stencil's fields have at most %d components in all", HL_COMPONENTS);
    HL_CHECK(!is_scratch || !field->read_only, "%s can't be both scratch and read-only",
             field->name);
    field->is_scratch = is_scratch;
    field->first = stencil->components;
    memset(stencil->field_of + field->first, stencil->field_count - 1, (size_t)field->count);
    stencil->components += field->count;
    return HIPLET_OK;
}

/* After the regions. */
static hiplet_status add_tapes(hiplet_stencil *stencil, const hiplet_tape *tapes, int count) {
    HL_CHECK(count >= 0 && count <= HL_TAPES && (tapes || !count),
             "options.tapes must hold 0 to %d", HL_TAPES);
    if (count && !(stencil->tapes = calloc((size_t)count, sizeof *stencil->tapes)))
        return HL_NO_MEMORY();
    for (int i = 0; i < count; i++) {
        const hiplet_tape *given = &tapes[i];
        stencil->tapes[i] = (hl_tape){.rule = given->rule, given->margin};
        HL_TRY(add(stencil, &(hiplet_variable){given->name, given->dtype},
                   &stencil->tapes[i].variable, &stencil->tape_count));
        HL_CHECK_TYPE(given->dtype.lanes == 1, "the tape %s can't be a vector", given->name);
        HL_CHECK(given->rule >= 0 && given->rule < stencil->stages,
                 "the tape %s is for rule %d, which does not exist", given->name, given->rule);
        const int most = stencil->rules[given->rule].has_region ? 0 : stencil->radius;
        HL_CHECK(given->margin >= 0 && given->margin <= most,
                 "the tape %s can have a margin of 0 to %d, not %d", given->name, most,
                 given->margin);
    }
    return HIPLET_OK;
}

static hiplet_status inherit(hiplet_stencil *adjoint, const hiplet_stencil_options *options) {
    const hiplet_stencil *forward = adjoint->forward = options->forward;
    HL_CHECK(!forward->forward && forward->context == adjoint->context,
             "options.forward must be a stencil of the same context that is no adjoint");
    HL_CHECK(!options->param_count && !options->tape_count,
             "an adjoint has the parameters and tapes of options.forward, and none of its own");
    HL_CHECK(!forward->table_words, "a stencil with a table of fixed length can have no adjoint");
    memcpy(adjoint->params, forward->params, sizeof forward->params);
    adjoint->param_count = forward->param_count;
    adjoint->tape_count = forward->tape_count;
    return HIPLET_OK;
}

/* An adjoint's field is either its namesake's gradient, or that very field if it never changes. */
static hiplet_status check_namesakes(const hiplet_stencil *adjoint) {
    for (int f = 0; f < adjoint->field_count; f++) {
        const int same = hl_namesake(adjoint, f);
        if (same < 0) continue;
        const hl_variable *own = &adjoint->fields[f], *other = &adjoint->forward->fields[same];
        HL_CHECK_TYPE(hl_same_dtype(own->dtype, other->dtype) && own->count == other->count,
                      "%s must have the same dtype in a stencil and its adjoint", own->name);
        HL_CHECK(hl_shared_field(adjoint, f) < 0 || own->read_only,
                 "%s never changes in the run, and so must be read-only in the adjoint", own->name);
    }
    return HIPLET_OK;
}

static hiplet_status add_variables(hiplet_stencil *stencil, const hiplet_variable *fields,
                                   int field_count, const hiplet_stencil_options *options) {
    int passed_in = 0;
    for (int f = 0; f < field_count; f++) {
        HL_TRY(add_field(stencil, &fields[f], hl_has_bit(options->scratch, f)));
        passed_in += !stencil->fields[f].is_scratch;
    }
    HL_CHECK(passed_in, "a stencil needs a field that is not scratch");
    for (int i = 0; i < options->param_count; i++) HL_TRY(add_param(stencil, &options->params[i]));
    HL_TRY(add_tapes(stencil, options->tapes, options->tape_count));
    HL_CHECK(hl_argument_bytes(stencil) <= sizeof(hl_arguments),
             "%d fields of %d components and %d parameters are too many for one launch: join some "
             "fields into vectors, or some parameters into a table",
             stencil->field_count, stencil->components, stencil->param_count);
    return HIPLET_OK;
}

static hiplet_status add_regions(hiplet_stencil *stencil, const hiplet_region *regions, int count) {
    HL_CHECK(count >= 0 && count <= MAX_REGIONS && (regions || !count),
             "options.regions must hold 0 to %d boxes", MAX_REGIONS);
    if (!count) return HIPLET_OK;
    if (!(stencil->regions = malloc((size_t)count * sizeof *regions))) return HL_NO_MEMORY();
    for (int i = 0; i < count; i++) {
        HL_CHECK(regions[i].rule >= 0 && regions[i].rule < stencil->stages,
                 "a region is for rule %d, which does not exist", regions[i].rule);
        hiplet_region *box = &stencil->regions[stencil->region_count++];
        *box = regions[i];
        for (int axis = 0; axis < 3; axis++) {
            box->first[axis] = hl_min(hl_max(box->first[axis], -HL_MAX_BYTES), HL_MAX_BYTES);
            box->end[axis] = hl_min(hl_max(box->end[axis], -HL_MAX_BYTES), HL_MAX_BYTES);
        }
        stencil->rules[box->rule].has_region = true;
    }
    return HIPLET_OK;
}

static hiplet_status build(hiplet_stencil *stencil, const char *const *rules,
                           const hiplet_variable *fields, int field_count,
                           const hiplet_stencil_options *options) {
    if (options->forward) HL_TRY(inherit(stencil, options));
    HL_TRY(add_regions(stencil, options->regions, options->region_count));
    HL_TRY(add_variables(stencil, fields, field_count, options));
    if (options->forward) HL_TRY(check_namesakes(stencil));
    for (int i = 0; i < stencil->stages; i++) {
        hl_rule *rule = &stencil->rules[i];
        HL_CHECK(rules[i], "rule %d is null", i + 1);
        rule->text = strdup(rules[i]);
        rule->footprints = calloc((size_t)stencil->components, sizeof *rule->footprints);
        if (!rule->text || !rule->footprints) return HL_NO_MEMORY();
    }
    if (!(stencil->helpers = strdup(options->helpers ? options->helpers : "")))
        return HL_NO_MEMORY();
    HL_CHECK(options->access_count >= 0 && (options->accesses || !options->access_count),
             "options.accesses is null");

    hl_names names;
    hl_find_names(stencil, &names);
    HL_TRY(hl_scan_rules(stencil, &names, options->accesses, options->access_count));
    hl_find_followers(stencil, &names);
    hl_find_promotion(stencil);
    return HIPLET_OK;
}

hiplet_status hiplet_stencil_create(hiplet_context *context, const char *const *rules,
                                    int rule_count, const hiplet_variable *fields, int field_count,
                                    const hiplet_stencil_options *given, hiplet_stencil **created) {
    HL_REQUIRE(context);
    HL_REQUIRE(rules);
    HL_REQUIRE(fields);
    HL_CHECK(created, "stencil is null");
    hiplet_stencil_options options = defaults;
    HL_TRY(hl_take_options(&options, sizeof options, given));
    const int most_rules = options.forward ? HL_STAGES : HIPLET_MAX_SUB_STEPS;
    HL_CHECK(rule_count > 0 && rule_count <= most_rules, "a stencil has 1 to %d rules, not %d",
             most_rules, rule_count);
    HL_CHECK(field_count > 0 && field_count <= HL_FIELDS, "a stencil has 1 to %d fields, not %d",
             HL_FIELDS, field_count);
    HL_CHECK(options.param_count >= 0 && options.param_count <= HL_PARAMS,
             "a stencil has 0 to %d parameters, not %d", HL_PARAMS, options.param_count);
    HL_CHECK(options.params || !options.param_count, "options.params is null");
    HL_CHECK(options.radius >= 0 && options.radius <= MAX_RADIUS,
             "the radius must be from 0 to %d, not %d", MAX_RADIUS, options.radius);

    hiplet_stencil *stencil = malloc(sizeof *stencil);
    if (!stencil) return HL_NO_MEMORY();
    *stencil = (hiplet_stencil){hl_retain(context), .stages = rule_count, .radius = options.radius,
                                .fma = options.fma != 0};
    const hiplet_status status = build(stencil, rules, fields, field_count, &options);
    if (status) hiplet_stencil_destroy(stencil);
    *created = status ? NULL : stencil;
    return status;
}

void hiplet_stencil_destroy(hiplet_stencil *stencil) {
    if (!stencil) return;
    hl_forget_variants(stencil->context, &stencil->variants);
    for (int i = 0; i < stencil->stages; i++) {
        free(stencil->rules[i].text);
        free(stencil->rules[i].footprints);
    }
    free(stencil->tapes);
    free(stencil->regions);
    free(stencil->helpers);
    hiplet_context_destroy(stencil->context);
    free(stencil);
}

const char *hiplet_stencil_warning(const hiplet_stencil *stencil) {
    return stencil ? stencil->warning : "";
}
