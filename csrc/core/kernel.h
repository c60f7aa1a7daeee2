/* A user's kernel, as its module has described it. */
#ifndef HL_CORE_KERNEL_H
#define HL_CORE_KERNEL_H

#include <hiplet/kernel.h>

#include "platform/platform.h"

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

/* Whether the elements of `view` are what the pointer at `index` is to. */
hiplet_status hl_check_elements(const hl_signature *, int index, const hiplet_view *view,
                                const char *name);

#endif
