/* A user's kernel, as its module has described it. */
#ifndef HL_CORE_KERNEL_H
#define HL_CORE_KERNEL_H

#include <hiplet/kernel.h>

#include "platform/platform.h"

struct hl_call;

enum { HL_MAX_PARAMETERS = 128 };

/* What signature.hpp writes. The list ends at a parameter of no bytes. */
typedef struct hl_signature {
    hiplet_parameter parameters[HL_MAX_PARAMETERS];
    hiplet_dtype components[HL_MAX_PARAMETERS]; /* of a vector such as float2, or else zeros */
} hl_signature;

struct hiplet_kernel {
    hiplet_module *module;
    hiplet_context *context;
    const char *name;
    int count;
    hl_signature signature;

    /* These change when the module is compiled again, so only a call may read them. */
    struct hl_module *code;
    void *function;
    hl_function_limits limits;
};

/* For a block that is too large for a lone kernel's registers: compiles it again with fewer, once.
 * Its variables keep their values. A module of several is left alone, as they would all slow. */
hiplet_status hl_fit_any_block(struct hl_call *, hiplet_module *);

/* Whether the elements of `view` are what the pointer at `index` is to. */
hiplet_status hl_check_elements(const hl_signature *, int index, const hiplet_view *view,
                                const char *name);

#endif
