/* Reads off a rule's text how far it looks and what it assigns, so that the kernels keep and move
 * no more than that. It errs towards more. Should it ever miss an assignment, the rule does not
 * compile, and should it miss a read, the kernel reports it. */
#include "stencil/text.h"

/* A loop over more cells than this is left a loop. */
enum { MOST_UNROLLED_READS = 1100 };

/* Next to one of these, a field's bare name is its cell's value, and not a field being handed on.
 */
static const char ARITHMETIC[] = "+ - * / % < > == ! ^ | ?";

typedef struct scanner {
    hiplet_stencil *stencil;
    const hl_names *names;
    hl_rule *rule;
    bool uses_macros, uses_helpers;
} scanner;

/* The range that each offset of a read may have, and the components that it may be of. */
typedef struct read {
    long least[3], most[3];
    int count, first, end;
} read;

static void widen(hl_footprint *footprint, const read *one) {
    int axes = 0;
    int64_t cells = 1;
    for (int i = 0; i < 3; i++) {
        footprint->least[i] = (int)hl_min(footprint->least[i], one->least[i]);
        footprint->most[i] = (int)hl_max(footprint->most[i], one->most[i]);
        axes += one->least[i] || one->most[i];
        cells = hl_min(cells * (one->most[i] - one->least[i] + 1), INT32_MAX);
    }
    if (axes > (one->least[0] || one->most[0])) {
        footprint->sideways_least = (int)hl_min(footprint->sideways_least, one->least[0]);
        footprint->sideways_most = (int)hl_max(footprint->sideways_most, one->most[0]);
    }
    footprint->is_diagonal |= axes > 1;
    footprint->reads = (int)hl_min(footprint->reads + cells, INT32_MAX);
}

static void note_read(const scanner *self, const read *one) {
    if (self->stencil->is_declared) return;
    for (int c = one->first; c < one->end; c++) widen(&self->rule->footprints[c], one);
}

static read anywhere(const scanner *self, const hl_variable *field) {
    const int r = self->stencil->radius;
    return (read){{-r, -r, -r}, {r, r, r}, 0, field->first, field->first + field->count};
}

static void assign(const scanner *self, int first, int end) {
    for (int c = first; c < end; c++)
        self->rule->footprints[c].assigned |= !hl_field_of(self->stencil, c)->read_only;
}

static void assume_the_worst(scanner *self) {
    hiplet_stencil *stencil = self->stencil;
    for (int f = 0; f < stencil->field_count; f++) {
        const read one = anywhere(self, &stencil->fields[f]);
        note_read(self, &one);
    }
    assign(self, 0, stencil->components);
    self->rule->replaces_next = self->uses_macros = true;
    stencil->draws = stencil->names_step = stencil->may_misread = true;
}

/* An offset or an index that is not a literal. */
static void note_computed(const scanner *self, hl_lexeme at, hl_lexeme end) {
    self->stencil->may_misread = self->rule->has_loops = true;
    for (; at.text < end.text; at = hl_token_after(at))
        if (hl_is_identifier(at) && !hl_is_listed(&self->names->constants, at))
            self->rule->is_dynamic |= *hl_token_after(at).text != '[' ||
                                      hl_token_is(at, "pos shape") ||
                                      hl_field_named(self->stencil, at);
}

static bool has_macro(const scanner *self, hl_lexeme at, hl_lexeme end) {
    for (; at.text < end.text; at = hl_token_after(at))
        if (hl_is_listed(&self->names->macros, at) || hl_token_is(at, ". < __VA_ARGS__"))
            return true;
    return false;
}

/* Returns the closing parenthesis. `count` is 0 if the text may not show how many offsets there
 * are. */
static hl_lexeme take_offsets(const scanner *self, hl_lexeme opening, read *one) {
    const read unknown = *one;
    hl_lexeme end = opening;
    do {
        const hl_lexeme first = hl_token_after(end);
        end = hl_end_of_argument(first);
        long value;
        if (!hl_is_whole_number(first, end, &value))
            note_computed(self, first, end);
        else if (one->count < 3)
            one->least[one->count] = one->most[one->count] = value;
        one->count++;
    } while (hl_token_is(end, ","));
    for (int i = one->count; i < 3; i++) one->least[i] = one->most[i] = 0;
    if (opening.in_directive ? self->rule->has_loops : has_macro(self, opening, end))
        *one = unknown;
    return end;
}

/* Narrows a vector's components to the one in the brackets that `opening` may begin. */
static hiplet_status take_index(const scanner *self, const hl_variable *field, hl_lexeme opening,
                                int *first, int *end) {
    if (field->count == 1 || !hl_token_is(opening, "[")) return HIPLET_OK;
    const hl_lexeme index = hl_token_after(opening), closing = hl_end_of_argument(index);
    long value;
    if (!hl_is_whole_number(index, closing, &value)) {
        note_computed(self, index, closing);
        return HIPLET_OK;
    }
    HL_CHECK(value >= 0 && value < field->count, "the rule uses component %ld of %s, which has %d",
             value, field->name, field->count);
    *end = (*first = field->first + (int)value) + 1;
    return HIPLET_OK;
}

static hl_lexeme spanning(hl_lexeme first, hl_lexeme last) {
    return (hl_lexeme){first.text, (int)(last.text + last.length - first.text)};
}

/* Only where the text is sure to be compiled, and to mean what it seems to. */
static bool can_judge(const scanner *self, hl_lexeme name) {
    return !name.in_directive && !self->names->has_conditions &&
           !hl_is_listed(&self->names->macros, name) &&
           !hl_may_be_redeclared(self->rule->text, name);
}

static hiplet_status check_read(const scanner *self, hl_lexeme name, hl_lexeme closing, read *one) {
    const int radius = self->stencil->radius;
    const hl_lexeme whole = spanning(name, closing);
    bool too_far = false;
    for (int i = 0; i < 3; i++) {
        too_far |= one->least[i] < -radius || one->most[i] > radius;
        one->least[i] = hl_min(hl_max(one->least[i], -radius), radius);
        one->most[i] = hl_min(hl_max(one->most[i], -radius), radius);
    }
    self->stencil->may_misread |= too_far;
    const bool is_news = one->count > 3 || too_far || !self->rule->reads[one->count].length;
    if (!one->count || !is_news || !can_judge(self, name)) return HIPLET_OK;
    HL_CHECK(one->count <= 3, "the rule reads %.*s, but the grid has at most 3 dimensions",
             whole.length, whole.text);
    HL_CHECK(!too_far, "the rule reads %.*s, which is beyond its radius of %d", whole.length,
             whole.text, radius);
    self->rule->reads[one->count] = whole;
    return HIPLET_OK;
}

static hiplet_status refuse_brackets(hl_lexeme name, hl_lexeme opening) {
    hl_lexeme closing = opening;
    do closing = hl_end_of_argument(hl_token_after(closing));
    while (hl_token_is(closing, ","));
    const int length = (int)(closing.text - opening.text - 1);
    return HL_FAIL(INVALID_VALUE, "a rule in C takes offsets in parentheses: write %.*s(%.*s)",
                   name.length, name.text, length, opening.text + 1);
}

/* `before` has the tokens before the name, the nearest first. */
static hiplet_status scan_field(const scanner *self, const hl_lexeme before[4], hl_lexeme name) {
    const hl_variable *field = hl_field_named(self->stencil, name);
    hl_lexeme after = hl_token_after(name);
    read one = anywhere(self, field);
    const bool is_copied = hl_token_is(before[0], "=") && hl_token_is(before[2], ".") &&
                           hl_token_is(before[3], "next") && hl_token_is(after, ";");
    const bool is_operand = hl_token_is(after, ARITHMETIC) ||
                            (!self->uses_macros && hl_token_is(before[0], ARITHMETIC) &&
                             hl_token_is(after, "; ) , ] :"));
    if (name.in_directive && after.starts_line) {
        after.length = 0; /* what follows the macro, where it is used, could be anything */
    } else if (hl_token_is(after, "(")) {
        const hl_lexeme closing = take_offsets(self, after, &one);
        HL_TRY(check_read(self, name, closing, &one));
        after = hl_token_after(closing);
    } else if (hl_token_is(after, "[") && field->count == 1 && can_judge(self, name)) {
        return refuse_brackets(name, after);
    } else if (is_copied || is_operand || (hl_token_is(after, "[") && field->count > 1)) {
        one = (read){.first = one.first, .end = one.end};
    } else {
        self->stencil->passes_fields = self->stencil->may_misread = self->rule->has_loops = true;
    }
    HL_TRY(take_index(self, field, after, &one.first, &one.end));
    note_read(self, &one);
    return HIPLET_OK;
}

static hiplet_status scan_next(const scanner *self, hl_lexeme next) {
    const hl_lexeme dot = hl_token_after(next), name = hl_token_after(dot);
    const hl_variable *field = hl_field_named(self->stencil, name);
    if (next.in_directive || !hl_token_is(dot, ".") || hl_is_listed(&self->names->macros, name)) {
        self->rule->replaces_next |= !hl_token_is(dot, ".");
        assign(self, 0, self->stencil->components);
        return HIPLET_OK;
    }
    if (!field || field->read_only) {
        HL_CHECK(!can_judge(self, next), "the rule assigns next.%.*s, %s", name.length, name.text,
                 field ? "which is read-only" : "but there is no field of that name");
        return HIPLET_OK;
    }
    int first = field->first, end = first + field->count;
    HL_TRY(take_index(self, field, hl_token_after(name), &first, &end));
    assign(self, first, end);
    return HIPLET_OK;
}

static void scan_position(const scanner *self, hl_lexeme name) {
    const hl_lexeme opening = hl_token_after(name), index = hl_token_after(opening);
    const hl_lexeme closing = hl_token_after(index);
    long axis;
    if (hl_token_is(opening, "[") && hl_token_is(closing, "]") &&
        hl_is_whole_number(index, closing, &axis) && axis > 0 && can_judge(self, name))
        self->rule->positions[hl_min(axis, 3) - 1] = spanning(name, closing);
}

/* In instructions. Offsets' signs and the like count too, and make up for what is missed. */
static int cost_of(hl_lexeme before, hl_lexeme at) {
    enum { DIVISION = 8, FUNCTION = 24, DRAW = 100 };
    const bool follows_operand = hl_is_identifier(before) || hl_token_is(before, ") ]") ||
                                 (before.length && strchr("0123456789", *before.text));
    if (hl_token_is(at, "/ %")) return DIVISION;
    if (hl_token_is(at, "+ - * < > == & | ^ ?")) return follows_operand;
    if (hl_token_is(at, "rng")) return DRAW;
    if (*hl_token_after(at).text != '(') return 0;
    if (hl_token_is(at, "fma fmaf")) return 1;
    if (hl_token_is(at, "sqrt sqrtf")) return DIVISION;
    return FUNCTION * hl_token_is(at,
                                  "exp expf log logf pow powf sin sinf cos cosf tan tanf tanh "
                                  "tanhf atan atanf atan2 atan2f asin asinf acos acosf erf erff");
}

/* A macro's text counts as a part of every rule that uses any macro. Functions can reach a field or
 * `next` only if the rule hands it to them. */
static hiplet_status scan_text(scanner *self, const char *text, bool is_own) {
    hiplet_stencil *stencil = self->stencil;
    hl_lexeme before[4] = {{""}, {""}, {""}, {""}};
    HL_EACH_TOKEN (at, text) {
        if (is_own || (text == stencil->helpers && self->uses_helpers))
            self->rule->operations =
                (int)hl_min(self->rule->operations + cost_of(before[0], at), 1 << 24);
        const bool is_member = hl_token_is(before[0], ". ->") && !self->uses_macros;
        if ((at.in_directive ? self->uses_macros : is_own) && !is_member) {
            stencil->draws |= hl_token_is(at, "rng");
            stencil->names_step |= hl_token_is(at, "step");
            if (hl_token_is(at, "pos shape")) scan_position(self, at);
            if (hl_token_is(at, "next")) HL_TRY(scan_next(self, at));
            if (hl_field_named(stencil, at) &&
                !(hl_token_is(before[0], ".") && hl_token_is(before[1], "next")))
                HL_TRY(scan_field(self, before, at));
        }
        memmove(before + 1, before, 3 * sizeof *before);
        before[0] = at;
    }
    return HIPLET_OK;
}

static bool calls_helper(const hiplet_stencil *stencil, hl_lexeme name) {
    if (!hl_is_identifier(name) || !hl_token_is(hl_token_after(name), "( <") ||
        hl_field_named(stencil, name) || hl_token_is(name, "if for while return"))
        return false;
    HL_EACH_TOKEN (at, stencil->helpers)
        if (hl_same_token(at, name)) return true;
    return false;
}

static hiplet_status scan_rule(hiplet_stencil *stencil, const hl_names *names, int stage) {
    hl_rule *rule = &stencil->rules[stage];
    scanner self = {stencil, names, rule};
    HL_EACH_TOKEN (at, rule->text) {
        self.uses_macros |= !at.in_directive && hl_is_listed(&names->macros, at);
        self.uses_helpers = self.uses_helpers || calls_helper(stencil, at);
    }
    if (names->hides_tokens) assume_the_worst(&self);
    for (int i = 0; i <= stencil->stages; i++)
        HL_TRY(scan_text(&self, hl_text(stencil, i), i == stage));

    int64_t side = 2 * (int64_t)stencil->radius + 1, widest = 1;
    for (int c = 0; c < stencil->components; c++) {
        rule->footprints[c].leader = -1;
        widest = hl_max(widest, hl_min(rule->footprints[c].reads,
                                       rule->reads[3].length ? INT32_MAX : side * side));
    }
    rule->is_dynamic |= rule->has_loops && widest > MOST_UNROLLED_READS;
    return HIPLET_OK;
}

static hiplet_status check_access(const hiplet_stencil *stencil, const hiplet_access *access) {
    HL_CHECK(access->rule >= 0 && access->rule < stencil->stages && access->field >= 0 &&
                 access->field < stencil->field_count,
             "an access is by rule %d to field %d, and one of those does not exist", access->rule,
             access->field);
    const hl_variable *field = &stencil->fields[access->field];
    HL_CHECK(access->component >= -1 && access->component < field->count,
             "an access is to component %d of %s, which has %d", access->component, field->name,
             field->count);
    HL_CHECK(!access->assigns || !field->read_only, "an access assigns %s, which is read-only",
             field->name);
    for (int i = 0; i < 3; i++)
        HL_CHECK(access->offset[i] >= -stencil->radius && access->offset[i] <= stencil->radius,
                 "an access reads %s at an offset of %d, which is beyond the radius of %d",
                 field->name, access->offset[i], stencil->radius);
    return HIPLET_OK;
}

/* Which components of an assigned vector change is still the text's to say, since the compiler
 * can't hold a rule to a declaration of those. */
static hiplet_status declare(hiplet_stencil *stencil, const hiplet_access *accesses, int count) {
    uint64_t assigned[HL_STAGES] = {0};
    for (const hiplet_access *access = accesses; access < accesses + count; access++) {
        HL_TRY(check_access(stencil, access));
        const hl_variable *field = &stencil->fields[access->field];
        const int32_t *d = access->offset;
        assigned[access->rule] |= (uint64_t)(access->assigns != 0) << access->field;
        for (int q = 0; q < field->count && !access->assigns; q++)
            if (access->component < 0 || access->component == q)
                widen(&stencil->rules[access->rule].footprints[field->first + q],
                      &(read){{d[0], d[1], d[2]}, {d[0], d[1], d[2]}});
    }
    for (int stage = 0; stage < stencil->stages; stage++) {
        stencil->rules[stage].replaces_next = false;
        for (int c = 0; c < stencil->components; c++)
            stencil->rules[stage].footprints[c].assigned &=
                hl_has_bit(assigned[stage], stencil->field_of[c]);
    }
    return HIPLET_OK;
}

hiplet_status hl_scan_rules(hiplet_stencil *stencil, const hl_names *names,
                            const hiplet_access *accesses, int count) {
    stencil->is_declared = stencil->may_misread = accesses;
    for (int stage = 0; stage < stencil->stages; stage++) HL_TRY(scan_rule(stencil, names, stage));
    return accesses ? declare(stencil, accesses, count) : HIPLET_OK;
}
