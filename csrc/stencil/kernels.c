#include "stencil/kernels.h"

#include "core/exit.h"
#include "stencil/source.h"
#include "stencil/text.h"

/* All that compiling a plan takes, so that a thread can do it while the run goes on. */
typedef struct compilation {
    char *rewritten, *as_written;
    const char *target;
    bool fma;
    hl_binary binary;
} compilation;

typedef struct hl_step_kernel {
    hl_orphan as_orphan;
    struct hl_step_kernel *next;
    const char *kernel;
    char *constants; /* with `kernel`, what tells it from the variant's others */
    hl_bounds bounds;
    compilation work;
    pthread_t thread;
    int generation; /* of the process that has the thread */
    bool has_thread;
    _Atomic hl_readiness readiness;
    hl_module *module;
    hl_code code;
} hl_step_kernel;

static hiplet_status prepare(const hl_job *job, const hl_plan *plan, compilation *work) {
    *work = (compilation){.target = job->machine.target, .fma = job->stencil->fma};
    HL_TRY(hl_stencil_source(job, plan, true, &work->rewritten));
    return hl_stencil_source(job, plan, false, &work->as_written);
}

/* An error in the rewritten text may be the rewriting's fault, and is hard to read if it is not. */
static hiplet_status compile(compilation *work) {
    hiplet_status status =
        hl_compile(work->target, &(hl_source){work->rewritten, .fma = work->fma}, &work->binary);
    if (status != HIPLET_ERROR_COMPILE || !strcmp(work->rewritten, work->as_written)) return status;
    hl_binary_free(&work->binary);
    return hl_compile(work->target, &(hl_source){work->as_written, .fma = work->fma},
                      &work->binary);
}

static void release(compilation *work) {
    free(work->rewritten);
    free(work->as_written);
    hl_binary_free(&work->binary);
    *work = (compilation){0};
}

hiplet_status hl_compile_plan(const hl_job *job, const hl_plan *plan, const char *path) {
    compilation work;
    hiplet_status status = prepare(job, plan, &work);
    if (!status) status = hl_explain_unknown_name(job->stencil, compile(&work));
    if (!status && path) status = hl_write_file(path, work.binary.code.data, work.binary.code.size);
    release(&work);
    return status;
}

static void *compile_in_background(void *argument) {
    hl_step_kernel *kernel = argument;
    hiplet_status status = HIPLET_ERROR_CANCELLED;
    if (hl_hold_off_exit()) {
        status = compile(&kernel->work);
        hl_allow_exit();
    }
    kernel->readiness = status ? HL_UNUSABLE : HL_COMPILED;
    return NULL;
}

/* A forked child has none of the threads, and abandons what they were doing. */
static void notice_fork(hl_step_kernel *kernel) {
    if (!kernel->has_thread || kernel->generation == hl_fork_generation()) return;
    kernel->has_thread = false;
    kernel->work = (compilation){0};
    kernel->readiness = HL_NOT_BEGUN;
}

static void join(hl_step_kernel *kernel) {
    notice_fork(kernel);
    if (kernel->has_thread) pthread_join(kernel->thread, NULL);
    kernel->has_thread = false;
}

static void discard(hl_orphan *orphan) {
    hl_step_kernel *kernel = (hl_step_kernel *)orphan;
    join(kernel);
    release(&kernel->work);
    free(kernel->constants);
    free(kernel);
}

/* With `adds`, null only for want of memory. */
static hl_step_kernel *find(const hl_job *job, const hl_plan *plan, bool adds) {
    char *constants = NULL;
    hl_bounds bounds;
    hl_step_kernel *kernel = job->variant->kernels;
    if (hl_plan_constants(job, plan, &bounds, &constants)) kernel = NULL, adds = false;
    while (kernel && (strcmp(kernel->kernel, plan->method->kernel) != 0 ||
                      strcmp(kernel->constants, constants) != 0))
        kernel = kernel->next;
    if (!kernel && adds && (kernel = malloc(sizeof *kernel))) {
        *kernel = (hl_step_kernel){
            {discard}, job->variant->kernels, plan->method->kernel, constants, bounds};
        return job->variant->kernels = kernel;
    }
    free(constants);
    if (kernel) notice_fork(kernel);
    return kernel;
}

hl_readiness hl_readiness_of(const hl_job *job, const hl_plan *plan) {
    const hl_step_kernel *kernel = job->variant->kernels ? find(job, plan, false) : NULL;
    return kernel ? kernel->readiness : HL_NOT_BEGUN;
}

void hl_begin_compiling(hl_job *job, const hl_plan *plan) {
    hl_step_kernel *kernel = find(job, plan, true);
    if (!kernel || kernel->readiness != HL_NOT_BEGUN) return;
    kernel->readiness = HL_COMPILING;
    kernel->generation = hl_fork_generation();
    kernel->has_thread = !prepare(job, plan, &kernel->work) &&
                         !pthread_create(&kernel->thread, NULL, compile_in_background, kernel);
    if (!kernel->has_thread) kernel->readiness = HL_UNUSABLE;
}

void hl_wait_for_compiler(hl_job *job, const hl_plan *plan) {
    hl_step_kernel *kernel = find(job, plan, false);
    if (kernel) join(kernel);
}

static void *function_of(hl_call *call, hl_module *module, const char *name, int number) {
    char symbol[32];
    snprintf(symbol, sizeof symbol, "hl_%s%d", name, number);
    return hl_module_function(call, module, symbol);
}

static void load(hl_job *job, const hl_method *method, hl_step_kernel *kernel) {
    hl_call *call = job->call;
    hl_module *module = hl_module_load(call, &kernel->work.binary);
    hl_code *code = &kernel->code;
    for (int stage = 0; stage < (method->by_stage ? job->stencil->stages : 1); stage++) {
        code->step[stage] = function_of(call, module, "step", stage);
        if (method->visits_regions && hl_needs_copy_back(job, stage))
            code->copy_back[stage] = function_of(call, module, "copy_back", stage);
    }
    if (method->by_stage && job->setting->has_points)
        code->points = function_of(call, module, "points", 0);
    code->resident_blocks = hl_resident_blocks(call, code->step[0], kernel->bounds.threads,
                                               kernel->bounds.shared_bytes);
    if (call->status)
        hl_module_retire(call->context, module);
    else
        kernel->module = module;
}

const hl_code *hl_code_for(hl_job *job, const hl_plan *plan) {
    hl_call *call = job->call;
    hl_step_kernel *kernel = call->status ? NULL : find(job, plan, true);
    if (!kernel) {
        if (!call->status) hl_note(call, HL_NO_MEMORY());
        return NULL;
    }
    if (!kernel->module) {
        join(kernel);
        if (kernel->readiness !=
            HL_COMPILED) { /* after a failure too, for the sake of its message */
            release(&kernel->work);
            if (!hl_note(call, prepare(job, plan, &kernel->work)))
                hl_note(call, hl_explain_unknown_name(job->stencil, compile(&kernel->work)));
        }
        load(job, plan->method, kernel);
        release(&kernel->work);
        kernel->readiness = kernel->module ? HL_COMPILED : HL_NOT_BEGUN;
    }
    if (kernel->module) hl_module_use(call, kernel->module);
    return kernel->module ? &kernel->code : NULL;
}

void hl_forget_kernels(hiplet_context *context, hl_variant *variant) {
    for (hl_step_kernel *kernel; (kernel = variant->kernels);) {
        variant->kernels = kernel->next;
        hl_module_retire(context, kernel->module);
        if (kernel->readiness == HL_COMPILING)
            hl_adopt(context, &kernel->as_orphan);
        else
            discard(&kernel->as_orphan);
    }
}
