/* Users' modules. A compiler must be told which names are wanted, so a module guesses them from its
 * source. Asked for another, such as a template's instance, it compiles again with that name too.
 * A kernel that is made alone has a module with only its name. */
#include "core/driver.h"

#include <stdlib.h>
#include <string.h>

#include "core/kernel.h"
#include "core/module_source.h"
#include "core/variables.h"

/* A kernel or a variable. A variable is described as a kernel that takes a pointer to it. */
typedef struct member {
    hiplet_kernel kernel;
    struct member *next;
    hl_variable_span span;
    bool has_own_limits;
    char name[];
} member;

struct hiplet_module {
    hiplet_context *context;
    atomic_int references;
    hl_bytes text;
    bool fma;
    bool can_grow, fits_any_block;
    char *names;
    member *members; /* in the order of `names` */
    hl_module *code;
    hl_variables *variables;
};

/* What one compilation gives, for each name. */
typedef struct build {
    hl_module *code;
    hl_variables *variables;
    hl_signature *signatures;
    struct location {
        void *function;
        hl_function_limits limits;
        hl_variable_span span;
    } * locations;
} build;

static const hiplet_module_options module_defaults = {sizeof module_defaults};
static const hiplet_kernel_options kernel_defaults = {sizeof kernel_defaults};

void hiplet_module_defaults(hiplet_module_options *options, size_t size) {
    hl_give_defaults(options, size, &module_defaults, sizeof module_defaults);
}

void hiplet_kernel_defaults(hiplet_kernel_options *options, size_t size) {
    hl_give_defaults(options, size, &kernel_defaults, sizeof kernel_defaults);
}

/* ---- Compiling ---- */

static void locate(hl_call *call, hl_module *code, const char *name, const char *symbol,
                   struct location *found) {
    const hl_platform *platform = call->device->platform;
    if (*name != '&') found->function = hl_module_function(call, code, symbol);
    if (call->status) return;
    hl_note(call, *name == '&'
                      ? platform->variable(call->device, code->loaded, symbol, &found->span)
                      : platform->limits(call->device, found->function, &found->limits));
}

static hiplet_status compile(hl_call *call, const hiplet_module *module, const char *names,
                             build *made) {
    hl_bytes source = {0};
    hl_binary binary = {0};
    int count = 0;
    for (const char *name = names; *name; name = hl_next_line(name)) count++;

    hl_note(call, hl_describing_source(module->text.data, names, &source));
    const hl_source whole = {source.data, names, module->fma,
                             .fits_any_block = module->fits_any_block};
    made->code = hl_module_create(call, &whole, &binary);
    made->locations = hl_host_scratch(call, count * (int64_t)sizeof *made->locations);
    made->signatures = hl_host_scratch(call, count * (int64_t)sizeof(hl_signature));
    char *symbols = binary.symbol.data;
    for (int i = 0; !call->status && i < count; i++, names = hl_next_line(names))
        locate(call, made->code, names, strsep(&symbols, "\n"), &made->locations[i]);
    if (!call->status && (module->can_grow || module->fits_any_block ||
                          made->locations->limits.threads < HL_MAX_BLOCK_THREADS))
        made->variables = hl_variables_list(call, made->code, &binary.code);
    hl_binary_free(&binary);
    free(source.data);
    if (!count) return call->status;

    hl_signature *written = hl_zeroed(call, hl_signature, count);
    hl_launch(call, hl_module_function(call, made->code, "hl_describe"), 1, 1, 0, &written);
    return hl_download(call, made->signatures, written, count * (int64_t)sizeof *written);
}

static void discard(hl_call *call, const build *made) {
    hl_wait(call);
    hl_module_retire(call->context, made->code);
    hl_variables_free(made->variables);
}

static void free_members(member *list) {
    for (member *next; list; list = next) {
        next = list->next;
        free(list);
    }
}

static member *new_member(hiplet_module *module, const char *name, const hl_signature *signature) {
    member *one = calloc(1, sizeof *one + (size_t)hl_line_length(name) + 1);
    if (!one) return NULL;
    memcpy(one->name, name, (size_t)hl_line_length(name));
    one->kernel = (hiplet_kernel){module, module->context, one->name, 0, *signature};
    while (signature->parameters[one->kernel.count].bytes) one->kernel.count++;
    return one;
}

/* Replaces the module's code with some that has `names`, which begin with those that it has now.
 * A failure changes nothing. */
static hiplet_status rebuild(hl_call *call, hiplet_module *module, const char *names) {
    build made = {0};
    if (!compile(call, module, names, &made))
        hl_variables_copy(call, module->variables, made.variables);
    char *kept_names = strdup(names);
    if (!kept_names) hl_note(call, HL_NO_MEMORY());

    member **old_end = &module->members;
    int index = 0;
    for (; *old_end; old_end = &(*old_end)->next, index++) names = hl_next_line(names);
    for (member **end = old_end; !hl_wait(call) && *names; names = hl_next_line(names)) {
        if ((*end = new_member(module, names, &made.signatures[index++])))
            end = &(*end)->next;
        else
            hl_note(call, HL_NO_MEMORY());
    }
    if (call->status) {
        free_members(*old_end);
        *old_end = NULL;
        free(kept_names);
        discard(call, &made);
        return call->status;
    }

    const struct location *location = made.locations;
    for (member *one = module->members; one; one = one->next, location++) {
        one->kernel.code = made.code;
        one->kernel.function = location->function;
        if (!one->has_own_limits) one->kernel.limits = location->limits;
        one->span = location->span;
    }
    discard(call, &(build){module->code, module->variables});
    free(module->names);
    module->names = kept_names;
    module->code = made.code;
    module->variables = made.variables;
    return HIPLET_OK;
}

/* A wrong guess, such as a kernel that an `#if` leaves out, costs only another compilation. */
static hiplet_status build_first(hl_call *call, hiplet_module *module, const char *names) {
    hl_bytes guessed = {0};
    if (module->can_grow && !hl_note(call, hl_guess_names(module->text.data, names, &guessed)) &&
        strcmp(guessed.data, names) != 0 && rebuild(call, module, guessed.data) &&
        (call->status == HIPLET_ERROR_COMPILE || call->status == HIPLET_ERROR_DEVICE))
        call->status = HIPLET_OK;
    free(guessed.data);
    return call->status || module->code ? call->status : rebuild(call, module, names);
}

static member *member_named(const hiplet_module *module, const char *name) {
    member *one = module->members;
    while (one && strcmp(one->name, name) != 0) one = one->next;
    return one;
}

/* `prefix` is "&" for a variable. */
static hiplet_status find_member(hl_call *call, hiplet_module *module, const char *prefix,
                                 const char *name, member **found) {
    HL_TRY(hl_check_name(name));
    const size_t known = strlen(module->names), size = known + strlen(name) + sizeof "&\n";
    char *names = hl_host_scratch(call, (int64_t)size);
    if (!names) return call->status;
    const int length = snprintf(names, size, "%s%s%s", module->names, prefix, name);
    if ((*found = member_named(module, names + known))) return HIPLET_OK;

    HL_TRY(hl_refuse_capture(call, "for its module to compile again"));
    names[length] = '\n';
    if (rebuild(call, module, names) == HIPLET_ERROR_COMPILE)
        return HL_FAIL(COMPILE, "the module has no %s %s that compiles. %s",
                       *prefix ? "variable" : "kernel", name, hiplet_last_error());
    names[length] = '\0';
    *found = member_named(module, names + known);
    return call->status;
}

/* ---- Modules ---- */

static hiplet_status create(hiplet_context *context, const char *source,
                            const hiplet_module_options *options, bool can_grow,
                            hiplet_module **created) {
    hiplet_module *module = calloc(1, sizeof *module);
    if (!module) return HL_NO_MEMORY();
    *module = (hiplet_module){hl_retain(context), 1, .fma = options->fma != 0, can_grow};
    hl_bytes names = {0};
    hl_call call;
    hiplet_status status = hl_read_module(source, options, &module->text, &names);
    if (!status) status = hl_begin(context, &call);
    if (!status) status = hl_end(&call, build_first(&call, module, names.data));
    free(names.data);
    if (status) hiplet_module_destroy(module);
    *created = status ? NULL : module;
    return status;
}

hiplet_status hiplet_module_create(hiplet_context *context, const char *source,
                                   const hiplet_module_options *given, hiplet_module **module) {
    HL_REQUIRE(context);
    HL_REQUIRE(module);
    hiplet_module_options options = module_defaults;
    HL_TRY(hl_take_options(&options, sizeof options, given));
    return create(context, source, &options, true, module);
}

void hiplet_module_destroy(hiplet_module *module) {
    if (!module || --module->references) return;
    hl_module_retire(module->context, module->code);
    hiplet_context_destroy(module->context);
    hl_variables_free(module->variables);
    free_members(module->members);
    free(module->names);
    free(module->text.data);
    free(module);
}

static hiplet_status compile_to_file(const char *target, const char *text, const char *names,
                                     bool fma, const char *path) {
    hl_bytes source = {0};
    hiplet_status status = hl_describing_source(text, names, &source);
    if (!status) status = hl_compile_to_file(target, &(hl_source){source.data, names, fma}, path);
    free(source.data);
    return status;
}

/* The same steps as build_first, so that the cache has what that will ask for. */
static hiplet_status compile_ahead(const char *target, const char *source,
                                   const hiplet_module_options *options, bool guess,
                                   const char *path) {
    hl_bytes text = {0}, names = {0}, guessed = {0};
    hiplet_status status = hl_read_module(source, options, &text, &names);
    if (!status && guess) status = hl_guess_names(text.data, names.data, &guessed);
    if (!status)
        status =
            compile_to_file(target, text.data, (guess ? guessed : names).data, options->fma, path);
    if (status == HIPLET_ERROR_COMPILE && guessed.size > names.size)
        status = compile_to_file(target, text.data, names.data, options->fma, path);
    free(text.data);
    free(names.data);
    free(guessed.data);
    return status;
}

hiplet_status hiplet_module_compile(const char *target, const char *source,
                                    const hiplet_module_options *given, const char *path) {
    hiplet_module_options options = module_defaults;
    HL_TRY(hl_take_options(&options, sizeof options, given));
    return compile_ahead(target, source, &options, true, path);
}

/* ---- Kernels ---- */

hiplet_status hl_fit_any_block(hl_call *call, hiplet_module *module) {
    if (module->can_grow || module->fits_any_block || hl_is_host(call->context)) return HIPLET_OK;
    HL_TRY(hl_refuse_capture(call, "for its kernel to compile again"));
    module->fits_any_block = true;
    if (rebuild(call, module, module->names)) module->fits_any_block = false;
    return call->status;
}

/* The CPU knows only the limits of all the kernels in its code together. */
static hiplet_status find_kernel(hl_call *call, hiplet_module *module, const char *name,
                                 member **found) {
    HL_TRY(find_member(call, module, "", name, found));
    member *one = *found;
    /* NOLINTNEXTLINE(*.NullDereference): find_member gives a member whenever it succeeds */
    const hl_function_limits together = one->kernel.limits;
    if (!hl_is_host(call->context) || one->has_own_limits || !module->members->next ||
        (!together.shared_bytes && together.threads >= HL_MAX_BLOCK_THREADS))
        return HIPLET_OK;
    build alone = {0};
    if (!compile(call, module, name, &alone)) one->kernel.limits = alone.locations->limits;
    one->has_own_limits = !call->status;
    discard(call, &alone);
    return call->status;
}

hiplet_status hiplet_module_get_kernel(hiplet_module *module, const char *name,
                                       hiplet_kernel **kernel) {
    HL_REQUIRE(module);
    HL_REQUIRE(kernel);
    *kernel = NULL;
    hl_call call;
    member *found = NULL;
    HL_TRY(hl_begin(module->context, &call));
    HL_TRY(hl_end(&call, find_kernel(&call, module, name, &found)));
    module->references++;
    *kernel = &found->kernel;
    return HIPLET_OK;
}

static hiplet_status options_for_one(const char *const *name, const hiplet_kernel_options *given,
                                     hiplet_module_options *options) {
    hiplet_kernel_options own = kernel_defaults;
    HL_TRY(hl_check_name(*name));
    HL_TRY(hl_take_options(&own, sizeof own, given));
    *options = (hiplet_module_options){.kernels = name, .kernel_count = 1, .fma = own.fma};
    return HIPLET_OK;
}

hiplet_status hiplet_kernel_create(hiplet_context *context, const char *source, const char *name,
                                   const hiplet_kernel_options *given, hiplet_kernel **kernel) {
    HL_REQUIRE(context);
    HL_REQUIRE(kernel);
    *kernel = NULL;
    hiplet_module_options options;
    hiplet_module *module;
    HL_TRY(options_for_one(&name, given, &options));
    HL_TRY(create(context, source, &options, false, &module));
    *kernel = &module->members->kernel;
    return HIPLET_OK;
}

void hiplet_kernel_destroy(hiplet_kernel *kernel) {
    if (kernel) hiplet_module_destroy(kernel->module);
}

hiplet_status hiplet_kernel_compile(const char *target, const char *source, const char *name,
                                    const hiplet_kernel_options *given, const char *path) {
    hiplet_module_options options;
    HL_TRY(options_for_one(&name, given, &options));
    return compile_ahead(target, source, &options, false, path);
}

/* ---- Variables ---- */

static hiplet_status describe_variable(hl_call *call, hiplet_module *module, const char *name,
                                       hiplet_dtype *dtype, int64_t *bytes) {
    member *variable;
    HL_TRY(find_member(call, module, "&", name, &variable));
    /* NOLINTNEXTLINE(*.NullDereference): find_member gives a member whenever it succeeds */
    *dtype = variable->kernel.signature.parameters[0].dtype;
    *bytes = (int64_t)variable->span.bytes;
    return HIPLET_OK;
}

hiplet_status hiplet_module_variable(hiplet_module *module, const char *name, hiplet_dtype *dtype,
                                     int64_t *bytes) {
    HL_REQUIRE(module);
    HL_REQUIRE(dtype);
    HL_REQUIRE(bytes);
    hl_call call;
    HL_TRY(hl_begin_queued(module->context, &call, ""));
    return hl_end(&call, describe_variable(&call, module, name, dtype, bytes));
}

static hiplet_status copy_variable(hl_call *call, hiplet_module *module, const char *name,
                                   const hiplet_view *view, bool setting) {
    member *variable;
    HL_TRY(find_member(call, module, "&", name, &variable));
    const hl_signature *type = &variable->kernel.signature;
    const int64_t bytes = (int64_t)variable->span.bytes;
    HL_CHECK(!setting || type->parameters[0].kind == HIPLET_PARAMETER_POINTER, "%s is const", name);
    HL_TRY(hl_check_elements(type, 0, view, name));
    HL_CHECK(hl_bytes_of(view) == bytes,
             "%s has %" PRId64 " bytes, but the array has %" PRId64 ", in %" PRId64 " elements",
             name, bytes, hl_bytes_of(view), hl_count(view));

    hl_module_use(call, module->code);

    /* Only the runtime's own copies may touch constant memory. */
    if (setting)
        hl_transfer(call, variable->span.address, hl_input(call, view), bytes, HL_ON_DEVICE);
    else
        hl_transfer(call, hl_output(call, view), variable->span.address, bytes, HL_ON_DEVICE);
    return HIPLET_OK;
}

hiplet_status hiplet_module_set(hiplet_module *module, const char *name,
                                const hiplet_view *values) {
    HL_REQUIRE(module);
    HL_TRY(hl_check_view(module->context, values, "values"));
    hl_call call;
    HL_TRY(hl_begin_queued(module->context, &call, "a copy to a variable"));
    return hl_end(&call, copy_variable(&call, module, name, values, true));
}

hiplet_status hiplet_module_get(hiplet_module *module, const char *name, const hiplet_view *out) {
    HL_REQUIRE(module);
    HL_TRY(hl_check_output(module->context, out, "out"));
    hl_call call;
    HL_TRY(hl_begin_queued(module->context, &call, "a copy from a variable"));
    return hl_end(&call, copy_variable(&call, module, name, out, false));
}
