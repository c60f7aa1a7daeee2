/* Three changes to a user's text, for the compilers' sake.
 * - Loops over offsets are unrolled, so that the cells that they read can be in registers.
 * - Many reads of one field are gathered by a loop. The compiler then simplifies one read and
 * copies the result, which is several times as quick as simplifying each.
 * - Signed arithmetic wraps: see wrapping.hpp. */
#include "stencil/text.h"

enum { FEWEST_GATHERED = 16, SPARSEST_GATHER = 3 };

/* After one of these, `*` declares or dereferences and `-` negates. */
static const char KEYWORDS[] =
    "return else case do operator auto const volatile void bool char short "
    "int long signed unsigned float double";

static bool has_integers(const hiplet_stencil *stencil) {
    for (int f = 0; f < stencil->field_count; f++)
        if (stencil->fields[f].dtype.code <= HIPLET_UINT) return true;
    for (int i = 0; i < stencil->param_count; i++)
        if (stencil->params[i].dtype.code <= HIPLET_UINT) return true;
    return false;
}

/* Whether a loop's counter goes into an offset or a component's number anywhere after `keyword`. */
static bool is_over_reads(const hiplet_stencil *stencil, hl_lexeme keyword, hl_lexeme counter,
                          bool in_helpers) {
    int depth = 0; /* inside a read */
    hl_lexeme before = keyword;
    for (hl_lexeme at = counter; at.length; before = at, at = hl_token_after(at)) {
        const bool is_field =
            hl_field_named(stencil, before) ||
            (in_helpers && hl_is_identifier(before) && !hl_token_is(before, "for if while"));
        if (depth || (is_field && hl_token_is(at, "( [")) ||
            (*before.text == ')' && *at.text == '['))
            depth += hl_nesting(at);
        if (depth && hl_same_token(at, counter)) return true;
    }
    return false;
}

static bool should_unroll(const hiplet_stencil *stencil, const hl_names *names, int index,
                          hl_lexeme before, hl_lexeme at) {
    const bool in_helpers = index == stencil->stages;
    if (before.in_directive != at.in_directive || hl_token_matches(before, "HL_* HIPLET_*"))
        return false;
    for (int stage = 0; stage < stencil->stages; stage++)
        if (stencil->rules[stage].is_dynamic && (in_helpers || stage == index)) return false;
    const hl_lexeme counter = hl_constant_counter(names, at);
    return counter.length && (!in_helpers || stencil->passes_fields) &&
           is_over_reads(stencil, at, counter, in_helpers);
}

static bool ends_operand(hl_lexeme token) {
    if (hl_is_identifier(token)) return !hl_token_is(token, KEYWORDS);
    return hl_token_is(token, ") ]") ||
           (token.length &&
            strchr("0123456789", token.text[*token.text == '.' && token.length > 1]));
}

/* The cells of a box, or of a star's arms one after another. */
static int64_t count_gathered(const hl_footprint *footprint, int ndim) {
    int64_t count = footprint->is_diagonal;
    for (int i = 0; i < ndim; i++) {
        const int length = footprint->most[i] - footprint->least[i] + 1;
        count = footprint->is_diagonal ? count * length : count + length;
    }
    return count;
}

static bool is_gathered(const hiplet_stencil *stencil, const hl_names *names, int stage, int ndim,
                        const hl_variable *field) {
    const hl_rule *rule = &stencil->rules[stage];
    const hl_footprint *footprint = &rule->footprints[field->first];
    const hl_lexeme name = {field->name, (int)strlen(field->name)};
    return field->count == 1 && !rule->has_loops && footprint->reads >= FEWEST_GATHERED &&
           count_gathered(footprint, ndim) <= (int64_t)SPARSEST_GATHER * footprint->reads &&
           !hl_is_listed(&names->macros, name) && !hl_may_be_redeclared(rule->text, name);
}

static void write_gather(FILE *out, const hl_variable *field, const hl_footprint *footprint,
                         int ndim) {
    fprintf(out, "decltype(+%s) hl_cells_%s[%" PRId64 "]; { int hl_k = 0; ", field->name,
            field->name, count_gathered(footprint, ndim));
    for (int arm = 0; arm < (footprint->is_diagonal ? 1 : ndim); arm++) {
        for (int i = 0; i < ndim; i++) {
            const bool varies = footprint->is_diagonal || i == arm;
            fprintf(out, "HL_UNROLL_RULE for (int hl_%d = %d; hl_%d <= %d; hl_%d++) ", i,
                    varies * footprint->least[i], i, varies * footprint->most[i], i);
        }
        fprintf(out, "hl_cells_%s[hl_k++] = %s.gather(%.*s); ", field->name, field->name,
                5 * ndim - 1, "hl_0,hl_1,hl_2");
    }
    fputs("} ", out);
}

/* Where a read such as `u(1,0)` lies among the gathered cells, or -1. Leaves `at` on its last
 * token. */
static int64_t find_gathered(const hl_footprint *footprint, int ndim, hl_lexeme *at) {
    hl_lexeme end = hl_token_after(*at);
    int64_t in_box = 0, in_star = -footprint->least[0], arms = 0, axes = 0;
    long d[3];
    for (int i = 0; i < ndim; i++) {
        if (!hl_token_is(end, i ? "," : "(")) return -1;
        const hl_lexeme first = hl_token_after(end);
        end = hl_end_of_argument(first);
        if (!hl_is_whole_number(first, end, &d[i]) || d[i] < footprint->least[i] ||
            d[i] > footprint->most[i])
            return -1;
        const int length = footprint->most[i] - footprint->least[i] + 1;
        in_box = in_box * length + d[i] - footprint->least[i];
        if (d[i]) in_star = arms + d[i] - footprint->least[i];
        arms += length;
        axes += d[i] != 0;
    }
    const bool is_sideways = axes > (d[0] != 0);
    if (!hl_token_is(end, ")") || memchr(at->text, '\n', (size_t)(end.text - at->text)) ||
        (axes > 1 && !footprint->is_diagonal) ||
        (is_sideways && (d[0] < footprint->sideways_least || d[0] > footprint->sideways_most)))
        return -1;
    *at = end;
    return footprint->is_diagonal ? in_box : in_star;
}

void hl_rewrite(FILE *out, const hiplet_stencil *stencil, const hl_names *names, int index,
                int ndim) {
    const char *written = hl_text(stencil, index);
    uint64_t gathered = 0;
    for (int f = 0; f < stencil->field_count && index < stencil->stages &&
                    !hl_first_token(written).in_directive;
         f++) {
        if (!is_gathered(stencil, names, index, ndim, &stencil->fields[f])) continue;
        write_gather(out, &stencil->fields[f],
                     &stencil->rules[index].footprints[stencil->fields[f].first], ndim);
        gathered |= UINT64_C(1) << f;
    }
    const bool wraps = has_integers(stencil);
    hl_lexeme before = {""};
    int place_in_directive = 0;
    bool is_code = true;
    HL_EACH_TOKEN (at, written) {
        place_in_directive = at.starts_line ? 0 : place_in_directive + 1;
        if (at.starts_line) is_code = !at.in_directive || hl_begins_directive(at, "define");
        const char sign = *at.text, *start = at.text;
        const hl_variable *field = gathered && !at.in_directive && !hl_token_is(before, ". -> ::")
                                       ? hl_field_named(stencil, at)
                                       : NULL;
        const int64_t place =
            field && hl_has_bit(gathered, (int)(field - stencil->fields))
                ? find_gathered(&stencil->rules[index].footprints[field->first], ndim, &at)
                : -1;
        if (place >= 0) {
            fprintf(out, "%.*s(+hl_cells_%s[%" PRId64 "])", (int)(start - written), written,
                    field->name, place);
            written = at.text + at.length;
        }
        const bool is_binary = wraps && is_code && (!at.in_directive || place_in_directive > 3) &&
                               hl_token_is(at, "+ - *") && at.text[1] != sign &&
                               ends_operand(before);
        const bool is_compound = is_binary && at.text[1] == '=';
        if (is_binary || (is_code && should_unroll(stencil, names, index, before, at))) {
            fwrite(written, 1, (size_t)(at.text - written), out);
            written = at.text + 2 * is_compound;
            if (is_compound)
                fprintf(out, "%c= hl_wraps =", sign);
            else
                fputs(!is_binary    ? "HL_UNROLL_RULE "
                      : sign == '*' ? "* hl_wraps "
                                    : "+ hl_wraps ",
                      out);
        }
        before = at;
    }
    fputs(written, out);
}
