/* Users' kernels. */
#include "core/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PARAMETERS = 128, MAX_BLOCK = 1024, MAX_GRID_YZ = 65535 };

struct hiplet_kernel {
    hiplet_context *context;
    hl_module *module;
    void *function;
    char *name;
    int count;
    hiplet_parameter parameters[MAX_PARAMETERS];
};

static const hiplet_kernel_options defaults = {sizeof defaults};

void hiplet_kernel_defaults(hiplet_kernel_options *options, size_t size) {
    hl_give_defaults(options, size, &defaults, sizeof defaults);
}

/* Adds a kernel that reports the signature. The caller frees the text. */
static hiplet_status wrap(const char *text, const char *name, const hiplet_kernel_options *given,
                          hl_source *source) {
    static const char spelling[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:<>, *-";
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    hiplet_kernel_options options = defaults;
    HL_CHECK(text, "source is null");
    HL_REQUIRE(name);
    HL_TRY(hl_take_options(&options, sizeof options, given));
    HL_CHECK(*name && !name[strspn(name, spelling)], "\"%s\" is not the name of a C++ function",
             name);
    if (!strncmp(text, byte_order_mark, 3)) text += 3;
    char *wrapped;
    if (asprintf(
            &wrapped,
            "#include \"core/builtin.hpp\"\n#include \"core/signature.hpp\"\n"
            "#line 1 \"kernel\"\n%s\n\n#line 1 \"the kernel's name\"\n"
            "namespace hiplet {} // an error here: the source ends inside a brace or a statement\n"
            "typedef decltype(%s) hl_user_kernel; // one function, with any template arguments\n"
            "typedef hiplet::signature::Parameter *hl_parameters;\n"
            "HL_KERNEL(hl_describe, hl_parameters, 64, 1) "
            "{ hiplet::signature::Signature<hl_user_kernel>::write(a); }\n",
            text, name) < 0)
        return HL_NO_MEMORY();
    *source = (hl_source){wrapped, name, options.fma != 0};
    return HIPLET_OK;
}

static hiplet_status build(hl_call *call, const hl_source *source, hiplet_kernel *kernel) {
    char *symbol = NULL;
    if (!(kernel->name = strdup(source->kernel))) return HL_NO_MEMORY();
    kernel->module = hl_module_create(call, source, &symbol);
    kernel->function = hl_module_function(call, kernel->module, symbol);
    free(symbol);

    hiplet_parameter *parameters = hl_zeroed(call, hiplet_parameter, MAX_PARAMETERS);
    hl_launch(call, hl_module_function(call, kernel->module, "hl_describe"), 1, 1, 0, &parameters);
    HL_TRY(hl_download(call, kernel->parameters, parameters, sizeof kernel->parameters));
    while (kernel->parameters[kernel->count].bytes) kernel->count++;
    return HIPLET_OK;
}

hiplet_status hiplet_kernel_create(hiplet_context *context, const char *text, const char *name,
                                   const hiplet_kernel_options *options, hiplet_kernel **created) {
    HL_REQUIRE(context);
    HL_CHECK(created, "kernel is null");
    hl_source source;
    HL_TRY(wrap(text, name, options, &source));
    hl_call call;
    hiplet_kernel *kernel = calloc(1, sizeof *kernel);
    if (kernel) kernel->context = hl_retain(context);
    hiplet_status status = kernel ? hl_begin(context, &call) : HL_NO_MEMORY();
    if (!status) status = hl_end(&call, build(&call, &source, kernel));
    free((char *)source.text);
    if (status) hiplet_kernel_destroy(kernel);
    *created = status ? NULL : kernel;
    return status;
}

void hiplet_kernel_destroy(hiplet_kernel *kernel) {
    if (!kernel) return;
    hl_module_retire(kernel->context, kernel->module);
    hiplet_context_destroy(kernel->context);
    free(kernel->name);
    free(kernel);
}

hiplet_status hiplet_kernel_compile(const char *target, const char *text, const char *name,
                                    const hiplet_kernel_options *options, const char *path) {
    hl_source source;
    HL_TRY(wrap(text, name, options, &source));
    const hiplet_status status = hl_compile_to_file(target, &source, path);
    free((char *)source.text);
    return status;
}

hiplet_status hiplet_kernel_parameters(const hiplet_kernel *kernel,
                                       const hiplet_parameter **parameters, int *count) {
    HL_REQUIRE(kernel);
    HL_REQUIRE(parameters);
    HL_REQUIRE(count);
    *parameters = kernel->parameters;
    *count = kernel->count;
    return HIPLET_OK;
}

static bool is_pointer(const hiplet_parameter *parameter) {
    return parameter->kind == HIPLET_PARAMETER_POINTER ||
           parameter->kind == HIPLET_PARAMETER_CONST_POINTER;
}

static hiplet_status check_argument(const hiplet_kernel *kernel, int index,
                                    const hiplet_argument *argument) {
    const hiplet_parameter *parameter = &kernel->parameters[index];
    char name[160];
    snprintf(name, sizeof name, "argument %d of %s", index + 1, kernel->name);
    if (!is_pointer(parameter)) {
        HL_CHECK_TYPE(argument->value && argument->bytes == (size_t)parameter->bytes,
                      "%s must be a value of %d bytes", name, parameter->bytes);
        return HIPLET_OK;
    }
    HL_CHECK_TYPE(argument->array, "%s must be an array", name);
    HL_TRY((parameter->kind == HIPLET_PARAMETER_POINTER ? hl_check_output : hl_check_view)(
        kernel->context, argument->array, name));
    if (parameter->dtype.code != HIPLET_OPAQUE)
        return hl_check_like(argument->array, name, parameter->dtype, -1);
    /* A pointer to float4 or to a struct takes any array that holds a whole number of them. */
    HL_CHECK_TYPE(!parameter->dtype.lanes ||
                      hl_bytes_of(argument->array) % parameter->dtype.lanes == 0,
                  "%s must hold whole records of %d bytes, but has %" PRId64 " bytes", name,
                  parameter->dtype.lanes, hl_bytes_of(argument->array));
    return HIPLET_OK;
}

static hiplet_status check_shape(const hl_device *device, const int64_t grid[3],
                                 const int64_t block[3], int64_t shared_bytes, hl_shape *shape) {
    int64_t threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        HL_CHECK(block[axis] > 0 && block[axis] <= (axis == 2 ? 64 : MAX_BLOCK) &&
                     (threads *= block[axis]) <= MAX_BLOCK,
                 "a block has 1 to %d threads, at most 64 of them along z, not %s", MAX_BLOCK,
                 hl_shape_name(3, block).text);
        const int64_t most = axis ? MAX_GRID_YZ : hl_most_blocks(block[0]);
        HL_CHECK(grid[axis] >= 0 && grid[axis] <= most,
                 "axis %d of this grid can have 0 to %" PRId64 " blocks, not %" PRId64, axis, most,
                 grid[axis]);
        shape->grid[axis] = (uint32_t)grid[axis];
        shape->block[axis] = (uint32_t)block[axis];
    }
    HL_CHECK(shared_bytes >= 0 && shared_bytes <= device->shared_bytes,
             "shared_bytes can be 0 to %d on %s, not %" PRId64, device->shared_bytes,
             device->info.name, shared_bytes);
    shape->shared_bytes = (uint32_t)shared_bytes;
    return HIPLET_OK;
}

/* The first writable argument that is the very same array, so that the kernel sees them alias. */
static int twin_of(const hiplet_argument *arguments, int index, int count,
                   const hiplet_parameter *parameters) {
    const hiplet_view *view = arguments[index].array;
    for (int i = 0; i < count; i++) {
        const hiplet_view *other = arguments[i].array;
        if (parameters[i].kind == HIPLET_PARAMETER_POINTER && hl_data(other) == hl_data(view) &&
            hl_same_shape(other, view) && hl_same_dtype(other->dtype, view->dtype) &&
            !memcmp(other->strides, view->strides, (size_t)view->ndim * sizeof *view->strides))
            return i;
    }
    return index;
}

/* What a compiler may assume of a float4 or a struct, which the array's own dtype doesn't show. */
static int alignment_for(const hiplet_parameter *parameter) {
    enum { WIDEST = 16 };
    const int bytes = parameter->dtype.lanes | WIDEST;
    return parameter->dtype.lanes ? bytes & -bytes : 1;
}

static hiplet_status run(hl_call *call, const hiplet_kernel *kernel, const hl_shape *shape,
                         const hiplet_argument *arguments) {
    const void *pointers[MAX_PARAMETERS];
    void *values[MAX_PARAMETERS];
    for (int i = 0; i < kernel->count; i++) {
        const hiplet_parameter *parameter = &kernel->parameters[i];
        const int twin =
            is_pointer(parameter) ? twin_of(arguments, i, kernel->count, kernel->parameters) : -1;
        values[i] = twin < 0 ? (void *)arguments[i].value : &pointers[twin];
        if (twin == i)
            pointers[i] = hl_aligned(call, arguments[i].array, alignment_for(parameter),
                                     parameter->kind == HIPLET_PARAMETER_POINTER);
    }
    if (shape->grid[0] && shape->grid[1] && shape->grid[2])
        hl_launch_shaped(call, kernel->function, shape, values);
    return HIPLET_OK;
}

hiplet_status hiplet_kernel_launch(hiplet_kernel *kernel, const int64_t grid[3],
                                   const int64_t block[3], int64_t shared_bytes,
                                   const hiplet_argument *arguments, int count) {
    HL_REQUIRE(kernel);
    HL_REQUIRE(grid);
    HL_REQUIRE(block);
    HL_CHECK_TYPE(count == kernel->count, "%s takes %d arguments, not %d", kernel->name,
                  kernel->count, count);
    HL_CHECK(arguments || !count, "arguments is null");
    hl_shape shape;
    HL_TRY(check_shape(kernel->context->device, grid, block, shared_bytes, &shape));
    for (int i = 0; i < count; i++) HL_TRY(check_argument(kernel, i, &arguments[i]));
    hl_call call;
    HL_TRY(hl_begin(kernel->context, &call));
    return hl_end(&call, run(&call, kernel, &shape, arguments));
}
