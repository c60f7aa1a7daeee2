#include "stencil/tapes.h"

#include "stencil/regions.h"

int64_t hl_tape_bytes(const hl_job *job, int number) {
    const hiplet_stencil *forward = hl_forward(job->stencil);
    const hl_tape *tape = &forward->tapes[number];
    int64_t cells = 1;
    for (int axis = 0; axis < 3; axis++)
        if (hl_axis_exists(job, axis)) cells *= job->a.head.shape[axis] + 2 * (int64_t)tape->margin;
    if (forward->rules[tape->rule].has_region) cells = hl_cells_of_boxes(job, forward, tape->rule);
    return job->members * cells * hl_dtype_bytes(tape->variable.dtype);
}

int64_t hl_taped_bytes(const hl_job *job) {
    int64_t bytes = 0;
    for (int i = 0; i < hl_used_tapes(job); i++) bytes += hl_tape_bytes(job, i);
    return bytes;
}

void hl_load_tapes(hl_job *job, char *const *tapes, int64_t first_step) {
    for (int i = 0; i < job->stencil->tape_count; i++)
        job->a.words[hl_tape_word(job->stencil, i)].bits =
            (uintptr_t)tapes[i] - (uint64_t)first_step * (uint64_t)hl_tape_bytes(job, i);
}

static void write_corner(FILE *out, int ndim, const int64_t *given) {
    int64_t corner[3] = {0};
    for (int i = 0; i < ndim; i++) corner[hl_kernel_axis(ndim, i)] = given[i];
    fprintf(out, ", {{%" PRId64 ", %" PRId64 ", %" PRId64 "}}", corner[0], corner[1], corner[2]);
}

void hl_write_tape(FILE *out, const hl_job *job, int number, const char *c_type) {
    const hiplet_stencil *forward = hl_forward(job->stencil);
    const hl_tape *tape = &forward->tapes[number];
    const bool in_region = forward->rules[tape->rule].has_region;
    fprintf(
        out,
        "[[maybe_unused]] const auto %s = hiplet::stencil::tape<hl_Plan, %s, %d, %d, %d>(hl_at, "
        "hiplet::stencil::TapeRow",
        tape->variable.name, c_type, number, tape->margin, in_region);
    fprintf(out, in_region ? "()" : "::of_grid(hl_at, %d)", tape->margin);
    for (int i = 0; i < forward->region_count; i++) {
        if (forward->regions[i].rule != tape->rule) continue;
        fputs(".with_box(hl_at", out);
        write_corner(out, job->setting->ndim, forward->regions[i].first);
        write_corner(out, job->setting->ndim, forward->regions[i].end);
        fputs(")", out);
    }
    fputs(");\n", out);
}
