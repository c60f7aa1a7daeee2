// HIP's modules, kernels and launches.
#include "gpu/chip.hpp"
#include "gpu/launch.hpp"
#include "hip/runtime.hpp"

using namespace amdsim;

struct ihipModuleSymbol_t {
    const ihipModule_t *owner;
    const Kernel *kernel;
};

struct ihipModule_t {
    std::shared_ptr<const Module> loaded; // shared with the launches that have yet to finish
    std::map<std::string, ihipModuleSymbol_t> functions;
    Counted counted;
};

hipError_t hipModuleLoadData(hipModule_t *module, const void *file) try {
    const CodeObject &code = CodeObject::of(file);
    *module = new ihipModule_t{std::make_shared<Module>(code, code.load(current_device()))};
    for (const auto &[name, kernel] : code.kernels) (*module)->functions[name] = {*module, &kernel};
    return hipSuccess;
} catch (const Fault &problem) {
    return fail(hipErrorInvalidImage, problem.what());
}

hipError_t hipModuleUnload(hipModule_t module) { return delete module, hipSuccess; }

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
    const auto found = module->functions.find(name);
    if (found == module->functions.end())
        return fail(hipErrorNotFound, std::string("the module has no kernel named ") + name);
    return *function = &found->second, hipSuccess;
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t *address, size_t *bytes, hipModule_t module,
                              const char *name) {
    RULE(address || bytes);
    const auto &[code, image] = *module->loaded;
    const auto found = code.variables.find(name);
    if (found == code.variables.end())
        return fail(hipErrorNotFound, std::string("the module has no variable named ") + name);
    if (address) *address = reinterpret_cast<void *>((*image)->address + found->second.offset);
    if (bytes) *bytes = found->second.bytes;
    return hipSuccess;
}

hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute attribute,
                               hipFunction_t function) {
    const Kernel &kernel = *function->kernel;
    switch (attribute) {
    case HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = kernel.max_threads; break;
    case HIP_FUNC_ATTRIBUTE_NUM_REGS: *value = kernel.vgprs; break;
    case HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: *value = int(kernel.descriptor.lds_bytes); break;
    case HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: *value = int(kernel.descriptor.scratch_bytes); break;
    case HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        *value = LDS_BYTES - int(kernel.descriptor.lds_bytes);
        break;
    default: return fail(hipErrorInvalidValue, "that attribute is not modelled");
    }
    return hipSuccess;
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, hipFunction_t function,
                                                              int threads, size_t shared_bytes) {
    RULE(threads > 0 && threads <= MAX_BLOCK_THREADS);
    return *blocks = blocks_per_processor(*function->kernel, threads, shared_bytes), hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                 void **arguments, void **extra) {
    const Kernel &kernel = *function->kernel;
    const std::shared_ptr<const Module> &module = function->owner->loaded;
    const Shape shape{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
    RULE(!extra && (*module->image)->device == current_device());
    for (int axis = 0; axis < 3; axis++)
        if (const u64 threads = u64(shape.grid[axis]) * shape.block[axis];
            !threads || threads >> 32)
            return fail(hipErrorInvalidConfiguration, "an axis has no threads, or 2^32 or more");
    if (shape.threads() > MAX_BLOCK_THREADS || shared_bytes > LDS_BYTES)
        return fail(hipErrorInvalidValue, "the block is larger than the chip allows");
    if (shape.threads() > u64(kernel.max_threads))
        return fail(hipErrorLaunchFailure, "the block is larger than the kernel's launch bounds");

    submit(stream,
           [launch = std::make_shared<Launch>(module, kernel, shape, arguments)] { run(*launch); });
    return hipSuccess;
}
