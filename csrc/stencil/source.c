#include "stencil/source.h"

#include "stencil/model.h"
#include "stencil/regions.h"
#include "stencil/tapes.h"
#include "stencil/text.h"

static const char *c_type(hiplet_dtype dtype) {
    static const char *const integers[2][4] = {
        {"signed char", "short", "int", "long long"},
        {"unsigned char", "unsigned short", "unsigned", "unsigned long long"}};
    if (dtype.code == HIPLET_FLOAT) return dtype.bits == 32 ? "float" : "double";
    return dtype.code == HIPLET_BOOL ? "bool"
                                     : integers[dtype.code][__builtin_ctz(dtype.bits / 8U)];
}

static bool assigns_field(const hl_rule *rule, const hl_variable *field) {
    for (int c = field->first; c < field->first + field->count; c++)
        if (rule->footprints[c].assigned) return true;
    return false;
}

/* A cell as a rule's `next`, in which what it is thought not to assign is const. So if that is
 * wrong, the rule doesn't compile. Without a rule, the kernels' own. */
static void write_cell(FILE *out, const hiplet_stencil *stencil, const hl_rule *rule) {
    for (const hl_variable *field = stencil->fields; field < stencil->fields + stencil->field_count;
         field++) {
        const bool is_const = rule && !rule->replaces_next && !assigns_field(rule, field);
        fprintf(out, " %s%s %s", is_const ? "const " : "", c_type(field->dtype), field->name);
        fprintf(out, field->count > 1 ? "[%d];" : ";", field->count);
    }
    fputs(" };\n", out);
}

static void write_fields(FILE *out, const hl_job *job) {
    const hiplet_stencil *stencil = job->stencil;
    fputs("template <int C, class Any> HIPLET_FN static auto &of(Any &cell) {\n", out);
    for (const hl_variable *field = stencil->fields; field < stencil->fields + stencil->field_count;
         field++) {
        fprintf(out, "if constexpr (C >= %d && C < %d) return cell.%s", field->first,
                field->first + field->count, field->name);
        fprintf(out, field->count > 1 ? "[C - %d];\n" : ";\n", field->first);
    }
    fputs(
        "}\ntemplate <int C> HIPLET_FN static auto type() { Cell cell = {}; return of<C>(cell); }\n"
        "HIPLET_FN static constexpr hl_component component(int c) { switch (c) {\n",
        out);
    for (int c = 0; c < stencil->components; c++) {
        const hl_component *one = &job->analysis->components[c];
        fprintf(out, "case %d: return {%d, %d, %d, %d, %d, {", c, one->field, one->siblings,
                one->lacks, one->is_scratch, one->has_points);
        for (int axis = 0; axis < 3; axis++)
            fprintf(out, "{%d, %d},", one->boundary[axis][0], one->boundary[axis][1]);
        fputs("}};\n", out);
    }
    fputs("} return {}; }\n", out);
}

static void write_reach(FILE *out, const hl_job *job) {
    const hiplet_stencil *stencil = job->stencil;
    int64_t farthest[HL_STAGES * 6] = {0}, regions[HL_STAGES] = {0};
    fprintf(
        out,
        "HIPLET_FN static constexpr hl_reach reach(int stage, int c) { switch (stage * %d + c) {\n",
        stencil->components);
    for (int number = 0; number < stencil->stages; number++) {
        const hl_stage *stage = &job->analysis->stages[number];
        for (int c = 0; c < stencil->components; c++) {
            const hl_reach *r = &stage->reach[c];
            if (r->assigned || hl_looks_around(r, HL_PLANES))
                fprintf(out, "case %d: return {{%d, %d, %d}, {%d, %d, %d}, %d, %d, %d, %d};\n",
                        number * stencil->components + c, r->below[0], r->below[1], r->below[2],
                        r->above[0], r->above[1], r->above[2], r->sideways, r->sideways_below,
                        r->assigned, r->leader);
        }
        for (int axis = 0; axis < 3; axis++) {
            farthest[number * 6 + axis] = stage->below[axis];
            farthest[number * 6 + 3 + axis] = stage->above[axis];
        }
        regions[number] = stencil->rules[number].has_region;
    }
    fputs("} return {{}, {}, 0, 0, 0, -1}; }\n", out);
    hl_write_table(out, "farthest", farthest, stencil->stages * 6);
    hl_write_table(out, "has_region", regions, stencil->stages);
    fputs("HIPLET_FN static constexpr int stage_reach(int stage, bool above, int axis) { return "
          "farthest(stage * 6 + above * 3 + axis); }\n",
          out);
}

static void write_setting(FILE *out, const hl_job *job) {
    const hiplet_stencil *stencil = job->stencil;
    const hl_setting *setting = job->setting;
    const hl_analysis *is = job->analysis;
    fprintf(
        out,
        "static constexpr int ndim = %d, fields = %d, components = %d, params = %d, stages = %d;\n"
        "static constexpr bool is_batch = %d, is_slab = %d, is_tiny = %d, is_huge = %d;\n"
        "static constexpr bool has_points = %d, counts_steps = %d, has_face_values = %d;\n",
        setting->ndim, stencil->field_count, stencil->components, stencil->param_count,
        stencil->stages, setting->is_batch, setting->is_slab, setting->is_tiny, setting->is_huge,
        setting->has_points != 0, is->counts_steps, setting->has_face_values);
    fprintf(out,
            "static constexpr int tapes = %d, table_words = %d;\n"
            "static constexpr bool uses_tapes = %d, is_adjoint = %d;\n",
            stencil->tape_count, stencil->table_words, setting->uses_tapes,
            stencil->forward != NULL);
    hl_write_by_axis(out, "is_mixed",
                     (const int[]){is->is_mixed[0], is->is_mixed[1], is->is_mixed[2]});
    hl_write_by_axis(out, "low_wraps",
                     (const int[]){is->wraps[0][0], is->wraps[1][0], is->wraps[2][0]});
    hl_write_by_axis(out, "high_wraps",
                     (const int[]){is->wraps[0][1], is->wraps[1][1], is->wraps[2][1]});
    fputs("HIPLET_FN static constexpr bool wraps(int axis, int side) { return side ? "
          "high_wraps(axis) : low_wraps(axis); }\n",
          out);
}

bool hl_needs_copy_back(const hl_job *job, int stage) {
    const hl_reach *reach = job->analysis->stages[stage].reach;
    for (int c = 0; c < job->stencil->components && job->stencil->rules[stage].has_region; c++)
        if (reach[c].assigned && hl_looks_around(&reach[c], HL_PLANES)) return true;
    return false;
}

static void write_kernels(FILE *out, const hl_job *job, const hl_method *method, hl_bounds bounds) {
    static const char kernel[] = "HL_KERNEL(hl_%s%d, hiplet::stencil::Arguments<hl_Plan>, %d, %d) "
                                 "{ hiplet::stencil::%s<hl_Plan%s>(a); }\n";
    if (!method->by_stage) {
        fprintf(out, kernel, "step", 0, bounds.threads, bounds.blocks, method->kernel, "");
        return;
    }
    if (job->setting->has_points) fprintf(out, kernel, "points", 0, HL_BLOCK, 1, "points", "");
    for (int stage = 0; stage < job->stencil->stages; stage++) {
        char argument[16];
        snprintf(argument, sizeof argument, ", %d", stage);
        const int blocks = method->visits_regions && job->stencil->rules[stage].has_region
                               ? bounds.region_blocks
                               : bounds.blocks;
        fprintf(out, kernel, "step", stage, bounds.threads, blocks, method->kernel, argument);
        if (method->visits_regions && hl_needs_copy_back(job, stage))
            fprintf(out, kernel, "copy_back", stage, bounds.threads, 1, "copy_back", argument);
    }
}

static void write_names(FILE *out, const hl_job *job) {
    const hiplet_stencil *stencil = job->stencil;
    const hl_setting *setting = job->setting;
    fputs("[[maybe_unused]] const auto pos = hl_at.pos(), shape = hl_at.shape();\n", out);
    if (job->analysis->counts_steps)
        fputs("[[maybe_unused]] const long long step = hl_at.step;\n", out);
    if (stencil->draws)
        fputs("hiplet::Stream rng(hl_at.fields.a.seed, hl_at.item(), hiplet::domain::stencil + "
              "(step << 20) + (hl_stage << 16));\n",
              out);
    for (const hl_variable *field = stencil->fields; field < stencil->fields + stencil->field_count;
         field++) {
        fprintf(out, "[[maybe_unused]] const auto %s = hl_at.template ", field->name);
        fprintf(out, field->count > 1 ? "vector<%d, %d>();\n" : "scalar<%d>();\n", field->first,
                field->count);
    }
    for (int i = 0; i < stencil->param_count; i++) {
        const hl_variable *param = &stencil->params[i];
        const bool is_listed = param->count && hl_has_bit(setting->in_memory, i);
        fprintf(out, "[[maybe_unused]] const auto %s = hl_at.template %s<%s, %d", param->name,
                is_listed        ? "listed_param"
                : param->count   ? "param"
                : param->entries ? "table_by_value"
                                 : "table",
                c_type(param->dtype), param->entries ? param->first : i);
        if (is_listed)
            fprintf(out, ", %d, %d", hl_has_bit(setting->by_member, i),
                    hl_has_bit(setting->by_step, i));
        fputs(">();\n", out);
    }
}

/* A rule knows its own tapes, and an adjoint's rules know all. */
static void write_tapes(FILE *out, const hl_job *job, int stage) {
    const hl_tape *tapes = hl_forward(job->stencil)->tapes;
    for (int i = 0; i < job->stencil->tape_count; i++)
        if (job->stencil->forward ? stage < 0 : tapes[i].rule == stage)
            hl_write_tape(out, job, i, c_type(tapes[i].variable.dtype));
}

static void write_text(FILE *out, const hl_job *job, const hl_names *names, int index) {
    if (names)
        hl_rewrite(out, job->stencil, names, index, job->setting->ndim);
    else
        fputs(hl_text(job->stencil, index), out);
    fputs("\n\n#line 1 \"generated\"\n", out);
}

/* Outside the Plan, so that none of its names can hide one of the user's. */
static void write_rules(FILE *out, const hl_job *job, const hl_names *names) {
    const hiplet_stencil *stencil = job->stencil;
    fputs(
        "#ifdef __HIP__\n#pragma clang force_cuda_host_device begin\n#endif\n#line 1 \"helpers\"\n",
        out);
    write_text(out, job, names, stencil->stages);
    fputs("#ifdef __HIP__\n#pragma clang force_cuda_host_device end\n#endif\n"
          "template <int hl_stage, class hl_Surroundings>\n"
          "HIPLET_FN void hl_apply(const hl_Surroundings &hl_at, hl_Cell &hl_cell) {\n",
          out);
    write_names(out, job);
    write_tapes(out, job, -1);
    for (int stage = 0; stage < stencil->stages; stage++) {
        fprintf(out, "if constexpr (hl_stage == %d) {\n", stage);
        if (stencil->rules[stage].has_region) {
            fputs("if (!(", out);
            hl_write_region_test(out, job, stage);
            fputs(")) return;\n", out);
        }
        write_tapes(out, job, stage);
        fprintf(out, "[[maybe_unused]] auto &next = reinterpret_cast<hl_Next%d &>(hl_cell);\n{\n",
                stage);
        fprintf(out, stencil->stages > 1 ? "#line 1 \"rule %d\"\n" : "#line 1 \"rule\"\n",
                stage + 1);
        write_text(out, job, names, stage);
        fputs("}}\n", out);
    }
    fputs("}\n", out);
}

static void write_plan(FILE *out, const hl_job *job, const hl_plan *plan, hl_bounds *bounds) {
    int extent[3];
    for (int axis = 0; axis < 3; axis++)
        extent[axis] = job->is_fixed ? (int)job->a.head.extent[axis] : !hl_axis_exists(job, axis);
    hl_write_by_axis(out, "fixed_extent", extent);
    fprintf(out, "static constexpr bool outgrows_l2 = %d;\n",
            job->is_fixed && hl_missed_share(job) == 1);
    plan->method->emit(out, job, plan, bounds);

    fprintf(out, "// %d blocks\n", bounds->blocks);
}

hiplet_status hl_plan_constants(const hl_job *job, const hl_plan *plan, hl_bounds *bounds,
                                char **text) {
    size_t size;
    FILE *out = open_memstream(text, &size);
    if (!out) return HL_NO_MEMORY();
    write_plan(out, job, plan, bounds);
    return hl_close_text(out, HIPLET_OK);
}

/* The kernels come before the user's text, whose macros could otherwise spoil them. */
hiplet_status hl_stencil_source(const hl_job *job, const hl_plan *plan, bool rewritten,
                                char **text) {
    const hiplet_stencil *stencil = job->stencil;
    size_t size;
    FILE *out = open_memstream(text, &size);
    if (!out) return HL_NO_MEMORY();
    fprintf(out, "#include \"stencil/%s.hpp\"\n#include \"stencil/wrapping.hpp\"\n",
            plan->method->kernel);
    if (stencil->draws) fputs("#include <hiplet/device/random.h>\n", out);
    if (stencil->tape_count) fputs("#include \"stencil/tape.hpp\"\n", out);
    fputs("struct hl_Cell {", out);
    write_cell(out, stencil, NULL);
    for (int stage = 0; stage < stencil->stages; stage++) {
        fprintf(out, "struct hl_Next%d {", stage);
        write_cell(out, stencil, &stencil->rules[stage]);
    }

    hl_bounds bounds;
    fputs("template <int, class At> HIPLET_FN void hl_apply(const At &, hl_Cell &);\n"
          "struct hl_Plan {\nusing Cell = hl_Cell;\n"
          "template <int Stage, class At> HIPLET_FN static void apply(const At &at, Cell &next) { "
          "hl_apply<Stage>(at, next); }\n",
          out);
    write_setting(out, job);
    write_fields(out, job);
    write_reach(out, job);
    write_plan(out, job, plan, &bounds);
    fputs("};\n", out);
    write_kernels(out, job, plan->method, bounds);

    hl_names names;
    hl_find_names(stencil, &names);
    write_rules(out, job, rewritten ? &names : NULL);
    return hl_close_text(out, HIPLET_OK);
}
