#include "stencil/analysis.h"

static hiplet_status check_dimensions(const hiplet_stencil *stencil, const hl_rule *rule,
                                      int ndim) {
    for (int count = 1; count <= 3; count++)
        HL_CHECK(count == ndim || !rule->reads[count].length,
                 "the rule reads %.*s, but the grid has %d dimensions", rule->reads[count].length,
                 rule->reads[count].text, ndim);
    for (int axis = ndim; axis <= 3; axis++)
        HL_CHECK(!rule->positions[axis - 1].length,
                 "the rule uses %.*s, but the grid's last axis is number %d",
                 rule->positions[axis - 1].length, rule->positions[axis - 1].text, ndim - 1);
    for (int c = 0; c < stencil->components && stencil->is_declared; c++)
        for (int axis = ndim; axis < 3; axis++)
            HL_CHECK(!rule->footprints[c].least[axis] && !rule->footprints[c].most[axis],
                     "an access reads %s along axis %d, but the grid has %d dimensions",
                     hl_field_of(stencil, c)->name, axis, ndim);
    return HIPLET_OK;
}

/* How far back from a cell a face can turn a read that goes `distance` towards it. */
static int turned_back(int mode, int distance) {
    return mode == HL_MIRROR ? distance : mode == HL_REFLECT || mode == HL_ODD ? distance - 1 : 0;
}

static void widen_for_faces(const int faces[2], int *below, int *above) {
    const int down = *below;
    *below = (int)hl_max(down, turned_back(faces[1], *above));
    *above = (int)hl_max(*above, turned_back(faces[0], down));
}

static hl_reach reach_of(const hl_footprint *footprint, const hl_component *about, int ndim) {
    hl_reach reach = {.assigned = footprint->assigned,
                      .leader = about->has_points ? -1 : footprint->leader};
    for (int i = 0; i < ndim; i++) {
        const int axis = hl_kernel_axis(ndim, i);
        reach.below[axis] = -footprint->least[i];
        reach.above[axis] = footprint->most[i];
        widen_for_faces(about->boundary[axis], &reach.below[axis], &reach.above[axis]);
    }
    if (ndim > 1) {
        reach.sideways = footprint->sideways_most;
        reach.sideways_below = -footprint->sideways_least;
        widen_for_faces(about->boundary[HL_PLANES], &reach.sideways_below, &reach.sideways);
    }
    return reach;
}

/* The text may read a cell several times, and a loop is counted as if it read all that it could. */
static hl_usage usage_of(const hl_footprint *footprint, int ndim) {
    int64_t star = 1, box = 1;
    for (int i = 0; i < ndim; i++) {
        star += footprint->most[i] - footprint->least[i];
        box = hl_min(box * (footprint->most[i] - footprint->least[i] + 1), 1 << 20);
    }
    const bool is_diagonal = footprint->is_diagonal && ndim > 1;
    return (hl_usage){(int)hl_min(footprint->reads, is_diagonal ? box : star), is_diagonal};
}

static void analyse_stage(const hiplet_stencil *stencil, int ndim, int number,
                          hl_analysis *analysis) {
    const hl_rule *rule = &stencil->rules[number];
    hl_stage *stage = &analysis->stages[number];
    for (int c = 0; c < stencil->components; c++) {
        hl_footprint footprint = rule->footprints[c];
        if (analysis->components[c].is_scratch && !analysis->changes[c]) /* it is all zeros still */
            footprint = (hl_footprint){.leader = -1, .assigned = footprint.assigned};
        stage->reach[c] = reach_of(&footprint, &analysis->components[c], ndim);
        const hl_reach *reach = &stage->reach[c];
        stage->usage[c] = usage_of(&footprint, ndim);
        stage->reads += stage->usage[c].reads;
        for (int i = 0; i < ndim; i++) {
            const int axis = hl_kernel_axis(ndim, i);
            stage->unturned[0][axis] = (int)hl_max(stage->unturned[0][axis], -footprint.least[i]);
            stage->unturned[1][axis] = (int)hl_max(stage->unturned[1][axis], footprint.most[i]);
        }
        analysis->changes[c] |= reach->assigned;
        for (int axis = 0; axis < 3; axis++) {
            stage->below[axis] = (int)hl_max(stage->below[axis], reach->below[axis]);
            stage->above[axis] = (int)hl_max(stage->above[axis], reach->above[axis]);
        }
    }
    stage->operations =
        rule->has_loops ? rule->operations / 2 + 2 * stage->reads : rule->operations;
    analysis->is_dynamic |= rule->is_dynamic;
    for (int axis = 0; axis < 3; axis++) {
        analysis->below[axis] += stage->below[axis];
        analysis->above[axis] += stage->above[axis];
    }
}

/* A face matters only to the components that are read along its axis. The rest go with those. */
static void compare_faces(const hiplet_stencil *stencil, int axis, hl_analysis *analysis) {
    bool crosses[HL_COMPONENTS] = {0}, any_bounded = false;
    bool *wraps = analysis->wraps[axis];
    for (int c = 0; c < stencil->components; c++) {
        for (const hl_stage *stage = analysis->stages; stage < analysis->stages + stencil->stages;
             stage++)
            crosses[c] |= stage->reach[c].below[axis] || stage->reach[c].above[axis];
        for (int side = 0; side < 2 && crosses[c]; side++) {
            wraps[side] |= analysis->components[c].boundary[axis][side] == HL_WRAP;
            any_bounded |= analysis->components[c].boundary[axis][side] != HL_WRAP;
        }
    }
    for (int c = 0; c < stencil->components && !any_bounded; c++) {
        const int *faces = analysis->components[c].boundary[axis];
        wraps[0] = wraps[1] = wraps[0] || faces[0] == HL_WRAP || faces[1] == HL_WRAP;
    }
    analysis->is_mixed[axis] = any_bounded && (wraps[0] || wraps[1]);
    for (int c = 0; c < stencil->components; c++)
        for (int side = 0; side < 2 && !crosses[c]; side++)
            analysis->components[c].boundary[axis][side] = wraps[side] ? HL_WRAP : HL_NEAREST;
}

hiplet_status hl_analyse(const hiplet_stencil *stencil, const hl_setting *setting,
                         hl_analysis *analysis) {
    *analysis =
        (hl_analysis){.counts_steps = stencil->draws || stencil->names_step || setting->by_step ||
                                      setting->has_points || setting->uses_tapes};
    for (int c = 0; c < stencil->components; c++) {
        const int f = stencil->field_of[c];
        hl_component *about = &analysis->components[c];
        *about = (hl_component){f, stencil->fields[f].count, setting->lacks[f],
                                stencil->fields[f].is_scratch, hl_has_bit(setting->has_points, f)};
        for (int face = 0; face < 6; face++)
            about->boundary[face / 2][face % 2] = setting->boundary[f][face / 2][face % 2];
    }
    for (int number = 0; number < stencil->stages; number++) {
        hl_stage *stage = &analysis->stages[number];
        HL_TRY(check_dimensions(stencil, &stencil->rules[number], setting->ndim));
        stage->reach = calloc((uint8_t)stencil->components, sizeof *stage->reach);
        stage->usage = calloc((uint8_t)stencil->components, sizeof *stage->usage);
        if (!stage->reach || !stage->usage) return HL_NO_MEMORY();
        analyse_stage(stencil, setting->ndim, number, analysis);
    }
    for (int axis = 0; axis < 3; axis++) compare_faces(stencil, axis, analysis);
    return HIPLET_OK;
}

void hl_release_analysis(hl_analysis *analysis) {
    for (hl_stage *stage = analysis->stages; stage < analysis->stages + HL_STAGES; stage++) {
        free(stage->reach);
        free(stage->usage);
    }
}
