#include "stencil/variant.h"

#include "stencil/kernels.h"
#include "stencil/tuner.h"

void hl_use_variant(hl_job *job, hl_variant *variant) {
    job->variant = variant;
    job->setting = &variant->setting;
    job->analysis = &variant->analysis;
    job->is_fixed = false;
}

static hiplet_status find(hl_job *job, const hl_setting *setting, hl_variant **chain) {
    hl_variant *variant = *chain;
    while (variant && memcmp(&variant->setting, setting, sizeof *setting) != 0)
        variant = variant->next;
    if (!variant) {
        if (!(variant = calloc(1, sizeof *variant))) return HL_NO_MEMORY();
        variant->setting = *setting;
        const hiplet_status status = hl_analyse(job->stencil, setting, &variant->analysis);
        if (status) {
            hl_forget_variants(job->stencil->context, &variant);
            return status;
        }
        variant->next = *chain;
        *chain = variant;
    }
    hl_use_variant(job, variant);
    return HIPLET_OK;
}

hiplet_status hl_choose_variant(hl_job *job, hl_setting *setting, hl_variant **chain) {
    const hl_step_args *a = &job->a.head;
    setting->is_tiny = setting->is_huge = false;
    HL_TRY(find(job, setting, chain));
    const hl_analysis *analysis = job->analysis;
    for (int axis = 0; axis < 3; axis++)
        for (const hl_stage *stage = analysis->stages;
             stage < analysis->stages + job->stencil->stages; stage++)
            setting->is_tiny |= a->extent[axis] &&
                                a->extent[axis] <= hl_max(stage->below[axis], stage->above[axis]);

    const int64_t longest = hl_max(hl_max(a->shape[0], a->shape[1]),
                                   hl_max(a->shape[2], llabs(a->origin[hl_first_axis(job)])));
    setting->is_huge = longest > 1 << 28 || a->extent[0] * a->extent[1] * a->extent[2] > 1 << 30;
    if (setting->is_tiny || setting->is_huge) HL_TRY(find(job, setting, chain));
    return HIPLET_OK;
}

/* The simulators get there sooner, so that tests can. */
void hl_consider_fixing(hl_job *job) {
    const hl_i64 *extent = job->a.head.extent;
    const double work =
        (double)job->steps * (double)(job->members * extent[0] * extent[1] * extent[2]);
    const bool pays = work >= (strncmp(job->machine.target, "sim", 3) ? 1 << 24 : 1 << 18);
    if (hl_is_serial(job) || job->setting->is_slab || job->setting->is_huge) return;
    for (int i = 0; i < HL_MOST_FIXED && !job->is_fixed; i++) {
        hl_i64 *fixed = job->variant->fixed[i];
        if (!*fixed && pays) memcpy(fixed, extent, 3 * sizeof *fixed);
        job->is_fixed = !memcmp(fixed, extent, 3 * sizeof *fixed);
    }
}

void hl_forget_variants(hiplet_context *context, hl_variant **chain) {
    for (hl_variant *variant; (variant = *chain); free(variant)) {
        *chain = variant->next;
        hl_forget_kernels(context, variant);
        hl_forget_contests(variant);
        hl_release_analysis(&variant->analysis);
    }
}
