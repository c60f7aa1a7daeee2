/* Writes the source for a plan: a struct that describes it to the templates in rule.hpp. */
#include "stencil/stencil.h"

#include <stdio.h>

static const char *c_type(hiplet_dtype dtype) {
    static const char *const integers[2][4] = {
        {"signed char", "short", "int", "long long"},
        {"unsigned char", "unsigned short", "unsigned", "unsigned long long"}};
    if (dtype.code == HIPLET_FLOAT) return dtype.bits == 32 ? "float" : "double";
    return dtype.code == HIPLET_BOOL ? "bool"
                                     : integers[dtype.code][__builtin_ctz(dtype.bits / 8U)];
}

static void write_fields(FILE *out, const hiplet_stencil *stencil) {
    for (int promoted = 0; promoted < 2; promoted++) {
        fputs(promoted ? "struct hl_Promoted {" : "struct hl_Cell {", out);
        for (const hl_variable *field = stencil->fields;
             field < stencil->fields + stencil->field_count; field++)
            fprintf(out, " %s %s;",
                    promoted && field->dtype.bits < 32 ? "int" : c_type(field->dtype), field->name);
        fputs(" };\n", out);
    }
    fputs("template <int, class At> HIPLET_FN void hl_apply(const At &, hl_Cell &);\n"
          "struct hl_Plan {\nusing Cell = hl_Cell;\nusing Promoted = hl_Promoted;\n"
          "template <int F, class Any> HIPLET_FN static auto &of(Any &cell) {\n",
          out);
    for (int i = 0; i < stencil->field_count; i++)
        fprintf(out, "if constexpr (F == %d) return cell.%s;\n", i, stencil->fields[i].name);
    fputs("}\ntemplate <int F> HIPLET_FN static auto type() { Cell cell = {}; return of<F>(cell); "
          "}\n",
          out);
}

static void write_geometry(FILE *out, const hiplet_stencil *stencil, const hl_plan *plan,
                           const hl_analysis *analysis) {
    fprintf(out,
            "static constexpr int ndim = %d, fields = %d, stages = %d, radius = %d, steps = %d;\n"
            "static constexpr int planes = %d, rows = %d, width = %d, aligned = %d;\n"
            "static constexpr int thread_rows = %d, prefetch_planes = %d, column_planes = %d;\n"
            "static constexpr int line_cells = %d, leap_reach = %d;\n",
            plan->ndim, stencil->field_count, stencil->stages, stencil->radius, plan->steps,
            plan->planes, plan->rows, plan->width, plan->aligned, plan->thread_rows,
            plan->prefetch_planes, plan->column_planes, plan->line_cells, plan->leap_reach);
    if (plan->method == HL_LEAPFROG)
        fprintf(out, "static constexpr int leader = %d, follower = %d;\n", analysis->leader,
                analysis->follower);
    fputs("HIPLET_FN static constexpr int boundary(int axis, int side) { return ", out);
    for (int axis = 0; axis < 3; axis++)
        fprintf(out, "axis == %d ? (side ? %d : %d) : ", axis, plan->boundary[axis][1],
                plan->boundary[axis][0]);
    fputs("0; }\nHIPLET_FN static constexpr hl_reach reach(int stage, int field) {\n", out);
    for (int stage = 0; stage < stencil->stages; stage++)
        for (int field = 0; field < stencil->field_count; field++) {
            const hl_reach *r = &analysis->reach[stage][field];
            fprintf(out,
                    "if (stage == %d && field == %d) return {{%d, %d, %d}, {%d, %d, %d}, %d, %d, "
                    "%d};\n",
                    stage, field, r->below[0], r->below[1], r->below[2], r->above[0], r->above[1],
                    r->above[2], r->sideways, r->sideways_below, r->assigned);
        }
    fputs("return {};\n}\n", out);
}

/* Outside the Plan, so that none of its names can hide one of the user's. */
static void write_rules(FILE *out, const hiplet_stencil *stencil, const hl_plan *plan,
                        const hl_analysis *analysis) {
    fprintf(out,
            "#ifdef __HIP__\n#pragma clang force_cuda_host_device begin\n#endif\n"
            "#line 1 \"helpers\"\n%s\n\n#line 1 \"generated\"\n"
            "#ifdef __HIP__\n#pragma clang force_cuda_host_device end\n#endif\n"
            "template <int hl_stage, class hl_Surroundings>\n"
            "HIPLET_FN void hl_apply(const hl_Surroundings &hl_at, hl_Cell &next) {\n"
            "[[maybe_unused]] const auto pos = hl_at.pos(), shape = hl_at.shape();\n"
            "[[maybe_unused]] const long long step = hl_at.step;\n",
            stencil->helpers);
    if (analysis->draws)
        fputs("hiplet::Stream rng(hl_at.a.seed, hl_at.item(), hiplet::domain::stencil + (step << "
              "20) + (hl_stage << 16));\n",
              out);
    for (int i = 0; i < stencil->field_count; i++)
        fprintf(out, "[[maybe_unused]] const auto %s = hl_at.template field<%d>();\n",
                stencil->fields[i].name, i);
    for (int i = 0; i < stencil->param_count; i++)
        fprintf(out, "[[maybe_unused]] const auto %s = hl_at.template param<%s, %d, %d>();\n",
                stencil->params[i].name, c_type(stencil->params[i].dtype), i,
                (int)(plan->varying >> i & 1));
    for (int stage = 0; stage < stencil->stages; stage++) {
        fprintf(out, "if constexpr (hl_stage == %d) {\n", stage);
        fprintf(out, stencil->stages > 1 ? "#line 1 \"rule %d\"\n" : "#line 1 \"rule\"\n",
                stage + 1);
        fprintf(out, "%s\n\n}\n", stencil->rules[stage]);
    }
    fputs("#line 1 \"generated\"\n}\n", out);
}

static void write_kernels(FILE *out, const hiplet_stencil *stencil, const hl_plan *plan) {
    static const char kernel[] =
        "HL_KERNEL(hl_%s%d, hl_step_args, %d, %d) { hiplet::stencil::%s<hl_Plan%s>(a); }\n";
    if (plan->method == HL_STRIP)
        fprintf(out, kernel, "step", 0, hl_strip_threads(plan), plan->resident, "strips", "");
    if (plan->method == HL_TILE) fprintf(out, kernel, "step", 0, HL_TILE_BLOCK, 1, "tiles", "");
    if (plan->method == HL_LEAPFROG) {
        fprintf(out, kernel, "step", 0, HL_LEAP_LANES * HL_LEAP_ROWS, 1, "leapfrog", "");
        fprintf(out, kernel, "points", 0, HL_DIRECT_BLOCK, 1, "leapfrog_points", "");
    }
    if (plan->method != HL_DIRECT) return;
    fprintf(out, kernel, "points", 0, HL_DIRECT_BLOCK, 1, "points", "");
    for (int stage = 0; stage < stencil->stages; stage++) {
        char argument[16];
        snprintf(argument, sizeof argument, ", %d", stage);
        fprintf(out, kernel, "step", stage, HL_DIRECT_BLOCK, plan->resident, "direct", argument);
    }
}

/* The kernels come before the user's text, whose macros could otherwise spoil them. */
hiplet_status hl_stencil_source(const hiplet_stencil *stencil, const hl_plan *plan,
                                const hl_analysis *analysis, char **text) {
    static const char *const headers[] = {[HL_DIRECT] = "direct",
                                          [HL_STRIP] = "strip",
                                          [HL_TILE] = "tile",
                                          [HL_LEAPFROG] = "leapfrog"};
    size_t size;
    FILE *out = open_memstream(text, &size);
    if (!out) return HL_NO_MEMORY();
    fprintf(out, "#include \"stencil/%s.hpp\"\n", headers[plan->method]);
    if (analysis->draws) fputs("#include <hiplet/device/random.h>\n", out);
    write_fields(out, stencil);
    write_geometry(out, stencil, plan, analysis);
    fputs("template <int Stage, class At> HIPLET_FN static void apply(const At &at, Cell &next) { "
          "hl_apply<Stage>(at, next); }\n};\n",
          out);
    write_kernels(out, stencil, plan);
    write_rules(out, stencil, plan, analysis);
    return fclose(out) ? HL_NO_MEMORY() : HIPLET_OK;
}
