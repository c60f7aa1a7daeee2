/* Launches users' kernels, once their arguments have been checked. */
#include "core/kernel.h"

#include <hiplet/device/handles.h>

#include "core/driver.h"

enum { MAX_BLOCK_Z = 64, MAX_GRID_YZ = 65535 };

hiplet_status hiplet_kernel_parameters(const hiplet_kernel *kernel,
                                       const hiplet_parameter **parameters, int *count) {
    HL_REQUIRE(kernel);
    HL_REQUIRE(parameters);
    HL_REQUIRE(count);
    *parameters = kernel->signature.parameters;
    *count = kernel->count;
    return HIPLET_OK;
}

static bool is_pointer(const hiplet_parameter *parameter) {
    return parameter->kind == HIPLET_PARAMETER_POINTER ||
           parameter->kind == HIPLET_PARAMETER_CONST_POINTER;
}

static hiplet_status check_argument(const hiplet_kernel *kernel, int index,
                                    const hiplet_argument *argument, const char *name) {
    const hiplet_parameter *parameter = &kernel->signature.parameters[index];
    if (!is_pointer(parameter)) {
        HL_CHECK_TYPE(argument->value && argument->bytes == (size_t)parameter->bytes,
                      "%s must be a value of %d bytes", name, parameter->bytes);
        return HIPLET_OK;
    }
    HL_CHECK_TYPE(argument->array, "%s must be an array", name);
    HL_TRY((parameter->kind == HIPLET_PARAMETER_POINTER ? hl_check_output : hl_check_view)(
        kernel->context, argument->array, name));
    return hl_check_elements(&kernel->signature, index, argument->array, name);
}

/* To spell an argument's name takes longer than to check it, so only a refusal does. */
static hiplet_status check_arguments(const hiplet_kernel *kernel,
                                     const hiplet_argument *arguments) {
    for (int i = 0; i < kernel->count; i++) {
        if (!check_argument(kernel, i, &arguments[i], "")) continue;
        char name[160];
        snprintf(name, sizeof name, "argument %d of %s", i + 1, kernel->name);
        return check_argument(kernel, i, &arguments[i], name);
    }
    return HIPLET_OK;
}

static hiplet_status check_shape(const hl_device *device, const int64_t grid[3],
                                 const int64_t block[3], int64_t shared_bytes, hl_shape *shape) {
    int64_t threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        HL_CHECK(block[axis] > 0 &&
                     block[axis] <= (axis == 2 ? MAX_BLOCK_Z : HL_MAX_BLOCK_THREADS) &&
                     (threads *= block[axis]) <= HL_MAX_BLOCK_THREADS,
                 "a block has 1 to %d threads, at most 64 of them along z, not %s",
                 HL_MAX_BLOCK_THREADS, hl_shape_name(3, block).text);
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

/* A runtime would give no reason for refusing these, and ROCm 6 would abort. */
static hiplet_status check_limits(hl_call *call, const hiplet_kernel *kernel,
                                  const hl_shape *shape) {
    const hl_device *device = kernel->context->device;
    const int threads = (int)(shape->block[0] * shape->block[1] * shape->block[2]);
    if (threads > kernel->limits.threads) HL_TRY(hl_fit_any_block(call, kernel->module));
    const hl_function_limits limits = kernel->limits;
    HL_CHECK(threads <= limits.threads,
             "%s can have at most %d threads a block on %s, not %d: its __launch_bounds__ or its "
             "registers allow no more",
             kernel->name, limits.threads, device->info.name, threads);
    HL_CHECK((int)shape->shared_bytes <= device->shared_bytes - limits.shared_bytes ||
                 (device->serial && !shape->shared_bytes),
             "%s has %d bytes of static shared memory, which with shared_bytes=%u is more than the "
             "%d that a block can have on %s",
             kernel->name, limits.shared_bytes, shape->shared_bytes, device->shared_bytes,
             device->info.name);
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

/* The host serves files only until the launch returns, so such a launch always waits. */
static bool is_served(const hiplet_kernel *kernel) {
    for (int i = 0; i < kernel->count; i++) {
        const int kind = kernel->signature.parameters[i].kind;
        if (kind == HIPLET_PARAMETER_FILE_SYSTEM || kind == HIPLET_PARAMETER_FILE_ARRAY)
            return true;
    }
    return false;
}

/* A graph keeps a handle's value, and so needs the memory behind it. */
static hiplet_status capture_handle(hl_capture *capture, const hiplet_kernel *kernel, int index,
                                    const void *value) {
    const int kind = kernel->signature.parameters[index].kind;
    HL_CHECK(kind != HIPLET_PARAMETER_GENERATOR,
             "%s can't be captured in a graph, as its Generator would give the same numbers at "
             "every replay: pass it a StatePool, or an array that a captured fill renews",
             kernel->name);
    if (kind == HIPLET_PARAMETER_STATE_POOL)
        return hl_capture_pin_memory(capture, ((const hiplet_state_pool_handle *)value)->drawn);
    if (kind == HIPLET_PARAMETER_WEIGHTS)
        return hl_capture_pin_memory(capture, ((const hiplet_weights_handle *)value)->entries);
    if (kind != HIPLET_PARAMETER_MODEL) return HIPLET_OK;
    const hiplet_model_handle *model = value;
    HL_TRY(hl_capture_pin_memory(capture, model->knots));
    return hl_capture_pin_memory(capture, model->cells);
}

static hiplet_status run(hl_call *call, const hiplet_kernel *kernel, const hl_shape *shape,
                         const hiplet_argument *arguments) {
    HL_TRY(check_limits(call, kernel, shape));
    for (int i = 0; call->capture && i < kernel->count; i++)
        HL_TRY(capture_handle(call->capture, kernel, i, arguments[i].value));
    hl_module_use(call, kernel->code);
    const void *pointers[HL_MAX_PARAMETERS];
    void *values[HL_MAX_PARAMETERS];
    for (int i = 0; i < kernel->count; i++) {
        const hiplet_parameter *parameter = &kernel->signature.parameters[i];
        const int twin = is_pointer(parameter)
                             ? twin_of(arguments, i, kernel->count, kernel->signature.parameters)
                             : -1;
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
    hl_shape shape = {0};
    HL_TRY(check_shape(kernel->context->device, grid, block, shared_bytes, &shape));
    HL_TRY(check_arguments(kernel, arguments));
    hl_call call;
    HL_TRY(hl_begin_queued(kernel->context, &call, is_served(kernel) ? NULL : kernel->name));
    return hl_end(&call, run(&call, kernel, &shape, arguments));
}
