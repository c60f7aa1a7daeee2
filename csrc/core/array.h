#ifndef HL_CORE_ARRAY_H
#define HL_CORE_ARRAY_H

#include "core/driver.h"

struct hiplet_array {
    hiplet_context *context;
    atomic_int references;
    hl_block *block;
    hiplet_view view;
};

#endif
