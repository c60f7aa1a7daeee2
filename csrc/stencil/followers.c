/* Finds the components that a rule only overwrites with what another was, as `before` in a leapfrog
 * scheme. Such a follower need not be written: it can swap buffers with its leader.
 *
 * A mistake here would be a wrong answer, so the text has to leave no doubt at all. */
#include "stencil/text.h"

/* Nothing in the rule can jump over a statement, or give a field's name another meaning in the
 * outermost scope. There a name is safe to the right of an `=`, or inside a control statement. */
static bool is_plain(const hiplet_stencil *stencil, const hl_names *names, const char *text) {
    hl_lexeme before = {";", 1};
    int depth = 0;
    bool is_safe = false, in_braces = false;
    HL_EACH_TOKEN (at, text) {
        if (at.in_directive || hl_is_listed(&names->macros, at) ||
            hl_token_is(at, "return goto enum union using"))
            return false;
        if (hl_token_is(at, "next") && !hl_token_is(hl_token_after(at), ".")) return false;
        if (hl_field_named(stencil, at) && !hl_token_is(before, ".") && !is_safe && !in_braces)
            return false;
        depth += hl_nesting(at);
        if (!depth && hl_token_is(at, "= if for while switch")) is_safe = true;
        if (!depth && hl_token_is(at, "; , }")) is_safe = false;
        in_braces = depth && (in_braces || hl_token_is(at, "{"));
        before = at;
    }
    return !names->hides_tokens;
}

/* The component that `name`, `name[3]` or `name(0,0)[3]` is, or -1. Leaves `at` after it. */
static int take_own_cell(const hiplet_stencil *stencil, hl_lexeme *at) {
    const hl_variable *field = hl_field_named(stencil, *at);
    if (!field) return -1;
    *at = hl_token_after(*at);
    if (hl_token_is(*at, "(")) {
        do *at = hl_token_after(*at);
        while (hl_token_is(*at, "0 ,"));
        if (!hl_token_is(*at, ")")) return -1;
        *at = hl_token_after(*at);
    }
    if (field->count == 1) return field->first;
    const hl_lexeme index = hl_token_after(*at), closing = hl_token_after(index);
    long q;
    if (!hl_token_is(*at, "[") || !hl_token_is(closing, "]") ||
        !hl_is_whole_number(index, closing, &q) || q >= field->count)
        return -1;
    *at = hl_token_after(closing);
    return field->first + (int)q;
}

static bool can_follow(const hiplet_stencil *stencil, const hl_rule *rule, int follower,
                       int leader) {
    const hl_footprint *own = &rule->footprints[follower];
    const hl_variable *one = hl_field_of(stencil, follower), *other = hl_field_of(stencil, leader);
    for (int i = 0; i < 3; i++)
        if (own->least[i] || own->most[i]) return false;
    for (int c = 0; c < stencil->components; c++)
        if (rule->footprints[c].leader == leader || rule->footprints[c].leader == follower)
            return false;
    return follower != leader && own->assigned && rule->footprints[leader].assigned &&
           rule->footprints[leader].leader < 0 && hl_same_dtype(one->dtype, other->dtype) &&
           one->count == other->count && !one->is_scratch && !other->is_scratch;
}

static void find_in(const hiplet_stencil *stencil, hl_rule *rule) {
    int leaders[HL_COMPONENTS], uses[HL_COMPONENTS] = {0}, depth = 0;
    hl_lexeme before = {";", 1};
    HL_EACH_TOKEN (at, rule->text) {
        depth += hl_nesting(at);
        const bool begins_statement = !depth && hl_token_is(before, "; }");
        before = at;
        if (!hl_token_is(at, "next")) continue;
        hl_lexeme rest = hl_token_after(hl_token_after(at));
        const hl_variable *field = hl_field_named(stencil, rest);
        const int follower = take_own_cell(stencil, &rest);
        for (int q = 0; field && q < field->count && follower < 0; q++) uses[field->first + q] += 2;
        if (follower < 0) continue;
        uses[follower]++;
        leaders[follower] = -1;
        if (!begins_statement || !hl_token_is(rest, "=")) continue;
        rest = hl_token_after(rest);
        const int leader = take_own_cell(stencil, &rest);
        if (hl_token_is(rest, ";")) leaders[follower] = leader;
    }
    for (int c = 0; c < stencil->components; c++)
        if (uses[c] == 1 && leaders[c] >= 0 && can_follow(stencil, rule, c, leaders[c]))
            rule->footprints[c].leader = leaders[c];
}

void hl_find_followers(hiplet_stencil *stencil, const hl_names *names) {
    for (hl_rule *rule = stencil->rules; rule < stencil->rules + stencil->stages; rule++)
        if (!rule->has_region && is_plain(stencil, names, rule->text)) find_in(stencil, rule);
}
