/* Reads off a rule's text how far it looks and what it assigns, so that the kernels keep and
 * move no more than that. It errs towards more; and should it miss a read, the kernel reports it.
 */
#include "stencil/stencil.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct token {
    const char *text;
    int length;
} token;

/* A word, a number or one other character. At the end its length is 0. */
static token next_token(const char *at) {
    for (;;) {
        while (isspace((unsigned char)*at) || *at == '\\') at++;
        if (!strncmp(at, "//", 2))
            at = strchrnul(at, '\n');
        else if (!strncmp(at, "/*", 2) && strstr(at + 2, "*/"))
            at = strstr(at + 2, "*/") + 2;
        else
            break;
    }
    const bool number = isdigit((unsigned char)at[*at == '.']);
    const char *end = at;
    while (isalnum((unsigned char)*end) || *end == '_' ||
           (number && (*end == '.' || ((*end == '+' || *end == '-') && strchr("eEpP", end[-1])))))
        end++;
    return (token){at, end > at ? (int)(end - at) : *at != '\0'};
}

static token after(token one) { return next_token(one.text + one.length); }
static bool is(token one, const char *text) {
    return (int)strlen(text) == one.length && !strncmp(one.text, text, (size_t)one.length);
}

static int field_named(const hiplet_stencil *stencil, token name) {
    for (int i = 0; i < stencil->field_count; i++)
        if (is(name, stencil->fields[i].name)) return i;
    return -1;
}

/* The range that each offset of a read may have. */
typedef struct offsets {
    long least[3], most[3];
    int count;
    const char *end;
} offsets;

static offsets anywhere(int radius) {
    return (offsets){{-radius, -radius, -radius}, {radius, radius, radius}};
}

/* `at` is the opening parenthesis. Anything but a whole number could be any offset. */
static offsets parse_offsets(token at, int radius) {
    offsets read = anywhere(radius);
    while (at.length && !is(at, ")")) {
        at = after(at);
        const token digits = is(at, "-") || is(at, "+") ? after(at) : at;
        char *end;
        const long value = strtol(digits.text, &end, 0);
        if (read.count < 3 && end > digits.text && end == digits.text + digits.length &&
            strchr(",)", *after(digits).text))
            read.least[read.count] = read.most[read.count] = is(at, "-") ? -value : value;
        read.count++;
        for (int depth = 0; at.length && (depth || !strchr(",)", *at.text)); at = after(at))
            depth += (strchr("([{", *at.text) != NULL) - (strchr(")]}", *at.text) != NULL);
    }
    read.end = at.text + at.length;
    return read;
}

static bool folds(const hl_plan *plan, int axis) {
    const int32_t *faces = plan->boundary[axis];
    return (faces[0] != HL_CONSTANT && faces[0] != HL_WRAP) ||
           (faces[1] != HL_CONSTANT && faces[1] != HL_WRAP);
}

/* A face that folds can turn a read round, so such an axis needs the same reach both ways. */
static void widen(hl_reach *reach, const offsets *read, const hl_plan *plan, int radius) {
    int below[3] = {0}, above[3] = {0};
    for (int i = 0; i < plan->ndim; i++) {
        const int axis = hl_kernel_axis(plan->ndim, i);
        below[axis] = (int)hl_min(hl_max(-read->least[i], 0), radius);
        above[axis] = (int)hl_min(hl_max(read->most[i], 0), radius);
        if (folds(plan, axis)) below[axis] = above[axis] = (int)hl_max(below[axis], above[axis]);
        reach->below[axis] = (int)hl_max(reach->below[axis], below[axis]);
        reach->above[axis] = (int)hl_max(reach->above[axis], above[axis]);
    }
    if (below[HL_ROWS] || above[HL_ROWS] || below[HL_LANES] || above[HL_LANES]) {
        reach->sideways = (int)hl_max(reach->sideways, above[HL_PLANES]);
        reach->sideways_below = (int)hl_max(reach->sideways_below, below[HL_PLANES]);
    }
}

static hiplet_status check_read(token name, const offsets *read, int ndim, int radius) {
    const int length = (int)(read->end - name.text);
    HL_CHECK(read->count == ndim || (!ndim && read->count <= 3),
             "the rule reads %.*s, but the grid has %s%d dimensions", length, name.text,
             ndim ? "" : "at most ", ndim ? ndim : 3);
    for (int i = 0; i < read->count; i++)
        HL_CHECK(read->least[i] >= -radius && read->most[i] <= radius,
                 "the rule reads %.*s, which is beyond its radius of %d", length, name.text,
                 radius);
    return HIPLET_OK;
}

static hiplet_status note_assignment(const hiplet_stencil *stencil, token next, hl_reach *reach) {
    if (!is(after(next), ".")) { /* handed to a helper, which could assign anything */
        for (int i = 0; i < stencil->field_count; i++)
            reach[i].assigned |= !stencil->fields[i].read_only;
        return HIPLET_OK;
    }
    const token name = after(after(next));
    const int field = field_named(stencil, name);
    HL_CHECK(field >= 0, "the rule assigns next.%.*s, but there is no field of that name",
             name.length, name.text);
    HL_CHECK(!stencil->fields[field].read_only, "the rule assigns next.%.*s, which is read-only",
             name.length, name.text);
    reach[field].assigned = true;
    return HIPLET_OK;
}

/* In reads. Fusing a rule that is busy computing gains nothing, and takes long to compile. */
static int weight_of(token one) {
    static const char *const slow[] = {"exp", "log",  "pow",  "sin",  "cos",
                                       "tan", "atan", "asin", "acos", "erf"};
    enum { DRAW = 100, FUNCTION = 16 };
    for (int i = 0; i < HL_COUNT(slow); i++)
        if (!strncmp(one.text, slow[i], strlen(slow[i])) && is(after(one), "(")) return FUNCTION;
    return is(one, "rng") ? DRAW : 0;
}

/* Helpers are scanned for the sake of their macros, but their names may be their own. */
static hiplet_status scan(const hiplet_stencil *stencil, const char *text, bool is_rule,
                          const hl_plan *plan, hl_reach *reach, hl_analysis *analysis) {
    token before = {"", 0};
    for (token at = next_token(text); at.length; before = at, at = after(at)) {
        if (is(before, ".")) continue;
        analysis->draws |= is(at, "rng");
        if (is(at, "next") &&
            (is_rule || !is(after(at), ".") || field_named(stencil, after(after(at))) >= 0))
            HL_TRY(note_assignment(stencil, at, reach));
        const int field = field_named(stencil, at);
        if (field < 0) {
            analysis->reads = (int)hl_min((int64_t)analysis->reads + weight_of(at), INT32_MAX / 2);
            continue;
        }

        offsets read = anywhere(stencil->radius);
        if (is(after(at), "(")) {
            read = parse_offsets(after(at), stencil->radius);
            if (is_rule) HL_TRY(check_read(at, &read, plan->ndim, stencil->radius));
        } else if (!strchr("(,=&", *before.text) || !strchr(",);", *after(at).text)) {
            continue; /* the cell's own value, where it can't be the field being passed on */
        }
        widen(&reach[field], &read, plan, stencil->radius);
        int64_t cells = 1;
        for (int i = 0; i < plan->ndim; i++) cells *= read.most[i] - read.least[i] + 1;
        analysis->reads = (int)hl_min(analysis->reads + cells, INT32_MAX / 2);
    }
    return HIPLET_OK;
}

/* The field that `next` begins a whole statement of copying from, as in `next.a = b(0,0);`. */
static int copied_field(const hiplet_stencil *stencil, token next) {
    const token equals = after(after(after(next))), name = after(equals);
    token end = after(name);
    if (!is(equals, "=")) return -1;
    if (is(end, "(")) do
            end = after(end);
        while (is(end, "0") || is(end, ","));
    return is(is(end, ")") ? after(end) : end, ";") ? field_named(stencil, name) : -1;
}

static bool mentions(const char *text, const char *word) {
    token at = next_token(text);
    while (at.length && !is(at, word)) at = after(at);
    return at.length;
}

/* Only where the text leaves no doubt: no macro, no jump, and no field's name that could be
 * another variable's. */
static void find_follower(const hiplet_stencil *stencil, hl_analysis *analysis) {
    const char *rule = stencil->rules[0];
    int sources[HL_FIELDS] = {0}, uses[HL_FIELDS] = {0}, depth = 0;
    analysis->follower = -1;
    if (stencil->stages > 1 || strchr(rule, '#') || strchr(stencil->helpers, '#') ||
        mentions(rule, "return") || mentions(rule, "goto"))
        return;
    token before = {";", 1};
    for (token at = next_token(rule); at.length; before = at, at = after(at)) {
        depth += (strchr("([{", *at.text) != NULL) - (strchr(")]}", *at.text) != NULL);
        const bool is_field = field_named(stencil, at) >= 0 && !is(before, ".");
        if (is_field &&
            (isalpha((unsigned char)*before.text) || is(after(at), "=") || is(after(at), "{")))
            return;
        if (!is(at, "next")) continue;
        if (!is(after(at), ".")) return;
        const int field = field_named(stencil, after(after(at)));
        uses[field]++;
        sources[field] = !depth && strchr(";}", *before.text) ? copied_field(stencil, at) : -1;
    }
    for (int f = 0; f < stencil->field_count; f++) {
        const hl_reach own_cell = {.assigned = true};
        const int source = sources[f];
        if (uses[f] != 1 || source < 0 || source == f || !analysis->changes[source] ||
            !hl_same_dtype(stencil->fields[f].dtype, stencil->fields[source].dtype) ||
            memcmp(&analysis->reach[0][f], &own_cell, sizeof own_cell) != 0)
            continue;
        analysis->follower = f;
        analysis->leader = source;
    }
}

hiplet_status hl_analyse(const hiplet_stencil *stencil, const hl_plan *plan,
                         hl_analysis *analysis) {
    *analysis = (hl_analysis){0};
    for (int stage = 0; stage < stencil->stages; stage++) {
        hl_reach *reach = analysis->reach[stage];
        HL_TRY(scan(stencil, stencil->rules[stage], true, plan, reach, analysis));
        HL_TRY(scan(stencil, stencil->helpers, false, plan, reach, analysis));
        for (int axis = 0; axis < 3; axis++) {
            int64_t below = 0, above = 0;
            for (int field = 0; field < stencil->field_count; field++) {
                below = hl_max(below, reach[field].below[axis]);
                above = hl_max(above, reach[field].above[axis]);
                analysis->changes[field] |= reach[field].assigned;
            }
            analysis->below[axis] += (int)below;
            analysis->above[axis] += (int)above;
        }
    }
    find_follower(stencil, analysis);
    return HIPLET_OK;
}

static bool is_double_literal(token one) {
    if (!isdigit((unsigned char)one.text[*one.text == '.'])) return false;
    const bool hex = one.length > 1 && tolower(one.text[1]) == 'x';
    return (int)strcspn(one.text, hex ? "pP" : ".eE") < one.length &&
           tolower(one.text[one.length - 1]) != 'f';
}

static int float_bits(const hiplet_stencil *stencil, int field) {
    const bool real = field >= 0 && stencil->fields[field].dtype.code == HIPLET_FLOAT;
    return real ? stencil->fields[field].dtype.bits : 0;
}

/* The widest floating field that a statement names, or if it names none, that there is. */
static int statement_bits(const hiplet_stencil *stencil, token first) {
    int64_t named = 0, any = 0;
    for (token at = first; at.length && !is(at, ";"); at = after(at))
        named = hl_max(named, float_bits(stencil, field_named(stencil, at)));
    for (int f = 0; f < stencil->field_count; f++) any = hl_max(any, float_bits(stencil, f));
    return (int)(named ? named : any);
}

/* Only a literal that is an operand of arithmetic can promote anything. */
static bool find_literal(const hiplet_stencil *stencil, const char *text, token *literal) {
    token before = {" ", 0}, earlier = before;
    int bits = 0;
    for (token at = next_token(text); at.length; earlier = before, before = at, at = after(at)) {
        if (!before.length || is(before, ";")) bits = statement_bits(stencil, at);
        const bool sign = strchr("+-", *before.text) && strchr("=(,{?:", *earlier.text);
        const bool compound = is(before, "=") && strchr("+-*/", *earlier.text);
        const bool operand =
            (strchr("+-*/", *before.text) && !sign) || compound ||
            (after(at).length && strchr("+-*/", *after(at).text) && !is(earlier, "float"));
        *literal = at;
        if (bits == 32 && operand && is_double_literal(at)) return true;
    }
    return false;
}

void hl_find_promotion(hiplet_stencil *stencil) {
    token literal;
    for (int stage = 0; stage <= stencil->stages; stage++)
        if (find_literal(stencil,
                         stage < stencil->stages ? stencil->rules[stage] : stencil->helpers,
                         &literal)) {
            snprintf(stencil->warning, sizeof stencil->warning,
                     "the literal %.*s is a double, and promotes float32 arithmetic to double, "
                     "which is slower and "
                     "rounds differently: write %.*sf, or double(%.*s) if you mean it",
                     literal.length, literal.text, literal.length, literal.text, literal.length,
                     literal.text);
            return;
        }
}
