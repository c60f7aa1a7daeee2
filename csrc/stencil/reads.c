#include "stencil/reads.h"

/* A waiting call's report is in host memory, which costs nothing unless a rule reads amiss. */
void hl_expect_bad_reads(hl_job *job) {
    hl_call *call = job->call;
    const bool is_queued = hl_is_queued(call);
    hl_bad_read *report = hl_hold_bytes(
        call, &call->scratch, is_queued ? HL_DEVICE_MEMORY : HL_MAPPED_MEMORY, sizeof *report);
    if (report && !is_queued) report->fault = HL_NO_FAULT;
    if (is_queued && job->stencil->may_misread) hl_fill(call, report, 0xff, sizeof report->fault);
    job->a.head.bad_read = report;
}

static hiplet_status explain_queued_read(const void *radius, uint64_t fault) {
    (void)fault;
    return HL_FAIL(
        INVALID_VALUE,
        "the rule reads a component that doesn't exist, a cell beyond its radius of %d, or one "
        "that was not declared: a run that waits says which",
        *(const int *)radius);
}

hiplet_status hl_check_reads(const hl_job *job) {
    const hiplet_stencil *stencil = job->stencil;
    const hl_bad_read *report = job->a.head.bad_read;
    if (hl_is_queued(job->call)) {
        if (stencil->may_misread && report)
            hl_check_fault(job->call, &report->fault, explain_queued_read, &stencil->radius,
                           sizeof stencil->radius);
        return job->call->status;
    }
    HL_TRY(hl_wait(job->call));
    if (report->fault == HL_NO_FAULT) return HIPLET_OK;
    if (report->component >= stencil->components) {
        const hl_tape *tape = &hl_forward(stencil)->tapes[report->component - stencil->components];
        return HL_FAIL(INVALID_VALUE, "the rule uses the tape %s beyond its margin of %d",
                       tape->variable.name, tape->margin);
    }
    const hl_variable *field =
        hl_field_of(stencil, (int)(report->component < 0 ? ~report->component : report->component));
    HL_CHECK(report->component >= 0, "the rule reads component %lld of %s, which has %d",
             report->offset[0], field->name, field->count);
    int64_t offset[3];
    bool is_in_radius = true;
    for (int axis = 0; axis < job->setting->ndim; axis++) {
        offset[axis] = report->offset[hl_kernel_axis(job->setting->ndim, axis)];
        is_in_radius &= offset[axis] >= -stencil->radius && offset[axis] <= stencil->radius;
    }
    const hl_label place = hl_shape_name(job->setting->ndim, offset);
    HL_CHECK(!is_in_radius, "the rule reads %s at offset %s, which is not among its accesses",
             field->name, place.text);
    return HL_FAIL(INVALID_VALUE,
                   "the rule reads %s at offset %s, which is beyond its radius of %d", field->name,
                   place.text, stencil->radius);
}
