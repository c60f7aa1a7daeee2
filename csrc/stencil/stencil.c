/* Making a stencil from its rules and variables. */
#include "stencil/stencil.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RADIUS = 1 << 16 };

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
    return HIPLET_OK;
}

static hiplet_status add(hiplet_stencil *stencil, const hiplet_variable *given, hl_variable *list,
                         int *count) {
    HL_TRY(check_name(stencil, given->name));
    const hiplet_dtype type = given->dtype;
    const bool sized = type.lanes == 1 &&
                       (type.bits == 8 || type.bits == 16 || type.bits == 32 || type.bits == 64);
    HL_CHECK_TYPE(sized &&
                      (type.code <= HIPLET_UINT || (type.code == HIPLET_FLOAT && type.bits >= 32) ||
                       (type.code == HIPLET_BOOL && type.bits == 8)),
                  "%s must be bool, an integer type, float32 or float64, not %s", given->name,
                  hl_dtype_name(type).text);
    hl_variable *variable = &list[(*count)++];
    *variable = (hl_variable){.dtype = type, .read_only = given->read_only != 0};
    memcpy(variable->name, given->name, strlen(given->name));
    return HIPLET_OK;
}

static hiplet_status build(hiplet_stencil *stencil, const char *const *rules,
                           const hiplet_variable *fields, int field_count,
                           const hiplet_stencil_options *options) {
    for (int i = 0; i < field_count; i++)
        HL_TRY(add(stencil, &fields[i], stencil->fields, &stencil->field_count));
    for (int i = 0; i < options->param_count; i++)
        HL_TRY(add(stencil, &options->params[i], stencil->params, &stencil->param_count));
    for (int i = 0; i < stencil->stages; i++) {
        HL_CHECK(rules[i], "rule %d is null", i + 1);
        if (!(stencil->rules[i] = strdup(rules[i]))) return HL_NO_MEMORY();
    }
    if (!(stencil->helpers = strdup(options->helpers ? options->helpers : "")))
        return HL_NO_MEMORY();
    hl_find_promotion(stencil);
    hl_analysis analysis;
    return hl_analyse(stencil, &(hl_plan){0}, &analysis);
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
    HL_CHECK(rule_count > 0 && rule_count <= HIPLET_MAX_SUB_STEPS,
             "a stencil has 1 to %d rules, not %d", HIPLET_MAX_SUB_STEPS, rule_count);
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
    for (hl_compiled *next; stencil->compiled; stencil->compiled = next) {
        next = stencil->compiled->next;
        hl_module_retire(stencil->context, stencil->compiled->module);
        free(stencil->compiled);
    }
    for (int i = 0; i < stencil->stages; i++) free(stencil->rules[i]);
    free(stencil->helpers);
    hiplet_context_destroy(stencil->context);
    free(stencil);
}

const char *hiplet_stencil_warning(const hiplet_stencil *stencil) {
    return stencil ? stencil->warning : "";
}
