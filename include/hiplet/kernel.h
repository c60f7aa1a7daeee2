/* Users' HIP kernels, compiled at run time, and the compilers behind them. */
#ifndef HIPLET_KERNEL_H
#define HIPLET_KERNEL_H

#include <hiplet/hiplet.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hiplet_kernel hiplet_kernel;

typedef struct hiplet_kernel_options {
    size_t size;
    int32_t fma; /* non-zero lets the compiler contract a * b + c; default 0 */
} hiplet_kernel_options;

void hiplet_kernel_defaults(hiplet_kernel_options *options, size_t size);

/* Compiles `source`, which may include <hiplet/device/...>. `name` is a __global__ function as
 * C++ spells it: "scale", "physics::step<float>". UNAVAILABLE if there is no compiler. */
hiplet_status hiplet_kernel_create(hiplet_context *context, const char *source, const char *name,
                                   const hiplet_kernel_options *options, hiplet_kernel **kernel);
void hiplet_kernel_destroy(hiplet_kernel *kernel);

typedef enum hiplet_parameter_kind {
    HIPLET_PARAMETER_SCALAR = 0,
    HIPLET_PARAMETER_CONST_POINTER = 1,
    HIPLET_PARAMETER_POINTER = 2,
    HIPLET_PARAMETER_STRUCT = 3,
    HIPLET_PARAMETER_GENERATOR = 4,
    HIPLET_PARAMETER_STATE_POOL = 5,
    HIPLET_PARAMETER_FILE_SYSTEM = 6,
    HIPLET_PARAMETER_FILE_ARRAY = 7,
    HIPLET_PARAMETER_MODEL = 8,
    HIPLET_PARAMETER_WEIGHTS = 9
} hiplet_parameter_kind;

typedef struct hiplet_parameter {
    int32_t kind;       /* a hiplet_parameter_kind */
    int32_t bytes;      /* of the parameter itself */
    hiplet_dtype dtype; /* of the scalar or the elements; opaque with no lanes for void */
} hiplet_parameter;

/* The compiled signature, valid as long as the kernel. */
hiplet_status hiplet_kernel_parameters(const hiplet_kernel *kernel,
                                       const hiplet_parameter **parameters, int *count);

/* `array` for a pointer parameter; `value` and `bytes` for any other. */
typedef struct hiplet_argument {
    const hiplet_view *array;
    const void *value;
    size_t bytes;
} hiplet_argument;

/* Checks the arguments against the signature, runs the kernel and, unless the call is queued, waits
 * for it. The array of a non-const pointer is updated in place. CANCELLED. */
hiplet_status hiplet_kernel_launch(hiplet_kernel *kernel, const int64_t grid[3],
                                   const int64_t block[3], int64_t shared_bytes,
                                   const hiplet_argument *arguments, int count);

/* ---- Modules: several kernels, and the variables that they share ---- */

typedef struct hiplet_module hiplet_module;

typedef struct hiplet_module_options {
    size_t size;
    const char *const *include_dirs; /* folders with the source's own headers, searched in order */
    const char *const *defines;      /* each "NAME" or "NAME=value", as after -D */
    const char *const *kernels;      /* instances of templates to compile now: "step<float>" */
    int32_t include_dir_count, define_count, kernel_count;
    int32_t fma; /* as for a kernel */
} hiplet_module_options;

void hiplet_module_defaults(hiplet_module_options *options, size_t size);

/* Reads the source's headers, and compiles it. UNAVAILABLE, IO. */
hiplet_status hiplet_module_create(hiplet_context *context, const char *source,
                                   const hiplet_module_options *options, hiplet_module **module);
void hiplet_module_destroy(hiplet_module *module);

/* The functions below take a name as C++ spells it, and return COMPILE if there is none such. One
 * that the module has not compiled yet, such as another instance of a template, has it compile
 * again. Its kernels stay valid, and its variables keep their values but not their addresses. */

/* Destroy the kernel like any other. It keeps the module alive. */
hiplet_status hiplet_module_get_kernel(hiplet_module *module, const char *name,
                                       hiplet_kernel **kernel);

/* The size of a __constant__ or __device__ variable, and its type or that of its elements. */
hiplet_status hiplet_module_variable(hiplet_module *module, const char *name, hiplet_dtype *dtype,
                                     int64_t *bytes);

/* These copy a whole variable. The view has any shape, and a dtype that a pointer to the
 * variable's elements would take. */
hiplet_status hiplet_module_set(hiplet_module *module, const char *name, const hiplet_view *values);
hiplet_status hiplet_module_get(hiplet_module *module, const char *name, const hiplet_view *out);

/* ---- Compiling without a device. A target is "gfx90a", "sm_90", "cpu", "sim32" and so on. ---- */

typedef struct hiplet_compiler_info {
    char compiler[160]; /* name and version */
    char philox[32];    /* "rocRAND" or "built-in" */
} hiplet_compiler_info;

/* `size` is sizeof *info. UNAVAILABLE. */
hiplet_status hiplet_compiler_describe(const char *target, hiplet_compiler_info *info, size_t size);

/* The names of the built-in kernel files, for index 0, 1, ...; null past the last. */
const char *hiplet_builtin_name(int index);

/* Compiles a built-in file into the cache. With `path`, also writes the code object there.
 * UNAVAILABLE, IO. */
hiplet_status hiplet_builtin_compile(const char *target, const char *name, const char *path);

/* The same for a user's kernel, or module. */
hiplet_status hiplet_kernel_compile(const char *target, const char *source, const char *name,
                                    const hiplet_kernel_options *options, const char *path);
hiplet_status hiplet_module_compile(const char *target, const char *source,
                                    const hiplet_module_options *options, const char *path);

#ifdef __cplusplus
}
#endif
#endif
